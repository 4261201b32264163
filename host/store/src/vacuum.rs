//! Removes the files of a Delta table that no recent version has.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use partita_delta::{LOG, Log, Operation, removed_by};
use partita_job::Output;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::supervisor::{Interrupts, Options, supervise};
use partita_runtime::{disk, text};
use walkdir::WalkDir;

use crate::commit::{self, Change, Existing};
use crate::objects::{self, Location};
use crate::{delta_table, hive, names};

/// A file that no commit names may be one that another program is about to commit, until it is this old.
const LONGEST_WRITE: Duration = Duration::from_hours(24);

/// Removes what no version within `keep` needs of the table at `output`, unless it `is_check`. It gives those files' sizes.
pub fn vacuum(output: &Output, keep: Duration, is_check: bool) -> Result<Vec<u64>> {
    if !delta_table::is_at_for_supervisor(&output.path)? {
        return Err(Error::usage(format!("{} is no Delta table", text::path(&output.path)))
            .help("only those keep old versions; a change to a plain folder removes its old files itself"));
    }
    let (_interrupts, change) =
        (Interrupts::catch()?, Change { flag: "vacuum", operation: Operation::Compact });
    let _claim = commit::claim(output, Existing::AddTo(change), &std::env::temp_dir())?;
    supervise(Options::default(), || {
        let table =
            if output.location().is_some() { output.path.clone() } else { disk::real_path(&output.path) };
        let unneeded = unneeded(&table, keep)?;
        let remove = |(path, _): &(PathBuf, u64)| {
            Location::of(path)
                .map_or_else(|| fs::remove_file(path), |own| own.delete())
                .cannot("remove", path)
        };
        objects::each(if is_check { &[] } else { &unneeded }, remove)?;
        Ok(unneeded.into_iter().map(|(_, size)| size).collect())
    })
}

fn unneeded(table: &Path, keep: Duration) -> Result<Vec<(PathBuf, u64)>> {
    let (log, now) = (Log::open(table)?, commit::now());
    // The log is read after the folder, so it has every commit of these files that has happened.
    let stored =
        Location::of(table).map_or_else(|| files_on_disk(table), |location| log.objects(&location))?;
    let snapshot = log.snapshot(None)?;
    snapshot.check_protocol()?;
    let mut needed =
        snapshot.files()?.iter().map(|file| log.locate(&file.path)).collect::<Result<HashSet<_>>>()?;
    needed.extend(snapshot.definition.manifest.map(|number| table.join(delta_table::manifest_name(number))));

    let is_commit = |path: &&PathBuf| {
        path.parent() == Some(&table.join(LOG)) && path.extension().is_some_and(|own| own == "json")
    };
    let commits = Vec::from_iter(stored.iter().map(|(path, ..)| path).filter(is_commit));
    let read = |path: &&PathBuf| removed_by(&objects::read(path)?.unwrap_or_default()).cannot("read", path);
    let mut removed_at = HashMap::new();
    for (path, time) in objects::each(&commits, read)?.into_iter().flatten() {
        let latest = removed_at.entry(log.locate(&path)?).or_insert(i64::MIN);
        *latest = time.unwrap_or(i64::MAX).max(*latest);
    }
    let is_older = |time: i64, age: Duration| i128::from(now) - i128::from(time) >= age.as_millis() as i128;
    let is_unneeded = |(path, _, written): &(PathBuf, u64, i64)| match removed_at.get(path) {
        _ if needed.contains(path) => false,
        Some(removed) => is_older(*removed, keep),
        None if path.parent() == Some(&table.join(delta_table::MANIFESTS)) => is_older(*written, keep),
        None => {
            is_data(path.strip_prefix(table).unwrap_or(path)) && is_older(*written, keep.max(LONGEST_WRITE))
        }
    };
    Ok(stored.into_iter().filter(is_unneeded).map(|(path, size, _)| (path, size)).collect())
}

/// Whether a writer of the table would give a data file this name.
fn is_data(name: &Path) -> bool {
    let mut parts = name.iter().rev().map(|part| part.to_string_lossy());
    parts.next().is_some_and(|file| !names::is_hidden(&file) && file.ends_with(".parquet"))
        && parts.all(|folder| hive::parse(folder.as_bytes()).is_some())
}

/// Each file below `table`, with its size and when it was written. No link is followed.
fn files_on_disk(table: &Path) -> Result<Vec<(PathBuf, u64, i64)>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(table) {
        let path = entry
            .map_err(|fault| fault.into_io_error().unwrap_or(ErrorKind::Other.into()))
            .cannot("list", table)?
            .into_path();
        let found = disk::look_at(&path)?.filter(|found| found.is_file());
        files.extend(found.map(|found| (path, found.len(), found.mtime() * 1000)));
    }
    Ok(files)
}
