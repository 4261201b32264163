//! The functions that the stand-in host lends to a component.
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

/// The error that a call which returned `status` reported.
pub(super) fn outcome(status: i32) -> Result {
    let failure = || FAILURE.take().unwrap_or_else(Error::host);
    match status {
        status::OK => Ok(()),
        status::REJECTED => Err(Error::reject(failure())),
        _ => Err(failure()),
    }
}

/// # Safety
/// See the module.
unsafe fn text(bytes: Bytes) -> Option<String> {
    // SAFETY: see the module.
    unsafe { bytes.get() }.map(|bytes| String::from_utf8_lossy(bytes).into_owned())
}

unsafe extern "C" fn extension(_: *const abi::Host, name: Bytes) -> *const c_void {
    // SAFETY: see the module.
    let is_schema = *unsafe { datum(name) } == *abi::schema::NAME.as_bytes();
    if is_schema { (&raw const crate::raw_schema::HOST).cast() } else { std::ptr::null() }
}

/// Never called: only `export!` sends the `log` crate's lines to a host.
extern "C" fn log(_: *const abi::Host, _: u32, _: Bytes) {}

unsafe extern "C" fn fail(_: *const abi::Host, message: Bytes) {
    // SAFETY: see the module.
    FAILURE.set(unsafe { text(message) }.map(Error::new));
}

unsafe extern "C" fn fail_option(_: *const abi::Host, name: Bytes, message: Bytes) {
    // SAFETY: see the module.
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
    /// What `call` puts out.
    pub fn gather(call: impl FnOnce(*mut abi::Output) -> Result) -> Result<Results> {
        let table = abi::Output { emit, emit_ordered, emit_named, count };
        let mut collector = Self { table, results: Results::default() };
        call((&raw mut collector).cast())?;
        Ok(collector.results)
    }
}

unsafe extern "C" fn emit(out: *mut abi::Output, key: Bytes, value: Bytes) -> i32 {
    // SAFETY: see the module.
    unsafe { emit_ordered(out, key, value, Bytes::ABSENT) }
}

unsafe extern "C" fn emit_ordered(out: *mut abi::Output, key: Bytes, value: Bytes, order: Bytes) -> i32 {
    // SAFETY: see the module.
    unsafe {
        let record = Emitted { order: datum(order).to_vec(), ..(datum(key), datum(value)).into() };
        (*out.cast::<Collector>()).results.records.push(record);
    }
    status::OK
}

unsafe extern "C" fn emit_named(out: *mut abi::Output, name: Bytes, key: Bytes, value: Bytes) -> i32 {
    // SAFETY: see the module.
    unsafe {
        let records = (*out.cast::<Collector>()).results.named.entry(text(name).unwrap_or_default());
        records.or_default().push((datum(key), datum(value)).into());
    }
    status::OK
}

unsafe extern "C" fn count(out: *mut abi::Output, name: Bytes, amount: i64) -> i32 {
    // SAFETY: see the module.
    let total = unsafe { (*out.cast::<Collector>()).results.counters.entry(text(name).unwrap_or_default()) };
    *total.or_default() += amount;
    status::OK
}

/// A key's values. The table comes first, as in [`Collector`].
#[repr(C)]
pub(super) struct Feed<'a> {
    table: abi::Values,
    records: &'a [Emitted],
    position: usize,
}

impl<'a> Feed<'a> {
    pub fn new(records: &'a [Emitted]) -> Self {
        Self { table: abi::Values { next, rewind }, records, position: 0 }
    }

    pub fn as_raw(&mut self) -> *mut abi::Values {
        std::ptr::from_mut(self).cast()
    }
}

unsafe extern "C" fn next(values: *mut abi::Values, value: *mut abi::Value) -> i32 {
    // SAFETY: see the module.
    let (feed, value) = unsafe { (&mut *values.cast::<Feed>(), &mut *value) };
    let Some(record) = feed.records.get(feed.position) else { return status::END };
    feed.position += 1;
    let (data, order) = (Bytes::optional(record.value.as_deref()), Bytes::new(&record.order));
    *value = abi::Value { data, order, input: record.input };
    status::OK
}

unsafe extern "C" fn rewind(values: *mut abi::Values) -> i32 {
    // SAFETY: see the module.
    unsafe { (*values.cast::<Feed>()).position = 0 };
    status::OK
}
