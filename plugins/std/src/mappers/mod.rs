//! The mappers. All but `words` divide a record into columns, and emit them through [`crate::columns`].

mod csv;
mod fields;
mod json;
mod pattern;
mod rows;
mod words;

pub use csv::Csv;
pub use fields::Fields;
pub use json::Json;
pub use pattern::Pattern;
pub use rows::Rows;
pub use words::Words;

/// Whether a record holds nothing but white space.
#[inline(always)]
fn is_blank(record: &[u8]) -> bool {
    record.iter().all(u8::is_ascii_whitespace)
}

/// Rejects a record that has more fields than its input has columns.
#[cold]
fn too_wide(fields: usize, columns: usize) -> partita_sdk::Error {
    partita_sdk::Error::reject(format_args!(
        "the record has {fields} fields and the input only {columns} columns: list the columns to keep in `value`"
    ))
}

/// The error for `delimiter = '\t'`, which TOML reads as a backslash and a letter.
fn unescaped_tab() -> partita_sdk::Error {
    partita_sdk::Error::option("delimiter", r#"write a tab in double quotes, as "\t""#)
}
