//! Commits to a local folder: the result is written beside its destination, then renamed into place.
//!
//! The staging folder's name follows from the destination's. So two runs to one output meet at
//! one lock, and a run knows where to find the remains of a killed one.
//!
//! | In `.out.partita` | Is |
//! |---|---|
//! | `lock` | held with `flock` while the run lives, so a second run to `out` fails at once, or waits if it changes a table |
//! | `holder`, `holder-after-...` | the lock where there is no `flock`. It names its run, and is taken over only by a run on the same machine that finds that one dead |
//! | `result` | the new result |
//! | `scratch` | where steps leave their rows and spills go, without `--temp`. Spills have no names, and vanish with the process |
//! | `earlier` | the old result, for a moment, on the file systems described below |
//!
//! 1. The run takes the lock. Whatever it finds in the folder is a dead run's, and is removed.
//! 2. It writes every file in `result`, compressed if the job says so, and syncs them. An append
//!    hard-links the old files that stay.
//! 3. It adds `_SUCCESS`, and syncs the folders.
//! 4. One `renameat2` call moves `result` to `out`, failing if something has appeared there. With
//!    `--overwrite` or an append, the call exchanges the two folders.
//! 5. It syncs the folder that holds `out`. If that fails, it undoes the rename and fails.
//! 6. It removes the staging folder, and the old result with it.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use partita_job as job;
use partita_runtime::disk;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::{text, threads};
use rustix::fs::{Access, CWD, RenameFlags, access, renameat_with};
use rustix::io::Errno;
use walkdir::WalkDir;

use super::destination::{self, Occupant};
use super::lock::LockedFolder;
use super::{Committer, Delivery, Existing};
use crate::FinishedFiles;
use crate::names::{self, MANIFEST, SUCCESS};

/// This need not match the cores: a sync only waits for the disk, and concurrent syncs share one flush.
const SYNC_THREADS: usize = 8;

/// A hidden folder beside the output, in which one run builds its result. Dropping it removes
/// everything that was not committed.
pub struct Staging {
    destination: PathBuf,
    existing: Existing,
    inputs: Vec<PathBuf>,
    sync: bool,
    result: PathBuf,
    scratch: PathBuf,
    /// Where the earlier result is moved aside, on a file system that cannot exchange two folders.
    earlier: PathBuf,
    locked: LockedFolder,
    parents: MadeParents,
}

impl Staging {
    /// Claims the output, and clears what a killed run left. `inputs` are the files that the job reads, which must not be overwritten.
    pub fn claim(output: &job::Output, existing: Existing, inputs: &[PathBuf]) -> Result<Self> {
        let (parent, name) = resolve(output)?;
        let parents = MadeParents::make(&parent)?;
        let hidden = format!(".{}.partita", names::key_folder(Some(name.as_os_str().as_bytes())));
        let destination = parent.join(name);
        let locked =
            LockedFolder::claim(parent.join(hidden), &destination, matches!(existing, Existing::AddTo(_)))?;
        let staging = Self {
            destination,
            existing,
            inputs: inputs.to_vec(),
            sync: output.sync,
            result: locked.path.join("result"),
            scratch: locked.path.join("scratch"),
            earlier: locked.path.join("earlier"),
            locked,
            parents,
        };
        staging.clear()?;
        for folder in [&staging.result, &staging.scratch] {
            fs::create_dir(folder).cannot("create", folder)?;
        }
        Ok(staging)
    }

    /// Calls [`claim`](Self::claim), and checks that the output may be written.
    pub fn begin(output: &job::Output, existing: Existing, inputs: &[PathBuf]) -> Result<Self> {
        let staging = Self::claim(output, existing, inputs)?;
        staging.occupant()?.check(output)?;
        if existing != Existing::Refuse && staging.is_in_lower_layer() {
            let problem = format!(
                "{} cannot be replaced: it is in a lower layer of an overlay, such as a container's image",
                text::path(&staging.destination)
            );
            let help = "remove it first or write elsewhere; to add to it, replace it with a copy of itself";
            Occupant::Obstacle { problem, help }.check(output)?;
        }
        Ok(staging)
    }

    /// Whether overlayfs will refuse to move the destination. A rename onto a folder that is not empty can never succeed, and
    /// its error tells.
    fn is_in_lower_layer(&self) -> bool {
        rustix::fs::statfs(&self.locked.path).is_ok_and(|found| found.f_type == libc::OVERLAYFS_SUPER_MAGIC)
            && fs::rename(&self.destination, &self.locked.path)
                .is_err_and(|cause| cause.kind() == io::ErrorKind::CrossesDevices)
    }

    /// Gives the error that [`begin`](Self::begin) would most likely give, and writes nothing.
    pub fn preflight(output: &job::Output, existing: Existing, inputs: &[PathBuf]) -> Result<()> {
        let (parent, name) = resolve(output)?;
        destination::inspect(&parent.join(name), existing, inputs)?.check(output)?;
        let nearest = parent.ancestors().find(|folder| folder.exists()).unwrap_or(&parent);
        access(nearest, Access::WRITE_OK | Access::EXEC_OK).cannot("create a folder in", nearest)
    }

    /// Marks the result as whole and renames it into place.
    fn publish(self) -> Result<()> {
        let marker = self.result.join(SUCCESS);
        disk::close(File::create(&marker).cannot("create", &marker)?, &marker)?;
        let made_in = self.parents.0.iter().filter_map(|made| made.parent());
        let manifest = Some(self.result.join(MANIFEST)).filter(|manifest| manifest.exists());
        self.sync(manifest.as_deref().into_iter().chain([&*marker, &self.result]).chain(made_in))?;
        // The run may have taken hours, so what was true at its start is checked again.
        let exchanged = match self.occupant()? {
            Occupant::Obstacle { problem, help } => return Err(Error::failed(problem).help(help)),
            Occupant::Nothing => self.move_in().map(|()| false),
            Occupant::Replaceable => self.replace(),
        };
        let exchanged = exchanged.cannot("move the result to", &self.destination)?;
        self.sync(self.destination.parent()).map_err(|error| match self.move_out(exchanged) {
            Ok(()) => error,
            Err(_) => error.help("the new result is in place, but may not outlast a power cut"),
        })
    }

    fn occupant(&self) -> Result<Occupant> {
        destination::inspect(&self.destination, self.existing, &self.inputs)
    }

    fn sync<'a>(&self, paths: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        if self.sync { paths.into_iter().try_for_each(disk::sync) } else { Ok(()) }
    }

    /// Renames the result to the destination, where nothing may be yet.
    fn move_in(&self) -> io::Result<()> {
        if !rename_if_able(&self.result, &self.destination, RenameFlags::NOREPLACE)? {
            // A plain rename is safe enough, since it can replace only an empty folder.
            fs::rename(&self.result, &self.destination)?;
        }
        Ok(())
    }

    /// Replaces the earlier result, and tells whether one atomic exchange did it. Otherwise it takes two
    /// renames, and if it stops between them, `clear` undoes the first.
    fn replace(&self) -> io::Result<bool> {
        let exchanged = rename_if_able(&self.result, &self.destination, RenameFlags::EXCHANGE)?;
        if !exchanged {
            fs::rename(&self.destination, &self.earlier)?;
            self.move_in()?;
        }
        Ok(exchanged)
    }

    /// Takes the new result back out of the destination, to undo a commit that could not be synced.
    fn move_out(&self, exchanged: bool) -> io::Result<()> {
        if exchanged {
            Ok(renameat_with(CWD, &self.result, CWD, &self.destination, RenameFlags::EXCHANGE)?)
        } else {
            fs::rename(&self.destination, &self.result)
        }
    }

    /// Empties the staging folder. If it is interrupted at any point, it is safe to run again.
    fn clear(&self) -> Result<()> {
        if disk::look_at(&self.earlier)?.is_some() && disk::look_at(&self.result)?.is_some() {
            // The earlier result was moved aside, and the new one never took its place.
            fs::rename(&self.earlier, &self.destination)
                .cannot("put back the earlier result", &self.earlier)?;
        }
        for folder in [&self.earlier, &self.result, &self.scratch] {
            disk::once_closed(|| disk::if_found(fs::remove_dir_all(folder)).map(drop))
                .cannot("remove", folder)?;
        }
        Ok(())
    }
}

impl Committer for Staging {
    fn folder(&self) -> &Path {
        &self.result
    }

    fn scratch(&self) -> &Path {
        &self.scratch
    }

    fn earlier(&self) -> Option<&Path> {
        Some(&self.destination)
    }

    fn finds_table(&self) -> bool {
        WalkDir::new(&self.destination).into_iter().flatten().any(|entry| {
            let size = entry.metadata().ok().filter(|found| found.is_file()).map_or(0, |file| file.len());
            destination::is_table_part(&entry.file_name().to_string_lossy(), size)
        })
    }

    fn prepare(&self, files: &FinishedFiles, _memory: u64) -> Result<()> {
        if !self.sync {
            return Ok(());
        }
        files.for_each_list(|files, folders| {
            let paths: Vec<_> = files.iter().map(|file| &file.path).chain(folders).collect();
            threads::for_each_parallel(&paths, SYNC_THREADS, |(): &mut (), path, _| disk::sync(path))
        })
    }

    fn commit(self: Box<Self>, _files: &FinishedFiles) -> Result<Delivery> {
        self.publish().map(|()| Delivery::Whole)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if let Err(error) = self.clear().and_then(|()| self.locked.remove()) {
            log::warn!("{error}; the next run to {} will try again", text::path(&self.destination));
        }
    }
}

/// Renames with these flags. Gives `false`, having done nothing, if the file system lacks them.
fn rename_if_able(from: &Path, to: &Path, how: RenameFlags) -> io::Result<bool> {
    match renameat_with(CWD, from, CWD, to, how) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
        renamed => Ok(renamed.map(|()| true)?),
    }
}

/// Splits the output's path into its parent folder and its name. An output that is a link stands for what
/// it points to.
fn resolve(output: &job::Output) -> Result<(PathBuf, PathBuf)> {
    let real = disk::if_found(output.path.canonicalize()).cannot("create", &output.path)?;
    let path = real.as_ref().unwrap_or(&output.path);
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        let message = format!("{} cannot be an output folder", text::path(path));
        return Err(Error::usage(message).at(&output.place).help("name a new folder"));
    };
    // The parent is resolved only here, so that a link changed during the run cannot redirect the commit.
    let real_parent = disk::if_found(parent.canonicalize()).cannot("create", path)?;
    Ok((real_parent.unwrap_or_else(|| parent.into()), name.into()))
}

/// The output's parent folders that this run made, outermost first. Dropping it removes those that are
/// empty, as they are after a failure.
struct MadeParents(Vec<PathBuf>);

impl MadeParents {
    fn make(folder: &Path) -> Result<Self> {
        let mut made = Self(Vec::new());
        let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            if disk::make_folder(folder).cannot("create", folder)? {
                made.0.push(folder.to_owned());
            }
        }
        Ok(made)
    }
}

impl Drop for MadeParents {
    fn drop(&mut self) {
        for folder in self.0.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_the_user_adds_during_the_run_stops_the_commit() {
        let temp = tempfile::tempdir().unwrap();
        let output = job::Output { path: temp.path().join("a/out"), ..job::Output::default() };
        let stage = |text| {
            let staging = Staging::begin(&output, Existing::Overwrite, &[]).unwrap();
            fs::write(staging.folder().join("part-r-00000"), text).unwrap();
            staging
        };
        stage("first").publish().unwrap();
        stage("second").publish().unwrap();
        let third = stage("third");
        fs::write(output.path.join("notes"), "mine").unwrap();
        assert!(third.publish().unwrap_err().message.contains("it holds `notes`"));
        let read = |name| fs::read_to_string(output.path.join(name)).unwrap();
        assert_eq!(["_SUCCESS", "notes", "part-r-00000"].map(read), ["", "mine", "second"]);
        assert_eq!(fs::read_dir(temp.path().join("a")).unwrap().count(), 1);
    }
}
