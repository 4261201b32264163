//! What the mappers of tables share: choosing columns, computing more, and emitting them.
//!
//! A [`ColumnChoice`] is the columns that the job names. The mapper's [`ColumnSource`] finds them in the input, which gives a
//! [`Selection`]. Some records, or a batch of Parquet, are then loaded into a frame, which the selection filters and emits. A *slot*
//! is a field's index in a record's [`Row`], or an array's in a batch.

mod aggregator;
mod column_ref;
mod computed;
mod different;
mod emit;
mod first_records;
mod header;
mod header_checks;
mod input_table;
mod judge;
mod known_table;
mod load;
mod map;
mod markers;
mod notations;
mod pick;
mod picked;
mod plugin_mapper;
mod renames;
mod repeated;
mod selection;
mod sink;
mod sorting;
mod source;
mod spec;
mod stray;
mod survey;
mod table;
mod time;
mod uses;

pub use aggregator::{Aggregator, Arguments, STATE_MARK};
pub use column_ref::ColumnRef;
pub use computed::{COLUMNS, WHERE};
pub use different::take_different;
pub use first_records::Divider;
pub use header::Header;
pub use known_table::{KnownTable, TableFormat};
pub use load::{Failures, Row};
pub use map::Findings;
pub use renames::{RENAME, Renames};
pub use repeated::{REPEATED_HEADERS, RepeatedHeader};
pub use selection::Selection;
pub use sink::{RowSink, Stopped};
pub use source::{ColumnSource, FoundColumn, Names};
pub use spec::{ColumnChoice, DROP, KEY, ORDER, SELECT, VALUE};
pub use stray::{Stray, Warning};
pub use survey::TableSurvey;
pub use table::TableFile;
pub use uses::Uses;

/// The counter of records that hold nothing.
pub const BLANK_RECORDS: &str = "blank_records";

/// The name of the column with this index, where its input gives it none.
pub fn numbered_name(index: usize) -> Vec<u8> {
    format!("column{}", index + 1).into()
}
