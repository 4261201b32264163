//! The mappers.

mod fields;
mod words;

pub use fields::Fields;
pub use words::Words;

/// Whether a record holds nothing but white space.
#[inline(always)]
fn is_blank(record: &[u8]) -> bool {
    record.iter().all(u8::is_ascii_whitespace)
}
