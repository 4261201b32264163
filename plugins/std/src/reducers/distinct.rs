//! `std.distinct`.
//!
//! It is no fold, since the state would be all of a key's values. It works through them in windows
//! that fit in memory, and strikes from each window the values that came before it.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use partita_sdk::prelude::*;

use super::held::Held;

const WINDOW_BYTES: usize = 8 << 20;
/// Up to this many values are compared one by one, which is quicker than hashing them.
const FEW: usize = 8;

/// Different values, in the order in which they came.
struct Window {
    values: Held,
    /// Empty while there are [`FEW`].
    indexes: HashTable<u32>,
    hasher: RandomState,
}

impl Window {
    fn clear(&mut self) {
        // Clearing costs as much as the table is large, so one large key must not set its size.
        self.indexes.shrink_to(0, |&index| self.hasher.hash_one(self.values.get(index as usize)));
        self.indexes.clear();
        self.values.clear();
    }

    fn position(&self, value: Datum) -> Option<usize> {
        if self.values.len() <= FEW {
            return self.values.iter().position(|held| held == value);
        }
        let found =
            self.indexes.find(self.hasher.hash_one(value), |&at| self.values.get(at as usize) == value);
        found.map(|&index| index as usize)
    }

    fn insert(&mut self, value: Datum) {
        if self.position(value).is_some() {
            return;
        }
        self.values.push(value);
        if self.values.len() > FEW {
            let hash_of = |&index: &u32| self.hasher.hash_one(self.values.get(index as usize));
            for index in self.indexes.len() as u32..self.values.len() as u32 {
                self.indexes.insert_unique(hash_of(&index), index, hash_of);
            }
        }
    }
}

pub struct Distinct {
    window: Window,
    seen_before: Vec<bool>,
}

impl Component for Distinct {
    const ABOUT: &str = "Each different value of a key once, where it first came";

    fn new(_: &Setup) -> Result<Self> {
        let (values, indexes) = (Held::new(WINDOW_BYTES), HashTable::new());
        Ok(Self {
            window: Window { values, indexes, hasher: RandomState::default() },
            seen_before: Vec::new(),
        })
    }
}

impl Distinct {
    /// Fills the window. It gives how many values that took, and whether they were the last.
    fn fill(&mut self, values: &mut Values) -> Result<(u64, bool)> {
        self.window.clear();
        let mut taken = 0;
        while !self.window.values.is_full() {
            let Some(value) = values.next()? else { return Ok((taken, true)) };
            self.window.insert(value.data);
            taken += 1;
        }
        Ok((taken, false))
    }

    /// Marks the window's values that are among the first `before`, and reads on to `after`.
    fn strike(&mut self, values: &mut Values, before: u64, after: u64) -> Result {
        values.rewind()?;
        for position in 0..after {
            let Some(value) = values.next()?.filter(|_| position < before) else { continue };
            if let Some(index) = self.window.position(value.data) {
                self.seen_before[index] = true;
            }
        }
        Ok(())
    }
}

impl Reducer for Distinct {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        let mut done = 0;
        loop {
            let (taken, is_last) = self.fill(values)?;
            self.seen_before.clear();
            self.seen_before.resize(self.window.values.len(), false);
            if done > 0 {
                self.strike(values, done, done + taken)?;
            }
            for (value, _) in self.window.values.iter().zip(&self.seen_before).filter(|(_, seen)| !**seen) {
                out.emit(key, value)?;
            }
            if is_last {
                return Ok(());
            }
            done += taken;
        }
    }
}
