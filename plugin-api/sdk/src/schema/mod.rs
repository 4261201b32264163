//! Keys and values as rows of named columns, each a value or null.
//!
//! A component that sets [`USES_SCHEMA`](crate::Component::USES_SCHEMA) finds the [`Schema`] of what it
//! gets in its [`Setup`](crate::Setup), and gives that of what it emits in its [`Declaration`].

mod declaration;
mod fields;
mod surroundings;

pub use declaration::{Declaration, Needed, ValueUse};
pub use fields::{ColumnReader, WrittenFields};
pub use surroundings::{CsvFile, File, Surroundings, Wants};

use crate::{Datum, Error, Result};

/// How many names an error lists.
const SHOWN_NAMES: usize = 30;

/// What a column holds. A field is always text, and its type says what the text spells.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// Text, or no known type.
    #[default]
    Text,
    /// A decimal number, such as `-12.50` or `1e-3`.
    Number,
    /// `true` or `false`.
    Boolean,
    /// A day in ISO 8601.
    Date,
    /// A time in ISO 8601, with or without its day.
    Time,
    /// JSON text, or a string if the row [marks](crate::row::write_string) the field as one.
    Json,
}

/// One column of a key or a value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Column {
    /// Its name as its source spells it, which need not be UTF-8.
    pub name: Vec<u8>,
    /// The type of its fields.
    pub kind: Type,
    /// The type in full, such as `int32` or `decimal(12,2)`, where the source has one.
    pub exact: Option<String>,
    /// Whether this key column groups and sorts by its type, with nulls last. Each number then has one
    /// plain spelling.
    pub by_value: bool,
    /// Whether this key column sorts in descending order.
    pub descending: bool,
    /// Whether this column of a whole record is also in the key, unchanged.
    pub in_key: bool,
    /// Whether its source has real nulls, so that a [marker](crate::row::is_null_marker) is an ordinary
    /// value.
    pub no_markers: bool,
    /// Whether the first rows of this untyped column hold numbers or times, so that a marker is null in it.
    pub null_markers: bool,
}

impl Column {
    /// Makes a column with no flags and no exact type.
    pub fn new(name: impl Into<Vec<u8>>, kind: Type) -> Self {
        Self { name: name.into(), kind, ..Self::default() }
    }

    /// Normalizes a name for comparison, so that letter case and outer spaces do not count.
    pub fn fold_name(name: &[u8]) -> Vec<u8> {
        match str::from_utf8(name) {
            Ok(name) => name.trim().to_lowercase().into_bytes(),
            Err(_) => name.trim_ascii().to_ascii_lowercase(),
        }
    }
}

/// How a key or a value holds its fields. Columns past its end are null.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    /// The text form: fields between tabs, as they are. An empty one is null, and the last column
    /// takes all the rest. An emitted tuple has this form.
    #[default]
    Text,
    /// The [row form](crate::row), which keeps any field.
    Row,
    /// A row, an LF and then the text form. Only a mapper's value may have this form.
    Both,
    /// One field's own bytes, or absent if it is null. Only a partitioner gets this form, whenever the key
    /// has one declared column.
    Field,
}

/// The columns of a job's keys, or of its values.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Schema {
    /// The columns, in the order of their fields.
    pub columns: Vec<Column>,
    /// How a key or a value holds them.
    pub form: Form,
    /// The header of the text form, if that is not the names between tabs.
    pub text_header: Option<Vec<u8>>,
    /// Whether the value has all the columns of its input.
    pub whole_record: bool,
    /// Whether a row's text form has no escapes. Otherwise it keeps them, and so stays one line.
    pub verbatim: bool,
    /// Whether the emitting component declares no schema, so that there is one column, `key` or `value`.
    pub undeclared: bool,
    /// Whether the columns are not known yet, as in a trial before the input is seen.
    pub provisional: bool,
}

impl Schema {
    /// Makes a schema with no flags set.
    pub fn new(form: Form, columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), form, ..Self::default() }
    }

    /// The schema of whatever a component that declares nothing emits.
    pub fn undeclared(name: &str) -> Self {
        Self { undeclared: true, ..Self::new(Form::Text, [Column::new(name, Type::Text)]) }
    }

    /// A reader of the column with this name, whatever its letter case and outer spaces. If there is
    /// none, the error lists the names.
    pub fn column(&self, name: &str) -> Result<ColumnReader> {
        let (names, folded) =
            (self.columns.iter().map(|column| &column.name), Column::fold_name(name.as_bytes()));
        let exact = names.clone().position(|known| known == name.as_bytes());
        match exact.or_else(|| names.clone().position(|known| Column::fold_name(known) == folded)) {
            Some(index) => Ok(self.column_at(index)),
            None if self.provisional => Ok(self.column_at(0)),
            None => {
                let shown: Vec<_> =
                    names.take(SHOWN_NAMES).map(|name| Datum::new(name).to_string()).collect();
                let more = if self.columns.len() > SHOWN_NAMES { " and more" } else { "" };
                Err(Error::usage(format_args!(
                    "there is no column {name:?}, only [{}]{more}",
                    shown.join(", ")
                )))
            }
        }
    }

    /// The header of the text form: `text_header`, or else the names joined by tabs.
    pub fn header(&self) -> Vec<u8> {
        self.text_header.clone().unwrap_or_else(|| {
            let (mut row, mut text) = (Vec::new(), Vec::new());
            crate::row::write(self.columns.iter().map(|column| Some(&column.name)), &mut row);
            let names = Self { form: Form::Row, verbatim: self.verbatim, ..Self::default() };
            names.text(&row, &mut text).to_vec()
        })
    }
}
