//! The mappers. All but `words` are a scanner in a [`Table`], which emits their columns through [`crate::columns`].

mod csv;
mod fields;
mod json;
mod pattern;
mod rows;
mod table;
mod words;

pub use csv::Csv;
pub use fields::Fields;
pub use json::Json;
pub use pattern::Pattern;
pub use rows::Rows;
pub use table::{Input, Table, TableMapper};
pub use words::Words;

/// Whether a record holds nothing but white space.
#[inline(always)]
fn is_blank(record: &[u8]) -> bool {
    record.iter().all(u8::is_ascii_whitespace)
}

/// A record as text. One that is not UTF-8 is rejected.
#[inline(always)]
fn as_text(record: &[u8]) -> partita_sdk::Result<&str> {
    partita_sdk::Record::new(record, 0).text()
}

/// Rejects a record that has more fields than its input has columns.
#[cold]
fn too_wide(fields: usize, columns: usize) -> partita_sdk::Error {
    partita_sdk::Error::reject(format_args!(
        "the record has {fields} fields and the input only {columns} columns: list the columns to keep in `value`, or pass --select"
    ))
}

/// The error for `delimiter = '\t'`, which TOML reads as a backslash and a letter.
fn unescaped_tab() -> partita_sdk::Error {
    partita_sdk::Error::option("delimiter", r#"write a tab in double quotes, as "\t""#)
}
