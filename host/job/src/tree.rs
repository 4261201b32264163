//! TOML values that remember where they were written, and typed ways to read them.

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bytesize::ByteSize;
use partita_runtime::error::{Error, Place, Result};
use partita_runtime::limits::MAX_JOB_NESTING;
use partita_runtime::text;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue, ValueDeserializer};

use super::source::Source;

/// A value, with the key that it was written under. A list's items have the list's key.
#[derive(Debug, Clone)]
pub(super) struct Node {
    pub key: String,
    pub key_span: Range<usize>,
    pub span: Range<usize>,
    pub source: Rc<Source>,
    pub content: Content,
}

#[derive(Debug, Clone)]
pub(super) enum Content {
    Scalar(toml::Value),
    List(Vec<Node>),
    Table(Vec<Node>),
}

impl Node {
    pub fn document(source: Source) -> Result<Self> {
        let source = Rc::new(source);
        let table = DeTable::parse(&source.text).map_err(|cause| syntax_error(&source, &cause))?;
        let root = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        Self::new(&source, &Spanned::new(0..0, "".into()), &root, 0)
    }

    fn new(
        source: &Rc<Source>,
        key: &Spanned<DeString>,
        value: &Spanned<DeValue>,
        depth: usize,
    ) -> Result<Self> {
        let child = |key, value| Self::new(source, key, value, depth + 1);
        let content = match value.get_ref() {
            _ if depth > MAX_JOB_NESTING => {
                return Err(Error::usage(format!(
                    "tables and lists may nest at most {MAX_JOB_NESTING} deep"
                ))
                .at(&source.place(key.span())));
            }
            DeValue::Array(items) => {
                Content::List(items.iter().map(|item| child(key, item)).collect::<Result<_>>()?)
            }
            DeValue::Table(table) => {
                let mut entries =
                    table.iter().map(|(key, value)| child(key, value)).collect::<Result<Vec<_>>>()?;
                entries.sort_by_key(|entry| entry.key_span.start);
                Content::Table(entries)
            }
            _ => Content::Scalar(
                toml::Value::deserialize(ValueDeserializer::from(value.clone()))
                    .map_err(|cause| syntax_error(source, &cause))?,
            ),
        };
        let (key, key_span) = (key.get_ref().as_ref().into(), key.span());
        Ok(Self { key, key_span, span: value.span(), source: source.clone(), content })
    }

    pub fn place(&self) -> Place {
        if self.span.is_empty() && !self.source.is_flag() {
            self.source.place_without_line()
        } else {
            self.source.place(self.span.clone())
        }
    }

    pub fn key_place(&self) -> Place {
        self.source.place(self.key_span.clone())
    }

    /// An error that points at the value.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::usage(message).at(&self.place())
    }

    pub fn expected(&self, what: &str) -> Error {
        self.error(format!("`{}` must be {what}", text::printable(&self.key)))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().ok()?.iter().find(|entry| entry.key == key)
    }

    pub fn entries(&self) -> Result<&[Node]> {
        match &self.content {
            Content::Table(entries) => Ok(entries),
            _ => Err(self.expected("a table")),
        }
    }

    /// A list's items; any other value counts as a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn text(&self) -> Result<&str> {
        match &self.content {
            Content::Scalar(toml::Value::String(text)) => Ok(text),
            // A flag's text needs no quotes, even where it looks like a number or a date.
            Content::Scalar(_) if self.source.is_flag() => Ok(&self.source.text[self.span.clone()]),
            _ => Err(self.expected("text in quotes")),
        }
    }

    pub fn path(&self) -> Result<&Path> {
        match self.text()? {
            "" => Err(self.expected("a path, and this one is empty")),
            path if path.contains('\0') => Err(self.expected("a path, which cannot hold a zero byte")),
            path => Ok(Path::new(path)),
        }
    }

    pub fn absolute_path(&self) -> Result<PathBuf> {
        Ok(self.source.resolve(self.path()?))
    }

    pub fn boolean(&self) -> Result<bool> {
        match self.content {
            Content::Scalar(toml::Value::Boolean(value)) => Ok(value),
            _ => Err(self.expected("true or false, without quotes")),
        }
    }

    pub fn count(&self) -> Result<u64> {
        match self.content {
            Content::Scalar(toml::Value::Integer(count @ 0..)) => Ok(count as u64),
            _ => Err(self.expected("a whole number from 0, without quotes")),
        }
    }

    pub fn count_in(&self, range: RangeInclusive<u64>) -> Result<u64> {
        let most =
            if *range.end() < i64::MAX as u64 { format!(" to {}", range.end()) } else { String::new() };
        let count = self.count().ok().filter(|count| range.contains(count));
        count.ok_or_else(|| {
            self.expected(&format!("a whole number from {}{most}, without quotes", range.start()))
        })
    }

    pub fn size(&self, range: RangeInclusive<u64>) -> Result<u64> {
        let size = self.count().ok().or_else(|| Some(self.text().ok()?.trim().parse::<ByteSize>().ok()?.0));
        let size = size.ok_or_else(|| self.expected("a size, such as \"64MiB\", or a number of bytes"))?;
        if !range.contains(&size) {
            return Err(self.expected(&format!(
                "from {} to {}",
                ByteSize(*range.start()),
                ByteSize(*range.end())
            )));
        }
        Ok(size)
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let written = self.text().unwrap_or_default();
        choices.iter().find(|(name, _)| *name == written).map(|(_, choice)| *choice).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| format!("\"{name}\"")).collect();
            let error = self.expected(&format!("one of {}", names.join(", ")));
            match text::nearest(written, choices.iter().map(|(name, _)| *name)) {
                Some(name) => error.help(format!("did you mean \"{name}\"?")),
                None => error,
            }
        })
    }

    /// The values in it that the user's flags have set.
    pub fn set_by_flags(&self) -> Vec<&Node> {
        match &self.content {
            Content::List(children) | Content::Table(children) if !children.is_empty() => {
                children.iter().flat_map(Self::set_by_flags).collect()
            }
            Content::Table(_) => Vec::new(),
            _ => self.source.flag_name().map(|_| self).into_iter().collect(),
        }
    }

    /// The value without its places.
    pub fn plain(&self) -> toml::Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => toml::Value::Array(items.iter().map(Self::plain).collect()),
            Content::Table(entries) => {
                toml::Value::Table(entries.iter().map(|entry| (entry.key.clone(), entry.plain())).collect())
            }
        }
    }

    /// Parses `span` of a flag's argument as a TOML value. Gives `None` if it is not one.
    pub fn flag_value(source: &Rc<Source>, key: &str, span: Range<usize>) -> Option<Content> {
        let value = DeValue::parse(&source.text[span.clone()]).ok()?;
        let mut node = Self::new(source, &Spanned::new(0..0, key.into()), &value, 0).ok()?;
        node.shift(span.start);
        Some(node.content)
    }

    /// Moves every span `by` bytes to the right, to make it relative to the whole argument.
    fn shift(&mut self, by: usize) {
        for span in [&mut self.span, &mut self.key_span] {
            *span = span.start + by..span.end + by;
        }
        if let Content::List(children) | Content::Table(children) = &mut self.content {
            children.iter_mut().for_each(|child| child.shift(by));
        }
    }
}

fn syntax_error(source: &Source, cause: &toml::de::Error) -> Error {
    let place = cause.span().map_or_else(|| source.place_without_line(), |span| source.place(span));
    let message = format!("the job file is not valid TOML: {}", text::printable(cause.message()));
    let error = Error::usage(message).at(&place);
    if place.text.contains(['“', '”', '‘', '’']) {
        error.help("this line has curly quotes; TOML needs straight ones")
    } else if place.text.contains('\u{a0}') {
        error.help("this line has a no-break space; replace it with a plain one")
    } else if place.text.starts_with("```") {
        error.help("remove the Markdown fence around the job")
    } else if cause.message().contains("escape") {
        error.help("a backslash stands for itself in 'single quotes'")
    } else {
        error
    }
}
