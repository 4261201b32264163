//! What the mappers that read fields share: choosing columns, and emitting them.
//!
//! A [`ColumnChoice`] is the columns that the job names. The mapper's [`ColumnSource`] finds them in the
//! input, which gives a [`Selection`]. For each record, the mapper fills a [`Row`] and the selection emits
//! it. A *slot* is a field's index in that row.

mod computed;
mod guess;
mod header;
mod input_table;
mod pick;
mod picked;
mod repeated;
mod row;
mod selection;
mod sorting;
mod source;
mod spec;
mod survey;
mod table;
mod time;

pub use computed::{COLUMNS, WHERE};
pub use header::Header;
pub use repeated::RepeatedHeader;
pub use row::Row;
pub use selection::Selection;
pub use source::{ColumnSource, FoundColumn, Names};
pub use spec::{ColumnChoice, ColumnRef, KEY, ORDER, VALUE};
pub use survey::{Divider, TableSurvey};
pub use table::TableFile;

/// The counter of records that hold nothing.
pub const BLANK_RECORDS: &str = "blank_records";

/// The name of the column with this index, where its input gives it none.
pub fn numbered_name(index: usize) -> Vec<u8> {
    format!("column{}", index + 1).into()
}
