//! The fold that `std.sum`, `std.stats` and `std.aggregate` share: a key's state is a cell for each of their accumulators.

use std::cell::RefCell;

use partita_sdk::{Datum, Error, Result, State};
use partita_sql::Accumulator;

use crate::columns::STATE_MARK;

pub struct States {
    /// They repeat if a state has more cells.
    pub accumulators: Vec<Accumulator>,
    /// For the state of one value, and for a merge.
    buffers: [RefCell<Vec<u8>>; 2],
}

impl States {
    pub fn new(accumulators: Vec<Accumulator>) -> Self {
        Self { accumulators, buffers: Default::default() }
    }

    /// Shows `take` the state of a value. Unless the value is one already, `start` appends it.
    #[inline(always)]
    pub fn with_state(
        &self,
        value: Datum,
        start: impl FnOnce(&mut Vec<u8>) -> Result,
        take: impl FnOnce(&[u8]) -> Result,
    ) -> Result {
        if let [STATE_MARK, state @ ..] = value.bytes() {
            return take(state);
        }
        let mut state = self.buffers[0].borrow_mut();
        state.clear();
        start(&mut state).and_then(|()| take(&state))
    }

    #[inline(always)]
    pub fn merge(&self, earlier: &mut State, later: &[u8]) -> Result {
        let merged = Accumulator::merge_in_place(&self.accumulators, earlier, later);
        if merged * size_of::<u64>() == later.len() && earlier.len() == later.len() {
            return Ok(());
        }
        self.merge_rest(merged, earlier, later)
    }

    #[inline(never)]
    fn merge_rest(&self, merged: usize, earlier: &mut State, later: &[u8]) -> Result {
        let (mut rest, at) = (self.buffers[1].borrow_mut(), merged * size_of::<u64>());
        rest.clear();
        Accumulator::merge_rest(&self.accumulators, merged, [earlier, later], &mut rest).ok_or_else(
            || Error::new("the key's values do not all have the same number of tab-separated columns"),
        )?;
        earlier.resize(at + rest.len())?;
        earlier[at..].copy_from_slice(&rest);
        Ok(())
    }
}
