//! A sorted list of keys with a fast binary search, which compares eight bytes as one integer.

use std::cmp::Ordering;

#[derive(Debug, Default)]
pub struct SortedKeys {
    keys: Vec<Vec<u8>>,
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
    /// `keys` are in rising byte order.
    pub fn new(keys: Vec<Vec<u8>>) -> Self {
        let shared = match &keys[..] {
            [first, .., last] => first.iter().zip(last).take_while(|(one, other)| one == other).count(),
            _ => 0,
        };
        // A short shared start is cheaper to leave in the heads than to compare apart.
        let shared = if shared > 2 { shared } else { 0 };
        Self { heads: keys.iter().map(|key| head(&key[shared..])).collect(), keys, shared }
    }

    pub fn keys(&self) -> &[Vec<u8>] {
        &self.keys
    }

    /// How many of the keys are at most `key`.
    #[inline]
    pub fn rank(&self, key: &[u8]) -> usize {
        if self.shared > 0 {
            match key[..self.shared.min(key.len())].cmp(&self.keys[0][..self.shared]) {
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
        let ties = self.heads[below..].partition_point(|&other| other == head);
        below + self.keys[below..below + ties].partition_point(|other| **other <= *key)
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
