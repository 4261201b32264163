//! Divides the memory budget among the workers, and each worker's share among its buffers.
//!
//! `--memory` is divided evenly among the workers, at least 4 MiB each; a smaller budget gets fewer
//! workers. Three quarters of a share is the store, with its sort entries or its combiner's index and
//! heaps. The rest holds the input, the batches and the aggregator while mapping, and the spills' blocks and waiting
//! output while reducing.
//!
//! The share also sets how many threads work on one compressed file: at least one, and at most one for
//! each worker.
//!
//! | Threads that | Each takes | One for each |
//! |---|---|---|
//! | decompress a file's members | 16 MiB | 32 MiB of the input that a worker may read ahead, which is a sixth of its share |
//! | compress a reducer's part file | 2 MiB | 2 MiB of a worker's waiting output, which is an eighth of its share. With four or more tasks for each worker, a file gets one thread |
//!
//! Outside the budget are the program itself, the page cache, what plugins allocate, decompressors'
//! windows, and the copies of a record that is larger than the buffers it
//! passes through. One that outgrows the store is spilled at once, and fewer workers then merge and
//! reduce, so that it does not cost every worker its size.

/// The size of each of a worker's buffers, in bytes unless it says otherwise.
///
/// The store has three quarters of a worker's share throughout. While mapping, the rest holds the
/// input and the batches; while reducing, the spills' blocks and the output.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    /// How many workers there are.
    pub workers: usize,
    /// Records waiting to be sorted, with their hash index or sort entries.
    pub store: usize,
    /// One block of input.
    pub input_block: usize,
    /// How much of a stream a worker may read ahead.
    pub stream: usize,
    /// One batch.
    pub batch: usize,
    /// How many batches a channel holds.
    pub channel_depth: usize,
    /// One checksummed block of a spill.
    pub spill_block: usize,
    /// The blocks of all the spills in one merge, which caps its fan-in.
    pub merge: usize,
    /// The seek points of a worker's spills, which let a reduce task start in the middle of one.
    pub seek_points: usize,
    /// What a worker spills before it compresses. The page cache holds so much for less than compression costs.
    pub plain_spills: usize,
    /// The bytes that are gathered for one write to a file.
    pub write: usize,
    /// Output that waits for an earlier slice of its partition.
    pub waiting_output: usize,
}

/// Less than this for each worker would cost more in spills than another thread gains.
const LEAST_SHARE: u64 = 4 << 20;
/// A store addresses 16 GiB, in 32 bits of 4-byte units, and one oversized record must still fit.
const LARGEST_STORE: usize = 8 << 30;
const MAX_FAN_IN: usize = 128;

impl Budget {
    /// Shares `memory` among at most `threads` workers.
    pub fn new(memory: u64, threads: usize) -> Self {
        Self::exactly(memory, threads.min((memory / LEAST_SHARE) as usize).max(1))
    }

    /// Shares `memory`, however little it is, among exactly this many workers.
    pub fn exactly(memory: u64, workers: usize) -> Self {
        let share = memory as usize / workers;
        let channel_depth = (share >> 20).clamp(1, 64);
        let spill_block = (share / 12 / MAX_FAN_IN).clamp(128, 32 << 10);
        Self {
            workers,
            store: (share / 4 * 3).min(LARGEST_STORE),
            input_block: (share / 64).clamp(64, 256 << 10),
            stream: (share / 6).max(64),
            batch: (share / 16 / (workers + channel_depth)).clamp(64, 64 << 10),
            channel_depth,
            spill_block,
            merge: (share / 12).max(2 * spill_block),
            seek_points: (share / 128).max(256),
            plain_spills: (64 * share).min((3 << 30) / workers),
            write: (share / 64).clamp(64, 256 << 10),
            waiting_output: share / 8,
        }
    }

    /// How much of [`merge`](Self::merge) a spill takes up, given its largest block.
    pub(super) fn merge_weight(&self, largest_block: usize) -> usize {
        largest_block.max(self.merge / MAX_FAN_IN)
    }

    /// How many threads may decompress one file, at 16 MiB each and as much again for the text read ahead.
    pub fn decompressors(&self) -> usize {
        (self.stream >> 25).clamp(1, self.workers)
    }

    /// How many threads may compress one file, at two mebibytes each.
    pub fn compressors(&self) -> usize {
        (self.waiting_output >> 21).clamp(1, self.workers)
    }

    /// How many workers may each run a merge of this weight at once: all, unless some record is oversized.
    pub(super) fn mergers(&self, weight: usize) -> usize {
        (self.merge * self.workers / weight.max(1)).clamp(1, self.workers)
    }
}
