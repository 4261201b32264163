//! The extension `partita.sample/1`: a partitioner's sample, with the weight of each key.
//!
//! A partitioner takes part by answering [`NAME`] with its [`SampleCalls`].

use std::ffi::c_void;

use abi_stable::StableAbi;

use crate::Bytes;

/// The extension's name.
pub const NAME: &str = "partita.sample/1";

/// One key of a sample.
#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct WeightedKey {
    /// The whole key. An absent one is empty here.
    pub key: Bytes,
    /// How many of the sample's records have it.
    pub records: u64,
    /// The size of those records' keys and values.
    pub bytes: u64,
}

/// A partitioner's function.
#[repr(C)]
#[derive(StableAbi)]
pub struct SampleCalls {
    /// Called in place of [`PartitionerCalls::sample`](crate::PartitionerCalls::sample), which may then be null.
    /// The keys are sorted, and differ from each other.
    pub sample:
        Option<unsafe extern "C" fn(this: *mut c_void, keys: *const WeightedKey, count: usize) -> i32>,
}
