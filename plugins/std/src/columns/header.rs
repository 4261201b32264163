//! Finding columns by the names in a file's header.

use std::fmt::Display;

use partita_sdk::{Datum, Error, Result, Setup};

use super::{Choice, Column, Row, Selection};

/// How many of a header's names an error lists.
const SHOWN_NAMES: usize = 30;
const ENDINGS: &str = "An entry may end in :number, :desc, :time(FORMAT) or :day(FORMAT)";

/// The names of a file's columns.
#[derive(Debug)]
pub struct Header(Vec<Vec<u8>>);

impl Header {
    /// The header whose text was split into `row`.
    pub fn new(text: &[u8], row: &Row) -> Self {
        Self((0..row.len()).filter_map(|slot| row.get(text, slot)).map(<[u8]>::to_vec).collect())
    }

    /// How many columns it names.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The column's index. A number in a string is a name if the header has that name.
    pub fn find(&self, column: &Column) -> Result<usize> {
        let folded = |name: &str| name.trim().to_lowercase();
        let wanted = column.name().map(folded);
        let is_wanted = |name: &[u8]| Some(folded(&String::from_utf8_lossy(name))) == wanted;
        let mut found = (0..self.len()).filter(|&index| is_wanted(&self.0[index]));
        match (found.next().or(column.index()), found.next()) {
            (Some(index), None) => Ok(index),
            (Some(first), Some(second)) => Err(Error::new(format_args!(
                "the header has {column} twice: name it by number, as {} or {}",
                first + 1,
                second + 1
            ))),
            (None, _) => Err(self.lacks(column)),
        }
    }

    fn lacks(&self, column: &Column) -> Error {
        let names: Vec<_> =
            self.0.iter().take(SHOWN_NAMES).map(|name| Datum::new(name).to_string()).collect();
        let more = if self.len() > SHOWN_NAMES { " and more" } else { "" };
        let cure = if self.0.iter().any(|name| str::from_utf8(name).is_err()) {
            "It is not UTF-8: set input.encoding"
        } else if column.name().is_some_and(|name| name.contains(':')) {
            ENDINGS
        } else {
            "If that is not the header, drop the lines above it with input.skip_lines; if it is not divided \
             rightly, set `delimiter`"
        };
        Error::new(format_args!(
            "the header has no column {column}, only [{}]{more}. {cure}",
            names.join(", ")
        ))
    }

    /// An error in the header of the instance's file.
    pub fn fault(setup: &Setup, complaint: impl Display) -> Error {
        Error::new(format_args!("in {}, {complaint}", setup.file().unwrap_or("the input")))
    }

    /// Resolves the columns of a mapper that reads tables. There is no header in a trial.
    pub fn select(header: Option<&Self>, choice: Choice, setup: &Setup) -> Result<Selection> {
        Selection::new(choice, |option, column| match (header, column.index()) {
            (Some(header), _) => header.find(column).map_err(|error| Self::fault(setup, error)),
            (None, Some(index)) => Ok(index),
            (None, None) if setup.has_header() => Ok(0),
            (None, None) => Err(Error::option(
                option,
                format_args!(
                    "{column} is not a column number from 1, and names need `header = true` in [input]. {ENDINGS}"
                ),
            )),
        })
    }
}
