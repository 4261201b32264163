//! The cells of one accumulator for many groups, which take a column of operands at a time.

mod doubles;

use std::cmp::Ordering;

use partita_table::fetch;

use self::doubles::DoubleCells;
use crate::small::tag;
use crate::{Accumulator, Cell, Operands, Small, Value};

/// Up to so many groups, most rows would wait for the previous one's sum. So each group then has several partial sums.
const FEW_GROUPS: usize = 64;
const LANES: usize = 4;

/// The sum of the `terms` of each of a few groups. It must not overflow.
#[inline(always)]
fn partial_sums(groups: &[u32], values: &[Small], term: impl Fn(Small) -> i64) -> [i64; FEW_GROUPS] {
    let mut sums = [[0; LANES]; FEW_GROUPS];
    let mut add = |groups: &[u32], values: &[Small]| {
        for (lane, (group, value)) in (0..LANES).zip(groups.iter().zip(values)) {
            sums[*group as usize % FEW_GROUPS][lane] += term(*value);
        }
    };
    let ((groups, last_groups), (values, last_values)) =
        (groups.as_chunks::<LANES>(), values.as_chunks::<LANES>());
    groups.iter().zip(values).for_each(|(groups, values)| add(groups, values));
    add(last_groups, last_values);
    sums.map(|lanes| lanes.iter().sum())
}

/// The cells of one accumulator that needs no order, for many groups of rows.
pub struct Cells {
    accumulator: Accumulator,
    words: Vec<Small>,
    doubles: DoubleCells,
    overflow: Overflow,
}

/// For the first groups, a cell for all that the quicker forms could not take. It is empty if there was nothing.
#[derive(Default)]
struct Overflow {
    cells: Vec<Vec<u8>>,
    bytes: usize,
    scratch: Vec<u8>,
}

impl Overflow {
    /// Merges the cell that `write` appends into that of a group.
    #[inline(never)]
    fn merge(&mut self, accumulator: &Accumulator, group: usize, write: impl FnOnce(&mut Vec<u8>)) {
        self.cells.resize(self.cells.len().max(group + 1), Vec::new());
        let cell = &mut self.cells[group];
        self.bytes -= cell.capacity();
        if cell.is_empty() {
            write(cell);
        } else {
            self.scratch.clear();
            write(&mut self.scratch);
            accumulator.merge(cell, 0, Cell(&self.scratch));
        }
        self.bytes += cell.capacity();
    }

    fn add(&mut self, accumulator: &Accumulator, group: usize, value: &Value) {
        self.merge(accumulator, group, |cell| accumulator.start(Some(value), cell));
    }
}

impl Cells {
    /// Starts with no groups.
    pub fn new(accumulator: Accumulator) -> Self {
        Self {
            accumulator,
            words: Vec::new(),
            doubles: DoubleCells::default(),
            overflow: Overflow::default(),
        }
    }

    /// About how much memory they take.
    pub fn size(&self) -> usize {
        size_of_val(&*self.words)
            + self.doubles.size()
            + size_of_val(&*self.overflow.cells)
            + self.overflow.bytes
    }

    /// Forgets all groups.
    pub fn clear(&mut self) {
        self.words.clear();
        (self.doubles, self.overflow) = Default::default();
    }

    /// Takes some rows, each into the one of `count` groups that `groups` has for it.
    pub fn update(&mut self, groups: &[u32], count: usize, operands: &Operands) {
        self.words.resize(count, self.accumulator.word_of_small(Small::NULL));
        if !matches!(operands, Operands::Doubles(_)) || self.accumulator == Accumulator::Count {
            fetch(&self.words, groups.iter().map(|group| *group as usize), |word| word.tag().into());
        }
        match (operands, self.accumulator.clone()) {
            // Each accumulator gets a loop of its own, with no match inside.
            (Operands::Small(all), Accumulator::Count) if count <= FEW_GROUPS => {
                let counts = partial_sums(groups, all, |value| (value != Small::NULL).into());
                self.words.iter_mut().zip(counts).for_each(|(word, count)| *word = word.plus_count(count));
            }
            (Operands::Small(all), Accumulator::Count) => {
                self.count(groups, all.iter().map(|own| *own != Small::NULL))
            }
            (Operands::Doubles(all), Accumulator::Count) => {
                self.count(groups, all.iter().map(|own| !own.is_nan()))
            }
            (Operands::Doubles(all), accumulator) => {
                self.doubles.update(&accumulator, (groups, count), all, &mut self.overflow)
            }
            (Operands::Small(all), Accumulator::Sum) => {
                if self.sum_few(groups, all).is_none() {
                    self.update_small(&Accumulator::Sum, groups, all);
                }
            }
            (Operands::Small(all), Accumulator::Extreme(Ordering::Less)) => {
                self.update_extreme(groups, all, Ord::min)
            }
            (Operands::Small(all), Accumulator::Extreme(_)) => self.update_extreme(groups, all, Ord::max),
            (Operands::Small(all), accumulator) => self.update_small(&accumulator, groups, all),
            (Operands::Any(all), accumulator) => {
                for (&group, value) in groups.iter().zip(all) {
                    let word = &mut self.words[group as usize];
                    match accumulator.word_of(value).and_then(|later| accumulator.merge_words(*word, later)) {
                        Some(merged) => *word = merged,
                        None => self.overflow.add(&accumulator, group as usize, value),
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn count(&mut self, groups: &[u32], are_counted: impl Iterator<Item = bool>) {
        let words = &mut self.words[..];
        for (group, is_counted) in groups.iter().zip(are_counted) {
            words[*group as usize] = words[*group as usize].plus_count(is_counted.into());
        }
    }

    /// Sums the values of a few groups, if each has had a value already, and all have one unit and are far from overflowing.
    fn sum_few(&mut self, groups: &[u32], values: &[Small]) -> Option<()> {
        // The first group takes the rows that are left, and has no use for a sum.
        let words = Some(self.words.get(1..)?).filter(|words| words.len() < FEW_GROUPS)?;
        let unit = Some(words.first()?.tag()).filter(|unit| *unit <= tag::MOST_PLACES)?;
        words.iter().all(|word| word.tag() == unit).then_some(())?;
        let (mut magnitudes, mut has_other) = (0, false);
        for value in values {
            magnitudes |= value.count().unsigned_abs();
            has_other |= (value.tag() != unit) & (*value != Small::NULL);
        }
        let most = magnitudes.checked_mul(values.len() as u64).filter(|_| !has_other)?;
        Small::new(most.try_into().ok()?, unit)?;
        let sums = partial_sums(groups, values, Small::count).map(|sum| Small::wrapping(sum, unit));
        let all = Vec::from_iter(1..self.words.len() as u32);
        self.update_small(&Accumulator::Sum, &all, &sums[1..]);
        Some(())
    }

    /// Values of one unit need no branch, which would be hard to predict.
    #[inline(always)]
    fn update_extreme(&mut self, groups: &[u32], values: &[Small], better: impl Fn(i64, i64) -> i64) {
        let Self { accumulator, words, overflow, .. } = self;
        let words = &mut words[..];
        for (&group, &value) in groups.iter().zip(values) {
            let word = &mut words[group as usize];
            if word.tag() == value.tag() {
                *word = Small::wrapping(better(word.count(), value.count()), value.tag());
            } else {
                merge_unlike(accumulator, (word, group), value, overflow);
            }
        }
    }

    #[inline(always)]
    fn update_small(&mut self, accumulator: &Accumulator, groups: &[u32], values: &[Small]) {
        let words = &mut self.words[..];
        for (&group, &value) in groups.iter().zip(values) {
            let word = &mut words[group as usize];
            match accumulator.merge_words(*word, value) {
                Some(merged) => *word = merged,
                None => merge_unlike(accumulator, (word, group), value, &mut self.overflow),
            }
        }
    }

    /// Appends the cell of a group.
    #[inline]
    pub fn write(&self, group: usize, state: &mut Vec<u8>) {
        let at = state.len();
        state.extend_from_slice(&self.words[group].to_bytes());
        self.doubles.merge_into(&self.accumulator, group, (state, at));
        if let Some(overflow) = self.overflow.cells.get(group).filter(|cell| !cell.is_empty()) {
            self.accumulator.merge(state, at, Cell(overflow));
        }
    }
}

/// Merges any value into a group's word. If that cannot hold both it starts afresh, so that a large sum is seldom slow.
#[inline(never)]
fn merge_unlike(
    accumulator: &Accumulator,
    (word, group): (&mut Small, u32),
    value: Small,
    overflow: &mut Overflow,
) {
    match accumulator.merge_words(*word, value) {
        Some(merged) => *word = merged,
        None => overflow.add(accumulator, group as usize, &std::mem::replace(word, value).value()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The result of each group, from frames of its rows and from those rows one by one.
    fn results(accumulator: &Accumulator, count: usize, frames: &[(Vec<u32>, Operands)]) -> [Vec<String>; 2] {
        let (mut cells, mut alone) = (Cells::new(accumulator.clone()), vec![Vec::new(); count]);
        alone.iter_mut().for_each(|cell| accumulator.clear(cell));
        for (groups, operands) in frames {
            cells.update(groups, count, operands);
            for (row, group) in groups.iter().enumerate() {
                accumulator.add(&mut alone[*group as usize], Some(&operands.value(row)), &mut Vec::new());
            }
        }
        let mut together = vec![Vec::new(); count];
        together.iter_mut().enumerate().for_each(|(group, cell)| cells.write(group, cell));
        [together, alone].map(|all| {
            all[1..].iter().map(|cell| accumulator.result(Cell(cell)).unwrap().to_string()).collect()
        })
    }

    #[test]
    fn a_column_at_a_time_gives_what_a_row_at_a_time_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..120 {
            let count = random.choice([2, 5, 64, 65, 300]).unwrap();
            let frames = Vec::from_iter((0..6).map(|_| {
                let groups = Vec::from_iter((0..random.usize(..400)).map(|_| random.u32(..count as u32)));
                let (bits, places) = (random.choice([3, 20, 20, 57]).unwrap(), u8::from(random.u8(..8) == 0));
                let size = random.choice([1.0, 1.0, 1.0, 1e-20, 1e12, 1e306, 1e-310]).unwrap();
                let operands = match round % 2 {
                    0 => Operands::Small(Vec::from_iter(groups.iter().map(|_| match random.u8(..9) {
                        0 => Small::NULL,
                        _ => Small::wrapping(random.i64(-1 << bits..1 << bits), places),
                    }))),
                    _ => Operands::Doubles(Vec::from_iter(groups.iter().map(|_| match random.u16(..2000) {
                        0 => f64::INFINITY,
                        1..400 => random.choice([f64::NAN, 0.0, -0.0]).unwrap(),
                        _ => (random.f64() - 0.2) * size,
                    }))),
                };
                (groups, operands)
            }));
            let extremes = [Ordering::Less, Ordering::Greater].map(Accumulator::Extreme);
            for accumulator in [Accumulator::Count, Accumulator::Sum].iter().chain(&extremes) {
                let [together, alone] = results(accumulator, count, &frames);
                assert_eq!(together, alone, "{accumulator:?} in round {round}");
            }
        }
    }
}
