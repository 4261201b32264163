//! Divides the reducing into pieces of about equal size.

use std::ops::Range;

use super::{Cut, Runs};

/// A slice's output should stay within the cache that the cores share.
const LARGEST_SLICE: u64 = 4 << 20;
/// Each worker gets about this many slices at least, so that all end together.
const SLICES_PER_WORKER: u64 = 16;
/// How finely runs in memory are sampled.
const SAMPLES_PER_SLICE: u64 = 4;

/// Some whole partitions, or one partition in slices.
#[derive(Debug)]
pub struct Share {
    /// Which.
    pub partitions: Range<u32>,
    /// The cuts inside its one partition, in order.
    pub cuts: Vec<Cut>,
    /// An estimate of its size.
    pub bytes: u64,
}

impl Runs {
    /// Divides `partitions` into shares, the largest first. Partitions are sliced only if `divisible`.
    pub fn shares(&self, partitions: Range<u32>, divisible: bool) -> Vec<Share> {
        let slice = self.slice_size();
        let mut samples = self.samples(slice).into_iter().peekable();
        // Each partition costs a file, however little it holds.
        let most_partitions = (partitions.len() / self.budget.workers / SLICES_PER_WORKER as usize).max(1);
        let mut shares: Vec<Share> = Vec::new();
        for partition in partitions {
            let mut share = Share { partitions: partition..partition + 1, cuts: Vec::new(), bytes: 0 };
            let mut next_cut = slice;
            while let Some((cut, bytes)) = samples.next_if(|(cut, _)| cut.partition() <= partition) {
                if divisible
                    && self.budget.workers > 1
                    && share.bytes >= next_cut
                    && share.cuts.last() != Some(&cut)
                {
                    next_cut = share.bytes + slice;
                    share.cuts.push(cut);
                }
                share.bytes += bytes;
            }
            match shares.last_mut() {
                Some(last) if last.bytes + share.bytes < slice && last.partitions.len() < most_partitions => {
                    last.partitions.end += 1;
                    last.bytes += share.bytes;
                }
                _ => shares.push(share),
            }
        }
        shares.sort_by_key(|share| std::cmp::Reverse(share.bytes));
        shares
    }

    fn slice_size(&self) -> u64 {
        let in_memory = self.in_memory.iter().map(|(store, _)| store.bytes() as u64);
        let total: u64 = in_memory.chain(self.on_disk.iter().map(|run| run.bytes())).sum();
        let balanced = total / self.budget.workers as u64 / SLICES_PER_WORKER;
        // Entering a slice reads every spill from the fence before it.
        let entry_cost: u64 = self.on_disk.iter().map(|run| run.bytes() / run.fences.len() as u64).sum();
        balanced.min(LARGEST_SLICE).min(self.budget.held_output as u64 / 2).max(2 * entry_cost).max(1)
    }

    /// Cuts in order, each with the bytes of the records that it stands for.
    fn samples(&self, slice: u64) -> Vec<(Cut, u64)> {
        let mut samples = Vec::new();
        for ((store, _), run) in self.in_memory.iter().zip(self.sorted()) {
            let bytes = store.bytes() as u64;
            let count = (bytes * SAMPLES_PER_SLICE).div_ceil(slice).min(run.count() as u64);
            let records =
                (0..count).filter_map(|sample| run.get((sample * run.count() as u64 / count) as usize));
            samples.extend(records.map(|record| (Cut::near(record.group()), bytes / count)));
        }
        for run in &self.on_disk {
            let ends = run.fences.iter().skip(1).map(|fence| fence.offset).chain([run.end]);
            samples.extend(
                run.fences.iter().zip(ends).map(|(fence, end)| (fence.cut.clone(), end - fence.offset)),
            );
        }
        samples.sort();
        samples
    }
}
