//! Runs the host's own code in a child process, where it may start threads. The supervisor must have none.

use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Interrupts, WorkerProcess, is_debugging, signals};
use crate::error::{Error, IoContext, Result};

/// One request to stop often comes as several signals, which this outlasts.
const GRACE: Duration = Duration::from_secs(2);

/// Runs `work` to its end, though a signal asks the run to stop: it commits, or cleans up after just such a signal. If it then
/// takes long, another signal ends the process as SIGKILL would.
pub fn undisturbed<T: Serialize + DeserializeOwned>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    if is_debugging() {
        return work();
    }
    let interrupts = Interrupts::catch()?;
    let (_helper, mut pipe) = WorkerProcess::fork(|mut pipe| {
        // A panic must not unwind into the supervisor's code, which this process has a copy of.
        if let Ok(Ok(result)) =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| serde_json::to_vec(&work())))
        {
            let _ = pipe.write_all(&result);
        }
    })?;
    let mut result = Vec::new();
    let (mut asked, grace) = (interrupts.check().is_err(), Timespec::try_from(GRACE).unwrap_or_default());
    let is_slow = loop {
        match poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&grace)) {
            Ok(0) if asked => break true,
            Ok(0) | Err(Errno::INTR) => asked = interrupts.check().is_err(),
            _ => break false,
        }
    };
    let mut read = || pipe.read_to_end(&mut result);
    let heard = if is_slow {
        signals::while_fatal(|| {
            log::warn!("still waiting for the server; interrupt again to leave the rest to the next run");
            read()
        })
    } else {
        read()
    };
    heard.cannot("hear from", Path::new("a helper process"))?;
    serde_json::from_slice(&result)
        .unwrap_or_else(|_| Err(Error::failed("a helper process ended before its work was done")))
}

/// Runs `work` beside the run, until it returns or the result is dropped.
pub fn in_background(work: impl FnOnce() + Send + 'static) -> Result<Option<WorkerProcess>> {
    if is_debugging() {
        return std::thread::Builder::new().spawn(work).map(|_| None).cannot("start", Path::new("a thread"));
    }
    let (helper, _) =
        WorkerProcess::fork(|_| _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)))?;
    Ok(Some(helper))
}
