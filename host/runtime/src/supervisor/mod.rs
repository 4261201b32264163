//! Runs plugin code in a worker process, and turns any way in which that ends into a result or an error.
//!
//! A plugin can crash, exit or hang, so the process that the user started never calls one. It forks a
//! worker process and watches it: the [`monitor`](crate::monitor) shows what each thread is doing, and a
//! pipe brings back the result. The worker process never outlives its supervisor.

mod backtrace;
mod crash;
mod diagnosis;
mod helper;
mod in_process;
mod late_failure;
mod process;
mod progress;
mod signals;
mod stalls;
mod worker;

use std::io::{PipeReader, Read};
use std::path::Path;
use std::time::{Duration, Instant};

pub use crash::prepare_thread_for_crashes;
pub use diagnosis::how_it_ended;
pub use helper::{in_background, undisturbed};
pub use in_process::{is_debugging, start_debugging};
pub use late_failure::{check_failures, fail_later};
pub use process::WorkerProcess;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use signals::{Interrupts, die_of, survive_file_size_limit};
pub use worker::fail_now;

use crate::error::{Error, IoContext, Result};
use crate::monitor::{ActiveCall, CallTarget, monitor};

/// How often a busy worker process is polled. Its message or its exit is noticed at once.
const TICK: Duration = Duration::from_millis(100);

/// Gives the line number of the record at a byte offset of a named file.
pub type LineFinder<'a> = &'a dyn Fn(&str, u64) -> Option<u64>;

/// How to watch a worker process.
#[derive(Default, Clone, Copy)]
pub struct Options<'a> {
    /// How long it may take. Without a limit, a warning names a plugin that seems stuck.
    pub time_limit: Option<Duration>,
    /// Whether to draw a progress bar, if standard error is a terminal.
    pub progress: bool,
    /// What the bar says before the stage, such as the step.
    pub title: Option<&'a str>,
    /// Lets a crash message give a record's line instead of its byte offset.
    pub line_finder: Option<LineFinder<'a>>,
}

/// What a worker process sends just before it ends, as one line of JSON.
#[derive(Serialize, Deserialize)]
enum Message<T> {
    Done(T),
    Failed(Error),
    Panicked(String),
    /// It got SIGSEGV or SIGBUS. If it then dies of SIGABRT, the cause was a stack overflow.
    BadAccess,
}

/// Runs `work` in a worker process. This forks, so the calling process must have no other thread.
///
/// A crash, the time limit and a signal each give an error too. To tell those from the errors of `work`,
/// have it return its own result inside an `Ok`.
pub fn supervise<T: Serialize + DeserializeOwned>(
    options: Options,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    supervise_eagerly(options, work).map(|(result, _)| result)
}

/// As [`supervise`], but returns while the finished process's memory is still being freed. Dropping the
/// [`WorkerProcess`] waits for that.
pub fn supervise_eagerly<T: Serialize + DeserializeOwned>(
    options: Options,
    work: impl FnOnce() -> Result<T>,
) -> Result<(T, Option<WorkerProcess>)> {
    if is_debugging() {
        return in_process::run(work).map(|result| (result, None));
    }
    let interrupts = Interrupts::catch()?;
    monitor().reset();
    let mut progress = progress::Progress::new(options.progress, options.title);
    let (mut worker, pipe) = WorkerProcess::fork(|pipe| worker::serve(pipe, work))?;
    let mut messages = MessageReader { pipe: Some(pipe), bytes: Vec::new() };
    let mut stalls = stalls::StallDetector::new();
    let started = Instant::now();
    let mut bad_access = false;
    let describe = |call: &ActiveCall| describe(call, options.line_finder);
    loop {
        // This comes before the read, so that nothing that the process wrote before it died is missed.
        let exit_status = worker.try_wait();
        match messages.receive(if exit_status.is_some() { Duration::ZERO } else { TICK })? {
            Some(Message::Done(result)) => return Ok((result, Some(worker))),
            Some(Message::Failed(error)) => return Err(error),
            Some(Message::Panicked(why)) => return Err(diagnosis::explain_panic(&why, describe)),
            Some(Message::BadAccess) => bad_access = true,
            None => {}
        }
        interrupts.check().map_err(|error| stalls.explain(error))?;
        if let Some(status) = exit_status {
            drop(progress);
            return Err(diagnosis::explain_exit(status, bad_access, describe));
        }
        match options.time_limit {
            Some(limit) if started.elapsed() > limit => return Err(diagnosis::explain_timeout(limit)),
            Some(_) => {}
            None => stalls.watch(),
        }
        progress.draw();
    }
}

/// What a plugin was working on, as a phrase.
fn describe(call: &ActiveCall, line_finder: Option<LineFinder>) -> String {
    if let CallTarget::Record { file, offset } = &call.target
        && let Some(line) = line_finder.and_then(|find| undisturbed(|| Ok(find(file, *offset))).ok()?)
    {
        return format!("on line {line} of {file}");
    }
    call.target.to_string()
}

/// The supervisor's end of the pipe.
struct MessageReader {
    /// `None` once the worker process has closed it.
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

impl MessageReader {
    /// Waits for a whole message. Gives `None` if a signal comes, or if no byte arrives within `timeout`.
    fn receive<T: DeserializeOwned>(&mut self, timeout: Duration) -> Result<Option<Message<T>>> {
        let Some(pipe) = &mut self.pipe else {
            // The process is exiting, and cannot be reaped quite yet.
            std::thread::sleep(timeout.min(Duration::from_millis(1)));
            return Ok(None);
        };
        let timeout = Timespec::try_from(timeout).unwrap_or_default();
        let mut buffer = [0; 1 << 16];
        while poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&timeout)) == Ok(1) {
            let count = pipe.read(&mut buffer).cannot("hear from", Path::new("the worker process"))?;
            if count == 0 {
                self.pipe = None;
                break;
            }
            self.bytes.extend(&buffer[..count]);
            if buffer[..count].contains(&b'\n') {
                // A damaged message is ignored: the process died as it wrote, and its exit status explains
                // why.
                let bytes = std::mem::take(&mut self.bytes);
                return Ok(serde_json::Deserializer::from_slice(&bytes)
                    .into_iter()
                    .next()
                    .and_then(Result::ok));
            }
        }
        Ok(None)
    }
}
