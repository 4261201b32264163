//! Locks a staging folder, so that only one run at a time writes to an output.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{process, thread};

use partita_runtime::disk;
use partita_runtime::error::{IoContext, Result};
use partita_runtime::supervisor::Interrupts;
use partita_runtime::text;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use super::holder::Holder;
use super::lock_chain;

const LOCK_FILE: &str = "lock";
/// How long to wait for a lock with no live holder. A killed run's worker process shares its lock, and
/// takes a moment to die.
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_millis(5);

/// A folder that this run alone may use. Whatever it finds in there was left by a dead run.
pub(super) struct LockedFolder {
    pub path: PathBuf,
    lock: Option<HeldLock>,
}

enum HeldLock {
    Kernel(File),
    /// The file system has no `flock`.
    Chain,
}

enum LockResult {
    Acquired(HeldLock),
    /// Another run has the lock. It is described only if it is known to be alive, or is on another machine.
    Busy(Option<String>),
    /// The last holder removed the folder meanwhile.
    Vanished,
}

impl LockedFolder {
    /// Makes or takes over the folder at `path`. `destination` is the output, for the error message. A run that
    /// `waits` takes its turn after the one that has the folder.
    pub fn claim(path: PathBuf, destination: &Path, waits: bool) -> Result<Self> {
        let (deadline, mut is_told, own) = (Instant::now() + LOCK_TIMEOUT, false, Holder::new());
        loop {
            let is_new = disk::make_folder(&path).cannot("create", &path)?;
            let result = try_lock(&path, &own).inspect_err(|_| {
                if is_new {
                    let _ = remove(&path, None);
                }
            });
            let holder = match result.cannot("lock", &path)? {
                LockResult::Acquired(lock) => return Ok(Self { path, lock: Some(lock) }),
                _ if waits => {
                    if !std::mem::replace(&mut is_told, true) {
                        log::info!("waiting for another run that is writing to {}", text::path(destination));
                    }
                    Interrupts::catch()?.check()?;
                    thread::sleep(10 * RETRY_AFTER);
                    continue;
                }
                LockResult::Busy(Some(holder)) => holder,
                _ if Instant::now() > deadline => String::new(),
                LockResult::Busy(None) | LockResult::Vanished => {
                    thread::sleep(RETRY_AFTER);
                    continue;
                }
            };
            let error = super::another_run(&holder, destination);
            return Err(match lock_chain::is_used(&path) {
                true => error.help(format!("wait for it to end; if it was killed, start again on its machine, or remove the files `holder*` in {}", text::path(&path))),
                false => error,
            });
        }
    }

    /// Removes the folder, which must hold nothing but the lock.
    pub fn remove(&mut self) -> Result<()> {
        remove(&self.path, self.lock.take()).cannot("remove", &self.path)
    }
}

fn try_lock(folder: &Path, own: &Holder) -> io::Result<LockResult> {
    // A link is refused, because clearing the folder through it would delete someone else's files.
    if disk::if_found(fs::symlink_metadata(folder))?.is_some_and(|found| !found.is_dir()) {
        return Err(ErrorKind::NotADirectory.into());
    }
    let path = folder.join(LOCK_FILE);
    let mut options = File::options();
    options.read(true).write(true).create(true).custom_flags(libc::O_NOFOLLOW);
    let Some(file) = disk::if_found(options.open(&path))? else { return Ok(LockResult::Vanished) };
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(LockResult::Busy(live_holder(file))),
        Err(TryLockError::Error(error))
            if matches!(Errno::from_io_error(&error), Some(Errno::NOLCK | Errno::NOSYS | Errno::NOTSUP)) =>
        {
            let busy = |holder: Option<Holder>| LockResult::Busy(holder.map(|holder| holder.describe()));
            return Ok(lock_chain::try_lock(folder, own)?
                .map_or_else(busy, |()| LockResult::Acquired(HeldLock::Chain)));
        }
        Err(TryLockError::Error(error)) => return Err(error),
    }
    let locked = file.metadata()?;
    if !disk::if_found(fs::metadata(&path))?.is_some_and(|named| disk::is_same_file(&named, &locked)) {
        return Ok(LockResult::Vanished);
    }
    // The process id is only a hint, and a full disk must not stop this run from clearing what fills it.
    let _ = file.write_all_at(format!("{:<10}\n", process::id()).as_bytes(), 0);
    Ok(LockResult::Acquired(HeldLock::Kernel(file)))
}

fn live_holder(lock: File) -> Option<String> {
    let pid = Pid::from_raw(io::read_to_string(lock).ok()?.trim().parse::<i32>().ok()?.max(0))?;
    (test_kill_process(pid) != Err(Errno::SRCH)).then(|| format!(" (process {})", pid.as_raw_nonzero()))
}

fn remove(folder: &Path, lock: Option<HeldLock>) -> io::Result<()> {
    disk::if_found(fs::remove_file(folder.join(LOCK_FILE)))?;
    match lock {
        // NFS and FUSE keep a file that is open under a hidden name, so it is closed before its folder goes.
        Some(HeldLock::Kernel(file)) => drop(file),
        Some(HeldLock::Chain) => lock_chain::release(folder)?,
        None => {}
    }
    disk::once_closed(|| match disk::if_found(fs::remove_dir(folder)) {
        // The next run has already made its own lock here.
        Err(e)
            if e.kind() == ErrorKind::DirectoryNotEmpty
                && (folder.join(LOCK_FILE).exists() || lock_chain::is_used(folder)) =>
        {
            Ok(())
        }
        removed => removed.map(drop),
    })
}
