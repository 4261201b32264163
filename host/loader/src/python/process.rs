//! A process of Python that cannot outlive this one, as a stream of bytes. Whatever it prints is taken meanwhile, so it never
//! waits for a reader.

use std::env;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};

use partita_runtime::{supervisor, text};
use partita_std::Guard;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::sockopt::set_socket_send_buffer_size;

const VARIABLE: &str = "PARTITA_PYTHON";
/// Runs the program in the environment. No file of the working folder may stand in for a module.
const START: &str =
    "import os, sys; sys.path[:] = filter(None, sys.path); exec(os.environ.pop('PARTITA_PROGRAM'))";
/// A process is asked this often whether it lives, since a child of its own may keep its socket open.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
/// A batch of this size crosses without a pause, if the system allows.
const SOCKET_BYTES: usize = 4 << 20;
/// Printed text is logged once there is this much, and a message has at most as much.
const PRINTED_BYTES: usize = 4096;

/// The command that runs `program`: with the Python that the user names, that of the environment that holds this
/// executable, or else the one on PATH.
pub(super) fn python(program: &str) -> Command {
    let beside = || Some(env::current_exe().ok()?.with_file_name("python3")).filter(|path| path.exists());
    let named = env::var_os(VARIABLE).filter(|name| !name.is_empty()).map(PathBuf::from);
    let mut command = Command::new(named.or_else(beside).unwrap_or_else(|| "python3".into()));
    // With a fixed seed, `hash` and the order of a set are the same in every process and run.
    command.args(["-u", "-c", START]).env("PARTITA_PROGRAM", program).env("PYTHONHASHSEED", "0");
    // There is a process for each core already.
    command.env("OMP_NUM_THREADS", env::var_os("OMP_NUM_THREADS").unwrap_or_else(|| "1".into()));
    command
}

pub(super) fn cannot_start(command: &Command, cause: &io::Error) -> String {
    let program = text::printable(command.get_program().as_encoded_bytes());
    format!("cannot start {program}: {cause}; name a Python in {VARIABLE}")
}

pub(super) struct Process {
    child: Child,
    socket: UnixStream,
    /// Its standard output and error, until it closes them.
    output: Option<PipeReader>,
    /// What it has printed that has not been logged.
    printed: Vec<u8>,
    log_target: String,
    _guard: Guard,
}

impl Process {
    pub fn start(mut command: Command, plugin: &str) -> Result<Self, String> {
        let mut start = || -> io::Result<Self> {
            let (guard, (socket, theirs), (output, printing)) =
                (Guard::start(None)?, UnixStream::pair()?, io::pipe()?);
            set_socket_send_buffer_size(&socket, SOCKET_BYTES)?;
            socket.set_nonblocking(true)?;
            command.stdin(OwnedFd::from(theirs)).stdout(printing.try_clone()?).stderr(printing);
            let child = command.process_group(guard.group()).spawn()?;
            let log_target = format!("plugin::{plugin}");
            Ok(Self { child, socket, output: Some(output), printed: Vec::new(), log_target, _guard: guard })
        };
        start().map_err(|cause| cannot_start(&command, &cause))
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits until its socket is ready as `wanted`, or it prints. It tells whether either has happened.
    fn wait(&mut self, wanted: PollFlags, timeout: &Timespec) -> io::Result<bool> {
        let mut watched = Vec::from_iter(self.output.iter().map(|output| PollFd::new(output, PollFlags::IN)));
        watched.extend((!wanted.is_empty()).then(|| PollFd::new(&self.socket, wanted)));
        let count = rustix::io::retry_on_intr(|| poll(&mut watched, Some(timeout)))?;
        let has_printed = watched.first().is_some_and(|first| !first.revents().is_empty());
        if let Some(output) = self.output.as_mut().filter(|_| has_printed) {
            let mut bytes = [0; 1 << 16];
            match output.read(&mut bytes)? {
                0 => self.output = None,
                count => self.printed.extend(&bytes[..count]),
            }
        }
        Ok(count > 0)
    }

    /// Takes what it has printed so far, which its pipe holds.
    fn drain(&mut self) {
        _ = self.wait(PollFlags::empty(), &Timespec::default());
    }

    /// Logs what it has printed so far, as the plugin's lines.
    pub fn log_printed(&mut self) {
        self.drain();
        let printed = std::mem::take(&mut self.printed);
        if !printed.is_empty() {
            log::info!(target: &self.log_target, "{}", String::from_utf8_lossy(&printed));
        }
    }

    fn retry<T>(
        &mut self,
        wanted: PollFlags,
        mut attempt: impl FnMut(&UnixStream) -> io::Result<T>,
    ) -> io::Result<T> {
        loop {
            match attempt(&self.socket) {
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {}
                done => return done,
            }
            let is_idle = !self.wait(wanted, &TICK)?;
            if is_idle || self.printed.len() > PRINTED_BYTES {
                if !self.is_alive() {
                    return Err(io::ErrorKind::BrokenPipe.into());
                }
                self.log_printed();
            }
        }
    }

    /// Ends a process that has stopped answering, and tells how it has ended and what it printed last.
    pub fn explain_end(&mut self) -> String {
        // Python closes the socket a moment before it exits.
        for _ in 0..100 {
            if self.is_alive() {
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        }
        let how = match self.child.try_wait() {
            Ok(Some(status)) => supervisor::how_it_ended(status),
            _ => "stopped answering".into(),
        };
        _ = self.child.kill().and_then(|()| self.child.wait());
        self.drain();
        let last = String::from_utf8_lossy(&self.printed[self.printed.len().saturating_sub(PRINTED_BYTES)..]);
        match last.trim() {
            "" => format!("its Python process {how}"),
            last => format!("its Python process {how}, and its last words were:\n{last}"),
        }
    }
}

impl Read for Process {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.retry(PollFlags::IN, |mut socket| socket.read(into))
    }
}

impl Write for Process {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry(PollFlags::OUT, |mut socket| socket.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
