//! Explains a worker that ended without a result, from what it left on the monitor.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use super::signals::{self, STOP_SIGNALS};
use crate::error::Error;
use crate::monitor::{ActiveCall, monitor};

/// How many threads' calls are listed when none is known to be at fault.
const SUSPECTS_SHOWN: usize = 4;

pub(super) fn death(status: ExitStatus, bad_access: bool, describe: impl Fn(&ActiveCall) -> String) -> Error {
    let fate = match status.signal() {
        Some(signal) if STOP_SIGNALS.contains(&signal) => return signals::interruption(signal),
        Some(libc::SIGABRT) if bad_access => "overflowed its stack".into(),
        Some(libc::SIGABRT) => "aborted (SIGABRT)".into(),
        Some(libc::SIGSEGV) => "crashed with a segmentation fault (SIGSEGV)".into(),
        Some(signal @ (libc::SIGKILL | libc::SIGXCPU)) => format!("was killed by {}", signals::name(signal)),
        Some(signal) => format!("crashed with {}", signals::name(signal)),
        None => format!("exited with status {}", status.code().unwrap_or_default()),
    };
    let active_calls = monitor().active_calls();
    if let Some(culprit) = active_calls.iter().find(|seen| seen.crashed) {
        return Error::failed(format!("{} {fate} {}", culprit.label, describe(culprit)))
            .help("this is a fault in the plugin; with --threads 1 it is easiest to follow in a debugger");
    }
    let suspects = active_calls.iter().take(SUSPECTS_SHOWN);
    let suspects = suspects.map(|seen| format!("\n{} was running {}", seen.label, describe(seen)));
    let error = Error::failed(format!("the worker process {fate}{}", suspects.collect::<String>()));
    match status.signal() {
        Some(libc::SIGKILL) => {
            error.help("if the system ran out of memory, try a smaller --memory").transient()
        }
        _ => error,
    }
}

pub(super) fn panic(why: &str, describe: impl Fn(&ActiveCall) -> String) -> Error {
    match monitor().active_calls().iter().find(|seen| seen.crashed) {
        Some(culprit) => Error::failed(format!("{} panicked {}: {why}", culprit.label, describe(culprit))),
        None => Error::failed(format!("Partita panicked: {why}")).help("this is a fault in Partita itself"),
    }
}

pub(super) fn overtime(limit: Duration) -> Error {
    Error::failed(match monitor().active_calls().first() {
        Some(seen) => {
            format!("{} was still running {} after the time limit of {limit:?}", seen.label, seen.target)
        }
        None => format!("the worker process was still running after the time limit of {limit:?}"),
    })
}
