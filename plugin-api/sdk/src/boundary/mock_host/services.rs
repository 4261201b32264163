//! The functions that the mock host gives to a component.
//!
//! # Safety
//! Only the SDK's own handles call them, each with the struct that it was given and with bytes that
//! outlast the call.

use std::cell::Cell;
use std::ffi::c_void;

use partita_abi::{self as abi, Bytes, log_level, status};

use crate::boundary::datum;
use crate::error::Cause;
use crate::testing::{Emitted, Results};
use crate::{Error, Result};

pub(super) static HOST: abi::Host =
    abi::Host { log_level: log_level::INFO, extension, log, fail, fail_option };

thread_local! {
    static FAILURE: Cell<Option<Error>> = const { Cell::new(None) };
}

/// The error that the latest call reported.
pub(super) fn take_failure() -> Option<Error> {
    FAILURE.take()
}

/// Turns a call's status into a result, with the error that the call reported.
pub(super) fn call_result(status: i32) -> Result {
    let failure = || take_failure().unwrap_or_else(Error::host);
    match status {
        status::OK => Ok(()),
        status::REJECTED => Err(Error::reject(failure())),
        _ => Err(failure()),
    }
}

/// # Safety
/// Unless absent, the bytes are valid for this call.
unsafe fn text(bytes: Bytes) -> Option<String> {
    // SAFETY: the caller promises valid bytes, and they are copied at once.
    unsafe { bytes.get() }.map(|bytes| String::from_utf8_lossy(bytes).into_owned())
}

unsafe extern "C" fn extension(_: *const abi::Host, name: Bytes) -> *const c_void {
    // SAFETY: the SDK passes a name that outlasts the call.
    crate::raw_schema::extension(&unsafe { datum(name) })
}

/// Never called: only `export!` sends the `log` crate's lines to a host.
extern "C" fn log(_: *const abi::Host, _: u32, _: Bytes) {}

unsafe extern "C" fn fail(_: *const abi::Host, message: Bytes) {
    // SAFETY: the SDK passes a message that outlasts the call.
    FAILURE.set(unsafe { text(message) }.map(Error::new));
}

unsafe extern "C" fn fail_option(_: *const abi::Host, name: Bytes, message: Bytes) {
    // SAFETY: the SDK passes texts that outlast the call.
    let (name, message) = unsafe { (text(name), text(message)) };
    FAILURE.set(message.map(|message| Error::with(Cause::Job(name), &message)));
}

/// An output that keeps everything. The table comes first, so that a callback can find the rest.
#[repr(C)]
pub(super) struct Collector {
    table: abi::Output,
    results: Results,
}

impl Collector {
    /// Runs `call` with an output, and returns all that it emitted.
    pub fn gather(call: impl FnOnce(*mut abi::Output) -> Result) -> Result<Results> {
        let table = abi::Output { emit, emit_ordered, emit_named, count };
        let mut collector = Self { table, results: Results::default() };
        call((&raw mut collector).cast())?;
        Ok(collector.results)
    }
}

unsafe extern "C" fn emit(out: *mut abi::Output, key: Bytes, value: Bytes) -> i32 {
    // SAFETY: `out` points at the `Collector` in `gather`, and the bytes outlast the call.
    unsafe { emit_ordered(out, key, value, Bytes::ABSENT) }
}

unsafe extern "C" fn emit_ordered(out: *mut abi::Output, key: Bytes, value: Bytes, order: Bytes) -> i32 {
    // SAFETY: `out` points at the `Collector` in `gather`, and the bytes outlast the call.
    unsafe {
        let record = Emitted { order: datum(order).to_vec(), ..(datum(key), datum(value)).into() };
        (*out.cast::<Collector>()).results.records.push(record);
    }
    status::OK
}

unsafe extern "C" fn emit_named(out: *mut abi::Output, name: Bytes, key: Bytes, value: Bytes) -> i32 {
    // SAFETY: `out` points at the `Collector` in `gather`, and the bytes outlast the call.
    unsafe {
        let records = (*out.cast::<Collector>()).results.named.entry(text(name).unwrap_or_default());
        records.or_default().push((datum(key), datum(value)).into());
    }
    status::OK
}

unsafe extern "C" fn count(out: *mut abi::Output, name: Bytes, amount: i64) -> i32 {
    // SAFETY: `out` points at the `Collector` in `gather`, and the bytes outlast the call.
    let total = unsafe { (*out.cast::<Collector>()).results.counters.entry(text(name).unwrap_or_default()) };
    *total.or_default() += amount;
    status::OK
}

/// A key's values. The table comes first, as in [`Collector`].
#[repr(C)]
pub(super) struct ValueReader<'a> {
    table: abi::Values,
    records: &'a [Emitted],
    position: usize,
}

impl<'a> ValueReader<'a> {
    pub fn new(records: &'a [Emitted]) -> Self {
        Self { table: abi::Values { next, rewind }, records, position: 0 }
    }

    pub fn as_raw(&mut self) -> *mut abi::Values {
        std::ptr::from_mut(self).cast()
    }
}

unsafe extern "C" fn next(values: *mut abi::Values, value: *mut abi::Value) -> i32 {
    // SAFETY: `values` came from `ValueReader::as_raw`, and `value` points at the caller's local.
    let (reader, value) = unsafe { (&mut *values.cast::<ValueReader>(), &mut *value) };
    let Some(record) = reader.records.get(reader.position) else { return status::END };
    reader.position += 1;
    let (data, order) = (Bytes::optional(record.value.as_deref()), Bytes::new(&record.order));
    *value = abi::Value { data, order, input: record.input };
    status::OK
}

unsafe extern "C" fn rewind(values: *mut abi::Values) -> i32 {
    // SAFETY: `values` came from `ValueReader::as_raw`.
    unsafe { (*values.cast::<ValueReader>()).position = 0 };
    status::OK
}
