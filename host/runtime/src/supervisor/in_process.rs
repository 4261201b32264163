//! Does without worker processes, for `--debug`. A debugger then sees every plugin, and a crash is not contained.

use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::check_failures;
use super::signals;
use crate::error::{IoContext, Result};

static IS_DEBUGGING: AtomicBool = AtomicBool::new(false);

/// From now on, all work is done in this process.
pub fn start_debugging() {
    IS_DEBUGGING.store(true, Relaxed);
}

pub fn is_debugging() -> bool {
    IS_DEBUGGING.load(Relaxed)
}

/// Does a worker process's `work`, and undoes what that would have changed for itself alone.
pub(super) fn run<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let name = Path::new("standard output");
    let standard_output = io::stdout().as_fd().try_clone_to_owned().cannot("keep", name)?;
    let result = signals::while_fatal(work);
    super::process::flush_plugin_output();
    rustix::stdio::dup2_stdout(standard_output).cannot("restore", name)?;
    result.and_then(|result| check_failures().map(|()| result))
}
