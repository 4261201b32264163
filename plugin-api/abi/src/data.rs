//! The data that a component works on. All of it is borrowed, and none of it is freed by its receiver.

use abi_stable::StableAbi;

/// Borrowed bytes, with no terminator. A null `data` (with `len` 0) is *absent*, which differs
/// from empty. Names and messages are UTF-8; keys, values and records are any bytes.
#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct Bytes {
    /// The first byte, or null if absent.
    pub data: *const u8,
    /// The length in bytes.
    pub len: usize,
}

impl Bytes {
    /// The absent value, which differs from an empty one.
    pub const ABSENT: Self = Self { data: std::ptr::null(), len: 0 };

    /// Points at `bytes`, without keeping them alive.
    #[inline]
    pub const fn new(bytes: &[u8]) -> Self {
        Self { data: bytes.as_ptr(), len: bytes.len() }
    }

    /// Points at `bytes`, or is absent.
    #[inline]
    pub const fn optional(bytes: Option<&[u8]>) -> Self {
        match bytes {
            Some(bytes) => Self::new(bytes),
            None => Self::ABSENT,
        }
    }

    /// The bytes, or `None` if absent.
    ///
    /// # Safety
    /// Unless absent, the bytes must stay valid and unchanged for `'a`.
    #[inline]
    pub unsafe fn get<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: the pointer is not null, and the caller promises that the bytes stay valid for `'a`.
        (!self.data.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.data, self.len) })
    }
}

/// One input record.
#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct Record {
    /// The record without its line end. Never absent.
    pub text: Bytes,
    /// Where it starts in its file's decompressed, decoded text.
    pub offset: u64,
}

/// One of a key's values.
#[repr(C)]
#[derive(StableAbi, Clone, Copy, Debug)]
pub struct Value {
    /// The value as the mapper emitted it.
    pub data: Bytes,
    /// The order bytes that came with it; empty if none did.
    pub order: Bytes,
    /// Which `[[input]]` table it came from, from 0.
    pub input: u32,
}

/// A key's values, by their order bytes and then in input order. There is at least one.
#[repr(C)]
#[derive(StableAbi)]
pub struct Values {
    /// Fills in `value` and returns `OK`, or returns `END` or `FAILED`. The value's bytes live
    /// until the next call of either function here.
    pub next: unsafe extern "C" fn(values: *mut Values, value: *mut Value) -> i32,
    /// Goes back to before the first value.
    pub rewind: unsafe extern "C" fn(values: *mut Values) -> i32,
}

/// A fold's state: plain bytes that the host owns, and may move or write to disk between calls.
/// They have no alignment and hold no pointers.
#[repr(C)]
#[derive(StableAbi)]
pub struct State {
    /// The bytes, which the plugin may change in place. Never null.
    pub data: *mut u8,
    /// How many bytes are in use. The plugin sets it, to at most `capacity`.
    pub len: usize,
    /// How many bytes `data` has room for.
    pub capacity: usize,
    /// Makes `capacity` at least this large. It keeps the first `len` bytes, and may move `data`.
    pub reserve: unsafe extern "C" fn(state: *mut State, capacity: usize) -> i32,
}
