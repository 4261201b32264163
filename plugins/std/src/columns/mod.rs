//! What the mappers of tables share: choosing columns, computing more, and emitting them.
//!
//! A [`ColumnChoice`] is the columns that the job names. The mapper's [`ColumnSource`] finds them in the input, which gives a
//! [`Selection`]. Some records, or a batch of Parquet, are then loaded into a frame, which the selection filters and emits. A *slot*
//! is a field's index in a record's [`Row`], or an array's in a batch.
//!
//! 1. **Load.** A `Frame` has just the columns that the job reads. Those of Parquet are Arrow's arrays. Those of text are views of the
//!    input, which are parsed only if they are used, and so keep their spelling. One in another notation gets a twin for the uses that need its
//!    values, which the job gathers from its end. Files and row groups that `where`
//!    rules out are not read.
//! 2. **Compute.** A kernel evaluates an expression for a whole column, on words that hold a number with its own places, or a time.
//!    Arrow's kernels need one scale for a column, which text does not have. Where a value outgrows a word, or an operator has no
//!    kernel, that frame is evaluated row by row, which also finds the record that is bad.
//! 3. **Aggregate.** If the reducer is a fold of `std`, each worker groups its frames in a table, and sends only states, with any
//!    different values that are to be counted. Where keys seldom repeat, the rows pass it by. `std.sum`, `std.stats`, `std.aggregate` and `std.window` share one
//!    accumulator for each aggregate, whose result does not depend on the grouping.
//! 4. **Pack.** Any other row becomes a packed row, with typed values in Arrow's bytes and text as it
//!    was. Joins, windows, steps and the Parquet encoder read those. A row becomes text only for a plugin, a reducer that compares or
//!    copies values, or an output of text. A key is text, from which the host makes its sort key.
//! 5. **Deal.** Rows for Parquet that have no key and no order stay in columns. They go to their folders as
//!    stripes.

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
mod type_check;
mod uses;

pub use aggregator::{Aggregator, Arguments, STATE_MARK};
pub use column_ref::ColumnRef;
pub use computed::{COLUMNS, FILTERED_ROWS, WHERE};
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
