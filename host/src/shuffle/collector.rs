//! The receiving side of a worker. It combines records, and spills them as a sorted run whenever its store is
//! full.

use std::path::Path;

use super::batch::Batch;
use super::combiner::{Combiner, Progress};
use super::region::Region;
use super::spill::Spill;
use super::spill_writer::SpillWriter;
use super::store::Store;
use super::{Budget, Router};
use crate::error::Result;
use crate::plugin::Reducer;

/// Turns batches into sorted runs.
pub struct Collector {
    pub(super) router: Router,
    partitions: u32,
    store: Store,
    combiner: Option<Combiner>,
    spill_writer: SpillWriter,
    runs: Vec<Spill>,
}

/// All that one worker collected. The last run stays in memory.
pub struct Collected {
    pub(super) store: Store,
    pub(super) entries: Region<u128>,
    pub(super) spill_writer: SpillWriter,
    pub(super) runs: Vec<Spill>,
}

impl Collector {
    /// A collector that combines with `fold`, if there is one, and spills into `temp`.
    pub fn new(
        router: Router,
        partitions: u32,
        fold: Option<Reducer>,
        budget: &Budget,
        temp: &Path,
    ) -> Result<Self> {
        let first_index = (budget.store / 64).min(64 << 10);
        Ok(Self {
            router,
            partitions,
            store: Store::new(budget.store)?,
            combiner: fold.map(|fold| Combiner::new(fold, first_index)).transpose()?,
            spill_writer: SpillWriter::new(temp, budget),
            runs: Vec::new(),
        })
    }

    pub(super) fn combines(&self) -> bool {
        self.combiner.is_some()
    }

    /// Whether the partitioner is called for each combined key, instead of for each record.
    pub(super) fn partitions_late(&self) -> bool {
        self.combines() && !self.router.reads_value()
    }

    pub(super) fn collect(&mut self, batch: &Batch) -> Result<()> {
        let (records, count) = (batch.records(), batch.count());
        if !self.combiner.as_mut().is_some_and(|combiner| combiner.wants(count)) {
            let index_bytes = self.combiner.as_ref().map_or(0, Combiner::index_bytes);
            if !self.store.fits(records.len(), count, index_bytes) {
                self.spill()?;
            }
            self.store.extend(records, count)?;
            // An oversized record is spilled at once, while no other worker can be reading one.
            return if self.store.fits(0, 0, index_bytes) { Ok(()) } else { self.spill() };
        }
        let mut progress = Progress::default();
        while let Some(combiner) = &mut self.combiner
            && !combiner.combine(&mut self.store, batch, &mut progress)?
        {
            self.spill()?;
        }
        Ok(())
    }

    /// Sorts the store. The combiner's index is freed first, since the sort entries need its memory.
    fn sort(&mut self) -> Result<Region<u128>> {
        self.combiner.as_mut().map_or(Ok(()), |combiner| combiner.reset(0))?;
        let late = self.partitions_late();
        self.store.sort(self.partitions, Some(&mut self.router).filter(|router| late && router.has_choice()))
    }

    fn spill(&mut self) -> Result<()> {
        let index_bytes = self.combiner.as_ref().map_or(0, Combiner::index_bytes);
        let entries = self.sort()?;
        let sorted = self.store.sorted(&entries);
        self.spill_writer.expect(sorted.count() as u64);
        let mut index = 0;
        while let Some(record) = sorted.get(index) {
            sorted.look_ahead(index);
            self.spill_writer.push(record)?;
            index += 1;
        }
        self.runs.extend(self.spill_writer.end_run()?);
        drop(entries);
        self.store.clear();
        self.store.make_way(index_bytes);
        self.combiner.as_mut().map_or(Ok(()), |combiner| combiner.reset(index_bytes))
    }

    pub(super) fn finish(mut self) -> Result<Collected> {
        let entries = self.sort()?;
        Ok(Collected { store: self.store, entries, spill_writer: self.spill_writer, runs: self.runs })
    }
}
