//! Reads Parquet files as rows, and writes rows as Parquet.
//!
//! On this side of the package, a row is in the [row form](partita_sdk::row), and a field is the text that
//! its [`DataType`](partita_types::DataType) spells. A nested value is JSON. The `parquet` crate does the
//! footers and page headers, and all decoding. It stays in this package, so that a change to the engine does not
//! compile it again.

#![forbid(unsafe_code)]

mod error;
mod read;
mod tree;
mod write;

pub use error::{Error, Result, is_catching_panics};
pub use read::{MAX_FOOTER_SIZE, RandomAccess, Reader, RowGroupSpan, Rows, Spelling, fetching_error};
pub use write::{Codec, Column, Encoder, RowGroup, Table, Writer};

/// The bytes that a Parquet file starts and ends with.
pub const MAGIC: &[u8; 4] = b"PAR1";

#[cfg(test)]
mod tests;
