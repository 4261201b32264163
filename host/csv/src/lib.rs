//! The CSV rules that the host and the built-in components share.
//!
//! [`Quotes`] decides which bytes are inside quotes. The host ends a record at a line end outside them,
//! and a [`Splitter`] ends a field at a delimiter outside them, so the two cannot disagree. [`sniff`]
//! learns how a file is written from its first lines, and [`write_field`] writes what all of this
//! reads back.
//!
//! A quote opens a field only at the field's start, after any spaces. Elsewhere it is text, as in
//! `5" nail`. Inside quotes, a quote is written twice, or after the file's escape character.

#![forbid(unsafe_code)]

mod quotes;
pub mod sniff;
mod splitter;

use partita_sdk::scan;
pub use partita_sdk::schema::CsvFile;
pub use quotes::{Marks, Quotes};
pub use splitter::{Field, Malformed, Splitter};

/// Appends a field that is not null, in quotes if it needs them. The empty string is quoted so that other
/// readers can tell it from a null. So is a field with outer spaces, which a reader might drop.
#[inline]
pub fn write_field(field: &[u8], delimiter: u8, quote: u8, line: &mut Vec<u8>) {
    let is_bare = !matches!(field, [] | [b' ', ..] | [.., b' ']);
    if is_bare && !scan::contains(field, [delimiter, quote, b'\n', b'\r']) {
        return line.extend_from_slice(field);
    }
    line.push(quote);
    for piece in field.split_inclusive(|&byte| byte == quote) {
        line.extend_from_slice(piece);
        line.extend(piece.last().filter(|&&last| last == quote));
    }
    line.push(quote);
}
