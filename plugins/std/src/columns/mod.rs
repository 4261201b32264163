//! What the mappers that read fields share: choosing columns, and emitting them.

mod csv;
mod header;
mod row;
mod selection;
mod spec;
mod time;

pub use csv::{Dialect, Malformed};
pub use header::Header;
pub use row::Row;
pub use selection::Selection;
pub use spec::{Choice, Column, KEY, ORDER, VALUE};

/// The counter of records that hold nothing.
pub const BLANK_RECORDS: &str = "blank_records";
