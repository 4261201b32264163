//! The size of a partition.

use serde::{Deserialize, Serialize};

/// What one partition wrote, before any compression and without headers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartitionSize {
    pub records: u64,
    pub bytes: u64,
}

impl PartitionSize {
    pub fn add(&mut self, other: Self) {
        self.records += other.records;
        self.bytes += other.bytes;
    }
}
