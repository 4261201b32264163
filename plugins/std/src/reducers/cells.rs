//! A fold state that is a row of cells, each an exact number or null.
//!
//! It is *narrow*, a [`Small`] in each word, until some number outgrows that. Then it is *wide*: a
//! [`Decimal`] for each cell and one spare byte, which tells the two forms apart.

use partita_sdk::{Result, State};

use crate::number::{Decimal, Small};

/// A wide cell that holds no number. No decimal has these bytes.
const WIDE_NULL: [u8; Decimal::SIZE] = [0xff; _];

/// How a cell is updated with another number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Add,
    Min,
    Max,
    /// Adds like `Add`, but the caller passes 1 for each number.
    Count,
}

/// What a cell holds.
#[derive(Debug, Clone, Copy)]
pub enum Number {
    Small(Small),
    Wide(Decimal),
}

impl Number {
    pub fn wide(self) -> Decimal {
        match self {
            Self::Small(small) => small.into(),
            Self::Wide(wide) => wide,
        }
    }

    #[inline(always)]
    pub fn write(self, text: &mut Vec<u8>) -> Result {
        match self {
            Self::Small(small) => small.write(text),
            Self::Wide(wide) => wide.write(text)?,
        }
        Ok(())
    }
}

#[inline(always)]
fn is_narrow(state: &[u8]) -> bool {
    state.len().is_multiple_of(8)
}

/// How many cells there are.
#[inline(always)]
pub fn count(state: &[u8]) -> usize {
    if is_narrow(state) { state.len() / 8 } else { state.len() / Decimal::SIZE }
}

/// The number in a cell, or `None` if the cell is null.
#[inline(always)]
pub fn get(state: &[u8], index: usize) -> Option<Number> {
    if is_narrow(state) {
        Some(Small::from_bytes(state.as_chunks().0[index]))
            .filter(|small| *small != Small::NULL)
            .map(Number::Small)
    } else {
        Some(&state.as_chunks().0[index])
            .filter(|cell| **cell != WIDE_NULL)
            .map(|cell| Number::Wide(Decimal::from_bytes(cell)))
    }
}

/// Adds a cell at the end.
#[inline(always)]
pub fn push(state: &mut State, number: Option<Number>) -> Result {
    match number.unwrap_or(Number::Small(Small::NULL)) {
        Number::Small(small) if is_narrow(state) => state.extend(&small.to_bytes()),
        _ => push_wide(state, number),
    }
}

fn wide_cell(number: Option<Number>) -> [u8; Decimal::SIZE] {
    number.map_or(WIDE_NULL, |number| number.wide().to_bytes())
}

#[cold]
fn push_wide(state: &mut State, number: Option<Number>) -> Result {
    let index = count(state);
    widen(state, index + 1)?;
    state.as_chunks_mut().0[index] = wide_cell(number);
    Ok(())
}

/// Updates the cell at `index` with `number`. The state is widened if the result needs it.
#[inline(always)]
pub fn apply(state: &mut State, index: usize, operation: Operation, number: Number) -> Result {
    if let (Number::Small(small), (cells, [])) = (number, state.as_chunks_mut()) {
        let current = Small::from_bytes(cells[index]);
        let result = match operation {
            Operation::Add | Operation::Count => current.add(small),
            Operation::Min => current.min(small),
            Operation::Max => current.max(small),
        };
        if let Some(result) = result.or((current == Small::NULL).then_some(small)) {
            cells[index] = result.to_bytes();
            return Ok(());
        }
    }
    apply_wide(state, index, operation, number.wide())
}

#[cold]
fn apply_wide(state: &mut State, index: usize, operation: Operation, number: Decimal) -> Result {
    widen(state, count(state))?;
    let result = get(state, index).map(Number::wide).map_or(number, |current| match operation {
        Operation::Add | Operation::Count => current.add(number),
        Operation::Min => current.min(number),
        Operation::Max => current.max(number),
    });
    state.as_chunks_mut().0[index] = result.to_bytes();
    Ok(())
}

/// Where each operation's cell is among those of one column.
#[derive(Clone, Copy)]
pub struct ColumnCells {
    len: usize,
    /// The cells for adding, the least, the greatest and the count, or `usize::MAX`.
    indexes: [usize; 4],
}

impl ColumnCells {
    pub const SUM: Self = Self { len: 1, indexes: [0, usize::MAX, usize::MAX, usize::MAX] };

    pub fn new(operations: &[Operation]) -> Self {
        let index = |wanted| operations.iter().position(|known| *known == wanted).unwrap_or(usize::MAX);
        Self {
            len: operations.len(),
            indexes: [Operation::Add, Operation::Min, Operation::Max, Operation::Count].map(index),
        }
    }

    /// Takes a number into each column of a narrow state, for as long as it has as many places as its cells
    /// and nothing overflows. It gives how many numbers it has taken.
    #[inline(always)]
    pub fn apply_aligned(self, state: &mut [u8], numbers: &[[u8; 8]]) -> usize {
        let (cells, []) = state.as_chunks_mut::<8>() else { return 0 };
        if cells.len() != numbers.len() * self.len {
            return 0;
        }
        let [sum, least, greatest, count] = self.indexes;
        for (taken, word) in numbers.iter().enumerate() {
            let (number, cells) = (Small::from_bytes(*word), &mut cells[taken * self.len..][..self.len]);
            // All of a column's cells but its count have the most places of any number so far.
            let first = if sum < self.len { sum } else { least.min(greatest) };
            let held = cells.get(first).map(|cell| Small::from_bytes(*cell));
            if number == Small::NULL || !held.is_some_and(|held| held.is_aligned_with(number)) {
                return taken;
            }
            let mut update = |index: usize, change: fn(Small, Small) -> Small, number| {
                if let Some(cell) = cells.get_mut(index) {
                    *cell = change(Small::from_bytes(*cell), number).to_bytes();
                }
            };
            update(sum, Small::add_aligned, number);
            update(least, |cell, number| cell.ordered_aligned(number).0, number);
            update(greatest, |cell, number| cell.ordered_aligned(number).1, number);
            update(count, Small::add_aligned, Small::ONE);
        }
        numbers.len()
    }
}

/// Makes the state wide, with room for `cells`.
fn widen(state: &mut State, cells: usize) -> Result {
    let narrow_cells = if is_narrow(state) { count(state) } else { 0 };
    state.resize(cells * Decimal::SIZE + 1)?;
    // Cells move from the last to the first, so that none is overwritten before it is read.
    for index in (0..narrow_cells).rev() {
        let number = get(&state[..narrow_cells * 8], index);
        state.as_chunks_mut().0[index] = wide_cell(number);
    }
    Ok(())
}
