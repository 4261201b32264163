//! Finds the first prefix in a list that a key starts with, comparing eight bytes at a time.

use std::collections::HashMap;

use serde::{Deserialize, Deserializer};

use super::first_eight;

/// How many prefixes are compared without a branch between them.
const GROUP: usize = 8;
/// A longer list is searched through a hash table, once for each length that its prefixes have.
const MAX_SCANNED: usize = 64;

/// A list of prefixes to match keys against. As an option, it is an array of strings.
#[derive(Debug, Clone)]
pub struct Prefixes {
    prefixes: Vec<Vec<u8>>,
    /// Each prefix's first eight bytes, and a mask of those that it really has.
    heads: Vec<(u64, u64)>,
    /// For a long list, the first index of each prefix, and the different lengths in rising order.
    indexes: HashMap<Vec<u8>, usize>,
    lengths: Vec<usize>,
}

impl Prefixes {
    /// Builds the list. Order matters, since the first match wins.
    pub fn new(prefixes: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let prefixes: Vec<Vec<u8>> = prefixes.into_iter().map(Into::into).collect();
        let head = |prefix: &Vec<u8>| (first_eight(prefix), first_eight(&[0xff; 8][..prefix.len().min(8)]));
        let long_list = if prefixes.len() > MAX_SCANNED { &prefixes[..] } else { &[] };
        let indexes =
            long_list.iter().cloned().enumerate().rev().map(|(index, prefix)| (prefix, index)).collect();
        let mut lengths: Vec<_> = long_list.iter().map(Vec::len).collect();
        lengths.sort_unstable();
        lengths.dedup();
        Self { heads: prefixes.iter().map(head).collect(), prefixes, indexes, lengths }
    }

    /// The number of prefixes.
    #[inline]
    pub fn len(&self) -> usize {
        self.prefixes.len()
    }

    /// Whether the list has no prefixes.
    pub fn is_empty(&self) -> bool {
        self.prefixes.is_empty()
    }

    /// The index of the first prefix that `key` starts with, or [`len`](Self::len) if there is none.
    #[inline]
    pub fn position(&self, key: &[u8]) -> usize {
        if self.len() > MAX_SCANNED {
            return self.look_up(key);
        }
        let key_head = first_eight(key);
        for (group, heads) in self.heads.chunks(GROUP).enumerate() {
            let head_matches = |&(head, mask): &(u64, u64)| u32::from(key_head & mask == head);
            let mut candidates = heads.iter().rev().fold(0, |bits, head| bits << 1 | head_matches(head));
            while candidates != 0 {
                let index = group * GROUP + candidates.trailing_zeros() as usize;
                let prefix = &self.prefixes[index];
                if prefix.len() <= key.len().min(8) || key.starts_with(prefix) {
                    return index;
                }
                candidates &= candidates - 1;
            }
        }
        self.len()
    }

    fn look_up(&self, key: &[u8]) -> usize {
        let starts = self.lengths.iter().map_while(|&len| key.get(..len));
        starts.filter_map(|start| self.indexes.get(start).copied()).min().unwrap_or(self.len())
    }
}

impl<'de> Deserialize<'de> for Prefixes {
    fn deserialize<D: Deserializer<'de>>(list: D) -> Result<Self, D::Error> {
        Vec::<String>::deserialize(list).map(Self::new)
    }
}
