//! From emitted records to sorted groups, within a memory budget.
//!
//! ```text
//! Shuffler => Port => Collector (Combiner, Store, Spiller) -> Runs -> Merge -> Groups
//! ```
//!
//! Every record carries its position in the input, and is sorted by partition, key, order and then
//! position. That order is total, so it does not matter which worker a record went to, or when.

mod batch;
pub mod block;
mod budget;
mod bytes;
mod closer;
mod collector;
mod combiner;
mod cpu;
mod cursor;
mod cut;
mod exchange;
mod groups;
mod hash;
mod index;
mod merge;
mod record;
mod region;
mod router;
mod runs;
mod shuffler;
mod slices;
mod sort;
mod spill;
mod spill_file;
mod spilled;
mod store;
mod transfer;

pub use budget::Budget;
pub use closer::Closer;
pub use collector::{Collected, Collector};
pub use cut::Cut;
pub use exchange::Port;
pub use groups::{Groups, Values};
pub use router::Router;
pub use runs::Runs;
pub use shuffler::{Mapped, Shuffler};
pub use slices::Share;
pub use spill_file::spill_error;
pub use transfer::Importer;
