//! Runs the host's own code in a child process, where it may start threads. The supervisor must have none.

use std::io::{Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Interrupts, WorkerProcess, is_debugging};
use crate::error::{Error, IoContext, Result};

/// Runs `work` to its end, whatever signal asks the run to stop: it commits, or cleans up after just such a signal.
pub fn undisturbed<T: Serialize + DeserializeOwned>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    if is_debugging() {
        return work();
    }
    let _deferred = Interrupts::catch()?;
    let (_helper, mut pipe) = WorkerProcess::fork(|mut pipe| {
        // A panic must not unwind into the supervisor's code, which this process has a copy of.
        if let Ok(Ok(result)) =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| serde_json::to_vec(&work())))
        {
            let _ = pipe.write_all(&result);
        }
    })?;
    let mut result = Vec::new();
    pipe.read_to_end(&mut result).cannot("hear from", Path::new("a helper process"))?;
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
