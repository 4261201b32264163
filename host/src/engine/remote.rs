//! The map side and the reduce side, each alone, for a scheduler that carries runs between them.
//!
//! Both write into a folder that they leave unsealed.

use std::ops::Range;
use std::path::Path;

use super::{Execution, Program, Sample, Settings, map_phase, reduce_phase};
use crate::error::Result;
use crate::input::{Plan, SplitQueue};
use crate::report::Totals;
use crate::shuffle::{Importer, SortedRuns};
use crate::threads::ThreadGroup;

/// What the tasks of both sides share.
#[derive(Clone, Copy)]
pub struct RemoteTask<'a> {
    /// The job.
    pub program: &'a Program,
    /// Its input.
    pub plan: &'a Plan,
    /// What this task may use.
    pub settings: &'a Settings,
    /// Where its files go.
    pub folder: &'a Path,
    /// Its threads.
    pub thread_group: &'a ThreadGroup<'a>,
}

impl RemoteTask<'_> {
    /// Maps `splits`, and gives `each` the sorted records in pieces, each with its partition. A piece
    /// has at most `piece_size` bytes, or one record.
    pub fn map(
        self,
        splits: Range<u32>,
        sample: &Sample,
        piece_size: usize,
        each: &mut dyn FnMut(u32, &[u8]) -> Result<()>,
    ) -> Result<Totals> {
        let (run, mut totals) = (Execution::new(self)?, Totals::default());
        let collected = map_phase::map(&run, &SplitQueue::task(self.plan, splits), sample, &mut totals)?;
        if !collected.is_empty() {
            SortedRuns::gather(collected, &run.budget, self.thread_group, &mut totals)?
                .export(piece_size, each)?;
        }
        Ok(totals)
    }

    /// Reduces `partitions` from all their pieces, in any order, though the order in which they were
    /// made is fastest. `next_piece` fills the buffer with one, or gives `false` at the end.
    pub fn reduce(
        self,
        partitions: Range<u32>,
        next_piece: &mut dyn FnMut(&mut Vec<u8>) -> Result<bool>,
    ) -> Result<Totals> {
        let (run, mut totals) = (Execution::new(self)?, Totals::default());
        let mut importer = Importer::new(partitions.clone(), &run.budget, &self.settings.temp);
        let mut piece = Vec::new();
        while next_piece(&mut piece)? {
            importer.import(&mut piece)?;
        }
        let runs = SortedRuns::gather(vec![importer.finish()?], &run.budget, self.thread_group, &mut totals)?;
        reduce_phase::reduce(&run, &runs, partitions, &mut totals)?;
        Ok(totals)
    }
}
