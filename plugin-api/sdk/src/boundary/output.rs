//! The handle through which a component emits records. Bytes reach the host without a copy here.

use partita_abi::{self as abi, Bytes};

use super::host_result;
use crate::{Field, Pack, Result};

/// An instance's buffers for what must be printed or encoded, reused from record to record.
#[derive(Default)]
pub(super) struct Scratch {
    key: Vec<u8>,
    pub value: Vec<u8>,
    order: Vec<u8>,
}

/// Takes a mapper's or a reducer's results. An error means that the job has failed: pass it on
/// with `?`.
pub struct Output<'a> {
    raw: *mut abi::Output,
    scratch: &'a mut Scratch,
}

/// Calls a host function with the bytes of a key and a value.
#[inline(always)]
fn lend_both(
    (key, key_scratch): (impl Field, &mut Vec<u8>),
    (value, value_scratch): (impl Field, &mut Vec<u8>),
    call: impl FnOnce(Bytes, Bytes) -> i32,
) -> Result {
    host_result(key.lend(key_scratch, |key| {
        value.lend(value_scratch, |value| {
            call(Bytes::optional(key.optional()), Bytes::optional(value.optional()))
        })
    }))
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
        lend_both((key, &mut self.scratch.key), (value, &mut self.scratch.value), |key, value| {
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
        lend_both((key, &mut self.scratch.key), (value, &mut self.scratch.value), |key, value| {
            // SAFETY: `raw` is the running callback's output, and the bytes outlast the call.
            unsafe { ((*raw).emit_ordered)(raw, key, value, Bytes::new(order)) }
        })
    }

    /// Writes a record straight to the file `NAME-m-NNNNN` or `NAME-r-NNNNN`.
    #[inline]
    pub fn emit_named(&mut self, name: &str, key: impl Field, value: impl Field) -> Result {
        let raw = self.raw;
        lend_both((key, &mut self.scratch.key), (value, &mut self.scratch.value), |key, value| {
            // SAFETY: `raw` is the running callback's output, and the bytes outlast the call.
            unsafe { ((*raw).emit_named)(raw, Bytes::new(name.as_bytes()), key, value) }
        })
    }

    /// Adds to one of the plugin's counters, which the run's summary and report show.
    #[inline]
    pub fn count(&mut self, name: &str, amount: i64) -> Result {
        // SAFETY: `raw` is the running callback's output, and the name outlasts the call.
        host_result(unsafe { ((*self.raw).count)(self.raw, Bytes::new(name.as_bytes()), amount) })
    }
}
