//! Divides the reducing into pieces of about equal size.

use std::cmp::Reverse;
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

impl Share {
    /// The start and end of each slice, or of each whole partition.
    pub fn ranges(&self) -> impl Iterator<Item = (Cut, Cut)> {
        let slices = move |partition| (0..=self.cuts.len()).map(move |slice| self.range(partition, slice));
        self.partitions.clone().flat_map(slices)
    }

    /// The start and end of one of them.
    pub fn range(&self, partition: u32, slice: usize) -> (Cut, Cut) {
        (
            self.cuts[..slice].last().cloned().unwrap_or_else(|| Cut::before_partition(partition)),
            self.cuts.get(slice).cloned().unwrap_or_else(|| Cut::before_partition(partition + 1)),
        )
    }
}

impl Runs {
    /// Divides `partitions` into shares, in the order in which to take them. Partitions are sliced only
    /// if `divisible`.
    pub fn shares(&self, partitions: Range<u32>, divisible: bool) -> Vec<Share> {
        let (slice, spilled) = (self.slice_size(), !self.on_disk.is_empty());
        // A lone worker gains from slices too, as spills are closed between them.
        let divisible = divisible && (self.budget.workers > 1 || spilled);
        let mut samples = self.samples(slice).into_iter().peekable();
        // Each partition costs a file, however little it holds.
        let most_partitions = (partitions.len() / self.budget.workers / SLICES_PER_WORKER as usize).max(1);
        // Each with the size of its largest slice.
        let mut shares: Vec<(Share, u64)> = Vec::new();
        for partition in partitions {
            let mut share = Share { partitions: partition..partition + 1, cuts: Vec::new(), bytes: 0 };
            let (mut last_cut, mut largest) = (0, 0);
            while let Some((cut, bytes)) = samples.next_if(|(cut, _)| cut.partition() <= partition) {
                if divisible && share.bytes >= last_cut + slice && share.cuts.last() != Some(&cut) {
                    last_cut = share.bytes;
                    share.cuts.push(cut);
                }
                share.bytes += bytes;
                largest = largest.max(share.bytes - last_cut);
            }
            match shares.last_mut() {
                Some((last, _))
                    if last.bytes + share.bytes < slice && last.partitions.len() < most_partitions =>
                {
                    last.partitions.end += 1;
                    last.bytes += share.bytes;
                }
                _ => shares.push((share, largest)),
            }
        }
        // The largest go first, so that all workers end together. But spills close soonest if keys are
        // taken in order, so with spills only a slice that could end late moves ahead.
        let harmless = 2 * self.balanced_size().max(slice);
        shares.sort_by_key(|(share, largest)| {
            Reverse(if spilled { harmless.max(*largest) } else { share.bytes })
        });
        shares.into_iter().map(|(share, _)| share).collect()
    }

    fn balanced_size(&self) -> u64 {
        let in_memory = self.in_memory.iter().map(|(store, _)| store.bytes() as u64);
        let total: u64 = in_memory.chain(self.on_disk.iter().map(|run| run.bytes())).sum();
        total / self.budget.workers as u64 / SLICES_PER_WORKER
    }

    fn slice_size(&self) -> u64 {
        // Entering a slice reads every spill from the fence before it.
        let entry_cost: u64 = self.on_disk.iter().map(|run| run.bytes() / run.fences.len() as u64).sum();
        self.balanced_size()
            .min(LARGEST_SLICE)
            .min(self.budget.held_output as u64 / 2)
            .max(2 * entry_cost)
            .max(1)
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
