//! Finds a sample's most frequent keys in bounded memory. When the table fills, the rarer half of the keys
//! is forgotten, so a count may be too low.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use partita_runtime::text;
use serde::{Deserialize, Serialize};

const MOST_TRACKED: usize = 200_000;
const SHOWN: usize = 5;

#[derive(Serialize, Deserialize)]
pub struct KeyCount {
    /// The key, quoted and escaped for a message.
    pub key: String,
    pub records: u64,
    bytes: u64,
    /// `None` if the key's values send it to several partitions.
    pub partition: Option<i64>,
}

/// The counts are indexed by each key's hash, since a key may be huge.
#[derive(Default)]
pub struct KeyCounts(HashMap<u64, KeyCount>);

impl KeyCounts {
    pub fn add(&mut self, key: Option<&[u8]>, bytes: u64, partition: i64) {
        if self.0.len() == MOST_TRACKED {
            self.forget_the_lighter_half();
        }
        let count = self.0.entry(FixedState::default().hash_one(key)).or_insert_with(|| KeyCount {
            key: key.map_or("the absent key".into(), |key| format!("`{}`", text::excerpt(key))),
            records: 0,
            bytes: 0,
            partition: Some(partition),
        });
        count.records += 1;
        count.bytes += bytes;
        count.partition.take_if(|earlier| *earlier != partition);
    }

    fn forget_the_lighter_half(&mut self) {
        let mut counts: Vec<_> = self.0.values().map(|count| count.records).collect();
        let median = *counts.select_nth_unstable(MOST_TRACKED / 2).1;
        self.0.retain(|_, count| count.records > median);
    }

    /// The most bytes of one key, which no partitioner can divide.
    pub fn most_bytes(&self) -> u64 {
        self.0.values().map(|count| count.bytes).max().unwrap_or(0)
    }

    /// The heaviest of the keys that came at least `least` times, heaviest first.
    pub fn heaviest(self, least: u64) -> Vec<KeyCount> {
        let mut counts: Vec<_> = self.0.into_values().filter(|count| count.records >= least).collect();
        counts.sort_by(|a, b| (Reverse(a.records), &a.key).cmp(&(Reverse(b.records), &b.key)));
        counts.truncate(SHOWN);
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heavy_key_outlasts_more_keys_than_are_tracked() {
        let mut counts = KeyCounts::default();
        for n in 0..MOST_TRACKED + 1000 {
            counts.add(Some(n.to_string().as_bytes()), 1, 0);
            if n % 1000 == 0 {
                counts.add(None, 1, n as i64);
            }
        }
        assert!(counts.0.len() < MOST_TRACKED / 2);
        let heaviest: Vec<_> =
            counts.heaviest(2).into_iter().map(|c| (c.key, c.records, c.partition)).collect();
        assert_eq!(heaviest, [("the absent key".into(), 201, None)]);
    }
}
