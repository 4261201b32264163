//! Locks a folder on a file system that has no `flock`, with files that are created only if they do not exist.
//!
//! The first file names its holder. A run that finds the holder dead creates the file that is named after that one, and so
//! only one run succeeds it. Whoever is at the end of the chain has the lock.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use partita_runtime::disk;

use super::holder::Holder;

const PREFIX: &str = "holder";

/// Takes the lock, or gives the run that may have it. That is `None` while its file is being written.
pub(super) fn try_lock(folder: &Path, own: &Holder) -> io::Result<Result<(), Option<Holder>>> {
    let free = match follow(folder, own)? {
        Ok(free) => free,
        Err(holder) => return Ok(Err(holder)),
    };
    match File::create_new(&free) {
        Err(cause) if matches!(cause.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) => {
            return Ok(Err(None));
        }
        made => made?.write_all(&serde_json::to_vec(own)?).inspect_err(|_| _ = fs::remove_file(&free))?,
    }
    // The chain may have been removed and begun anew since it was read.
    match follow(folder, own)? {
        Err(Some(holder)) if holder == *own => Ok(Ok(())),
        _ => disk::if_found(fs::remove_file(&free)).map(|_| Err(None)),
    }
}

/// The name that comes after all dead holders, or else the first holder that may be alive.
fn follow(folder: &Path, own: &Holder) -> io::Result<Result<PathBuf, Option<Holder>>> {
    let mut path = folder.join(PREFIX);
    while let Some(text) = disk::if_found(fs::read(&path))? {
        match serde_json::from_slice(&text).ok() {
            Some(holder) if own.knows_dead(&holder) => {
                path = folder.join(format!("{PREFIX}-after-{}", holder.name()))
            }
            holder => return Ok(Err(holder)),
        }
    }
    Ok(Ok(path))
}

/// Gives up the lock. The chain's first file goes first, so that no run can join what is left of it.
pub(super) fn release(folder: &Path) -> io::Result<()> {
    let later: Vec<_> = fs::read_dir(folder)?.collect::<io::Result<_>>()?;
    fs::remove_file(folder.join(PREFIX))?;
    let is_later =
        |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with(&format!("{PREFIX}-"));
    later
        .into_iter()
        .filter(is_later)
        .try_for_each(|entry| disk::if_found(fs::remove_file(entry.path())).map(drop))
}

/// Whether a run has locked `folder` in this way.
pub(super) fn is_used(folder: &Path) -> bool {
    folder.join(PREFIX).exists()
}
