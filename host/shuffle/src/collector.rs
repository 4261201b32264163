//! The receiving side of a worker. It combines records, and spills them as a sorted run whenever its store is
//! full.

use std::path::Path;

use partita_runtime::error::Result;

use super::batch::Batch;
use super::combiner::{Combiner, Pacing, Progress};
use super::region::Region;
use super::spill::Spill;
use super::spill_writer::SpillWriter;
use super::store::Store;
use super::{Budget, Router};

/// Up to this many bytes of combined records stay in a core's cache.
const FEW_KEYS_BYTES: usize = 2 << 20;

/// Turns batches into sorted runs.
pub struct Collector {
    pub(super) router: Router,
    partitions: u32,
    store: Store,
    combiner: Option<Box<dyn Combiner>>,
    pacing: Pacing,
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
    /// A collector that uses `combiner`, if there is one, and spills into `temp`.
    pub fn new(
        router: Router,
        partitions: u32,
        mut combiner: Option<Box<dyn Combiner>>,
        budget: &Budget,
        temp: &Path,
    ) -> Result<Self> {
        combiner.iter_mut().try_for_each(|combiner| combiner.reset((budget.store / 64).min(64 << 10)))?;
        Ok(Self {
            router,
            partitions,
            store: Store::new(budget.store)?,
            combiner,
            pacing: Pacing::default(),
            spill_writer: SpillWriter::new(temp, budget),
            runs: Vec::new(),
        })
    }

    pub(super) fn combines(&self) -> bool {
        self.combiner.is_some()
    }

    pub(super) fn groups_by_value(&self) -> bool {
        self.combiner.as_ref().is_some_and(|combiner| combiner.groups_by_value())
    }

    /// Whether it has combined all that it got into so little that every worker may as well have a copy.
    pub(super) fn has_few_keys(&self) -> bool {
        self.runs.is_empty() && self.store.bytes() < FEW_KEYS_BYTES
    }

    /// Whether the partitioner is called for each combined key, instead of for each record.
    pub(super) fn partitions_late(&self) -> bool {
        self.combines() && !self.router.reads_value()
    }

    pub(super) fn collect(&mut self, batch: &Batch) -> Result<()> {
        let (records, count) = (batch.records(), batch.count());
        let is_useful = self.combiner.as_ref().is_some_and(|combiner| !combiner.is_wasteful(&self.store));
        if !(is_useful && self.pacing.wants(count)) {
            let combiner_bytes = self.combiner.as_ref().map_or(0, |combiner| combiner.memory());
            if !self.store.fits(records.len(), count, combiner_bytes) {
                self.spill()?;
            }
            self.store.extend(records, count)?;
            return if self.store.fits(0, 0, combiner_bytes) { Ok(()) } else { self.spill() };
        }
        let mut progress = Progress::default();
        while let Some(combiner) = &mut self.combiner {
            let before = self.store.count();
            let is_done = combiner.combine(&mut self.store, batch, &mut progress)?;
            self.pacing.kept += self.store.count() - before;
            if is_done {
                break;
            }
            self.spill()?;
        }
        Ok(())
    }

    /// Takes a batch of one large record. One that outgrows the store is spilled at once, while no other
    /// worker can be reading one, and its batch is freed first.
    pub(super) fn collect_oversized(&mut self, batch: Batch) -> Result<()> {
        if batch.records().len() < self.store.budget() {
            return self.collect(&batch);
        }
        self.spill()?;
        self.store.extend(batch.records(), batch.count())?;
        drop(batch);
        self.spill()
    }

    /// Sorts the store. The combiner's index is freed first, since the sort entries need its memory.
    fn sort(&mut self) -> Result<Region<u128>> {
        self.combiner.as_mut().map_or(Ok(()), |combiner| combiner.reset(0))?;
        let late = self.partitions_late();
        self.store.sort(self.partitions, Some(&mut self.router).filter(|router| late && router.has_choice()))
    }

    fn spill(&mut self) -> Result<()> {
        let combiner_bytes = self.combiner.as_ref().map_or(0, |combiner| combiner.memory());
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
        self.store.make_way(combiner_bytes);
        self.combiner.as_mut().map_or(Ok(()), |combiner| combiner.reset(combiner_bytes))
    }

    pub(super) fn finish(mut self) -> Result<Collected> {
        let entries = self.sort()?;
        self.router.finish()?;
        Ok(Collected { store: self.store, entries, spill_writer: self.spill_writer, runs: self.runs })
    }
}
