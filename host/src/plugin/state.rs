//! The host's side of the ABI's `State`.
#![allow(unsafe_code)]

use partita_abi::{self as abi, status};

use super::outlet::keep_first;
use crate::error::Error;
use crate::limits::MAX_RECORD_SIZE;

/// A fold's state, with room to grow.
#[derive(Debug, Clone)]
pub struct StateBuffer {
    pub(super) room: Vec<u8>,
    pub(super) len: usize,
}

impl Default for StateBuffer {
    fn default() -> Self {
        Self { room: vec![0; 256], len: 0 }
    }
}

impl StateBuffer {
    /// The state.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.room[..self.len]
    }

    /// Replaces the state.
    #[inline]
    pub fn set(&mut self, state: &[u8]) {
        if self.room.len() < state.len() {
            self.room.resize(state.len(), 0);
        }
        self.room[..state.len()].copy_from_slice(state);
        self.len = state.len();
    }
}

/// A state on loan to a plugin for one call.
#[repr(C)]
pub(super) struct Loan<'a> {
    abi: abi::State,
    /// Where the state is once it has outgrown the room that it was lent in.
    overflow: &'a mut Vec<u8>,
    pub(super) in_overflow: bool,
    pub(super) error: Option<Error>,
}

impl<'a> Loan<'a> {
    /// Lends the first `len` bytes of `room`.
    #[inline(always)]
    pub(super) fn in_place(room: &'a mut [u8], len: usize, overflow: &'a mut Vec<u8>) -> Self {
        assert!(len <= room.len());
        let abi = abi::State { data: room.as_mut_ptr(), len, capacity: room.len(), reserve: Self::reserve };
        Self { abi, overflow, in_overflow: false, error: None }
    }

    /// Lends a buffer, whose length the caller sets afterwards.
    #[inline(always)]
    pub(super) fn of(state: &'a mut StateBuffer) -> Self {
        let (data, capacity) = (state.room.as_mut_ptr(), state.room.len());
        let abi = abi::State { data, len: state.len, capacity, reserve: Self::reserve };
        Self { abi, overflow: &mut state.room, in_overflow: true, error: None }
    }

    pub(super) fn as_abi(&mut self) -> *mut abi::State {
        std::ptr::from_mut(self).cast()
    }

    /// The length that the plugin left, unless it is beyond the capacity.
    #[inline(always)]
    pub(super) fn len(&self) -> Option<usize> {
        (self.abi.len <= self.abi.capacity).then_some(self.abi.len)
    }

    unsafe extern "C" fn reserve(state: *mut abi::State, capacity: usize) -> i32 {
        // SAFETY: the ABI has the plugin pass the `state` of its running call, which is a loan.
        let loan = unsafe { &mut *state.cast::<Self>() };
        if capacity <= loan.abi.capacity {
            return status::OK;
        }
        if capacity as u64 > MAX_RECORD_SIZE {
            let message = format!("a fold's state would be {capacity} bytes; the limit is {MAX_RECORD_SIZE}");
            return keep_first(&mut loan.error, Error::failed(message));
        }
        if loan.overflow.len() < capacity {
            loan.overflow.resize(capacity, 0);
        }
        if !std::mem::replace(&mut loan.in_overflow, true) {
            let len = loan.abi.len.min(loan.abi.capacity);
            // SAFETY: `data` is still the lent room, of `capacity` bytes, apart from the overflow.
            loan.overflow[..len].copy_from_slice(unsafe { std::slice::from_raw_parts(loan.abi.data, len) });
        }
        (loan.abi.data, loan.abi.capacity) = (loan.overflow.as_mut_ptr(), loan.overflow.len());
        status::OK
    }
}
