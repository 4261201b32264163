//! Runs plugin code in a worker process, and says what became of it.
//!
//! A plugin can crash, exit or hang, so the process that answers to the user never calls one. It
//! forks a worker and watches it: the [`monitor`](crate::monitor) shows what each of the worker's
//! threads is doing, and a pipe brings back one message.

mod crash;
mod diagnosis;
mod process;
mod progress;
mod signals;
mod stalls;
mod worker;

use std::io::{PipeReader, Read};
use std::path::Path;
use std::time::{Duration, Instant};

pub use process::Worker;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use signals::{Interrupts, die_of, survive_file_size_limit};
pub use worker::fail_now;

use crate::error::{Error, IoContext, Result};
use crate::monitor::{ActiveCall, CallTarget, monitor};

/// How often a busy worker is looked at. Its message or its death is noticed at once.
const TICK: Duration = Duration::from_millis(100);

/// Gives the line number of the record at a byte offset of a named file.
pub type LineFinder<'a> = &'a dyn Fn(&str, u64) -> Option<u64>;

/// How to watch a worker.
#[derive(Default, Clone, Copy)]
pub struct Options<'a> {
    /// How long it may take. Without a limit, a warning names a plugin that seems stuck.
    pub time_limit: Option<Duration>,
    /// Whether to draw a progress bar, if standard error is a terminal.
    pub progress: bool,
    /// Lets a crash be placed by line instead of by byte.
    pub line_finder: Option<LineFinder<'a>>,
}

/// A worker's last words, as one line of JSON.
#[derive(Serialize, Deserialize)]
enum Message<T> {
    Done(T),
    Failed(Error),
    Panicked(String),
    /// It touched memory that it may not. How it then dies tells whether that was its stack's end.
    BadAccess,
}

/// Runs `work` in a worker process. No other thread may exist.
///
/// A crash, the time limit and a signal each give an error too. To tell those from the errors of
/// `work`, have it return its own result inside an `Ok`.
pub fn supervise<T: Serialize + DeserializeOwned>(
    options: Options,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    supervise_eagerly(options, work).map(|(result, _)| result)
}

/// As [`supervise`], but returns while the finished worker's memory is still being freed.
pub fn supervise_eagerly<T: Serialize + DeserializeOwned>(
    options: Options,
    work: impl FnOnce() -> Result<T>,
) -> Result<(T, Worker)> {
    let interrupts = Interrupts::catch()?;
    monitor().reset();
    let mut progress = progress::Progress::new(options.progress);
    let (mut worker, pipe) = Worker::fork(|pipe| worker::serve(pipe, work))?;
    let mut inbox = Inbox { pipe: Some(pipe), bytes: Vec::new() };
    let mut stalls = stalls::Stalls::new();
    let started = Instant::now();
    let mut bad_access = false;
    let describe = |seen: &ActiveCall| describe(seen, options.line_finder);
    loop {
        // Asked first, so that whatever it wrote before dying is read below.
        let death = worker.death();
        match inbox.receive(if death.is_some() { Duration::ZERO } else { TICK })? {
            Some(Message::Done(result)) => return Ok((result, worker)),
            Some(Message::Failed(error)) => return Err(error),
            Some(Message::Panicked(why)) => return Err(diagnosis::panic(&why, describe)),
            Some(Message::BadAccess) => bad_access = true,
            None => {}
        }
        interrupts.check().map_err(|error| stalls.explain(error))?;
        if let Some(status) = death {
            drop(progress);
            return Err(diagnosis::death(status, bad_access, describe));
        }
        match options.time_limit {
            Some(limit) if started.elapsed() > limit => return Err(diagnosis::overtime(limit)),
            Some(_) => {}
            None => stalls.watch(),
        }
        progress.draw();
    }
}

/// What a plugin was working on, as a phrase.
fn describe(seen: &ActiveCall, line_finder: Option<LineFinder>) -> String {
    if let CallTarget::Record { file, offset } = &seen.target
        && let Some(line) = line_finder.and_then(|find| find(file, *offset))
    {
        return format!("on line {line} of {file}");
    }
    seen.target.to_string()
}

struct Inbox {
    /// `None` once the worker has closed it.
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

impl Inbox {
    /// Waits for a whole message, until a signal comes or nothing has for `patience`.
    fn receive<T: DeserializeOwned>(&mut self, patience: Duration) -> Result<Option<Message<T>>> {
        let Some(pipe) = &mut self.pipe else {
            // The worker is dying, and cannot be reaped quite yet.
            std::thread::sleep(patience.min(Duration::from_millis(1)));
            return Ok(None);
        };
        let timeout = Timespec::try_from(patience).unwrap_or_default();
        let mut buffer = [0; 1 << 16];
        while poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&timeout)) == Ok(1) {
            let count = pipe.read(&mut buffer).cannot("hear from", Path::new("the worker process"))?;
            if count == 0 {
                self.pipe = None;
                break;
            }
            self.bytes.extend(&buffer[..count]);
            if buffer[..count].contains(&b'\n') {
                // A worker that died as it wrote is judged by its death.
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
