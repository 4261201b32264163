//! Commits to a Delta Lake table. The new files go beside the old under names of their own, and one new file of the log then
//! makes them count. Whoever creates that file first has the version.
//!
//! Partita's own runs also take turns, by the claim that a plain folder has. So only another program can come between.

mod draft;
mod view;

use std::collections::HashSet;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use partita_delta::{Commit, DataFile, Definition, Log, Operation, commit_name};
use partita_job::{Output, OutputFormat};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::supervisor::{self, Options};
use partita_runtime::{disk, text};
use partita_s3::{Condition, Upload};
use serde::{Deserialize, Serialize};

use self::view::View;
use super::bucket::transfer::{self, Source};
use super::{Committer, Delivery, Existing, Workspace, destination};
use crate::objects::{self, Location, Placeholder};
use crate::{FinishedFiles, delta_table, names};

/// Milliseconds since 1970.
pub(crate) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_millis() as i64)
}

pub struct DeltaStaging {
    claim: Box<dyn Committer>,
    table: PathBuf,
    operation: Operation,
    sync: bool,
    /// The version that the run has found, unless it creates the table.
    base: Option<Definition>,
    view: View,
}

/// A commit whose files wait outside the table, or as uploads.
#[derive(Serialize, Deserialize)]
struct Prepared {
    commit: Commit,
    /// The name of each in the run's folder, and in the table.
    moves: Vec<(String, String)>,
    uploads: Vec<Upload>,
}

fn identities(files: &[DataFile]) -> HashSet<(&str, String)> {
    files.iter().map(DataFile::identity).collect()
}

/// Gives `output` the settings of a Delta table, and refuses those that none has.
fn settle(output: &mut Output) -> Result<()> {
    let others = [
        ("another `format` than its own", output.stated.format && output.format != OutputFormat::Parquet),
        ("`by_key`", output.by_key),
        ("`keep_partition_columns`", output.keep_partition_columns),
        ("`short_names`", output.short_names),
    ];
    if let Some((what, _)) = others.into_iter().find(|(_, is_set)| *is_set) {
        return Err(Error::usage(format!("a Delta table cannot be written with {what}")).at(&output.place));
    }
    output.set_format(OutputFormat::Parquet, false);
    // The log alone says what the columns are.
    (output.is_delta, output.stated.format, output.annotations) = (true, true, Some(Default::default()));
    Ok(())
}

impl DeltaStaging {
    pub fn begin(output: &mut Output, existing: Existing, inputs: &[PathBuf], temp: &Path) -> Result<Self> {
        settle(output)?;
        let claim = super::claim(output, existing, temp)?;
        let operation =
            if let Existing::AddTo(change) = existing { change.operation } else { Operation::Replace };
        let (table, view) = (output.path.clone(), View(claim.scratch().join("table")));
        let mut this = Self { claim, table, operation, sync: output.sync, base: None, view };
        this.base = supervisor::supervise(Options::default(), || {
            this.open(existing, inputs).map_err(|error| error.at(&output.place))
        })?;
        Ok(this)
    }

    fn open(&self, existing: Existing, inputs: &[PathBuf]) -> Result<Option<Definition>> {
        let shown = text::path(&self.table);
        if !delta_table::is_at(&self.table)? {
            let message = format!("the output {shown} already exists, and is no Delta table");
            return if self.is_free()? {
                Ok(None)
            } else {
                Err(Error::usage(message).help("choose another output folder"))
            };
        } else if existing == Existing::Refuse {
            return Err(Error::usage(format!("the Delta table {shown} already exists"))
                .help("pass --overwrite to replace its rows or --append to add to them, or choose another output folder"));
        }
        let inside = match Location::of(&self.table) {
            Some(_) => inputs.iter().find(|input| input.starts_with(&self.table)),
            None => {
                destination::input_inside(&self.table.metadata().cannot("look at", &self.table)?, inputs)?
            }
        };
        if let Some(input) = inside {
            return Err(Error::usage(format!("{shown} holds {}, an input of this job", text::path(input)))
                .help("choose another output folder"));
        }
        let log = Log::open(&self.table)?;
        let snapshot = log.snapshot(None)?;
        snapshot.check_writable(!matches!(self.operation, Operation::Append | Operation::Compact))?;
        self.view.begin(&self.table, &snapshot.definition)?;
        if existing == Existing::Overwrite {
            self.view.show_files(&self.table, snapshot.definition.version)?;
        }
        Ok(Some(snapshot.definition))
    }

    /// Whether a table may be created here. In a bucket, a killed run that was doing so may have left files.
    fn is_free(&self) -> Result<bool> {
        let Some(location) = Location::of(&self.table) else {
            return Ok(
                !self.table.exists() || self.table.is_dir() && disk::list(&self.table)?.next().is_none()
            );
        };
        let is_left = |name: &str| {
            name.starts_with(objects::WORKSPACE)
                || name.starts_with(&names::rejects(0))
                || delta_table::plain_name(Path::new(name)).is_some()
        };
        Ok(location
            .list("")
            .cannot("list", &self.table)?
            .iter()
            .filter_map(|own| own.location.name_in(&location))
            .all(is_left))
    }

    fn prepared(&self) -> PathBuf {
        self.claim.scratch().join("commit")
    }

    /// Where the table is built. A new one on a disk is then renamed into place.
    fn root(&self) -> PathBuf {
        let is_built_aside = self.base.is_none() && Location::of(&self.table).is_none();
        if is_built_aside { self.claim.scratch().join("new") } else { self.table.clone() }
    }

    fn sync(&self, path: &Path) -> Result<()> {
        if self.sync { disk::sync(path) } else { Ok(()) }
    }

    /// Moves files of the disk into the table at `root`.
    fn move_in(&self, moves: &[(String, String)], root: &Path) -> Result<()> {
        let mut folders = HashSet::new();
        for (name, target) in moves {
            let target = root.join(target);
            let folder = target.parent().unwrap_or(root);
            fs::create_dir_all(folder)
                .and_then(|()| fs::rename(self.claim.folder().join(name), &target))
                .cannot("create", &target)?;
            folders.extend(folder.ancestors().take_while(|own| own.starts_with(root)).map(PathBuf::from));
        }
        folders.iter().try_for_each(|folder| self.sync(folder))
    }

    /// Creates the file of this version, and tells whether nobody else has.
    fn write_log(&self, root: &Path, version: u64, commit: &Commit) -> Result<bool> {
        let (path, lines) = (root.join(commit_name(version)), commit.text(now()));
        if let Some(location) = Location::of(&path) {
            // After a lost response, the object that is in the way is this very one.
            return Ok(location.write(lines.clone(), Condition::Absent).cannot("write", &path)?
                || objects::read(&path)?.is_some_and(|found| found == lines.as_bytes()));
        }
        let (draft, folder) =
            (self.claim.scratch().join(format!("version-{version}")), path.parent().unwrap_or(root));
        let mut file = disk::create_new(&draft)?;
        file.write_all(lines.as_bytes()).and_then(|()| fs::create_dir_all(folder)).cannot("write", &path)?;
        disk::close(file, &draft).and_then(|()| self.sync(&draft))?;
        let draft = tempfile::TempPath::try_from_path(&draft).cannot("write", &path)?;
        match draft.persist_noclobber(&path).map_err(|failure| failure.error) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(false),
            placed => placed.map(|()| true).cannot("write", &path),
        }
    }

    /// The version that is free after others have taken one, if the commit is as right there as it was.
    fn rebase(&self, commit: &Commit) -> Result<u64> {
        let conflict = || {
            Error::failed(format!("other programs keep changing {} during the run", text::path(&self.table)))
        };
        let conflict = || conflict().help("nothing was changed; run it again").conflict();
        let (log, base) = (Log::open(&self.table)?, self.base.as_ref().ok_or_else(conflict)?);
        let latest = log.snapshot(None)?;
        let mut holds = base.holds_for(&latest.definition);
        // Any other change depends on every row, so it must see those that have come.
        if !matches!(self.operation, Operation::Append | Operation::Compact)
            || commit.changes_schema() && !commit.removed.is_empty()
        {
            let (files, entries) = (latest.files()?, self.view.entries()?);
            holds &= identities(&files) == identities(&entries);
        } else if holds && !commit.removed.is_empty() {
            holds = identities(&commit.removed).is_subset(&identities(&latest.files()?));
        }
        if holds { Ok(latest.definition.version + 1) } else { Err(conflict()) }
    }

    fn publish(&self) -> Result<()> {
        let (path, root) = (self.prepared(), self.root());
        let prepared = fs::read(&path).and_then(|text| Ok(serde_json::from_slice(&text)?));
        let Prepared { commit, moves, uploads } = prepared.cannot("read", &path)?;
        let withdraw = |error: Error| {
            for path in moves.iter().map(|(_, name)| root.join(name)) {
                _ = Location::of(&path).map_or_else(|| fs::remove_file(&path), |location| location.delete());
            }
            error
        };
        let placed = match Location::of(&root) {
            Some(_) => {
                objects::each(&uploads, |own| own.complete().cannot("write", &own.location.path())).map(drop)
            }
            None => self.move_in(&moves, &root),
        };
        placed.map_err(withdraw)?;
        let mut version = self.base.as_ref().map_or(0, |base| base.version + 1);
        // After an error in writing the log, the commit may count all the same. So its files stay, for `vacuum` to judge.
        while !self.write_log(&root, version, &commit)? {
            version = self.rebase(&commit).map_err(withdraw)?.max(version + 1);
        }
        let mut changed = root.join(partita_delta::LOG);
        if root != self.table {
            let table = disk::real_path(&self.table);
            self.sync(&changed).and_then(|()| self.sync(&root))?;
            fs::rename(&root, &table).cannot("move the table to", &table)?;
            changed = table.parent().unwrap_or(&table).into();
        }
        if Location::of(&root).is_none()
            && let Err(error) = self.sync(&changed)
        {
            log::warn!("{error}; the change is in place, but may not outlast a power cut");
        }
        let checkpoint = || Log::open(&self.table)?.snapshot(Some(version))?.checkpoint_if_due();
        checkpoint()
            .unwrap_or_else(|error| log::warn!("the change is in place, but its checkpoint is not: {error}"));
        Ok(())
    }
}

impl Committer for DeltaStaging {
    fn folder(&self) -> &Path {
        self.claim.folder()
    }

    fn scratch(&self) -> &Path {
        self.claim.scratch()
    }

    fn earlier(&self) -> Option<&Path> {
        Some(&self.view.0)
    }

    fn show_files(&self) -> Result<()> {
        self.base.as_ref().map_or(Ok(()), |base| self.view.show_files(&self.table, base.version))
    }

    fn finds_table(&self) -> bool {
        self.base.is_some()
    }

    fn workspace(&self) -> Option<Workspace> {
        self.claim.workspace()
    }

    fn prepare(&self, files: &FinishedFiles, memory: u64) -> Result<()> {
        let (commit, moves) =
            draft::of(files.root(), self.operation, self.base.as_ref(), self.view.entries()?)?;
        if let Some(base) =
            self.base.as_ref().filter(|_| self.operation == Operation::Append && !commit.removed.is_empty())
        {
            Log::open(&self.table)?.snapshot(Some(base.version))?.check_writable(true)?;
        }
        let source = |(name, target): &(String, String), table: &Location| {
            let path = files.root().join(name);
            let source = if let Some(Placeholder::Object(own)) = Placeholder::at(&path)? {
                Source::Object(own)
            } else {
                Source::File(path)
            };
            Ok((table.join(target), source))
        };
        let uploads = match Location::of(&self.table).zip(self.workspace()) {
            Some((table, workspace)) => {
                let sources = moves.iter().map(|own| source(own, &table)).collect::<Result<Vec<_>>>()?;
                transfer::upload(&workspace, &sources, memory)?
            }
            None if self.sync => {
                objects::each(&moves, |(name, _)| disk::sync(&files.root().join(name))).map(|_| Vec::new())?
            }
            None => Vec::new(),
        };
        fs::write(self.prepared(), text::json(&Prepared { commit, moves, uploads }))
            .cannot("write", &self.prepared())
    }

    fn commit(self: Box<Self>, _files: &FinishedFiles) -> Result<Delivery> {
        supervisor::undisturbed(|| self.publish()).map(|()| Delivery::Whole)
    }
}
