//! Builds a job with no file, from the flags of a command such as `partita split`.

use std::rc::Rc;

use partita_runtime::error::{Error, Result};
use partita_runtime::text;

use super::overrides::{assign, assign_written};
use super::source::Source;
use super::tree::{Content, Node};
use super::{Job, Overrides, build};

/// A job that flags add keys to. An error in a key points at its flag.
#[derive(Clone)]
pub struct FlagJob(Node);

impl FlagJob {
    /// An empty job, whose paths are relative to the working folder.
    pub fn new() -> Result<Self> {
        Ok(Self(Node::of(&Rc::new(Source::flag("", "")?), "", toml::Table::new().into())))
    }

    /// Sets the dotted `key`, which the user gave as `flag` and `argument`.
    pub fn set(
        &mut self,
        key: &str,
        value: impl Into<toml::Value>,
        flag: &str,
        argument: &str,
    ) -> Result<()> {
        let (source, value) = (Rc::new(Source::flag(flag, argument)?), value.into());
        let parts: Vec<_> = key.split('.').map(|part| (part, 0..argument.len())).collect();
        let content = |key: &str| Node::of(&source, key, value.clone()).content;
        assign(&mut self.0, &parts, &source, 0..argument.len(), &content)
    }

    /// Sets the dotted `key` to the text that the user gave `flag`.
    pub fn set_text(&mut self, key: &str, flag: &str, text: &str) -> Result<()> {
        self.set(key, text, flag, text)
    }

    /// Applies a `NAME=VALUE` of `flag` to the table with this dotted key.
    pub fn assign(&mut self, table: &str, flag: &str, assignment: &str) -> Result<()> {
        assign_written(&mut self.0, table, flag, assignment)
    }

    /// Applies a `COLUMN=TEXT` of `flag` to the table with this dotted key. A column's name may hold anything.
    pub fn assign_to_column(&mut self, table: &str, flag: &str, assignment: &str) -> Result<()> {
        let source = Rc::new(Source::flag(flag, assignment)?);
        let Some((column, text)) =
            assignment.rsplit_once('=').filter(|(column, _)| !column.trim().is_empty())
        else {
            return Err(Error::usage(format!("{flag} needs a column, `=` and a value"))
                .at(&source.place(0..assignment.len())));
        };
        let parts =
            Vec::from_iter(table.split('.').chain([column.trim()]).map(|part| (part, 0..column.len())));
        let text = toml::Value::from(text.trim().trim_matches(['"', '\'']));
        assign(&mut self.0, &parts, &source, column.len() + 1..assignment.len(), &|_| {
            Content::Scalar(text.clone())
        })
    }

    /// Checks the job, once `overrides` have been applied.
    pub fn build(&mut self, overrides: &Overrides) -> Result<Job> {
        overrides.apply(&mut self.0)?;
        build::job(&self.0, overrides)
    }

    /// The job as TOML, with all that `overrides` say.
    pub fn text(mut self, overrides: &Overrides) -> Result<String> {
        self.build(overrides)?;
        let texts = |paths: &[std::path::PathBuf]| -> Result<Vec<String>> {
            let not_text = |path| {
                Error::usage(format!("a job file cannot name {}, which is not UTF-8", text::path(path)))
            };
            paths.iter().map(|path| path.to_str().map(String::from).ok_or_else(|| not_text(path))).collect()
        };
        self.set("input.paths", texts(&overrides.input)?, "", "")?;
        texts(overrides.output.as_slice())?
            .into_iter()
            .try_for_each(|path| self.set("output.path", path, "", ""))?;
        if !overrides.plugins.is_empty() {
            self.set("plugins", texts(&overrides.plugins)?, "", "")?;
        }
        toml::to_string(&self.0.plain())
            .map_err(|cause| Error::usage(format!("cannot print the job: {cause}")))
    }
}

impl Node {
    /// The node of a value that all of a flag's argument stands for.
    fn of(source: &Rc<Source>, key: &str, value: toml::Value) -> Self {
        let content = match value {
            toml::Value::Array(items) => {
                Content::List(items.into_iter().map(|item| Self::of(source, key, item)).collect())
            }
            toml::Value::Table(table) => {
                Content::Table(table.into_iter().map(|(key, value)| Self::of(source, &key, value)).collect())
            }
            scalar => Content::Scalar(scalar),
        };
        let span = 0..source.text.len();
        Self { key: key.into(), key_span: span.clone(), span, source: source.clone(), content }
    }
}
