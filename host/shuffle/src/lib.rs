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
