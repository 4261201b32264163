//! Finds columns by the names in a file's header. Letter case and outer spaces do not count.

use std::collections::HashMap;

use partita_sdk::{Column, Datum, Error, Result};

use super::ColumnRef;

/// How many of a header's names an error lists.
const SHOWN_NAMES: usize = 30;
pub const ENDINGS_HINT: &str = "An entry may end in :number, :desc, :time(FORMAT) or :day(FORMAT)";

/// The names of a file's columns.
#[derive(Debug, Default)]
pub struct Header {
    names: Vec<Vec<u8>>,
    /// The columns that have each [folded](Column::fold_name) name.
    indexes: HashMap<Vec<u8>, Vec<usize>>,
}

impl Header {
    pub fn new(names: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let mut header = Self::default();
        names.into_iter().for_each(|name| header.push(name));
        header
    }

    fn push(&mut self, name: Vec<u8>) {
        self.indexes.entry(Column::fold_name(&name)).or_default().push(self.names.len());
        self.names.push(name);
    }

    pub fn names(&self) -> &[Vec<u8>] {
        &self.names
    }

    fn named(&self, name: &[u8]) -> &[usize] {
        self.indexes.get(&Column::fold_name(name)).map_or(&[], Vec::as_slice)
    }

    /// The index in this header of each of `other`'s columns. A repeated name matches in order.
    pub fn indexes_of(&self, other: &Self) -> Vec<Option<usize>> {
        let mut indexes = vec![None; other.names.len()];
        for (name, theirs) in &other.indexes {
            for (&their, &our) in theirs.iter().zip(self.indexes.get(name).into_iter().flatten()) {
                indexes[their] = Some(our);
            }
        }
        indexes
    }

    /// Adds the columns of `other` that it lacks, in their order.
    pub fn extend(&mut self, other: &Self) {
        for (name, _) in other.names.iter().zip(self.indexes_of(other)).filter(|(_, index)| index.is_none()) {
            self.push(name.clone());
        }
    }

    /// Whether it has a column by the name that the job gives, or the job gives a number.
    pub fn has(&self, column: &ColumnRef) -> bool {
        self.index_by_number(column).is_some()
            || column.name().is_some_and(|name| self.has_name(name.as_bytes()))
    }

    /// The index of a column that goes by its number: as in `3`, or as in `column3` if it has no other name.
    fn index_by_number(&self, column: &ColumnRef) -> Option<usize> {
        let numbered = || ColumnRef::numbered(column.name()?)?.index();
        column
            .index()
            .or_else(|| numbered().filter(|index| self.names.get(*index).is_some_and(Vec::is_empty)))
    }

    /// Whether it has a column with this name.
    pub fn has_name(&self, name: &[u8]) -> bool {
        !self.named(name).is_empty()
    }

    /// How many columns have this name.
    pub fn count(&self, name: &[u8]) -> usize {
        self.named(name).len()
    }

    /// The column's index. A number in a string is a name if the header has that name.
    pub fn find(&self, column: &ColumnRef) -> Result<usize> {
        match (
            column.name().map_or(&[][..], |name| self.named(name.as_bytes())),
            self.index_by_number(column),
        ) {
            (&[index], _) | (&[], Some(index)) => Ok(index),
            (&[first, second, ..], _) => Err(Error::new(format_args!(
                "the header has {column} twice: name it by number, as {} or {}",
                first + 1,
                second + 1
            ))),
            (&[], None) => Err(self.missing_column_error(column)),
        }
    }

    /// Says that there is no such column, and which there are.
    pub fn lack_of(&self, column: &ColumnRef) -> String {
        let names: Vec<_> =
            self.names.iter().take(SHOWN_NAMES).map(|name| Datum::new(name).to_string()).collect();
        let more = if self.names.len() > SHOWN_NAMES { " and more" } else { "" };
        format!("no column {column}, only [{}]{more}", names.join(", "))
    }

    fn missing_column_error(&self, column: &ColumnRef) -> Error {
        let hint = if self.names.iter().any(|name| str::from_utf8(name).is_err() || name.contains(&0)) {
            "It is not UTF-8: pass --encoding, or set input.encoding"
        } else if column.name().is_some_and(|name| name.contains(':')) {
            ENDINGS_HINT
        } else {
            "If that is not the header, drop the lines above it with --skip-lines or input.skip_lines; if it is \
             not divided rightly, pass --delimiter, or set `delimiter`; if the column has another name there, pass --rename"
        };
        Error::new(format_args!("the header has {}. {hint}", self.lack_of(column)))
    }
}

/// An error about the header of `file`.
pub fn file_error(file: &str, reason: impl std::fmt::Display) -> Error {
    Error::new(format_args!("in {file}, {reason}"))
}
