//! Runs the map phase or the reduce phase alone, for a scheduler that carries the sorted runs between them.
//!
//! Both write into a folder, whose files they compress but do not number.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use partita_loader::Sample;
use partita_runtime::error::Result;
use partita_runtime::threads::ThreadGroup;
use partita_shuffle::Importer;

use super::{Execution, Program, Settings, map_phase};
use crate::input::Plan;
use crate::report::{DatasetTotals, Totals};

/// What a task of either phase is given.
#[derive(Clone, Copy)]
pub struct RemoteTask<'a> {
    pub program: &'a Program,
    pub plan: &'a Plan,
    pub settings: &'a Settings,
    /// The folder that its files go to.
    pub folder: &'a Path,
    pub thread_group: &'a ThreadGroup<'a>,
}

impl RemoteTask<'_> {
    /// Maps `splits`, and gives `each` the sorted records in pieces, each with its partition. A piece
    /// has at most `piece_size` bytes, or one record.
    pub fn map(
        self,
        splits: Range<u32>,
        sample: &Arc<Sample>,
        piece_size: usize,
        each: &mut dyn FnMut(u32, &[u8]) -> Result<()>,
    ) -> Result<Totals> {
        let (execution, mut totals) = (Execution::new(self)?, Totals::default());
        let collected = map_phase::map(&execution, Some(splits), sample, None, &mut totals)?;
        if !collected.is_empty() {
            execution.gather(collected, &mut totals)?.export(piece_size, each)?;
        }
        execution.folder.compress_rest(execution.budget.workers).map(|()| totals)
    }

    /// Reduces `partitions` from all their pieces. The pieces may come in any order, but are merged fastest
    /// in the order in which they were made.
    pub fn reduce(self, partitions: Range<u32>, pieces: &mut impl Pieces) -> Result<Totals> {
        let (execution, mut totals) = (Execution::new(self)?, Totals::default());
        let mut importer = Importer::new(partitions.clone(), &execution.budget, &self.settings.temp);
        let mut piece = Vec::new();
        while pieces.next(&mut piece)? {
            importer.import(&mut piece)?;
        }
        let runs = execution.gather(vec![importer.finish()?], &mut totals)?;
        execution.reduce(&runs, partitions, &pieces.seen(), None, &mut totals)?;
        execution.folder.compress_rest(execution.budget.workers).map(|()| totals)
    }
}

/// What the map tasks send to one reduce task.
pub trait Pieces {
    /// Fills `piece` with the next one, or returns `false` at the end.
    fn next(&mut self, piece: &mut Vec<u8>) -> Result<bool>;

    /// What the rows of a dataset have shown in all map tasks. It is called after the last piece.
    fn seen(&self) -> DatasetTotals;
}
