//! Forks, reaps and kills the worker process. It dies with its parent, even if that is killed.
#![allow(unsafe_code)]

use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, getpid, getppid, kill_process, waitpid};

use crate::error::{IoContext, Result};

/// A worker process. Dropping this kills it, and waits until it is gone.
pub struct WorkerProcess {
    /// `None` once the process is reaped, since its id may then be reused.
    pid: Option<Pid>,
}

impl WorkerProcess {
    pub(super) fn fork(serve: impl FnOnce(PipeWriter)) -> Result<(Self, PipeReader)> {
        let name = Path::new("a worker process");
        let (reader, writer) = io::pipe().cannot("start", name)?;
        let parent = getpid();
        // Without a flush, both processes would write what is buffered.
        let _ = io::stdout().flush();
        // SAFETY: a default disposition runs no code. One inherited as "ignore" would lose the exit status.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
        // SAFETY: callers have one thread, so no lock is held in the child by a thread that it lacks.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()).cannot("start", name),
            0 => {
                drop(reader);
                die_with(parent);
                serve(writer);
                signal_hook::low_level::exit(1)
            }
            pid => Ok((Self { pid: Pid::from_raw(pid) }, reader)),
        }
    }

    /// Reaps the process if it has ended. The status is given only once.
    pub(super) fn try_wait(&mut self) -> Option<ExitStatus> {
        let (_, status) = waitpid(Some(self.pid?), WaitOptions::NOHANG).ok()??;
        self.pid = None;
        Some(ExitStatus::from_raw(status.as_raw()))
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        if let Some(pid) = self.pid {
            let _ = kill_process(pid, Signal::KILL);
            let _ = retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
        }
    }
}

/// Makes the kernel kill this process when `parent` dies.
fn die_with(parent: Pid) {
    let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
    // The parent may have died before the request was made.
    if getppid() != Some(parent) {
        signal_hook::low_level::exit(1);
    }
}

/// Flushes what plugins have printed, since a worker process exits without running exit hooks.
pub(super) fn flush_plugin_output() {
    // SAFETY: a null stream means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    let _ = io::stdout().flush();
}
