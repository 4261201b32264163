//! `std.balanced` makes partitions of even size out of keys of uneven weight.
//!
//! Each heavy key of the sample is a lot of its own, and all other keys fall into many small lots by their hash.
//! The lots are dealt out from the heaviest down, each to the partition that has the least so far.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use foldhash::HashMap;
use partita_sdk::prelude::*;

use super::hashes;

/// The host's limit. It gives 16 partitions their sizes to within about a hundredth.
const SAMPLE_SIZE: u32 = 100_000;
/// A key is heavy if it outweighs the mean of this many lots in each partition.
const LOTS_PER_PARTITION: usize = 64;
const MOST_LOTS: usize = 1 << 20;

pub struct Balanced {
    reducers: u32,
    /// The partition of each heavy key, by its hash. Keys with one hash are one lot.
    heavy: HashMap<u32, u32>,
    /// The partition of each lot of other keys.
    light: Vec<u32>,
}

impl Component for Balanced {
    const ABOUT: &str = "Partitions of even size, where some keys are much heavier than others";

    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self { reducers: setup.reducers().max(1), heavy: HashMap::default(), light: vec![0] })
    }
}

fn light_lot(hash: u32, lots: usize) -> usize {
    ((u64::from(hash) * lots as u64) >> 32) as usize
}

impl Partitioner for Balanced {
    const IGNORES_VALUE: bool = true;

    fn sample_size(&self) -> u32 {
        SAMPLE_SIZE
    }

    fn weighted_sample(&mut self, keys: &[WeightedKey]) -> Result {
        let lots = (self.reducers as usize * LOTS_PER_PARTITION).min(MOST_LOTS);
        let total: u64 = keys.iter().map(|key| key.bytes).sum();
        let (mut heavy, mut light) = (BTreeMap::<u32, u64>::new(), vec![0; lots]);
        for key in keys {
            let (hash, is_heavy) = (hashes::iceberg(&key.key), key.bytes > total / lots as u64);
            *if is_heavy { heavy.entry(hash).or_default() } else { &mut light[light_lot(hash, lots)] } +=
                key.bytes;
        }
        // No lot counts as empty, or all those that the sample has missed would go to one partition.
        let least = light.iter().sum::<u64>() / 8 + 1;
        let weights = heavy.values().map(|bytes| bytes * lots as u64);
        let weights: Vec<_> =
            weights.chain(light.iter().map(|bytes| (bytes * lots as u64).max(least))).collect();
        let mut partitions = deal(&weights, self.reducers);
        self.light = partitions.split_off(heavy.len());
        self.heavy = heavy.into_keys().zip(partitions).collect();
        Ok(())
    }

    #[inline]
    fn partition(&self, key: Datum, _value: Datum, _reducers: u32) -> Result<i64> {
        let hash = hashes::iceberg(&key);
        Ok((*self.heavy.get(&hash).unwrap_or_else(|| &self.light[light_lot(hash, self.light.len())])).into())
    }
}

/// The partition of each lot with these weights.
fn deal(weights: &[u64], reducers: u32) -> Vec<u32> {
    let mut order = Vec::from_iter(0..weights.len());
    order.sort_by_key(|lot| Reverse(weights[*lot]));
    let mut loads: BinaryHeap<_> = (0..reducers).map(|partition| Reverse((0, partition))).collect();
    let mut partitions = vec![0; weights.len()];
    for lot in order {
        let Reverse((load, partition)) = &mut *loads.peek_mut().expect("there is a partition");
        (*load, partitions[lot]) = (*load + weights[lot], *partition);
    }
    partitions
}
