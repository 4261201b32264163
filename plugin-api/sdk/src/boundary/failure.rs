//! Reports a component's errors and panics to the host. A panic is caught here, and fails the job.

use std::any::Any;
use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};

use partita_abi::{self as abi, Bytes, status};

use crate::error::Cause;
use crate::{Error, Result};

thread_local! {
    /// Where this thread last panicked, which the panic's payload does not say.
    static PANIC_LOCATION: Cell<Option<String>> = const { Cell::new(None) };
    /// Whether the host runs instances on this thread, so that a panic here will be caught.
    pub(super) static CATCHES_PANICS: Cell<bool> = const { Cell::new(false) };
}

/// Runs a component's code, and turns a panic into an error.
#[inline(always)]
pub(super) fn catch(body: impl FnOnce() -> Result) -> Result {
    // After a panic the job has failed, so no one sees what it left half done.
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| Err(panicked(payload)))
}

#[cold]
#[inline(never)]
fn panicked(payload: Box<dyn Any + Send>) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let message = text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    match PANIC_LOCATION.take() {
        Some(location) => Error::new(format_args!("panicked at {location}: {message}")),
        None => Error::new(format_args!("panicked: {message}")),
    }
}

/// Stays quiet about a panic that will reach the user as the job's error, and logs any other.
pub(super) fn panic_hook(panic: &PanicHookInfo) {
    let location = panic.location().map(ToString::to_string).unwrap_or_default();
    if cfg!(panic = "abort") || !CATCHES_PANICS.get() {
        log::error!("panicked at {location}: {}", panic.payload_as_str().unwrap_or("no message"));
    }
    let backtrace = Backtrace::capture();
    if backtrace.status() == BacktraceStatus::Captured && log::log_enabled!(log::Level::Debug) {
        backtrace.to_string().lines().for_each(|line| log::debug!("{line}"));
    }
    // The thread may be exiting, with its thread-locals already destroyed.
    let _ = PANIC_LOCATION.try_with(|last| last.set(Some(location)));
}

/// Tells the host what went wrong, and gives the status to return.
///
/// # Safety
/// `host` is the host of the running callback.
#[cold]
#[inline(never)]
pub(super) unsafe fn report(host: *const abi::Host, error: Error, creating: bool) -> i32 {
    let message = Bytes::new(error.message().as_bytes());
    // SAFETY: the host lives as long as the process, and the texts outlast the calls.
    unsafe {
        match error.cause() {
            Cause::Host => {}
            Cause::Job(name) if creating => {
                ((*host).fail_option)(host, Bytes::optional(name.as_deref().map(str::as_bytes)), message);
            }
            _ => ((*host).fail)(host, message),
        }
    }
    if error.is_rejection() { status::REJECTED } else { status::FAILED }
}
