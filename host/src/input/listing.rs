//! From `paths` to the files that it names.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::feedback;
use super::file::STANDARD_INPUT;
use super::glob::{self, Glob, Part, is_passed_over};
use crate::error::{Error, IoContext, Result};
use crate::job::InputPath;
use crate::output::SUCCESS;
use crate::report::counted;
use crate::text;

/// A file that a job names.
pub struct Listed {
    /// Its absolute path.
    pub path: PathBuf,
    /// Its path as the job would write it.
    pub name: PathBuf,
    /// False for a pipe or a device.
    pub is_regular: bool,
}

/// The files of one `[input]` table, each once, in the order in which they are read. `output` is the
/// folder that the job writes.
pub fn list(paths: &[InputPath], output: Option<&Path>) -> Result<Vec<Listed>> {
    let (mut files, mut repeats, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for entry in paths {
        for file in list_entry(entry, output)? {
            // Standard input and other pipes without a name have no real path.
            let real = file.path.is_absolute().then(|| file.path.canonicalize().ok()).flatten();
            if seen.insert(real.unwrap_or_else(|| file.path.clone())) {
                files.push(file);
            } else {
                repeats.push(file.name);
            }
        }
    }
    if let Some(first) = repeats.first() {
        let (count, first) = (counted(repeats.len() as u64, "repeat"), text::path(first));
        log::info!(
            "a file is read once, however often `paths` reaches it: skipped {count}, starting with {first}"
        );
    }
    Ok(files)
}

fn list_entry(entry: &InputPath, output: Option<&Path>) -> Result<Vec<Listed>> {
    let written = &entry.written;
    if written == Path::new(STANDARD_INPUT) {
        return Ok(vec![Listed { path: written.clone(), name: written.clone(), is_regular: false }]);
    }
    let mut walk = Walk { base: &entry.folder, names: Vec::new(), ancestors: Vec::new(), saw_result: false };
    let kind = walk.kind_of(written)?;
    let mut find = |glob: Glob| -> Result<bool> {
        let known = walk.names.len();
        walk.glob(&glob.root, &glob.parts)?;
        output.map_or(Ok(()), |output| feedback::refuse(entry, &glob, &walk.names[known..], output))?;
        Ok(!walk.names.is_empty() || walk.saw_result)
    };
    let invalid = |fault: String| {
        let (written, fault) = (text::path(written), text::printable(fault));
        Error::usage(format!("the input {written} is neither a file nor a valid glob: {fault}"))
            .at(&entry.place)
    };
    match kind {
        Some(kind) if kind.is_dir() => _ = find(Glob::literal(written))?,
        Some(kind) => {
            let path = entry.folder.join(written);
            return Ok(vec![Listed { path, name: written.clone(), is_regular: kind.is_file() }]);
        }
        None => {
            // Names that have braces in them win over the choice that those could stand for.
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
        return Err(Error::usage(format!("the input {} matches no file", text::path(written)))
            .at(&entry.place)
            .help(format!(
                "looked for {}, passing over names that start with `_` or `.`",
                text::path(&entry.folder.join(written))
            )));
    }
    walk.names.sort_unstable();
    walk.names.dedup();
    let listed = |name| Listed { path: entry.folder.join(&name), name, is_regular: true };
    Ok(walk.names.into_iter().map(listed).collect())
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
    /// The device and inode of each folder being listed.
    ancestors: Vec<(u64, u64)>,
    saw_result: bool,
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

    fn folder(&mut self, folder: &Path) -> Result<()> {
        let metadata = fs::metadata(self.base.join(folder)).cannot("list", folder)?;
        let identity = (metadata.dev(), metadata.ino());
        if self.ancestors.contains(&identity) {
            let link = text::path(folder);
            return Err(Error::failed(format!("cannot list {link}: it links to a folder that holds it")));
        }
        self.ancestors.push(identity);
        for (name, kind) in self.entries(folder)? {
            self.saw_result |= name == SUCCESS;
            if !is_passed_over(&name) {
                self.add(folder.join(name), kind)?;
            }
        }
        self.ancestors.pop();
        Ok(())
    }

    fn add(&mut self, name: PathBuf, mut kind: FileType) -> Result<()> {
        if kind.is_symlink() {
            kind = fs::metadata(self.base.join(&name)).cannot("follow the link", &name)?.file_type();
        }
        if kind.is_dir() {
            return self.folder(&name);
        }
        if !kind.is_file() {
            // A pipe that nobody writes to would hang the job.
            return Err(Error::failed(format!("the input {} is not a regular file", text::path(&name)))
                .help("a pipe or a device is read only where `paths` names it in full"));
        }
        self.names.push(name);
        Ok(())
    }

    fn glob(&mut self, at: &Path, parts: &[Part]) -> Result<()> {
        let Some((part, rest)) = parts.split_first() else {
            return self.kind_of(at)?.map_or(Ok(()), |kind| self.add(at.into(), kind));
        };
        if !self.kind_of(at)?.is_some_and(|kind| kind.is_dir()) {
            return Ok(());
        }
        match part {
            Part::Name(name) => self.glob(&at.join(name), rest)?,
            Part::Pattern(pattern) => {
                for (name, kind) in self.entries(at)? {
                    if pattern.matches(&name) {
                        match rest {
                            [] => self.add(at.join(name), kind)?,
                            _ => self.glob(&at.join(name), rest)?,
                        }
                    }
                }
            }
            Part::AnyFolders => {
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
