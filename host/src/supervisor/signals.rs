//! The signals that ask a run to stop.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Once};

use libc::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

use crate::error::{Error, IoContext, Kind, Result};

pub(super) const STOP_SIGNALS: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];

/// Whether a stop signal ends the process on the spot, as it does while there is nothing to clean up.
static FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(AtomicBool::new(true)));
/// Whether one ends it with status 0 instead, as it does once the work can no longer be undone.
static TOO_LATE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// While this lives, SIGINT, SIGTERM and SIGHUP are only noted, so that the process can clean up.
pub struct Interrupts {
    were_fatal: bool,
}

impl Interrupts {
    /// Starts to note them.
    pub fn catch() -> Result<Self> {
        static HANDLERS: Once = Once::new();
        let mut installed = Ok(());
        HANDLERS.call_once(|| {
            // `nohup` asks for a hang-up to be ignored.
            let mut signals =
                STOP_SIGNALS.into_iter().filter(|signal| *signal != SIGHUP || !is_ignored(SIGHUP));
            installed = signals.try_for_each(|signal| {
                flag::register_conditional_shutdown(signal, 0, TOO_LATE.clone())?;
                flag::register_conditional_default(signal, FATAL.clone())?;
                flag::register_usize(signal, CAUGHT.clone(), signal as usize).map(drop)
            });
        });
        installed.cannot("handle", Path::new("signals"))?;
        Ok(Self { were_fatal: FATAL.swap(false, SeqCst) })
    }

    /// Fails if one has come.
    pub fn check(&self) -> Result<()> {
        match CAUGHT.load(SeqCst) {
            0 => Ok(()),
            signal => Err(interruption(signal as c_int)),
        }
    }

    /// Says that the result is in place and nothing is left to clean up, so that the status is 0
    /// however the process is now stopped.
    pub fn succeed(self) {
        TOO_LATE.store(true, SeqCst);
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        FATAL.store(self.were_fatal, SeqCst);
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and a null new action changes nothing.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

pub(super) fn name(signal: c_int) -> String {
    low_level::signal_name(signal).map_or_else(|| format!("signal {signal}"), String::from)
}

pub(super) fn interruption(signal: c_int) -> Error {
    Error::new(Kind::Interrupted(signal), format!("interrupted by {}", name(signal)))
}

/// A worker has nothing to clean up.
pub(super) fn leave_to_parent() {
    FATAL.store(true, SeqCst);
}

/// Dies of a signal that was caught, which is how a shell knows to stop its script too.
pub fn die_of(signal: c_int) -> ! {
    // SAFETY: a default disposition runs no code.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
    let _ = low_level::raise(signal);
    // A container's first process is deaf to its own signals.
    low_level::exit(128 + signal)
}

/// Makes a write beyond `ulimit -f` an error that can be reported, instead of a fatal signal.
pub fn survive_file_size_limit() {
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}
