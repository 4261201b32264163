//! What a run did.

pub mod console;
mod model;

pub use model::{PartitionSize, Totals};
