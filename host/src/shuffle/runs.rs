//! Every sorted run of a job, and the passes that bring their number under the fan-in.

use std::sync::Mutex;

use super::collector::Collected;
use super::cursor::Cursor;
use super::merge::Merge;
use super::region::Region;
use super::sort::Sorted;
use super::spill::{Band, Spiller};
use super::spilled::Run;
use super::store::Store;
use super::{Budget, Cut, Groups};
use crate::board::{Stage, board};
use crate::crew::Crew;
use crate::error::Result;
use crate::report::Totals;

/// Runs that one merge can read within the budget.
pub struct Runs {
    pub(super) in_memory: Vec<(Store, Region<u128>)>,
    pub(super) on_disk: Vec<Run>,
    pub(super) bands: Vec<Band>,
    pub(super) budget: Budget,
}

impl Runs {
    /// Gathers the workers' runs, and merges spills until they are few enough.
    pub fn gather(
        collected: Vec<Collected>,
        budget: &Budget,
        crew: &Crew,
        totals: &mut Totals,
    ) -> Result<Self> {
        let mut all = Self { in_memory: Vec::new(), on_disk: Vec::new(), bands: Vec::new(), budget: *budget };
        let mut spillers = Vec::new();
        for Collected { store, entries, spiller, runs } in collected {
            all.in_memory.push((store, entries));
            all.on_disk.extend(runs);
            spillers.push(spiller);
        }
        while let pass = plan_pass(&mut all.on_disk, budget)
            && !pass.is_empty()
        {
            board().begin(Stage::Merging, pass.iter().flatten().map(|run| run.records).sum());
            let mergers = budget.mergers(pass.iter().map(|runs| weigh(runs, budget)).max().unwrap_or(0));
            let pass = Mutex::new(pass);
            let merged = crew.each(&mut spillers[..mergers.min(all.in_memory.len())], |spiller| {
                let next = || pass.lock().expect("popping cannot panic").pop();
                std::iter::from_fn(next)
                    .map(|runs| merge_into(spiller, &runs, budget))
                    .collect::<Result<Vec<_>>>()
            })?;
            all.on_disk.extend(merged.into_iter().flatten().flatten());
            totals.merge_passes += 1;
        }
        totals.spills += spillers.iter().map(|spiller| spiller.runs_written).sum::<u64>();
        totals.spilled_bytes += spillers.iter().map(Spiller::bytes_written).sum::<u64>();
        all.bands = spillers.into_iter().flat_map(Spiller::into_bands).collect();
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
        let on_disk = self.on_disk.iter().map(|run| Cursor::on_disk(run, self.budget.spill_block));
        Merge::new(self.sorted().map(Cursor::in_memory).chain(on_disk).collect())
    }

    /// How many threads may read them at once.
    pub fn readers(&self) -> usize {
        self.budget.mergers(weigh(&self.on_disk, &self.budget))
    }

    /// A reader for one thread. `input_starts` has the first split of each input.
    pub fn groups<'a>(&'a self, input_starts: &'a [u32]) -> Groups<'a> {
        Groups::new(self.merge(), input_starts)
    }

    /// Frees them on every core, which for gigabytes is a fair part of a job's time.
    pub fn free(self, crew: &Crew) -> Result<()> {
        crew.each(self.in_memory, |_freed| Ok(())).map(drop)
    }
}

/// Takes out the sets of runs that the next pass merges: the smallest, and no more than it takes.
fn plan_pass(runs: &mut Vec<Run>, budget: &Budget) -> Vec<Vec<Run>> {
    let weight = |run: &Run| budget.merge_weight(run.largest_block);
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

fn weigh(runs: &[Run], budget: &Budget) -> usize {
    runs.iter().map(|run| budget.merge_weight(run.largest_block)).sum()
}

fn merge_into(spiller: &mut Spiller, runs: &[Run], budget: &Budget) -> Result<Option<Run>> {
    const STEP: u64 = 1 << 16;
    let mut merge = Merge::new(runs.iter().map(|run| Cursor::on_disk(run, budget.spill_block)).collect());
    merge.seek(&Cut::before_partition(0))?;
    spiller.expect(runs.iter().map(|run| run.records).sum());
    let mut records = 0;
    while let Some(record) = merge.record() {
        spiller.push(record)?;
        merge.advance()?;
        records += 1;
        if records % STEP == 0 {
            board().advance(STEP);
        }
    }
    runs.iter().for_each(Run::discard);
    spiller.end_run()
}
