//! Handles the signals that ask a run to stop. One ends the process at once, unless an [`Interrupts`]
//! defers it so that the run can clean up.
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
/// Whether a stop signal exits with status 0 instead, as it does once the result is committed.
static COMMITTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// The last stop signal that was deferred, or 0.
static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// While this lives, SIGINT, SIGTERM and SIGHUP are deferred, so that the process can clean up.
pub struct Interrupts {
    were_fatal: bool,
}

impl Interrupts {
    /// Starts to defer the stop signals. Calls may nest.
    pub fn catch() -> Result<Self> {
        static HANDLERS: Once = Once::new();
        let mut installed = Ok(());
        HANDLERS.call_once(|| {
            // `nohup` asks for a hang-up to be ignored.
            let mut signals =
                STOP_SIGNALS.into_iter().filter(|signal| *signal != SIGHUP || !is_ignored(SIGHUP));
            installed = signals.try_for_each(|signal| {
                flag::register_conditional_shutdown(signal, 0, COMMITTED.clone())?;
                flag::register_conditional_default(signal, FATAL.clone())?;
                flag::register_usize(signal, CAUGHT.clone(), signal as usize).map(drop)
            });
        });
        installed.cannot("handle", Path::new("signals"))?;
        Ok(Self { were_fatal: FATAL.swap(false, SeqCst) })
    }

    /// Fails if a stop signal has arrived.
    pub fn check(&self) -> Result<()> {
        match CAUGHT.load(SeqCst) {
            0 => Ok(()),
            signal => Err(interruption(signal as c_int)),
        }
    }

    /// Says that the result is in place and nothing is left to clean up, so that the status is 0
    /// however the process is now stopped.
    pub fn succeed(self) {
        COMMITTED.store(true, SeqCst);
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

/// Makes stop signals fatal again in a worker process, since the supervisor does all the cleaning up.
pub(super) fn make_fatal() {
    FATAL.store(true, SeqCst);
}

/// Runs `work`, which nothing else could interrupt, with stop signals fatal.
pub(super) fn while_fatal<T>(work: impl FnOnce() -> T) -> T {
    let _restore = Interrupts { were_fatal: FATAL.swap(true, SeqCst) };
    work()
}

/// Ends this process by a signal that was caught, so that a calling shell knows to stop its script too.
pub fn die_of(signal: c_int) -> ! {
    // SAFETY: a default disposition runs no code.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
    let _ = low_level::raise(signal);
    // The first process of a container cannot be killed by its own signal.
    low_level::exit(128 + signal)
}

/// Makes a write beyond `ulimit -f` an error that can be reported, instead of a fatal signal.
pub fn survive_file_size_limit() {
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}
