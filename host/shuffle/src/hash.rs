//! The hash that picks a group's worker and its place in the index. No output depends on it.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::fast::{FixedState, RandomState};
use foldhash::quality;

use super::record::{Header, SHORT_KEY};

/// Hashes groups. It is seeded at random, so that no input can be made to collide.
#[derive(Clone, Copy)]
pub struct GroupHasher([u64; 3]);

pub struct Hash(u64);

impl GroupHasher {
    /// The hasher that all workers use, so that they agree on which worker collects each key.
    pub fn shared() -> Self {
        static SHARED: LazyLock<GroupHasher> = LazyLock::new(|| {
            let random = RandomState::default();
            GroupHasher([0, 1, 2].map(|seed: u8| random.hash_one(seed)))
        });
        *SHARED
    }

    /// The hash of a group whose key is all in `head`.
    #[inline(always)]
    pub fn short(&self, header: Header, head: u128) -> Hash {
        let key = mix(head as u64 ^ self.0[0], (head >> 64) as u64 ^ self.0[1]);
        Hash((key ^ header.identity()).wrapping_mul(self.0[2] | 1))
    }

    /// The hash of any group.
    #[inline(always)]
    pub fn any(&self, header: Header, head: u128, key: &[u8]) -> Hash {
        let start = self.short(header, head);
        if key.len() <= SHORT_KEY {
            start
        } else {
            Hash(FixedState::with_seed(start.0).hash_one(&key[SHORT_KEY..]))
        }
    }
}

impl Hash {
    /// The hash of the group and this value together.
    #[inline(always)]
    pub fn with_value(self, value: &[u8]) -> Self {
        Self(quality::FixedState::with_seed(self.0).hash_one(value))
    }

    /// Returns the group's worker, and 32 other bits for the index. Those are never 0, which marks a free
    /// lane.
    #[inline(always)]
    pub fn split(self, workers: usize) -> (usize, u32) {
        let product = u128::from(self.0) * workers as u128;
        ((product >> 64) as usize, (product >> 32) as u32 | 1)
    }
}

#[inline(always)]
fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}
