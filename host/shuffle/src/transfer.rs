//! Exports sorted runs as pieces that can travel between processes, and imports them again.
//!
//! A piece is one [block](checksummed) of one partition's records, in order.

use std::ops::Range;
use std::path::Path;

use partita_runtime::error::{Error, Result};

use super::bytes::PADDING;
use super::checksummed::{self, FRAME};
use super::collector::Collected;
use super::record::Record;
use super::region::Region;
use super::spill::Spill;
use super::spill_writer::SpillWriter;
use super::store::Store;
use super::{Boundary, Budget, SortedRuns};

impl SortedRuns {
    /// Hands out every record, in order, in pieces of at most `piece_size` or of one record.
    pub fn export(&self, piece_size: usize, each: &mut dyn FnMut(u32, &[u8]) -> Result<()>) -> Result<()> {
        let mut merge = self.merge();
        merge.seek(&Boundary::before_partition(0))?;
        let mut piece = Vec::new();
        while let Some(first) = merge.record() {
            let partition = first.header.partition();
            piece.resize(FRAME, 0);
            while let Some(record) = merge.record()
                && record.header.partition() == partition
                && (piece.len() == FRAME || piece.len() + record.header.size() <= piece_size)
            {
                piece.extend_from_slice(record.bytes());
                merge.advance()?;
            }
            checksummed::seal(&mut piece);
            each(partition, &piece)?;
        }
        Ok(())
    }
}

/// Turns pieces back into spills. They may come in any order, and a piece that sorts after the one before
/// continues its run.
pub struct Importer {
    partitions: Range<u32>,
    spill_writer: SpillWriter,
    runs: Vec<Spill>,
    /// The open run's last record, padded; empty before the first.
    last: Vec<u8>,
}

impl Importer {
    /// An importer of these partitions' pieces, which it keeps in `temp`.
    pub fn new(partitions: Range<u32>, budget: &Budget, temp: &Path) -> Self {
        Self { partitions, spill_writer: SpillWriter::new(temp, budget), runs: Vec::new(), last: Vec::new() }
    }

    /// Takes one piece, whose buffer it may change.
    pub fn import(&mut self, piece: &mut Vec<u8>) -> Result<()> {
        let damaged =
            || Error::failed("a piece of the shuffle was damaged on its way between tasks").transient();
        if !checksummed::is_intact(piece) || !checksummed::holds_whole_records(&piece[FRAME..]) {
            return Err(damaged());
        }
        let end = piece.len();
        piece.resize(end + PADDING, 0);
        if !self.last.is_empty() && Record::at(piece, FRAME).compare(Record::at(&self.last, 0)).is_lt() {
            self.end_run()?;
        }
        let (mut offset, mut last) = (FRAME, FRAME);
        while offset < end {
            let record = Record::at(piece, offset);
            if !self.partitions.contains(&record.header.partition()) {
                return Err(damaged());
            }
            self.spill_writer.push(record)?;
            (last, offset) = (offset, offset + record.header.size());
        }
        piece[last..].clone_into(&mut self.last);
        Ok(())
    }

    fn end_run(&mut self) -> Result<()> {
        self.runs.extend(self.spill_writer.end_run()?);
        Ok(())
    }

    /// Ends the last run, and returns them all.
    pub fn finish(mut self) -> Result<Collected> {
        self.end_run()?;
        Ok(Collected {
            store: Store::new(0)?,
            entries: Region::new(0)?,
            spill_writer: self.spill_writer,
            runs: self.runs,
        })
    }
}
