//! The sample of keys that a partitioner is shown before any record.

use serde::{Deserialize, Serialize};

/// Different keys in rising order. They depend on the input and the mapper alone.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct Sample(pub(super) Vec<SampledKey>);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct SampledKey {
    pub key: Vec<u8>,
    pub records: u64,
    pub bytes: u64,
}

impl Sample {
    /// The sample of some records, each given as its key and its size in bytes.
    pub fn of(mut records: Vec<(Vec<u8>, u64)>) -> Self {
        records.sort_unstable();
        let mut keys = Vec::<SampledKey>::new();
        for (key, bytes) in records {
            match keys.last_mut().filter(|last| last.key == key) {
                Some(last) => (last.records, last.bytes) = (last.records + 1, last.bytes + bytes),
                None => keys.push(SampledKey { key, records: 1, bytes }),
            }
        }
        Self(keys)
    }
}
