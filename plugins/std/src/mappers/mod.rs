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
