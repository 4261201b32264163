//! Lists the files that an input's `paths` name, each once and in a fixed order.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io;
use std::io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use partita_job::{Input, InputPath};
use partita_runtime::error::{Error, IoContext, Kind, Result};
use partita_runtime::{disk, text};
use partita_store::delta_table;
use partita_store::foreign_table::{ForeignTable, PlainFolders};
use partita_store::names::SUCCESS;
use partita_store::objects::{Placeholder, Stored};
use roaring::RoaringTreemap;
use walkdir::{DirEntry, WalkDir};

use super::glob::{self, Glob, Segment, is_passed_over};
use super::listed::{ListedFile, invalid_glob, no_match};
use super::{delta, object_listing, overlap};
use crate::report::counted;

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// Whether an entry of `paths` names what can be read only once.
pub fn is_pipe(entry: &InputPath) -> bool {
    let is_special = |found: fs::Metadata| !found.is_file() && !found.is_dir();
    entry.written == Path::new(STANDARD_INPUT)
        || fs::metadata(entry.resolve(&entry.written)).is_ok_and(is_special)
}

/// Whether it names a Delta table on a disk.
pub fn is_delta_on_disk(entry: &InputPath) -> bool {
    entry.resolve(&entry.written).join(partita_delta::LOG).is_dir()
}

/// The files of one `[input]` table, each once, in the order in which they are read. `output` is the
/// folder that the job writes.
pub fn list(table: &Input, output: Option<&Path>) -> Result<Vec<ListedFile>> {
    let (mut files, mut repeats, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let mut plain_folders = PlainFolders::default();
    for entry in &table.paths {
        let listed = match partita_job::locate(&entry.written, "input", &entry.place)? {
            _ if table.is_own => list_own(entry)?,
            // Asking every folder of a bucket for a log would cost each plain input a request.
            Some(location) => match object_listing::list(entry, &location, output, &mut plain_folders) {
                Err(error) if error.kind == Kind::Usage && delta_table::is_at(&location.path())? => {
                    delta::list(entry, &location.path(), table)?
                }
                listed => listed?,
            },
            None if is_delta_on_disk(entry) => delta::list(entry, &entry.resolve(&entry.written), table)?,
            None => list_entry(entry, output)?,
        };
        if let Some(plain) = listed.iter().find(|file| file.declared.is_none() && table.version.is_some()) {
            let message =
                format!("only a Delta table has versions, and {} is in none", text::path(&plain.name));
            return Err(Error::usage(message).at(&entry.place));
        }
        for file in listed {
            // Standard input and other pipes without a name have no real path.
            let real = file.path.is_absolute().then(|| file.path.canonicalize().ok()).flatten();
            if let Some(real) = real
                .as_ref()
                .filter(|_| !table.is_own && file.declared.is_none() && ForeignTable::may_own(&file.path))
            {
                plain_folders.require(real.ancestors().skip(1).map(PathBuf::from), entry)?;
            }
            if seen.insert(real.unwrap_or_else(|| file.path.clone())) {
                files.push(file);
            } else {
                repeats.push(file.name);
            }
        }
    }
    if !table.declared.is_empty() {
        delta::declare(&mut files, &table.declared);
    }
    if files.iter().any(|file| file.declared.is_some() != files[0].declared.is_some()) {
        return Err(Error::usage("a Delta table and plain files are in one input")
            .at(&table.paths[0].place)
            .help("give each an [[input]] table of its own"));
    }
    if let Some(first) = repeats.first() {
        let (count, first) = (counted(repeats.len() as u64, "repeat"), text::path(first));
        log::info!(
            "a file is read once, however often `paths` reaches it: skipped {count}, starting with {first}"
        );
    }
    Ok(files)
}

fn list_entry(entry: &InputPath, output: Option<&Path>) -> Result<Vec<ListedFile>> {
    let written = &entry.written;
    if written == Path::new(STANDARD_INPUT) {
        return Ok(vec![ListedFile {
            path: written.clone(),
            name: written.clone(),
            ..ListedFile::default()
        }]);
    }
    let mut walk = Walk { base: &entry.folder, names: Vec::new(), saw_result: false, table: None };
    let kind = walk.kind_of(written)?;
    let mut find = |glob: Glob| -> Result<bool> {
        let known = walk.names.len();
        walk.glob(&glob.root, &glob.parts)?;
        walk.table.take().map_or(Ok(()), |table| Err(table.refusal(entry)))?;
        output.map_or(Ok(()), |output| overlap::refuse(entry, &glob, &walk.names[known..], output))?;
        Ok(!walk.names.is_empty() || walk.saw_result)
    };
    let invalid = |fault| invalid_glob(entry, fault);
    match kind {
        Some(kind) if kind.is_dir() => _ = find(Glob::literal(written))?,
        Some(kind) => {
            let path = entry.folder.join(written);
            return Ok(vec![ListedFile {
                path,
                name: written.clone(),
                is_regular: kind.is_file(),
                ..ListedFile::default()
            }]);
        }
        None => {
            // A name that holds literal braces wins over the alternatives that the braces could stand for.
            let has_wildcards = glob::has_wildcards(written.as_os_str());
            if !(has_wildcards && find(Glob::parse(written).map_err(invalid)?)?) {
                let alternatives = glob::alternatives(written).map_err(invalid)?;
                if alternatives.is_empty() && !has_wildcards {
                    return Err(missing(entry));
                }
                for alternative in alternatives {
                    find(Glob::parse(&alternative).map_err(invalid)?)?;
                }
            }
        }
    }
    // An earlier job's result may rightly have no part files.
    if walk.names.is_empty() && !walk.saw_result {
        return Err(no_match(entry));
    }
    walk.names.sort_unstable();
    walk.names.dedup();
    let listed =
        |name| ListedFile { path: entry.folder.join(&name), name, is_regular: true, ..ListedFile::default() };
    Ok(walk.names.into_iter().map(listed).collect())
}

/// A file that a run has written, or those in one of its folders. Each may be a placeholder.
fn list_own(entry: &InputPath) -> Result<Vec<ListedFile>> {
    let (path, mut names) = (entry.resolve(&entry.written), vec![entry.written.clone()]);
    if path.is_dir() {
        names = disk::list(&path)?.map(|file| Ok(entry.written.join(file?.name))).collect::<Result<_>>()?;
        names.retain(|name| !name.file_name().is_some_and(is_passed_over));
        names.sort_unstable();
    }
    let listed = |name: PathBuf| {
        let path = entry.resolve(&name);
        Ok(match Placeholder::at(&path)? {
            Some(Placeholder::Object(object)) => ListedFile::stored(path, name, Stored::Object(object)),
            Some(Placeholder::Delta { stored, removed, .. }) => {
                let read = |rows: PathBuf| {
                    fs::read(&rows)
                        .and_then(|own| RoaringTreemap::deserialize_from(&own[..]))
                        .cannot("read", &rows)
                };
                ListedFile {
                    removed: removed.map(read).transpose()?.unwrap_or_default(),
                    ..ListedFile::stored(path, name, stored)
                }
            }
            _ => ListedFile { path, name, is_regular: true, ..ListedFile::default() },
        })
    };
    names.into_iter().map(listed).collect()
}

fn missing(entry: &InputPath) -> Error {
    let path = entry.folder.join(&entry.written);
    let siblings = path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
    let siblings: Vec<_> = siblings.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let others = siblings.iter().map(String::as_str).filter(|sibling| *sibling != name);
    let looked = format!("looked for {}", text::path(&path));
    let help = match text::nearest(&name, others) {
        Some(near) => format!("{looked}; did you mean {}?", text::path(&entry.written.with_file_name(near))),
        None => looked,
    };
    Error::usage(format!("the input {} does not exist", text::path(&entry.written)))
        .at(&entry.place)
        .help(help)
}

/// Collects files by their names relative to `base`.
struct Walk<'b> {
    base: &'b Path,
    names: Vec<PathBuf>,
    /// Whether some folder held `_SUCCESS`, and so is an earlier job's result.
    saw_result: bool,
    /// The first table of another program that it has met.
    table: Option<ForeignTable>,
}

impl Walk<'_> {
    /// What `name` is once links are followed, or `None` if there is no such thing.
    fn kind_of(&self, name: &Path) -> Result<Option<FileType>> {
        match fs::metadata(self.base.join(name)) {
            // A glob may be longer than any name can be.
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory | InvalidFilename) => Ok(None),
            found => found.map(|metadata| Some(metadata.file_type())).cannot("read", name),
        }
    }

    fn entries(&self, folder: &Path) -> Result<Vec<(OsString, FileType)>> {
        let entries = fs::read_dir(self.base.join(folder)).and_then(|entries| {
            entries.map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))).collect()
        });
        entries.cannot("list", &self.base.join(folder))
    }

    /// Adds the file at `name`, or every file under the folder there. Links are followed.
    fn add(&mut self, name: PathBuf) -> Result<()> {
        let root = self.base.join(&name);
        let named = |path: &Path| match path.strip_prefix(&root) {
            Ok(inner) if inner != Path::new("") => name.join(inner),
            _ => name.clone(),
        };
        let is_wanted = |entry: &DirEntry| {
            self.saw_result |= entry.depth() > 0 && entry.file_name() == SUCCESS;
            if entry.depth() > 0 && self.table.is_none() {
                self.table = ForeignTable::marked_by(entry.path());
            }
            entry.depth() == 0 || !is_passed_over(entry.file_name())
        };
        for entry in WalkDir::new(&root).follow_links(true).into_iter().filter_entry(is_wanted) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) if entry.file_type().is_file() => self.names.push(named(entry.path())),
                // A pipe that nobody writes to would hang the job.
                Ok(entry) => {
                    let shown = text::path(&named(entry.path()));
                    return Err(Error::failed(format!("the input {shown} is not a regular file"))
                        .help("a pipe or a device is read only where `paths` names it in full"));
                }
                Err(fault) => {
                    let path = fault.path().unwrap_or(&root).to_owned();
                    // The walk follows a link before it asks whether the name is wanted.
                    if path != root && path.file_name().is_some_and(is_passed_over) {
                        continue;
                    }
                    let action = if path.is_symlink() && !path.exists() { "follow the link" } else { "list" };
                    let cause = fault
                        .into_io_error()
                        .unwrap_or_else(|| io::Error::other("it links to a folder that holds it"));
                    return Err(cause).cannot(action, &named(&path));
                }
            }
        }
        Ok(())
    }

    fn glob(&mut self, at: &Path, parts: &[Segment]) -> Result<()> {
        let Some((part, rest)) = parts.split_first() else {
            return self.kind_of(at)?.map_or(Ok(()), |_| self.add(at.into()));
        };
        if !self.kind_of(at)?.is_some_and(|kind| kind.is_dir()) {
            return Ok(());
        }
        match part {
            Segment::Name(name) => self.glob(&at.join(name), rest)?,
            Segment::Pattern(pattern) => {
                for (name, _) in self.entries(at)? {
                    if pattern.matches(&name) {
                        match rest {
                            [] => self.add(at.join(name))?,
                            _ => self.glob(&at.join(name), rest)?,
                        }
                    }
                }
            }
            Segment::AnyFolders => {
                self.glob(at, rest)?;
                // As in a shell, `**` does not follow links.
                for (name, kind) in self.entries(at)? {
                    if kind.is_dir() && !is_passed_over(&name) && !rest.is_empty() {
                        self.glob(&at.join(name), parts)?;
                    }
                }
            }
        }
        Ok(())
    }
}
