//! The formats of an input.

use serde::{Deserialize, Serialize};

/// What the records of an input are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// LF, CRLF or CR ends a record.
    #[default]
    Lines,
    /// LF, CRLF or CR ends a record, except inside quotes.
    Csv,
    /// Lines, each of which is a JSON value.
    Jsonl,
    /// Each row of a Parquet file is a record.
    Parquet,
    /// Each row of an Arrow IPC file or stream is a record.
    Arrow,
    /// The lines of a row file, which an earlier step wrote.
    Rows,
}

impl Format {
    /// Whether its files hold typed columns.
    pub fn is_columnar(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow)
    }
}
