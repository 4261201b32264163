//! The host's side of the ABI's `Output` and `Values`.
#![allow(unsafe_code)]

use partita_abi::{self as abi, Bytes, status};
use partita_runtime::error::{Error, Result};

/// A key or a value, which may be absent.
pub type Datum<'a> = Option<&'a [u8]>;

/// Takes what a mapper or a reducer emits. The plugin calls it through an [`Outlet`], during one of its own
/// calls and on the same thread. After an error, that call fails even if the plugin ignores the error.
pub trait Sink {
    /// Takes a record; `order` is empty if it has none.
    fn emit(&mut self, key: Datum, value: Datum, order: &[u8]) -> Result<()>;
    /// A fast path that is tried first for a record with a key, a value and no order. After `None`, the
    /// record goes to `emit`. It should make no call, so that the usual record costs no stack frame.
    #[inline(always)]
    fn emit_quickly(&mut self, _key: &[u8], _value: &[u8]) -> Option<()> {
        None
    }
    /// Takes a record for a named output.
    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()>;
    /// Adds to a counter.
    fn count(&mut self, name: &[u8], amount: i64) -> Result<()>;
}

impl<S: Sink> Sink for &mut S {
    #[inline(always)]
    fn emit(&mut self, key: Datum, value: Datum, order: &[u8]) -> Result<()> {
        S::emit(self, key, value, order)
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        S::emit_named(self, name, key, value)
    }

    fn count(&mut self, name: &[u8], amount: i64) -> Result<()> {
        S::count(self, name, amount)
    }
}

/// A [`Sink`] that a plugin can call. Each kind of sink gets its own inlined entry points.
#[repr(C)]
pub struct Outlet<S> {
    abi: abi::Output,
    pub(super) error: Option<Error>,
    pub sink: S,
}

impl<S: Sink> Outlet<S> {
    pub fn new(sink: S) -> Self {
        let abi = abi::Output {
            emit: Self::emit,
            emit_ordered: Self::emit_ordered,
            emit_named: Self::emit_named,
            count: Self::count,
        };
        Self { abi, error: None, sink }
    }

    pub(super) fn as_abi(&mut self) -> *mut abi::Output {
        std::ptr::from_mut(self).cast()
    }

    /// # Safety
    /// `output` must come from [`Self::as_abi`], for a call that is still running.
    #[inline(always)]
    unsafe fn serve(output: *mut abi::Output, work: impl FnOnce(&mut S) -> Result<()>) -> i32 {
        // SAFETY: by the contract above it is a whole outlet, which nothing else uses meanwhile.
        let outlet = unsafe { &mut *output.cast::<Self>() };
        match work(&mut outlet.sink) {
            Ok(()) => status::OK,
            Err(error) => keep_first(&mut outlet.error, error),
        }
    }

    unsafe extern "C" fn emit(output: *mut abi::Output, key: Bytes, value: Bytes) -> i32 {
        // SAFETY: the ABI has the plugin pass its own `output`, and bytes that last for this call.
        unsafe {
            if let (Some(key), Some(value)) = (key.get(), value.get())
                && (*output.cast::<Self>()).sink.emit_quickly(key, value).is_some()
            {
                return status::OK;
            }
            Self::emit_any(output, key, value)
        }
    }

    #[inline(never)]
    unsafe extern "C" fn emit_any(output: *mut abi::Output, key: Bytes, value: Bytes) -> i32 {
        // SAFETY: as in `emit`.
        unsafe { Self::serve(output, |sink| sink.emit(key.get(), value.get(), &[])) }
    }

    unsafe extern "C" fn emit_ordered(
        output: *mut abi::Output,
        key: Bytes,
        value: Bytes,
        order: Bytes,
    ) -> i32 {
        // SAFETY: as in `emit`.
        unsafe { Self::serve(output, |sink| sink.emit(key.get(), value.get(), order.get().unwrap_or(&[]))) }
    }

    unsafe extern "C" fn emit_named(output: *mut abi::Output, name: Bytes, key: Bytes, value: Bytes) -> i32 {
        // SAFETY: as in `emit`.
        unsafe {
            Self::serve(output, |sink| sink.emit_named(name.get().unwrap_or(&[]), key.get(), value.get()))
        }
    }

    unsafe extern "C" fn count(output: *mut abi::Output, name: Bytes, amount: i64) -> i32 {
        // SAFETY: as in `emit`.
        unsafe { Self::serve(output, |sink| sink.count(name.get().unwrap_or(&[]), amount)) }
    }
}

/// One of a key's values.
#[derive(Debug, Clone, Copy)]
pub struct Value<'a> {
    pub data: Datum<'a>,
    /// Its order bytes.
    pub order: &'a [u8],
    /// The index of the `[[input]]` table that it came from.
    pub input: u32,
}

/// Supplies one key's values to a reducer, or a file's records to a mapper's survey. The plugin calls it
/// during its own call. After an error, that call fails even if the plugin ignores the error.
pub trait ValueSource {
    /// Returns the next value, or `None` after the last.
    fn next(&mut self) -> Result<Option<Value<'_>>>;
    /// Goes back to the first value, so that the plugin can read them all again.
    fn rewind(&mut self) -> Result<()>;
}

/// A [`ValueSource`] that a plugin can call.
#[repr(C)]
pub(super) struct Inlet<'a, V> {
    abi: abi::Values,
    pub(super) error: Option<Error>,
    source: &'a mut V,
}

impl<'a, V: ValueSource> Inlet<'a, V> {
    pub(super) fn new(source: &'a mut V) -> Self {
        Self { abi: abi::Values { next: Self::next, rewind: Self::rewind }, error: None, source }
    }

    pub(super) fn as_abi(&mut self) -> *mut abi::Values {
        std::ptr::from_mut(self).cast()
    }

    unsafe extern "C" fn next(values: *mut abi::Values, value: *mut abi::Value) -> i32 {
        // SAFETY: the ABI has the plugin pass the `values` of its running call, which is an inlet.
        let inlet = unsafe { &mut *values.cast::<Self>() };
        match inlet.source.next() {
            Ok(Some(Value { data, order, input })) => {
                let found = abi::Value { data: Bytes::optional(data), order: Bytes::new(order), input };
                // SAFETY: the ABI has the plugin pass room for one value.
                unsafe { value.write(found) };
                status::OK
            }
            Ok(None) => status::END,
            Err(error) => keep_first(&mut inlet.error, error),
        }
    }

    unsafe extern "C" fn rewind(values: *mut abi::Values) -> i32 {
        // SAFETY: as in `next`.
        let inlet = unsafe { &mut *values.cast::<Self>() };
        inlet.source.rewind().map_or_else(|error| keep_first(&mut inlet.error, error), |()| status::OK)
    }
}

#[cold]
pub(super) fn keep_first(kept: &mut Option<Error>, error: Error) -> i32 {
    kept.get_or_insert(error);
    status::FAILED
}
