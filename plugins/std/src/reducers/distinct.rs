//! `std.distinct` emits each different value of a key once, in bounded memory and n log n time.
//!
//! It remembers values in a set until that is full. Later values that the set lacks are dealt by hash to
//! lists on disk, each of which is made distinct in the same way. The lists are then merged back into the
//! order in which their values came.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use hashbrown::HashTable;
use partita_sdk::prelude::*;
use partita_sdk::schema::Needed;

use super::spool::{List, ListReader, Spool};
use super::value_buffer::ValueBuffer;

const SET_BYTES: usize = 8 << 20;
/// How many lists the values are dealt to.
const FAN_OUT: usize = 32;
/// Up to this many values are compared one by one, which is quicker than hashing them.
const MAX_UNINDEXED: usize = 8;

/// Different values, in bounded memory.
struct ValueSet {
    values: ValueBuffer,
    /// The index of each value, by its hash. It is empty up to [`MAX_UNINDEXED`] values.
    indexes: HashTable<u32>,
    hasher: RandomState,
}

impl ValueSet {
    fn clear(&mut self) {
        // Clearing costs as much as the table is large, so one large key must not set its size.
        if self.indexes.capacity() > 8 * self.values.len().max(128) {
            self.indexes = HashTable::new();
        }
        self.indexes.clear();
        self.values.clear();
    }

    fn contains(&self, value: Datum) -> bool {
        if self.values.len() <= MAX_UNINDEXED {
            return self.values.iter().any(|known| known == value);
        }
        self.indexes.find(self.hasher.hash_one(value), |&at| self.values.get(at as usize) == value).is_some()
    }

    /// Adds a value that it lacks.
    fn insert(&mut self, value: Datum) {
        self.values.push(value);
        if self.values.len() > MAX_UNINDEXED {
            let hash_of = |&index: &u32| self.hasher.hash_one(self.values.get(index as usize));
            for index in self.indexes.len() as u32..self.values.len() as u32 {
                self.indexes.insert_unique(hash_of(&index), index, hash_of);
            }
        }
    }
}

/// The values that have come since the set filled up. Equal ones are in one list.
struct Overflow {
    lists: Vec<List>,
    /// Each overflow has its own, or a list's values would all be dealt to one list again.
    hasher: RandomState,
}

/// Takes each value that comes for the first time, with its number.
type Emit<'a> = dyn FnMut(&mut Spool, u64, Datum) -> Result + 'a;

pub struct Distinct {
    set: ValueSet,
    spool: Spool,
    declaration: Declaration,
}

impl Component for Distinct {
    const ABOUT: &str = "Each different value of a key once, where it first came";
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let declaration =
            Declaration { needed: Needed::Different, ..super::declare_unchanged_values(setup)? };
        Ok(Self { declaration, ..Self::with_memory(SET_BYTES, Spool::new(setup.temp_folder())) })
    }

    fn declare(&self) -> Result<Declaration> {
        Ok(self.declaration.clone())
    }
}

impl Distinct {
    fn with_memory(bytes: usize, spool: Spool) -> Self {
        let set = ValueSet {
            values: ValueBuffer::new(bytes),
            indexes: HashTable::new(),
            hasher: RandomState::default(),
        };
        Self { set, spool, declaration: Declaration::default() }
    }

    /// Whether the value is known to come for the first time. If that is yet to be seen, it goes to the
    /// overflow.
    #[inline]
    fn is_new(&mut self, number: u64, value: Datum, overflow: &mut Option<Overflow>) -> Result<bool> {
        if self.set.contains(value) {
            return Ok(false);
        } else if !self.set.values.is_full() {
            self.set.insert(value);
            return Ok(true);
        }
        let Overflow { lists, hasher } = overflow.get_or_insert_with(|| Overflow {
            lists: (0..FAN_OUT).map(|_| List::default()).collect(),
            hasher: RandomState::default(),
        });
        self.spool.push(&mut lists[hasher.hash_one(value) as usize % FAN_OUT], number, value).map(|()| false)
    }

    /// Emits the overflow's different values, in the order of their numbers.
    fn drain(&mut self, overflow: Option<Overflow>, emit: &mut Emit) -> Result {
        let Some(Overflow { lists, .. }) = overflow else { return Ok(()) };
        let readers = lists.into_iter().map(|list| self.without_repeats(list).map(ListReader::new));
        let mut readers = readers.collect::<Result<Vec<_>>>()?;
        let mut next = BinaryHeap::new();
        for (index, reader) in readers.iter_mut().enumerate() {
            next.extend(reader.peek(&self.spool)?.map(|number| Reverse((number, index))));
        }
        while let Some(Reverse((number, index))) = next.pop() {
            emit(&mut self.spool, number, readers[index].take())?;
            next.extend(readers[index].peek(&self.spool)?.map(|number| Reverse((number, index))));
        }
        Ok(())
    }

    fn without_repeats(&mut self, list: List) -> Result<List> {
        let (mut reader, mut kept, mut overflow) = (ListReader::new(list), List::default(), None);
        self.set.clear();
        while let Some(number) = reader.peek(&self.spool)? {
            let value = reader.take();
            if self.is_new(number, value, &mut overflow)? {
                self.spool.push(&mut kept, number, value)?;
            }
        }
        self.drain(overflow, &mut |spool, number, value| spool.push(&mut kept, number, value))?;
        Ok(kept)
    }
}

impl Reducer for Distinct {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        let (mut number, mut overflow) = (0, None);
        self.set.clear();
        while let Some(value) = values.next()? {
            if self.is_new(number, value.data, &mut overflow)? {
                out.emit(key, value.data)?;
            }
            number += 1;
        }
        self.drain(overflow, &mut |_, _, value| out.emit(key, value))?;
        self.spool.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn values_keep_their_first_order_whatever_the_memory() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..60 {
            let mut distinct = Distinct::with_memory(random.usize(1..4000), Spool::new(std::env::temp_dir()));
            let different = random.usize(1..1500);
            let value = |n: usize| (n > 0).then(|| n.to_string().repeat((n - 1) % 4 * 150).into_bytes());
            let values: Vec<_> =
                (0..random.usize(1..2000)).map(|_| value(random.usize(..different))).collect();
            let (mut found, mut overflow) = (Vec::new(), None);
            for (number, value) in (0..).zip(&values) {
                if distinct.is_new(number, value.as_deref().into(), &mut overflow).unwrap() {
                    found.push(value.clone());
                }
            }
            let mut keep = |_: &mut Spool, _, value: Datum| {
                found.push(value.optional().map(Vec::from));
                Ok(())
            };
            distinct.drain(overflow, &mut keep).unwrap();
            let mut seen = HashSet::new();
            assert!(found.iter().eq(values.iter().filter(|value| seen.insert(*value))));
        }
    }
}
