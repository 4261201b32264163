//! `std.distinct` emits each different value of a key once, in bounded memory.
//!
//! It is not a fold, since the state would be all of a key's values. It reads them in windows that fit in
//! memory, and drops from each window the values that came before it. Repeats would fill window after
//! window, so once a window is mostly repeats, it finds each value's first occurrence by taking one range
//! of hashes at a time. Either way, the number of passes depends on how many different values there are,
//! and not on how many records.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use foldhash::quality::FixedState;
use hashbrown::HashTable;
use partita_sdk::prelude::*;

use super::value_buffer::ValueBuffer;

const WINDOW_BYTES: usize = 8 << 20;
/// How many positions of first occurrences are kept from pass to pass.
const MAX_POSITIONS: usize = 2_000_000;
/// Up to this many values are compared one by one, which is quicker than hashing them.
const MAX_UNINDEXED: usize = 8;

/// A key's values. Tests put in their own, to count the passes.
trait ValueSource {
    fn next(&mut self) -> Result<Option<Datum<'_>>>;
    fn rewind(&mut self) -> Result;
}

impl ValueSource for Values {
    #[inline]
    fn next(&mut self) -> Result<Option<Datum<'_>>> {
        Ok(Values::next(self)?.map(|value| value.data))
    }

    fn rewind(&mut self) -> Result {
        Values::rewind(self)
    }
}

/// Different values, in the order in which they came.
struct Window {
    values: ValueBuffer,
    /// The index of each value, by its hash. It is empty up to [`MAX_UNINDEXED`] values.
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
        if self.values.len() <= MAX_UNINDEXED {
            return self.values.iter().position(|known| known == value);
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
        if self.values.len() > MAX_UNINDEXED {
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
    max_positions: usize,
    declaration: Declaration,
}

impl Component for Distinct {
    const ABOUT: &str = "Each different value of a key once, where it first came";
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self {
            declaration: super::declare_unchanged_values(setup)?,
            ..Self::with_limits(WINDOW_BYTES, MAX_POSITIONS)
        })
    }

    fn declare(&self) -> Result<Declaration> {
        Ok(self.declaration.clone())
    }
}

impl Distinct {
    fn with_limits(window_bytes: usize, max_positions: usize) -> Self {
        let (values, indexes) = (ValueBuffer::new(window_bytes), HashTable::new());
        let window = Window { values, indexes, hasher: RandomState::default() };
        Self { window, seen_before: Vec::new(), max_positions, declaration: Declaration::default() }
    }

    /// Fills the window. It gives how many values that took, and whether they were the last.
    fn fill(&mut self, values: &mut impl ValueSource) -> Result<(u64, bool)> {
        self.window.clear();
        let mut taken = 0;
        while !self.window.values.is_full() {
            let Some(value) = values.next()? else { return Ok((taken, true)) };
            self.window.insert(value);
            taken += 1;
        }
        Ok((taken, false))
    }

    /// Marks the window's values that are among the first `before`, and reads on to `after`.
    fn mark_seen(&mut self, values: &mut impl ValueSource, before: u64, after: u64) -> Result {
        values.rewind()?;
        for position in 0..after {
            let Some(value) = values.next()?.filter(|_| position < before) else { continue };
            if let Some(index) = self.window.position(value) {
                self.seen_before[index] = true;
            }
        }
        Ok(())
    }

    /// The positions from `from` on at which a value first comes, in order. If there are too many,
    /// it gives the earliest, and the position at which they stop.
    fn find_firsts(&mut self, values: &mut impl ValueSource, from: u64) -> Result<(Vec<u64>, Option<u64>)> {
        let (mut firsts, mut until) = (Vec::new(), None);
        let mut ranges = Vec::from(halves(0, u64::MAX));
        'ranges: while let Some((low, high)) = ranges.pop() {
            let firsts_before_range = firsts.len();
            self.window.clear();
            values.rewind()?;
            for position in 0..until.unwrap_or(u64::MAX) {
                let Some(value) = values.next()? else { break };
                // This hash differs from the window's, whose table needs all of its hash's bits to vary.
                let hash = FixedState::default().hash_one(value);
                if hash < low || hash > high || self.window.position(value).is_some() {
                    continue;
                }
                if self.window.values.is_full() && low < high {
                    firsts.truncate(firsts_before_range);
                    ranges.extend(halves(low, high));
                    continue 'ranges;
                }
                self.window.insert(value);
                if position >= from {
                    firsts.push(position);
                }
            }
            if firsts.len() > self.max_positions {
                until = Some(*firsts.select_nth_unstable(self.max_positions).1);
                firsts.truncate(self.max_positions);
            }
        }
        firsts.sort_unstable();
        Ok((firsts, until))
    }

    fn emit_distinct(
        &mut self,
        values: &mut impl ValueSource,
        mut emit: impl FnMut(Datum) -> Result,
    ) -> Result {
        let mut done = 0;
        loop {
            let (taken, is_last) = self.fill(values)?;
            self.seen_before.clear();
            self.seen_before.resize(self.window.values.len(), false);
            if done > 0 {
                self.mark_seen(values, done, done + taken)?;
            }
            let (mut new_bytes, mut repeated_bytes) = (0, 0);
            for (value, &seen) in self.window.values.iter().zip(&self.seen_before) {
                if seen {
                    repeated_bytes += ValueBuffer::cost(value);
                } else {
                    new_bytes += ValueBuffer::cost(value);
                    emit(value)?;
                }
            }
            if is_last {
                return Ok(());
            }
            done += taken;
            if repeated_bytes > new_bytes {
                let (firsts, until) = self.find_firsts(values, done)?;
                let end = until.or(firsts.last().map(|last| last + 1)).unwrap_or(0);
                let mut firsts = firsts.into_iter().peekable();
                values.rewind()?;
                for position in 0..end {
                    if let (Some(value), Some(_)) = (values.next()?, firsts.next_if_eq(&position)) {
                        emit(value)?;
                    }
                }
                let Some(until) = until else { return Ok(()) };
                done = until;
            }
        }
    }
}

/// Divides a range of hashes, both of whose ends belong to it.
fn halves(low: u64, high: u64) -> [(u64, u64); 2] {
    let middle = low.midpoint(high);
    [(low, middle), (middle + 1, high)]
}

impl Reducer for Distinct {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        self.emit_distinct(values, |value| out.emit(key, value))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    struct Counted<'a> {
        values: &'a [Option<Vec<u8>>],
        at: usize,
        passes: usize,
    }

    impl ValueSource for Counted<'_> {
        fn next(&mut self) -> Result<Option<Datum<'_>>> {
            self.at += 1;
            Ok(self.values.get(self.at - 1).map(|value| value.as_deref().into()))
        }

        fn rewind(&mut self) -> Result {
            (self.at, self.passes) = (0, self.passes + 1);
            Ok(())
        }
    }

    /// Checks the output against a set's, and gives the number of passes.
    fn passes(mut distinct: Distinct, values: &[Option<Vec<u8>>]) -> usize {
        let (mut source, mut found) = (Counted { values, at: 0, passes: 1 }, Vec::new());
        let keep = |value: Datum| {
            found.push(value.optional().map(<[u8]>::to_vec));
            Ok(())
        };
        distinct.emit_distinct(&mut source, keep).unwrap();
        let mut seen = HashSet::new();
        assert!(found.iter().eq(values.iter().filter(|value| seen.insert(*value))));
        source.passes
    }

    #[test]
    fn passes_depend_on_the_different_values_alone() {
        let over = |different: usize, records: usize| {
            let values: Vec<_> = (0..records).map(|n| Some(format!("{:08}", n % different).into())).collect();
            // The window holds a hundred of them.
            passes(Distinct::with_limits(2000, MAX_POSITIONS), &values)
        };
        assert_eq!(over(99, 50_000), 1);
        assert_eq!(over(950, 950), 10);
        for (different, most) in [(125, 5), (1000, 45)] {
            let few_repeats = over(different, 3 * different);
            assert!(few_repeats <= most, "{few_repeats} passes");
            assert_eq!(over(different, 50_000), few_repeats);
        }
    }

    #[test]
    fn values_keep_their_first_order_whatever_the_bounds() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let distinct = Distinct::with_limits(random.usize(1..400), random.usize(1..40));
            let different = random.usize(1..100);
            let value = |n: usize| (n > 0).then(|| n.to_string().repeat((n - 1) % 4).into_bytes());
            let values: Vec<_> =
                (0..random.usize(1..400)).map(|_| value(random.usize(..different))).collect();
            passes(distinct, &values);
        }
    }
}
