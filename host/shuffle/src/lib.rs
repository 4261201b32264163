//! Turns emitted records into sorted groups, within a memory budget.
//!
//! ```text
//! Shuffler => Exchange => Collector (Combiner, Store, SpillWriter) -> SortedRuns -> Merge -> Groups
//! ```
//!
//! The [`Shuffler`] batches a worker's records, and asks the [`Router`] for their partitions. The [`Exchange`]
//! carries batches between workers. Large buffers come from `region`. On Spark, `transfer` exports a map
//! task's runs, and its [`Importer`] takes them into a reduce task.
//!
//! Every record carries its position in the input, and is sorted by partition, key, order and then
//! position. That order is total, so it does not matter which worker a record went to, or when.
//!
//! # Stages
//!
//! Each of the `--threads` workers both maps and collects, so every core has work whichever is dearer.
//!
//! 1. **Batch.** An emitted record is copied once, into a batch for the worker that will collect it:
//!    chosen by the key's hash if the job combines, and by partition if not. Where only equal values
//!    combine, the hash covers the value too.
//! 2. **Send.** Full batches cross bounded crossbeam channels and are recycled. A worker that finds a
//!    channel full, or its peer overloaded, collects the batch itself. That is the back-pressure: it
//!    cannot deadlock, and it spreads one hot key or one huge partition over all cores. A worker that
//!    combines also keeps its batches while it has not spilled and its store holds under 2 MiB, so with
//!    few keys nothing crosses a channel.
//! 3. **Combine.** A `Combiner` finds a record's key through a hash index, with the cache misses
//!    prefetched. `FoldCombiner` has the plugin update the key's state in place. `Pruner` serves a
//!    reducer that declares which values it needs: it keeps the earliest of a key's equal values, or a
//!    heap of its first or last `n`. It drops a record only if it holds enough better ones, and the
//!    reducer still picks its own, so any record may bypass it. Combining pauses while it absorbs fewer
//!    than 1% of records, and stops once its states outweigh the records that they replace. A partitioner
//!    that ignores values is called once for each combined record. The `Audit` repeats a few of any partitioner's calls.
//! 4. **Sort.** Records stay in place, and 16-byte entries holding the start of the key are sorted. Ties
//!    get new entries from beyond their common prefix.
//! 5. **Spill.** A worker whose store is full writes it as a sorted run of checksummed blocks. It has up
//!    to 16 nameless files, its bands: the first gets the start of every run, the second what comes
//!    next, and so on. A low `ulimit -n` means fewer bands. Its last run stays in memory. Once the workers have
//!    spilled 3 GiB, or 64 times `--memory`, they compress the blocks that shrink by half.
//! 6. **Merge.** A tree of losers reads at most 128 spills at once, fewer under a small budget. Earlier
//!    passes merge the smallest spills until the rest fit. The kernel is told what each run needs next.
//! 7. **Reduce.** Workers take whole partitions, the largest first. A stateless reducer's partition is
//!    also cut into key ranges, which idle workers reduce and then write in turn. Values stream from
//!    the merge, and a rewind goes back in each run, so a key may be larger than memory.
//! 8. **Free.** A job that has spilled takes its partitions in order, unless one would hold up the end,
//!    and closes each band once its keys are reduced. The output so takes the spills' place. Whole files
//!    are closed because ext4 and XFS on older kernels write a range out before they punch a hole in it.
//!
//! Spills stay until near the end if the input is already sorted, since every band then has keys from all
//! over. So do those of a lone partition whose reducer keeps state, and those of a reduce task on Spark.
//!
//! For Spark, steps 1 to 6 and steps 6 to 8 each run alone, joined by the same blocks.

#![expect(
    missing_docs,
    reason = "only the host uses this package, so a name that says it all has no comment"
)]

mod audit;
mod batch;
mod boundary;
mod budget;
mod bytes;
pub mod checksummed;
mod collector;
mod combiner;
mod compression;
mod cpu;
mod cursor;
mod exchange;
mod fold_combiner;
mod groups;
mod hash;
mod index;
mod merge;
mod pruner;
mod reclaim;
mod record;
mod region;
mod router;
mod runs;
mod shuffler;
mod slices;
mod sort;
mod spill;
mod spill_file;
mod spill_writer;
mod store;
mod transfer;

pub use boundary::Boundary;
pub use budget::Budget;
pub use collector::{Collected, Collector};
pub use combiner::Combiner;
pub use exchange::Exchange;
pub use fold_combiner::FoldCombiner;
pub use groups::{Groups, Values};
pub use pruner::Pruner;
pub use reclaim::SpillReclaimer;
pub use router::{Router, illegal_partition};
pub use runs::{SortedRuns, Spilled};
pub use shuffler::{Mapped, Shuffler};
pub use slices::ReduceTask;
pub use spill_file::spill_error;
pub use transfer::Importer;
