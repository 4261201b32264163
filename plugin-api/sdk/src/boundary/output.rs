//! The handle through which a component emits records. Bytes reach the host without a copy here.

use std::any::TypeId;

use partita_abi::{self as abi, Bytes, status};

use super::host_result;
use crate::{Error, Field, Pack, Result};

/// An instance's buffers for what must be printed or encoded, reused from record to record.
#[derive(Default)]
pub(super) struct Scratch {
    key: Vec<u8>,
    pub value: Vec<u8>,
    order: Vec<u8>,
    /// Whether keys and values, in that order, must be text.
    pub needs_text: [bool; 2],
    /// The reducer whose `finish` has turned out to be the default one.
    pub finished_by_default: Option<TypeId>,
}

impl Scratch {
    pub fn new(needs_text: [bool; 2]) -> Self {
        Self { needs_text, ..Self::default() }
    }
}

/// An output that throws everything away.
pub(super) const DISCARD: abi::Output = {
    extern "C" fn emit(_: *mut abi::Output, _: Bytes, _: Bytes) -> i32 {
        status::OK
    }
    extern "C" fn emit_with(_: *mut abi::Output, _: Bytes, _: Bytes, _: Bytes) -> i32 {
        status::OK
    }
    extern "C" fn count(_: *mut abi::Output, _: Bytes, _: i64) -> i32 {
        status::OK
    }
    abi::Output { emit, emit_ordered: emit_with, emit_named: emit_with, count }
};

/// Takes a mapper's or a reducer's results. An error means that the job has failed: pass it on
/// with `?`.
pub struct Output<'a> {
    raw: *mut abi::Output,
    scratch: &'a mut Scratch,
}

/// Calls a host function with the bytes of a key and a value.
#[inline(always)]
fn lend_both<K: Field, V: Field>(
    key: K,
    value: V,
    needs_text: [bool; 2],
    scratch: &mut Scratch,
    call: impl FnOnce(Bytes, Bytes) -> i32,
) -> Result {
    if K::IS_PACKED && needs_text[0] {
        return Err(binary_as_text("key"));
    } else if V::IS_PACKED && needs_text[1] {
        return Err(binary_as_text("value"));
    }
    host_result(key.lend(&mut scratch.key, |key| {
        value.lend(&mut scratch.value, |value| {
            call(Bytes::optional(key.optional()), Bytes::optional(value.optional()))
        })
    }))
}

#[cold]
fn binary_as_text(part: &str) -> Error {
    Error::misuse(format_args!(
        "it emits a Packed {part}, which is binary, where the job takes text: emit it without `Packed`, or give it to a reducer that unpacks it"
    ))
}

impl<'a> Output<'a> {
    /// # Safety
    /// `raw` is the output that the host gave to the running callback, and the handle does not outlive it.
    #[inline(always)]
    pub(super) unsafe fn new(raw: *mut abi::Output, scratch: &'a mut Scratch) -> Self {
        Self { raw, scratch }
    }

    /// Emits a record.
    #[inline(always)]
    pub fn emit(&mut self, key: impl Field, value: impl Field) -> Result {
        let raw = self.raw;
        lend_both(key, value, self.scratch.needs_text, self.scratch, |key, value| {
            // SAFETY: `raw` is the running callback's output, and the bytes outlast the call.
            unsafe { ((*raw).emit)(raw, key, value) }
        })
    }

    /// Emits a record from a mapper. Its key's values reach the reducer sorted by `order`, and then
    /// in input order. Give every record an `order` of the same type.
    #[inline]
    pub fn emit_ordered(&mut self, key: impl Field, value: impl Field, order: impl Pack) -> Result {
        let mut bytes = std::mem::take(&mut self.scratch.order);
        bytes.clear();
        order.write_order(&mut bytes);
        let result = self.emit_ordered_bytes(key, value, &bytes);
        self.scratch.order = bytes;
        result
    }

    /// Like [`emit_ordered`](Self::emit_ordered), with bytes that already sort as they should. Use it for
    /// an order that depends on options, and build the bytes with [`Pack::write_order`].
    #[inline]
    pub fn emit_ordered_bytes(&mut self, key: impl Field, value: impl Field, order: &[u8]) -> Result {
        let raw = self.raw;
        lend_both(key, value, self.scratch.needs_text, self.scratch, |key, value| {
            // SAFETY: `raw` is the running callback's output, and the bytes outlast the call.
            unsafe { ((*raw).emit_ordered)(raw, key, value, Bytes::new(order)) }
        })
    }

    /// Writes a record straight to the file `NAME-m-NNNNN` or `NAME-r-NNNNN`.
    #[inline]
    pub fn emit_named(&mut self, name: &str, key: impl Field, value: impl Field) -> Result {
        let raw = self.raw;
        lend_both(key, value, [true; 2], self.scratch, |key, value| {
            // SAFETY: `raw` is the running callback's output, and the bytes outlast the call.
            unsafe { ((*raw).emit_named)(raw, Bytes::new(name.as_bytes()), key, value) }
        })
    }

    /// The body of the default `finish` of the reducer `T`.
    pub(crate) fn finish_by_default<T: 'static>(&mut self) -> Result {
        self.scratch.finished_by_default = Some(TypeId::of::<T>());
        Ok(())
    }

    /// Adds to one of the plugin's counters, which the run's summary and report show.
    #[inline]
    pub fn count(&mut self, name: &str, amount: i64) -> Result {
        // SAFETY: `raw` is the running callback's output, and the name outlasts the call.
        host_result(unsafe { ((*self.raw).count)(self.raw, Bytes::new(name.as_bytes()), amount) })
    }
}
