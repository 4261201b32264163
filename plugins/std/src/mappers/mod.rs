//! The mappers.

mod csv;
mod fields;
mod json;
mod pattern;
mod words;

pub use csv::Csv;
pub use fields::Fields;
pub use json::Json;
pub use pattern::Pattern;
pub use words::Words;

/// Whether a record holds nothing but white space.
#[inline(always)]
fn is_blank(record: &[u8]) -> bool {
    record.iter().all(u8::is_ascii_whitespace)
}

/// For `delimiter = '\t'`, which TOML reads as a backslash and a letter.
fn unescaped_tab() -> partita_sdk::Error {
    partita_sdk::Error::option("delimiter", r#"write a tab in double quotes, as "\t""#)
}
