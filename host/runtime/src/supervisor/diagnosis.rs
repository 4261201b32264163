//! Explains a worker process that ended without a result, from its notes in the monitor. A plugin is blamed
//! only if its thread was marked as the one that crashed.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use super::backtrace;
use super::signals::{self, STOP_SIGNALS};
use crate::error::Error;
use crate::monitor::{ActiveCall, monitor};

/// How many threads' calls are listed when none is known to be at fault.
const SUSPECTS_SHOWN: usize = 4;

/// A phrase for the end of any process.
pub fn how_it_ended(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGABRT) => "aborted (SIGABRT)".into(),
        Some(libc::SIGSEGV) => "crashed with a segmentation fault (SIGSEGV)".into(),
        Some(signal @ (libc::SIGKILL | libc::SIGXCPU | libc::SIGTERM)) => {
            format!("was killed by {}", signals::name(signal))
        }
        Some(signal) => format!("crashed with {}", signals::name(signal)),
        None => format!("exited with status {}", status.code().unwrap_or_default()),
    }
}

pub(super) fn explain_exit(
    status: ExitStatus,
    bad_access: bool,
    describe: impl Fn(&ActiveCall) -> String,
) -> Error {
    let how_it_ended = match status.signal() {
        Some(signal) if STOP_SIGNALS.contains(&signal) => return signals::interruption(signal),
        Some(libc::SIGABRT) if bad_access => "overflowed its stack".into(),
        _ => how_it_ended(status),
    };
    let active_calls = monitor().active_calls();
    if let Some(culprit) = active_calls.iter().find(|call| call.crashed) {
        return Error::failed(format!(
            "{} {how_it_ended} {}{}",
            culprit.label,
            describe(culprit),
            backtrace::lines()
        ))
        .help(
            "this is a fault in the plugin; to follow it in a debugger, run `gdb --args partita ... --debug`",
        );
    }
    let suspects = active_calls.iter().take(SUSPECTS_SHOWN);
    let suspects = suspects.map(|call| format!("\n{} was running {}", call.label, describe(call)));
    let error = Error::failed(format!("the worker process {how_it_ended}{}", suspects.collect::<String>()));
    match status.signal() {
        Some(libc::SIGKILL) => {
            error.help("if the system ran out of memory, try a smaller --memory").transient()
        }
        _ => error,
    }
}

pub(super) fn explain_panic(why: &str, describe: impl Fn(&ActiveCall) -> String) -> Error {
    match monitor().active_calls().iter().find(|call| call.crashed) {
        Some(culprit) => Error::failed(format!("{} panicked {}: {why}", culprit.label, describe(culprit))),
        None => Error::failed(format!("Partita panicked: {why}")).help("this is a fault in Partita itself"),
    }
}

pub(super) fn explain_timeout(limit: Duration) -> Error {
    Error::failed(match monitor().active_calls().first() {
        Some(call) => {
            format!("{} was still running {} after the time limit of {limit:?}", call.label, call.target)
        }
        None => format!("the worker process was still running after the time limit of {limit:?}"),
    })
}
