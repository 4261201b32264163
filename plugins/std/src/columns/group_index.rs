//! Numbers the different keys of an aggregator, a frame at a time.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// No key has this group.
pub const NO_GROUP: u32 = 0;

/// The identities of some keys, end to end.
pub struct Identities {
    pub bytes: Vec<u8>,
    /// Where the first starts, and where each ends.
    pub ends: Vec<u32>,
}

impl Default for Identities {
    fn default() -> Self {
        Self { bytes: Vec::new(), ends: vec![0] }
    }
}

impl Identities {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.truncate(1);
    }

    /// Ends the one whose bytes have been appended.
    #[inline(always)]
    pub fn end(&mut self) {
        self.ends.push(self.bytes.len() as u32);
    }

    /// They are counted from 1.
    #[inline(always)]
    fn get(&self, number: u32) -> &[u8] {
        &self.bytes[self.ends[number as usize - 1] as usize..self.ends[number as usize] as usize]
    }
}

#[derive(Default)]
pub struct GroupIndex {
    groups: HashTable<u32>,
    hasher: RandomState,
    known: Identities,
}

impl GroupIndex {
    /// How many keys it has.
    pub fn len(&self) -> usize {
        self.groups.len()
    }

    /// About how much memory it needs for them.
    pub fn size(&self) -> usize {
        self.len() * 4 * size_of::<u32>() + self.known.bytes.len()
    }

    pub fn clear(&mut self) {
        self.groups.clear();
        self.known.clear();
    }

    /// Gives each row its group, from 1 in the order in which they first come. A new key gets one only if `admit` agrees for its
    /// row, and else `NO_GROUP`.
    #[inline(always)]
    pub fn find_all(
        &mut self,
        rows: &Identities,
        found: &mut Vec<u32>,
        mut admit: impl FnMut(usize) -> bool,
    ) {
        let Self { groups, hasher, known } = self;
        found.clear();
        found.extend((1..rows.ends.len()).map(|number| {
            let identity = rows.get(number as u32);
            let is_same = |group: &u32| known.get(*group) == identity;
            match groups.entry(hasher.hash_one(identity), is_same, |group| hasher.hash_one(known.get(*group)))
            {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) if admit(number - 1) => {
                    known.bytes.extend_from_slice(identity);
                    known.end();
                    *entry.insert(known.ends.len() as u32 - 1).get()
                }
                Entry::Vacant(_) => NO_GROUP,
            }
        }));
    }
}
