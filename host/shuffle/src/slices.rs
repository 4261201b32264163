//! Divides the partitions into reduce tasks, and large partitions into slices of about equal size.

use std::cmp::Reverse;
use std::ops::Range;

use super::{Boundary, SortedRuns};

/// A slice's output should stay within the cache that the cores share.
const LARGEST_SLICE: u64 = 4 << 20;
/// Each worker gets about this many slices at least, so that all end together.
const SLICES_PER_WORKER: u64 = 16;
/// How finely runs in memory are sampled.
const SAMPLES_PER_SLICE: u64 = 4;

/// Some whole partitions, or the slices of one partition.
#[derive(Debug)]
pub struct ReduceTask {
    pub partitions: Range<u32>,
    /// The boundaries between its slices, in order. There are none if its partitions are reduced whole.
    pub boundaries: Vec<Boundary>,
    /// An estimate of its size.
    pub bytes: u64,
}

impl ReduceTask {
    /// The start and end of each slice, or of each whole partition.
    pub fn ranges(&self) -> impl Iterator<Item = (Boundary, Boundary)> {
        let slices =
            move |partition| (0..=self.boundaries.len()).map(move |slice| self.range(partition, slice));
        self.partitions.clone().flat_map(slices)
    }

    /// The start and end of one slice of `partition`. A whole partition is its own slice 0.
    pub fn range(&self, partition: u32, slice: usize) -> (Boundary, Boundary) {
        (
            self.boundaries[..slice].last().cloned().unwrap_or_else(|| Boundary::before_partition(partition)),
            self.boundaries.get(slice).cloned().unwrap_or_else(|| Boundary::before_partition(partition + 1)),
        )
    }
}

impl SortedRuns {
    /// Divides `partitions` into reduce tasks, in the order in which workers should take them. Partitions are
    /// sliced only if `divisible` is set.
    pub fn tasks(&self, partitions: Range<u32>, divisible: bool) -> Vec<ReduceTask> {
        let (slice, spilled) = (self.slice_size(), !self.on_disk.is_empty());
        // A lone worker gains from slices too, as spills are closed between them.
        let divisible = divisible && (self.budget.workers > 1 || spilled);
        let mut samples = self.samples(slice).into_iter().peekable();
        // Each partition costs a file, however little it holds.
        let most_partitions = (partitions.len() / self.budget.workers / SLICES_PER_WORKER as usize).max(1);
        // Each task is paired with the size of its largest slice.
        let mut tasks: Vec<(ReduceTask, u64)> = Vec::new();
        for partition in partitions {
            let mut task =
                ReduceTask { partitions: partition..partition + 1, boundaries: Vec::new(), bytes: 0 };
            let (mut last_boundary, mut largest) = (0, 0);
            while let Some((boundary, bytes)) =
                samples.next_if(|(boundary, _)| boundary.partition() <= partition)
            {
                if divisible
                    && task.bytes >= last_boundary + slice
                    && task.boundaries.last() != Some(&boundary)
                {
                    last_boundary = task.bytes;
                    task.boundaries.push(boundary);
                }
                task.bytes += bytes;
                largest = largest.max(task.bytes - last_boundary);
            }
            match tasks.last_mut() {
                Some((last, _))
                    if last.bytes + task.bytes < slice && last.partitions.len() < most_partitions =>
                {
                    last.partitions.end += 1;
                    last.bytes += task.bytes;
                }
                _ => tasks.push((task, largest)),
            }
        }
        // The largest go first, so that all workers end together. But spills close soonest if keys are
        // taken in order, so with spills only a slice that could end late moves ahead.
        let harmless = 2 * self.balanced_size().max(slice);
        tasks.sort_by_key(|(task, largest)| {
            Reverse(if spilled { harmless.max(*largest) } else { task.bytes })
        });
        tasks.into_iter().map(|(task, _)| task).collect()
    }

    /// The slice size that gives each worker [`SLICES_PER_WORKER`] slices.
    fn balanced_size(&self) -> u64 {
        let in_memory = self.in_memory.iter().map(|(store, _)| store.bytes() as u64);
        let total: u64 = in_memory.chain(self.on_disk.iter().map(|run| run.bytes())).sum();
        total / self.budget.workers as u64 / SLICES_PER_WORKER
    }

    fn slice_size(&self) -> u64 {
        // Entering a slice reads every spill from the seek point before it.
        let entry_cost: u64 = self.on_disk.iter().map(|run| run.bytes() / run.seek_points.len() as u64).sum();
        self.balanced_size()
            .min(LARGEST_SLICE)
            .min(self.budget.waiting_output as u64 / 2)
            .max(2 * entry_cost)
            .max(1)
    }

    /// Returns sorted boundaries from all the runs, each with the bytes of the records that it stands for.
    fn samples(&self, slice: u64) -> Vec<(Boundary, u64)> {
        let mut samples = Vec::new();
        for ((store, _), run) in self.in_memory.iter().zip(self.sorted()) {
            let bytes = store.bytes() as u64;
            let count = (bytes * SAMPLES_PER_SLICE).div_ceil(slice).min(run.count() as u64);
            let records =
                (0..count).filter_map(|sample| run.get((sample * run.count() as u64 / count) as usize));
            samples.extend(records.map(|record| (Boundary::near(record.group()), bytes / count)));
        }
        for run in &self.on_disk {
            let ends = run.seek_points.iter().skip(1).map(|seek_point| seek_point.offset).chain([run.end]);
            samples.extend(
                run.seek_points
                    .iter()
                    .zip(ends)
                    .map(|(seek_point, end)| (seek_point.boundary.clone(), end - seek_point.offset)),
            );
        }
        samples.sort();
        samples
    }
}
