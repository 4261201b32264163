//! Gathers a job's sorted runs, and merges spills in passes until one merge can read all that are left.

use std::sync::Mutex;

use partita_runtime::error::Result;
use partita_runtime::monitor::{Stage, monitor};
use partita_runtime::threads::ThreadGroup;

use super::collector::Collected;
use super::cursor::RunCursor;
use super::merge::Merge;
use super::region::Region;
use super::sort::Sorted;
use super::spill::Spill;
use super::spill_writer::{Band, SpillWriter};
use super::store::Store;
use super::{Boundary, Budget, Groups};

/// All the sorted runs of a job. They are few enough for one merge to read within the budget.
pub struct SortedRuns {
    pub(super) in_memory: Vec<(Store, Region<u128>)>,
    pub(super) on_disk: Vec<Spill>,
    pub(super) bands: Vec<Band>,
    pub(super) budget: Budget,
    /// What it has taken to make them.
    pub spilled: Spilled,
}

/// What a shuffle has written to disk.
#[derive(Debug, Clone, Copy, Default)]
pub struct Spilled {
    /// Sorted runs, those of merge passes included.
    pub runs: u64,
    /// Their size.
    pub bytes: u64,
    /// Passes that merged runs into fewer runs before the reducers could read them.
    pub merge_passes: u64,
}

impl SortedRuns {
    /// Gathers the workers' runs, and merges spills until they are few enough.
    pub fn gather(collected: Vec<Collected>, budget: &Budget, thread_group: &ThreadGroup) -> Result<Self> {
        let (in_memory, on_disk, bands, spilled) = Default::default();
        let mut all = Self { in_memory, on_disk, bands, budget: *budget, spilled };
        let mut spill_writers = Vec::new();
        for Collected { store, entries, spill_writer, runs } in collected {
            all.in_memory.push((store, entries));
            all.on_disk.extend(runs);
            spill_writers.push(spill_writer);
        }
        while let pass = plan_pass(&mut all.on_disk, budget)
            && !pass.is_empty()
        {
            monitor().begin(Stage::Merging, pass.iter().flatten().map(|run| run.records).sum());
            let mergers = budget.mergers(pass.iter().map(|runs| weigh(runs, budget)).max().unwrap_or(0));
            let pass = Mutex::new(pass);
            let merged = thread_group.each(
                &mut spill_writers[..mergers.min(all.in_memory.len())],
                |spill_writer| {
                    let next = || pass.lock().expect("popping cannot panic").pop();
                    std::iter::from_fn(next)
                        .map(|runs| merge_into(spill_writer, &runs, budget))
                        .collect::<Result<Vec<_>>>()
                },
            )?;
            all.on_disk.extend(merged.into_iter().flatten().flatten());
            all.spilled.merge_passes += 1;
        }
        all.spilled.runs = spill_writers.iter().map(|spill_writer| spill_writer.runs_written).sum::<u64>();
        all.spilled.bytes = spill_writers.iter().map(SpillWriter::bytes_written).sum::<u64>();
        all.bands = spill_writers.into_iter().flat_map(SpillWriter::into_bands).collect();
        Ok(all)
    }

    /// How many records they hold.
    pub fn records(&self) -> u64 {
        let in_memory: usize = self.in_memory.iter().map(|(_, entries)| entries.len()).sum();
        in_memory as u64 + self.on_disk.iter().map(|run| run.records).sum::<u64>()
    }

    pub(super) fn sorted(&self) -> impl Iterator<Item = Sorted<'_>> {
        self.in_memory.iter().map(|(store, entries)| store.sorted(entries))
    }

    pub(super) fn merge(&self) -> Merge<'_> {
        let on_disk = self.on_disk.iter().map(|run| RunCursor::on_disk(run, self.budget.spill_block));
        Merge::new(self.sorted().map(RunCursor::in_memory).chain(on_disk).collect())
    }

    /// How many threads may read them at once.
    pub fn readers(&self) -> usize {
        self.budget.mergers(weigh(&self.on_disk, &self.budget))
    }

    /// Creates a reader of groups for one thread. `input_starts` has the first split number of each input.
    pub fn groups<'a>(&'a self, input_starts: &'a [u32]) -> Groups<'a> {
        Groups::new(self.merge(), input_starts)
    }

    /// Frees the stores in parallel, since freeing gigabytes on one core is a fair part of a job's time.
    pub fn free(self, thread_group: &ThreadGroup) -> Result<()> {
        thread_group.each(self.in_memory, |_freed| Ok(())).map(drop)
    }
}

/// Removes and returns the sets of spills that the next pass merges. It takes the smallest, and only as many
/// as it must.
fn plan_pass(runs: &mut Vec<Spill>, budget: &Budget) -> Vec<Vec<Spill>> {
    let weight = |run: &Spill| budget.merge_weight(run.largest_block);
    let mut excess = weigh(runs, budget).saturating_sub(budget.merge);
    let set_limit =
        budget.merge.min(excess.div_ceil(budget.workers) + 2 * budget.merge_weight(budget.spill_block));
    runs.sort_by_key(|run| std::cmp::Reverse(run.bytes()));
    let mut pass = Vec::new();
    while excess > 0 && runs.len() >= 2 && runs.len() + pass.len() > 2 {
        let mut set = runs.split_off(runs.len() - 2);
        while let Some(run) = runs.pop_if(|run| weigh(&set, budget) + weight(run) <= set_limit) {
            set.push(run);
        }
        excess = excess.saturating_sub(weigh(&set, budget) - set.iter().map(weight).max().unwrap_or(0));
        pass.push(set);
    }
    pass
}

fn weigh(runs: &[Spill], budget: &Budget) -> usize {
    runs.iter().map(|run| budget.merge_weight(run.largest_block)).sum()
}

fn merge_into(spill_writer: &mut SpillWriter, runs: &[Spill], budget: &Budget) -> Result<Option<Spill>> {
    const STEP: u64 = 1 << 16;
    let mut merge = Merge::new(runs.iter().map(|run| RunCursor::on_disk(run, budget.spill_block)).collect());
    merge.seek(&Boundary::before_partition(0))?;
    spill_writer.expect(runs.iter().map(|run| run.records).sum());
    let mut records = 0;
    while let Some(record) = merge.record() {
        spill_writer.push(record)?;
        merge.advance()?;
        records += 1;
        if records % STEP == 0 {
            monitor().advance(STEP);
        }
    }
    runs.iter().for_each(Spill::discard);
    spill_writer.end_run()
}
