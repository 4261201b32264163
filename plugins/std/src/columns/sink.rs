//! Where the rows of a mapper of tables go.

use partita_sdk::{Datum, Error};
use partita_table::Frame;

use super::Stray;

/// The job has failed, and the sink knows why.
#[derive(Debug)]
pub struct Stopped;

/// Takes what a [`TableMapper`](crate::TableMapper) makes of some records. It knows each by its index, and those never fall.
pub trait RowSink {
    /// Takes a row of a record. It answers `false` if it has rejected the record for that row.
    fn emit(&mut self, record: u32, key: Datum, value: Datum, order: &[u8]) -> Result<bool, Stopped>;

    /// Whether it may take rows with no key and no order as a frame.
    fn takes_frames(&self) -> bool {
        false
    }

    /// Takes the values of such rows. It answers `false`, and takes none, if one may be bad.
    fn emit_frame(&mut self, _values: &Frame) -> Result<bool, Stopped> {
        Ok(false)
    }

    /// Whether it may drop rows by their keys alone.
    fn filters_keys(&self) -> bool {
        false
    }

    /// Drops some good rows, whose keys are these whole numbers, and gives the indexes of the others.
    fn filter_keys(&mut self, _keys: &[i64]) -> Option<Vec<u32>> {
        None
    }

    /// As `emit`, for a row whose value has been turned into a state of the reducer.
    fn emit_state(&mut self, record: u32, key: Datum, state: &[u8]) -> Result<bool, Stopped>;

    /// Takes the reason why a record is bad. Any rows that it has had are void.
    fn reject(&mut self, record: u32, error: Error) -> Result<(), Stopped>;

    /// Takes the first stray of a column.
    fn note_stray(&mut self, _record: u32, _stray: Stray) {}

    /// Says that the values of this column contradict its first rows. The job may stop, to judge all rows and start again.
    fn contradict(&mut self, _column: &str) -> Result<(), Stopped> {
        Ok(())
    }

    /// Says that a record has had all its rows, if the mapper [may give several](crate::TableMapper::unnests).
    fn end_record(&mut self, record: u32) -> Result<(), Stopped>;

    /// The sort key of a key, unless the job would refuse a row that has it.
    fn sort_key<'s>(&'s mut self, key: Datum<'s>) -> Option<Datum<'s>>;
}
