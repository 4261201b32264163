//! The state of `std.aggregate` as a fold: a cell for each accumulator, which is its length and then its bytes.

use partita_sdk::{Result, State};

/// How many bytes a cell's length takes.
pub const LEN: usize = size_of::<u32>();

/// Adds the cell whose bytes `write` appends.
#[inline(always)]
pub fn push_cell(state: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    state.extend_from_slice(&[0; LEN]);
    let start = state.len();
    write(state);
    let len = (state.len() - start) as u32;
    state[start - LEN..start].copy_from_slice(&len.to_le_bytes());
}

/// The bytes of the cell that starts at this offset.
#[inline(always)]
pub fn cell_at(state: &mut [u8], at: usize) -> &mut [u8] {
    let (len, rest) = state[at..].split_first_chunk_mut().expect("a state has a cell for each accumulator");
    &mut rest[..u32::from_le_bytes(*len) as usize]
}

/// Takes one accumulator's bytes off the start of a state.
#[inline(always)]
pub fn next_cell<'a>(state: &mut &'a [u8]) -> &'a [u8] {
    let (len, rest) = state.split_first_chunk().expect("a state has a cell for each accumulator");
    let (cell, rest) = rest.split_at(u32::from_le_bytes(*len) as usize);
    *state = rest;
    cell
}

/// Puts `new` in the place of a cell, and gives where it now ends.
#[inline(never)]
pub fn replace_cell(state: &mut State, old: std::ops::Range<usize>, new: &[u8]) -> Result<usize> {
    let (old_len, end) = (state.len(), old.start + new.len());
    let new_len = old_len - old.len() + new.len();
    state.resize(old_len.max(new_len))?;
    state.copy_within(old.end..old_len, end);
    state[old.start - LEN..old.start].copy_from_slice(&(new.len() as u32).to_le_bytes());
    state[old.start..end].copy_from_slice(new);
    state.resize(new_len).map(|()| end)
}
