//! A fold state that is a row of exact numbers.
//!
//! It is *narrow*, a [`Small`] in each word, until some number outgrows that. Then it is *wide*: a
//! [`Decimal`] for each cell and one spare byte, which tells the two forms apart.

use partita_sdk::{Result, State};

use crate::number::{Decimal, Small};

/// How a cell takes in another number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Add,
    Min,
    Max,
}

/// What a cell holds.
#[derive(Debug, Clone, Copy)]
pub enum Number {
    Small(Small),
    Wide(Decimal),
}

impl Number {
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Result<Self> {
        match Small::parse(text) {
            Some(small) => Ok(Self::Small(small)),
            None => Decimal::parse(text).map(Self::Wide),
        }
    }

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

#[inline(always)]
pub fn get(state: &[u8], index: usize) -> Number {
    if is_narrow(state) {
        Number::Small(Small::from_bytes(state.as_chunks().0[index]))
    } else {
        Number::Wide(Decimal::from_bytes(&state.as_chunks().0[index]))
    }
}

/// Adds a cell at the end.
#[inline(always)]
pub fn push(state: &mut State, number: Number) -> Result {
    match number {
        Number::Small(small) if is_narrow(state) => state.extend(&small.to_bytes()),
        _ => push_wide(state, number.wide()),
    }
}

#[cold]
fn push_wide(state: &mut State, number: Decimal) -> Result {
    let index = count(state);
    widen(state, index + 1)?;
    state.as_chunks_mut().0[index] = number.to_bytes();
    Ok(())
}

/// Takes `number` into the cell at `index`.
#[inline(always)]
pub fn combine(state: &mut State, index: usize, operation: Operation, number: Number) -> Result {
    if let (Number::Small(small), (cells, [])) = (number, state.as_chunks_mut()) {
        let held = Small::from_bytes(cells[index]);
        let result = match operation {
            Operation::Add => held.add(small),
            Operation::Min => held.min(small),
            Operation::Max => held.max(small),
        };
        if let Some(result) = result {
            cells[index] = result.to_bytes();
            return Ok(());
        }
    }
    combine_wide(state, index, operation, number.wide())
}

#[cold]
fn combine_wide(state: &mut State, index: usize, operation: Operation, number: Decimal) -> Result {
    widen(state, count(state))?;
    let cell = &mut state.as_chunks_mut().0[index];
    let held = Decimal::from_bytes(cell);
    let result = match operation {
        Operation::Add => held.add(number),
        Operation::Min => held.min(number),
        Operation::Max => held.max(number),
    };
    *cell = result.to_bytes();
    Ok(())
}

/// Makes the state wide, with room for `cells`.
fn widen(state: &mut State, cells: usize) -> Result {
    let narrow_cells = if is_narrow(state) { count(state) } else { 0 };
    state.resize(cells * Decimal::SIZE + 1)?;
    // From the back, so that no cell is overwritten before it is read.
    for index in (0..narrow_cells).rev() {
        let small = Small::from_bytes(state.as_chunks().0[index]);
        state.as_chunks_mut().0[index] = Decimal::from(small).to_bytes();
    }
    Ok(())
}
