//! The functions that the host gives a plugin: for logging, reporting errors and emitting records.

use std::ffi::c_void;

use abi_stable::StableAbi;

use crate::Bytes;

/// The host, as one plugin sees it. It lives as long as the process.
#[repr(C)]
#[derive(StableAbi)]
pub struct Host {
    /// The most detailed [`log_level`] that anyone will see.
    pub log_level: u32,
    /// Returns the struct of the named extension, which lives as long as the process, or null if the host
    /// lacks it. It may be called on any thread at any time.
    pub extension: unsafe extern "C" fn(host: *const Host, name: Bytes) -> *const c_void,
    /// Logs a line under the plugin's name. It may be called on any thread at any time.
    pub log: unsafe extern "C" fn(host: *const Host, level: u32, message: Bytes),
    /// Says why the running callback is about to return `FAILED` or `REJECTED`. Call it on that callback's
    /// thread.
    pub fail: unsafe extern "C" fn(host: *const Host, message: Bytes),
    /// Like `fail`, but for `create` when the job file is at fault. The error points at the option with
    /// this name, or at the component if the name is absent.
    pub fail_option: unsafe extern "C" fn(host: *const Host, name: Bytes, message: Bytes),
}

/// Where a mapper's or a reducer's results go. Every function copies what it is given.
#[repr(C)]
#[derive(StableAbi)]
pub struct Output {
    /// Emits a record. Either part may be absent. The absent key is a key of its own, which sorts
    /// before the empty one.
    pub emit: unsafe extern "C" fn(output: *mut Output, key: Bytes, value: Bytes) -> i32,
    /// Like `emit`, with bytes that sort the key's values. They matter only if the record is shuffled.
    pub emit_ordered:
        unsafe extern "C" fn(output: *mut Output, key: Bytes, value: Bytes, order: Bytes) -> i32,
    /// Writes a record straight to the file `NAME-m-NNNNN` or `NAME-r-NNNNN`.
    pub emit_named: unsafe extern "C" fn(output: *mut Output, name: Bytes, key: Bytes, value: Bytes) -> i32,
    /// Adds to one of the plugin's counters.
    pub count: unsafe extern "C" fn(output: *mut Output, name: Bytes, amount: i64) -> i32,
}

/// How much a log line matters.
pub mod log_level {
    /// Something failed.
    pub const ERROR: u32 = 1;
    /// Something looks wrong.
    pub const WARN: u32 = 2;
    /// Ordinary information, shown by default.
    pub const INFO: u32 = 3;
    /// Detail, shown with `-v`.
    pub const DEBUG: u32 = 4;
    /// Finer detail, shown with `-vv`.
    pub const TRACE: u32 = 5;
}
