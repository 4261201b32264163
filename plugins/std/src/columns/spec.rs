//! The options `key`, `value` and `order`: lists of entries such as `3` or `"price:number:desc"`.

use std::fmt;

use partita_sdk::{Error, Opt, Result, Setup};
use serde::Deserialize;

use super::time::TimeFormat;
use crate::number::Marks;

pub const KEY: Opt =
    Opt::list("key", "the key's columns, by number from 1 or by name; [] makes one group").required();
pub const VALUE: Opt = Opt::list("value", "the value's columns; [] for none (default: the whole record)");
pub const ORDER: Opt =
    Opt::list("order", "the columns that sort a key's values; each may end in :number and :desc");

/// A column as a job names it.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "a column is a number from 1 or a name in quotes")]
pub enum Column {
    Number(usize),
    /// A name, or a number that stood in a string.
    Name(String),
}

impl Column {
    /// Its index from 0, if it can be read as a number.
    pub fn index(&self) -> Option<usize> {
        match self {
            Self::Number(number) => number.checked_sub(1),
            Self::Name(name) => name.trim().parse::<usize>().ok()?.checked_sub(1),
        }
    }

    /// The name, unless it is a bare number.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Number(_) => None,
            Self::Name(name) => Some(name),
        }
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.index() {
            Some(index) => write!(f, "{}", index + 1),
            None => write!(f, "{:?}", self.name().unwrap_or_default()),
        }
    }
}

/// How a field is read.
#[derive(Debug, Clone)]
pub enum Reading {
    Text,
    /// With all the text after it.
    Rest,
    Number(Marks),
    Time(Box<TimeFormat>),
}

/// One entry of a list.
#[derive(Debug, Clone)]
pub struct Entry {
    pub column: Column,
    pub reading: Reading,
    pub descending: bool,
}

impl Entry {
    fn parse(written: Column) -> Result<Self, String> {
        let Column::Name(text) = &written else {
            return Self { column: written, reading: Reading::Text, descending: false }.checked();
        };
        let (mut name, mut reading, mut descending) = (text.as_str(), Reading::Text, false);
        loop {
            if let Some(rest) = name.strip_suffix(":desc") {
                (name, descending) = (rest, true);
            } else if let Some((rest, found)) = last_reading(name)? {
                if !matches!(reading, Reading::Text) {
                    return Err(format!("{text:?} may have only one of `..`, :number, :time and :day"));
                }
                (name, reading) = (rest, found);
            } else {
                return Self { column: Column::Name(name.to_owned()), reading, descending }.checked();
            }
        }
    }

    fn checked(self) -> Result<Self, String> {
        match self.column.name().map(str::trim) {
            Some("") => Err("a column needs a number or a name".into()),
            None if self.column.index().is_none() => Err("columns are numbered from 1".into()),
            _ => Ok(self),
        }
    }
}

/// Takes the ending that says how to read the field off an entry.
fn last_reading(entry: &str) -> Result<Option<(&str, Reading)>, String> {
    for (ending, reading) in [("..", Reading::Rest), (":number", Reading::Number(Marks::PLAIN))] {
        if let Some(rest) = entry.strip_suffix(ending) {
            return Ok(Some((rest, reading)));
        }
    }
    let bracketed = |opening| entry.strip_suffix(')')?.split_once(opening);
    if let Some((rest, example)) = bracketed(":number(") {
        return Ok(Some((rest, Reading::Number(Marks::like(example)?))));
    }
    for (opening, day_only) in [(":time(", false), (":day(", true)] {
        if let Some((rest, format)) = bracketed(opening) {
            return Ok(Some((rest, Reading::Time(Box::new(TimeFormat::new(format, day_only)?)))));
        }
    }
    Ok(None)
}

/// The columns that a job chose.
#[derive(Debug)]
pub struct Choice {
    pub(super) key: Vec<Entry>,
    /// `None` for the whole record.
    pub(super) value: Option<Vec<Entry>>,
    pub(super) order: Vec<Entry>,
}

impl Choice {
    /// Reads the three options, for a mapper whose fields lie in the record as they are.
    pub fn with_rest(setup: &Setup) -> Result<Self> {
        let list = |option: &str| -> Result<Option<Vec<Entry>>> {
            let Some(written) = setup.option::<Option<Vec<Column>>>(option)? else { return Ok(None) };
            let entries: Result<_, _> = written.into_iter().map(Entry::parse).collect();
            entries.map(Some).map_err(|message| Error::option(option, message))
        };
        let (key, value, order) = (list("key")?, list("value")?, list("order")?);
        let choice = Self { key: key.unwrap_or_default(), value, order: order.unwrap_or_default() };
        choice.check(|option, entry| match entry.reading {
            _ if entry.descending && option != "order" => Some(":desc belongs in `order`"),
            Reading::Number(_) if option == "key" => {
                Some("keys sort as text: to sort by a number, put it in `order`")
            }
            _ => None,
        })?;
        if setup.is_trial() && setup.reducers() == 0 && !choice.order.is_empty() {
            log::warn!("with 0 reducers, `order` sorts nothing: set `reducers = 1`");
        }
        Ok(choice)
    }

    /// Reads the three options.
    pub fn read(setup: &Setup) -> Result<Self> {
        let choice = Self::with_rest(setup)?;
        choice.check(|_, entry| {
            matches!(entry.reading, Reading::Rest).then_some("only std.fields takes `..`: list the columns")
        })?;
        Ok(choice)
    }

    fn check(&self, fault: impl Fn(&str, &Entry) -> Option<&'static str>) -> Result {
        self.entries().try_for_each(|(option, entry)| match fault(option, entry) {
            Some(message) => Err(Error::option(option, message)),
            None => Ok(()),
        })
    }

    fn entries(&self) -> impl Iterator<Item = (&'static str, &Entry)> {
        let lists =
            [("key", &*self.key), ("value", self.value.as_deref().unwrap_or(&[])), ("order", &self.order)];
        lists.into_iter().flat_map(|(option, list)| list.iter().map(move |entry| (option, entry)))
    }

    /// Every chosen column.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.entries().map(|(_, entry)| &entry.column)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Entry, String> {
        Entry::parse(Column::Name(text.into()))
    }

    #[test]
    fn endings_come_off_in_any_order() {
        for text in ["a:b:number:desc", "a:b:desc:number"] {
            let entry = parse(text).unwrap();
            assert_eq!(entry.column.name(), Some("a:b"));
            assert!(entry.descending && matches!(entry.reading, Reading::Number(Marks::PLAIN)));
        }
    }

    #[test]
    fn a_format_may_hold_colons_and_brackets() {
        let entry = parse("4:time((%d/%b/%Y:%T)):desc").unwrap();
        assert_eq!(entry.column.index(), Some(3));
        assert!(entry.descending && matches!(entry.reading, Reading::Time(_)));
        assert_eq!(parse("price (net)").unwrap().column.name(), Some("price (net)"));
    }

    #[test]
    fn contradictions_are_refused() {
        assert!(parse("1:number:day(%F)").unwrap_err().contains("only one"));
        assert!(parse(":desc").unwrap_err().contains("needs a number or a name"));
        assert!(Entry::parse(Column::Number(0)).unwrap_err().contains("from 1"));
    }
}
