//! The host's side of the ABI's `State`.
#![allow(unsafe_code)]

use partita_abi::{self as abi, status};
use partita_runtime::error::Error;
use partita_runtime::limits::MAX_RECORD_SIZE;

use super::outlet::keep_first;

/// A fold's state, with room to grow.
#[derive(Debug, Clone)]
pub struct StateBuffer {
    room: Vec<u8>,
    len: usize,
}

impl Default for StateBuffer {
    fn default() -> Self {
        Self { room: vec![0; 256], len: 0 }
    }
}

impl StateBuffer {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.room[..self.len]
    }

    #[inline]
    pub fn set(&mut self, state: &[u8]) {
        if self.room.len() < state.len() {
            self.room.resize(state.len(), 0);
        }
        self.room[..state.len()].copy_from_slice(state);
        self.len = state.len();
    }
}

/// A state that is lent to a plugin for one call. The plugin may change it in place, or ask for more room.
#[repr(C)]
pub(super) struct Loan<'a> {
    abi: abi::State,
    /// Holds the state once it has outgrown the room that it was lent in.
    overflow: &'a mut StateBuffer,
    in_overflow: bool,
    pub(super) error: Option<Error>,
}

impl<'a> Loan<'a> {
    /// Creates a loan that has no state yet.
    #[inline(always)]
    pub(super) fn new(overflow: &'a mut StateBuffer) -> Self {
        let abi = abi::State { data: std::ptr::null_mut(), len: 0, capacity: 0, reserve: Self::reserve };
        Self { abi, overflow, in_overflow: false, error: None }
    }

    /// Lends the first `len` bytes of `room`, which must outlast the call.
    #[inline(always)]
    pub(super) fn lend(&mut self, room: &mut [u8], len: usize) -> *mut abi::State {
        (self.abi.data, self.abi.len, self.abi.capacity) =
            (room.as_mut_ptr(), len.min(room.len()), room.len());
        std::ptr::from_mut(self).cast()
    }

    /// Lends the state that is in the overflow.
    #[inline(always)]
    pub(super) fn lend_overflow(&mut self) -> *mut abi::State {
        self.lend_overflow_up_to(self.overflow.len)
    }

    /// Lends the first `len` bytes of the state that is in the overflow.
    #[inline(always)]
    pub(super) fn lend_overflow_up_to(&mut self, len: usize) -> *mut abi::State {
        let room = &mut self.overflow.room;
        (self.abi.data, self.abi.len, self.abi.capacity) = (room.as_mut_ptr(), len, room.len());
        self.in_overflow = true;
        std::ptr::from_mut(self).cast()
    }

    /// Whether the state is still where it was lent, and has `len` bytes.
    #[inline(always)]
    pub(super) fn is_in_place(&self, len: usize) -> bool {
        self.abi.len == len && !self.in_overflow && self.error.is_none()
    }

    /// Whether the plugin left a length beyond the capacity.
    #[inline(always)]
    pub(super) fn is_overlong(&self) -> bool {
        self.abi.len > self.abi.capacity
    }

    /// Ends the loan. Returns the state's length, or `None` if the state is now in the overflow.
    #[inline(always)]
    pub(super) fn take_back(&mut self) -> Option<usize> {
        if self.in_overflow {
            self.overflow.len = self.abi.len;
            return None;
        }
        Some(self.abi.len)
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
        let overflow = &mut loan.overflow.room;
        if overflow.len() < capacity {
            overflow.resize(capacity, 0);
        }
        if !std::mem::replace(&mut loan.in_overflow, true) {
            let len = loan.abi.len.min(loan.abi.capacity);
            // SAFETY: `data` is still the lent room, of `capacity` bytes, apart from the overflow.
            overflow[..len].copy_from_slice(unsafe { std::slice::from_raw_parts(loan.abi.data, len) });
        }
        (loan.abi.data, loan.abi.capacity) = (overflow.as_mut_ptr(), overflow.len());
        status::OK
    }
}
