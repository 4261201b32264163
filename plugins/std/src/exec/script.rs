//! Talks to a running script. One thread serves all three of its pipes, and waits only until any of them is ready, so
//! nothing that the script does with them can deadlock.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, ExitStatus};
use std::time::{Duration, Instant};

use partita_sdk::prelude::*;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::guard::Guard;
use super::lines::LineEnds;
use super::standard_error::StandardError;
use crate::limits::MAX_SCRIPT_LINE;

/// How much is written or read at once. It fits the processor's cache.
const PIECE: usize = 128 << 10;
/// How often to ask whether a silent script has exited.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
/// How long a script's children may hold its standard output in silence once it has exited. Then the job fails, since records
/// may be missing.
const OUTPUT_PATIENCE: Duration = Duration::from_secs(10);
/// How long they may go on with only its other pipes. Then they are ended.
const GRACE: Duration = Duration::from_secs(2);

/// Takes each line of a script's standard output.
pub trait LineSink: FnMut(&[u8], &mut Output) -> Result {}
impl<F: FnMut(&[u8], &mut Output) -> Result> LineSink for F {}

pub struct Script {
    /// Its command, for messages.
    name: String,
    child: Child,
    /// How it has ended, once it has.
    status: Option<ExitStatus>,
    guard: Option<Guard>,
    side_folder: PathBuf,
    ignores_status: bool,
    /// Each pipe is `None` once it is closed.
    input: Option<ChildStdin>,
    output: Option<ChildStdout>,
    errors: Option<ChildStderr>,
    unsent: Vec<u8>,
    piece: Vec<u8>,
    lines: LineEnds,
    standard_error: StandardError,
}

impl Script {
    /// Takes over a `child` that has all three pipes.
    pub fn new(
        name: String,
        mut child: Child,
        guard: Guard,
        side_folder: PathBuf,
        ignores_status: bool,
    ) -> Result<Self> {
        let this = Self {
            name,
            input: child.stdin.take(),
            output: child.stdout.take(),
            errors: child.stderr.take(),
            child,
            status: None,
            guard: Some(guard),
            side_folder,
            ignores_status,
            unsent: Vec::new(),
            piece: vec![0; PIECE],
            lines: LineEnds::default(),
            standard_error: StandardError::default(),
        };
        for pipe in this.pipes().into_iter().flatten() {
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        // Larger pipes mean fewer switches between processes, but the system may refuse them.
        #[cfg(target_os = "linux")]
        for pipe in this.pipes().into_iter().take(2).flatten() {
            let _ = rustix::pipe::fcntl_setpipe_size(pipe, 4 * PIECE);
        }
        Ok(this)
    }

    fn pipes(&self) -> [Option<BorrowedFd<'_>>; 3] {
        [
            self.input.as_ref().map(AsFd::as_fd),
            self.output.as_ref().map(AsFd::as_fd),
            self.errors.as_ref().map(AsFd::as_fd),
        ]
    }

    /// Sends one line, made of `parts`. Meanwhile, `sink` may get lines that the script has written.
    #[inline(always)]
    pub fn send(&mut self, parts: &[&[u8]], out: &mut Output, sink: impl LineSink) -> Result {
        parts.iter().for_each(|part| self.unsent.extend_from_slice(part));
        self.unsent.push(b'\n');
        if self.unsent.len() < PIECE { Ok(()) } else { self.exchange(false, out, sink) }
    }

    /// Ends the script's input, gives `sink` the rest of its lines, and waits for it to exit.
    pub fn finish(&mut self, out: &mut Output, sink: impl LineSink) -> Result {
        self.exchange(true, out, sink)
    }

    /// Writes all that is unsent, and reads whatever comes. If that `is_last`, it reads on until the script has ended.
    #[inline(never)]
    fn exchange(&mut self, is_last: bool, out: &mut Output, mut sink: impl LineSink) -> Result {
        let (mut sent, mut last_sign) = (0, Instant::now());
        loop {
            let written = self.write(sent)?;
            sent += written;
            let is_sent = self.input.is_none() || sent == self.unsent.len();
            self.input.take_if(|_| is_sent && is_last);
            let has_output = self.read_output(out, &mut sink)?;
            let has_errors = self.read_errors(out)?;
            if self.status.is_none() {
                let has_no_pipes = is_last && matches!(self.pipes(), [None, None, None]);
                self.status = if has_no_pipes { Some(self.child.wait()?) } else { self.child.try_wait()? };
                self.status.and(self.guard.as_mut()).into_iter().for_each(Guard::note_reaped);
                last_sign = Instant::now();
            } else if written > 0 || has_output || has_errors && self.output.is_some() {
                last_sign = Instant::now();
            }
            if let Some(status) = self.status {
                let patience = if self.output.is_some() { OUTPUT_PATIENCE } else { GRACE };
                if matches!(self.pipes(), [None, None, None])
                    || !self.is_success(status)
                    || last_sign.elapsed() > patience
                {
                    self.end(status, out)?;
                    break;
                }
            }
            if is_sent && !is_last {
                break;
            } else if written == 0 && !has_output && !has_errors {
                self.wait_for_pipes()?;
            }
        }
        self.unsent.clear();
        Ok(())
    }

    /// Writes some of what follows the `sent` bytes. A script may stop reading early, as `head` does.
    fn write(&mut self, sent: usize) -> Result<usize> {
        match self
            .input
            .as_mut()
            .filter(|_| sent < self.unsent.len())
            .map(|input| input.write(&self.unsent[sent..]))
        {
            Some(Err(cause)) if cause.kind() == ErrorKind::BrokenPipe => self.input = None,
            Some(Err(cause)) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Some(written) => return Ok(written?),
            None => {}
        }
        Ok(0)
    }

    fn read_output(&mut self, out: &mut Output, sink: &mut impl LineSink) -> Result<bool> {
        let Some(piece) = read(&mut self.output, &mut self.piece)? else { return Ok(false) };
        self.lines.add(piece, |line| sink(line, out))?;
        if self.lines.unfinished_len() > MAX_SCRIPT_LINE {
            return Err(Error::new(format_args!(
                "{} wrote a line of more than {} MiB",
                self.name,
                MAX_SCRIPT_LINE >> 20
            )));
        }
        Ok(true)
    }

    fn read_errors(&mut self, out: &mut Output) -> Result<bool> {
        let Some(piece) = read(&mut self.errors, &mut self.piece)? else { return Ok(false) };
        self.standard_error.add(piece, out).map(|()| true)
    }

    fn wait_for_pipes(&self) -> Result {
        let events = self.pipes().into_iter().zip([PollFlags::OUT, PollFlags::IN, PollFlags::IN]);
        let mut pipes: Vec<_> =
            events.filter_map(|(pipe, event)| Some(PollFd::from_borrowed_fd(pipe?, event))).collect();
        Ok(rustix::io::retry_on_intr(|| poll(&mut pipes, Some(&TICK))).map(drop)?)
    }

    fn is_success(&self, status: ExitStatus) -> bool {
        status.success() || self.ignores_status && status.code().is_some()
    }

    /// Ends what a script that has exited has left running, and reads what is still in its pipes.
    fn end(&mut self, status: ExitStatus, out: &mut Output) -> Result {
        let side_file = std::fs::read_dir(&self.side_folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name())
            .min();
        (self.input, self.guard) = (None, None);
        // A process that has left the group may go on writing, so this reads no more than a pipe can hold.
        for _ in 0..16 {
            self.read_errors(out)?;
        }
        self.errors = None;
        self.standard_error.add(&[], out)?;
        let how = match status.signal() {
            _ if let Some(name) = side_file.filter(|_| self.is_success(status)) => {
                return Err(Error::new(format_args!(
                    "{} has left {name:?} in $mapreduce_task_output_dir, but a result holds no side files: write it to a folder of your own",
                    self.name
                )));
            }
            _ if self.is_success(status) && self.output.is_none() => return Ok(()),
            _ if self.is_success(status) => format!(
                "has exited, but a process that it started has held its standard output in silence for {} s: wait for that process, or send its output elsewhere",
                OUTPUT_PATIENCE.as_secs()
            ),
            Some(_) => format!("was killed by {}", status.to_string().replacen(':', "", 1)),
            None => format!("exited with status {}", status.code().unwrap_or_default()),
        };
        Err(Error::new(format_args!("{} {how}; {}", self.name, self.standard_error.last_lines())))
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        self.guard = None;
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// What a pipe has, if it is ready. That is empty at its end, which closes it.
fn read<'p>(pipe: &mut Option<impl Read>, piece: &'p mut [u8]) -> Result<Option<&'p [u8]>> {
    let len = match pipe.as_mut().map(|pipe| pipe.read(piece)) {
        Some(Err(cause)) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            return Ok(None);
        }
        Some(len) => len?,
        None => return Ok(None),
    };
    pipe.take_if(|_| len == 0);
    Ok(Some(&piece[..len]))
}
