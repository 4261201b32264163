//! Where attempts leave their files: on a file system that all nodes share, or in an object store. No two attempts write to
//! one file, and nothing reaches the result until the job has succeeded.

use std::ffi::OsStr;
use std::fs::{self, DirEntry, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use partita_job::Job;
use partita_runtime::console;
use partita_runtime::error::{IoContext, Result};
use partita_runtime::monitor::{Stage, monitor};
use partita_runtime::{disk, text};
use partita_store::commit::{Parcel, Workspace};
use partita_store::objects;
use serde::{Deserialize, Serialize};

use super::outcome::{Attempt, TaskTotals};
use crate::input::Plan;
use crate::report::Totals;

/// The place that all attempts of one application can reach.
#[derive(Clone, Serialize, Deserialize)]
pub enum SharedPlace {
    Folder(PathBuf),
    Bucket(Workspace),
}

/// The folder of all attempts of one application. Dropping it shuts out those that are still running.
pub struct Attempts {
    folder: PathBuf,
    pub place: SharedPlace,
}

impl Attempts {
    /// Makes the folder under a random name, so that a killed run's tasks cannot write into the next run.
    pub fn new(scratch: &Path, workspace: Option<&Workspace>) -> Result<Self> {
        let made = tempfile::Builder::new().prefix("attempts-").tempdir_in(scratch);
        let folder = made.cannot("create a folder in", scratch)?.keep();
        let place = match workspace {
            Some(workspace) => {
                SharedPlace::Bucket(workspace.join(&folder.file_name().unwrap_or_default().to_string_lossy()))
            }
            None => SharedPlace::Folder(folder.clone()),
        };
        Ok(Self { folder, place })
    }

    /// Lets tasks read the rows that an earlier step has left on this machine's own disk.
    pub fn share_own_input(&self, job: &Job, plan: &mut Plan, memory: u64) -> Result<()> {
        let SharedPlace::Bucket(workspace) = &self.place else { return Ok(()) };
        let local = plan
            .files()
            .iter()
            .filter(|file| job.inputs[file.input as usize].is_own && file.object.is_none());
        let (indexes, paths): (Vec<_>, _) = local.map(|file| (file.index, file.path.clone())).unzip();
        plan.read_copies(indexes.into_iter().zip(Parcel(workspace.join("input")).stage(paths, memory)?));
        Ok(())
    }

    pub fn of(&self, attempt: Attempt) -> AttemptFolder {
        AttemptFolder::new(&self.folder, attempt)
    }

    /// The folder of an attempt that has succeeded. For one that has written to a bucket, this fills it.
    pub fn receive(&self, attempt: Attempt) -> Result<PathBuf> {
        let files = self.of(attempt).files;
        if let SharedPlace::Bucket(workspace) = &self.place {
            Parcel(workspace.join(&attempt.to_string())).receive(&files)?;
        }
        Ok(files)
    }

    /// Moves the files of the `kept` attempts into `result`, and adds up their figures.
    pub fn gather(&self, kept: Vec<(Attempt, TaskTotals)>, result: &Path) -> Result<Totals> {
        monitor().begin(Stage::Finishing, kept.len() as u64);
        let mut totals = Totals::default();
        let folders = objects::each(&kept, |(attempt, _)| self.receive(*attempt))?;
        for (folder, (_, task)) in folders.iter().zip(kept) {
            move_into(folder, result)?;
            totals.add(task.totals);
            monitor().advance(1);
        }
        Ok(totals)
    }
}

impl Drop for Attempts {
    /// Executors outlive the driver by a moment. The rename breaks their paths, so they cannot add to a
    /// staging folder that is being removed.
    fn drop(&mut self) {
        let _ = fs::rename(&self.folder, self.folder.with_extension("closed"));
    }
}

/// Lists a folder in full first, since one that changes as it is read may skip entries.
fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    fs::read_dir(folder).and_then(Iterator::collect).cannot("list", folder)
}

/// Moves all that is in `source` into `target`. A folder that is there already has the files of other tasks.
fn move_into(source: &Path, target: &Path) -> Result<()> {
    for entry in entries(source)? {
        let (name, destination) = (entry.file_name(), target.join(entry.file_name()));
        match disk::look_at(&destination)? {
            None => fs::rename(entry.path(), destination).cannot("move", &entry.path())?,
            Some(found) if found.is_dir() && has_spelling(target, &name)? => {
                move_into(&entry.path(), &destination)?
            }
            Some(_) => return Err(disk::case_collision(&text::path(name.as_ref()), "another name")),
        }
    }
    Ok(())
}

/// Whether the entry that `folder` has under `name` is spelled so. Only on a disk that ignores case must the
/// folder be listed.
fn has_spelling(folder: &Path, name: &OsStr) -> Result<bool> {
    let [upper, lower] =
        [name.to_ascii_uppercase(), name.to_ascii_lowercase()].map(|name| folder.join(name).exists());
    Ok(!(upper && lower)
        || name.to_ascii_uppercase() == name.to_ascii_lowercase()
        || entries(folder)?.iter().any(|entry| entry.file_name() == name))
}

/// Where one attempt writes.
pub struct AttemptFolder {
    /// The folder for its files of the result.
    pub files: PathBuf,
    /// The file that collects what it and its plugins print.
    pub log: PathBuf,
}

impl AttemptFolder {
    pub fn new(attempts: &Path, attempt: Attempt) -> Self {
        let files = attempts.join(attempt.to_string());
        Self { log: files.with_extension("log"), files }
    }

    /// Makes the folder, and gives the log.
    pub fn create(&self) -> Result<File> {
        fs::create_dir(&self.files).cannot("create", &self.files).map_err(|error| {
            error.help(
                "every node must have the output's file system at this path, and be allowed to write there",
            )
        })?;
        File::options().append(true).create(true).open(&self.log).cannot("create", &self.log)
    }

    /// Repeats the attempt's log on standard error: that in this folder, or else the one that it has `sent`.
    pub fn show_log(&self, sent: &str) {
        let log: Box<dyn io::Read> = match File::open(&self.log) {
            Ok(file) => Box::new(file),
            Err(_) => Box::new(sent.as_bytes()),
        };
        for line in BufReader::new(log).split(b'\n').map_while(io::Result::ok) {
            console::tell(&(text::printable(line) + "\n"));
        }
    }
}
