//! The handle through which a fold reads and changes its state. It never exposes uninitialised bytes.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use partita_abi::{self as abi, status};

use super::{host_result, unsized_handle};
use crate::pack::take_all;
use crate::{Error, Pack, Result, Unpack};

/// What a [`Fold`](crate::Fold) knows of some of a key's values: plain bytes, which the host owns
/// and may move or write to disk between calls.
///
/// Use it either through [`get`](Self::get) and [`set`](Self::set), or as the bytes that it derefs to.
#[repr(C)]
pub struct State {
    raw: *mut abi::State,
    _unsized: [()],
}

/// The bytes that end a state of this type.
const fn type_tag(shape: u32) -> [u8; 2] {
    ((shape ^ shape >> 16) as u16).to_le_bytes()
}

impl State {
    /// # Safety
    /// `raw` follows the interface's rules, and nothing else uses it while the result lives.
    #[inline(always)]
    pub(super) unsafe fn new(raw: &mut *mut abi::State) -> &mut Self {
        // SAFETY: the handle is that pointer and nothing more.
        unsafe { &mut *(unsized_handle(raw) as *mut Self) }
    }

    /// Reads what [`set`](Self::set) wrote. Any other type than that one is an error.
    #[inline(always)]
    pub fn get<'a, T: Unpack<'a>>(&'a self) -> Result<T> {
        let value = self.split_last_chunk().filter(|(_, tag)| **tag == const { type_tag(T::SHAPE) });
        value.and_then(|(bytes, _)| take_all(bytes)).ok_or_else(|| wrong_type(std::any::type_name::<T>()))
    }

    /// Replaces the state with a value, followed by two bytes that tell its type.
    #[inline(always)]
    pub fn set<T: Pack>(&mut self, value: T) -> Result {
        let tag = const { type_tag(T::SHAPE) };
        let len = value.packed_len() + tag.len();
        if len != self.len() {
            self.reserve(len)?;
            // SAFETY: `reserve` made room for `len` bytes, and the zeroing initialises them. For a type of
            // fixed size the compiler drops the zeroing.
            unsafe {
                (*self.raw).data.write_bytes(0, len);
                (*self.raw).len = len;
            }
        }
        let (mut space, end) = self.split_last_chunk_mut().expect("it has room for the tag");
        *end = tag;
        value.pack(&mut space);
        Ok(())
    }

    /// Replaces the state with these bytes.
    #[inline]
    pub fn set_bytes(&mut self, bytes: &[u8]) -> Result {
        self.resize(0)?;
        self.extend(bytes)
    }

    /// Adds bytes at the end.
    #[inline]
    pub fn extend(&mut self, bytes: &[u8]) -> Result {
        let len = self.len();
        self.reserve(len + bytes.len())?;
        // SAFETY: `reserve` made room, and `bytes` cannot borrow from a state that is borrowed mutably.
        unsafe {
            (*self.raw).data.add(len).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            (*self.raw).len = len + bytes.len();
        }
        Ok(())
    }

    /// Truncates the state to `len` bytes, or pads it to that length with zeros.
    #[inline]
    pub fn resize(&mut self, len: usize) -> Result {
        let old_len = self.len();
        if len > old_len {
            self.reserve(len)?;
            // SAFETY: `reserve` made room for `len` bytes.
            unsafe { (*self.raw).data.add(old_len).write_bytes(0, len - old_len) };
        }
        // SAFETY: `len` is within the capacity, and the first `len` bytes are initialised.
        unsafe { (*self.raw).len = len };
        Ok(())
    }

    #[inline(always)]
    fn reserve(&mut self, capacity: usize) -> Result {
        // SAFETY: `raw` is valid, and `&mut self` shows that nothing borrows the bytes that may move.
        unsafe {
            if capacity <= (*self.raw).capacity {
                return Ok(());
            }
            host_result(((*self.raw).reserve)(self.raw, capacity))
        }
    }

    /// Shows `bytes` to `reader` as a state that it cannot change.
    #[inline(always)]
    pub(super) fn view<R>(bytes: &[u8], reader: impl FnOnce(&Self) -> R) -> R {
        extern "C" fn refuse(_: *mut abi::State, _: usize) -> i32 {
            status::FAILED
        }
        let len = bytes.len();
        let mut raw = abi::State { data: bytes.as_ptr().cast_mut(), len, capacity: len, reserve: refuse };
        // SAFETY: `raw` describes `bytes`, and a shared reference cannot change them.
        unsafe { reader(Self::new(&mut &raw mut raw)) }
    }

    /// Lends an empty state, whose memory this thread reuses.
    #[inline]
    pub(crate) fn with_spare<R>(body: impl FnOnce(&mut Self) -> R) -> R {
        thread_local! {
            static SPARE: Cell<Option<Box<OwnedState>>> = const { Cell::new(None) };
        }
        let mut spare = SPARE.take().unwrap_or_default();
        spare.raw.len = 0;
        // SAFETY: the spare state is out of its cell, so nothing else uses it.
        let result = unsafe { body(State::new(&mut spare.as_raw())) };
        SPARE.set(Some(spare));
        result
    }
}

#[cold]
fn wrong_type(wanted: &str) -> Error {
    Error::misuse(format_args!("the state is not a {wanted}: `get` the type that was `set`"))
}

impl Deref for State {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: `data` is never null, and its first `len` bytes are initialised.
        unsafe { std::slice::from_raw_parts((*self.raw).data, (*self.raw).len) }
    }
}

impl DerefMut for State {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: `data` is never null, and its first `len` bytes are initialised. They are writable, since
        // `view` lends its read-only state only by shared reference.
        unsafe { std::slice::from_raw_parts_mut((*self.raw).data, (*self.raw).len) }
    }
}

/// A state in the SDK's own memory. `raw` comes first, so that `reserve` can find the rest from it.
#[repr(C)]
pub(super) struct OwnedState {
    raw: abi::State,
    memory: Vec<u8>,
}

impl Default for OwnedState {
    fn default() -> Self {
        unsafe extern "C" fn reserve(raw: *mut abi::State, capacity: usize) -> i32 {
            // SAFETY: `raw` came from `as_raw`, so it points at a whole `OwnedState`.
            let this = unsafe { &mut *raw.cast::<OwnedState>() };
            this.memory.resize(capacity.max(this.memory.len()), 0);
            (this.raw.data, this.raw.capacity) = (this.memory.as_mut_ptr(), this.memory.len());
            status::OK
        }
        let mut memory = Vec::new();
        Self { raw: abi::State { data: memory.as_mut_ptr(), len: 0, capacity: 0, reserve }, memory }
    }
}

impl OwnedState {
    #[inline]
    pub(super) fn as_raw(&mut self) -> *mut abi::State {
        std::ptr::from_mut(self).cast()
    }
}
