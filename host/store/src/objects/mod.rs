//! What the host needs of an object store, whether it reads one or writes to one.
//!
//! A path that is an `s3://` URL stands for an object, or for the folder of those whose keys start so. A call starts threads,
//! so the supervising process, which forks, leaves each to a child.

mod placeholder;
mod reading;

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::OnceLock;

pub use partita_s3::{Location, Object};
pub use placeholder::{Placeholder, Stored};
pub use reading::{download, open, open_own, reserve_memory};

use partita_runtime::error::{IoContext, Result};
use partita_runtime::{disk, threads};

/// How many small requests are on their way at once.
pub const REQUESTS_AT_ONCE: usize = 32;
/// The folder, inside an output, of what a run keeps there until it has ended.
pub const WORKSPACE: &str = "_partita";
/// The object in that folder that exists while a result is being replaced.
pub const JOURNAL: &str = "commit";

/// Where the journal of a commit to `result` is.
pub fn journal_in(result: &Location) -> Location {
    result.join(WORKSPACE).join(JOURNAL)
}

/// Whether there is a file or an object at `path`, as far as can be told.
pub fn exists(path: &Path) -> Result<bool> {
    Location::of(path)
        .map_or_else(|| Ok(path.exists()), |location| Ok(location.find().cannot("look at", path)?.is_some()))
}

/// Whether there is an object at a key that a user's permissions need not cover, as when they end at the folder of that name.
pub fn seems_to_exist(location: &Location) -> Result<bool> {
    match location.find() {
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => Ok(false),
        found => Ok(found.cannot("look at", &location.path())?.is_some()),
    }
}

/// The bytes of a small file or object, if there is one.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match Location::of(path) {
        Some(location) => location.read().map(|found| Some(found?.1.into())),
        None => disk::if_found(fs::read(path)),
    }
    .cannot("read", path)
}

/// Makes a request for each task, many at once, and gives the results in order.
pub fn each<T: Sync, R: Send + Sync>(
    tasks: &[T],
    request: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    each_on(REQUESTS_AT_ONCE, tasks, request)
}

/// As [`each`], with this many at once.
pub fn each_on<T: Sync, R: Send + Sync>(
    threads: usize,
    tasks: &[T],
    request: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let tasks: Vec<_> = tasks.iter().map(|task| (task, OnceLock::new())).collect();
    threads::for_each_parallel(&tasks, threads, |(): &mut (), (task, result), _| {
        request(task).map(|made| _ = result.set(made))
    })?;
    Ok(tasks.into_iter().filter_map(|(_, result)| result.into_inner()).collect())
}
