//! What a run did.

mod model;

pub use model::{PartitionSize, Totals};
