//! A sorted list of keys with a fast binary search, which compares eight bytes as one integer.

use std::cmp::Ordering;

/// Byte strings, side by side in one buffer.
#[derive(Debug, Default)]
pub struct KeyList {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl KeyList {
    pub fn push(&mut self, key: &[u8]) {
        self.bytes.extend_from_slice(key);
        self.ends.push(self.bytes.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }
}

#[derive(Debug, Default)]
pub struct SortedKeys {
    keys: KeyList,
    /// How many leading bytes all the keys share, as URLs do.
    shared: usize,
    /// The eight bytes of each key that follow the shared ones.
    heads: Vec<u64>,
}

#[inline(always)]
fn head(bytes: &[u8]) -> u64 {
    match bytes.first_chunk() {
        Some(eight) => u64::from_be_bytes(*eight),
        None => {
            bytes.iter().zip((0..8).rev()).fold(0, |head, (&byte, at)| head | u64::from(byte) << (8 * at))
        }
    }
}

impl SortedKeys {
    /// The keys come in rising byte order.
    pub fn new(sorted: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut keys = KeyList::default();
        sorted.into_iter().for_each(|key| keys.push(key.as_ref()));
        let shared = match keys.len() {
            0 | 1 => 0,
            len => keys.get(0).iter().zip(keys.get(len - 1)).take_while(|(one, other)| one == other).count(),
        };
        // A short shared start is cheaper to leave in the heads than to compare apart.
        let shared = if shared > 2 { shared } else { 0 };
        Self { heads: (0..keys.len()).map(|index| head(&keys.get(index)[shared..])).collect(), keys, shared }
    }

    pub fn keys(&self) -> &KeyList {
        &self.keys
    }

    /// How many of the keys are at most `key`.
    #[inline]
    pub fn rank(&self, key: &[u8]) -> usize {
        if self.shared > 0 {
            match key[..self.shared.min(key.len())].cmp(&self.keys.get(0)[..self.shared]) {
                Ordering::Less => return 0,
                Ordering::Greater => return self.keys.len(),
                Ordering::Equal => {}
            }
        }
        let head = head(&key[self.shared..]);
        let below = self.heads.partition_point(|&other| other < head);
        if self.heads.get(below) != Some(&head) {
            return below;
        }
        let mut ties = below..below + self.heads[below..].partition_point(|&other| other == head);
        while !ties.is_empty() {
            let middle = ties.start.midpoint(ties.end);
            ties = if self.keys.get(middle) <= key { middle + 1..ties.end } else { ties.start..middle };
        }
        ties.start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_agrees_with_a_count() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let (start, count) = (b"https://a".repeat(random.usize(..3)), random.usize(..9));
            let mut key = |start: &[u8]| -> Vec<u8> {
                let mut key = start.to_vec();
                key.extend((0..random.usize(..12)).map(|_| [0, 0, 0, b'h', 0xff][random.usize(..5)]));
                key
            };
            let mut keys: Vec<_> = (0..count).map(|_| key(&start)).collect();
            keys.sort();
            let sorted = SortedKeys::new(keys.clone());
            for probe in [key(&start), key(&start[..start.len() / 2]), key(b"")].iter().chain(&keys) {
                assert_eq!(sorted.rank(probe), keys.iter().filter(|key| *key <= probe).count());
            }
        }
    }
}
