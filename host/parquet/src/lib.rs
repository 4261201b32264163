//! Reads Parquet files as Arrow batches, and writes rows as Parquet.
//!
//! The `parquet` crate does the footers and page headers, and decodes all but the usual columns. It stays in this package, so that a change to the
//! engine does not compile it again. A column that is written comes as an array, or as fields in the
//! [row form](partita_sdk::row), where a nested value is JSON.

mod annotations;
mod error;
mod read;
mod tree;
mod write;

pub use annotations::Annotations;
pub use error::{Error, Result, catching, is_catching_panics};
pub use read::{
    Batches, ColumnBounds, MAX_FOOTER_SIZE, RandomAccess, Reader, RowFilter, RowGroupSpan, check_times,
    fetching_error,
};
pub use write::{Codec, Column, Encoder, RowGroup, Settings, Table, Writer};

/// The bytes that a Parquet file starts and ends with.
pub const MAGIC: &[u8; 4] = b"PAR1";

#[cfg(test)]
mod tests;
