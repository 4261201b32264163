//! From an entry of `paths` to the files that it names.

use std::ffi::{OsStr, OsString};
use std::fs::{self, FileType};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::file::STANDARD_INPUT;
use crate::error::{Error, IoContext, Result};
use crate::job::InputPath;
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

/// The files of one entry, in the order in which they are read.
pub fn list(entry: &InputPath) -> Result<Vec<Listed>> {
    let written = &entry.written;
    if written == Path::new(STANDARD_INPUT) {
        return Ok(vec![Listed { path: written.clone(), name: written.clone(), is_regular: false }]);
    }
    let mut walk = Walk { base: &entry.folder, names: Vec::new(), ancestors: Vec::new(), saw_result: false };
    match walk.kind_of(written)? {
        Some(kind) if kind.is_dir() => walk.folder(written)?,
        Some(kind) => {
            let path = entry.folder.join(written);
            return Ok(vec![Listed { path, name: written.clone(), is_regular: kind.is_file() }]);
        }
        None if is_pattern(written.as_os_str()) => {
            let parts = written.iter().map(|part| Part::parse(part, entry)).collect::<Result<Vec<_>>>()?;
            walk.glob(Path::new(""), &parts)?;
        }
        None => return Err(missing(entry)),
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

fn is_pattern(text: &OsStr) -> bool {
    text.as_encoded_bytes().iter().any(|byte| b"*?[".contains(byte))
}

fn is_passed_over(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'_' | b'.'))
}

/// What stands between two slashes of a glob.
enum Part<'g> {
    Name(&'g OsStr),
    Pattern(glob::Pattern),
    AnyFolders,
}

impl<'g> Part<'g> {
    fn parse(part: &'g OsStr, entry: &InputPath) -> Result<Self> {
        if part == "**" {
            return Ok(Self::AnyFolders);
        }
        if !is_pattern(part) {
            return Ok(Self::Name(part));
        }
        glob::Pattern::new(&part.to_string_lossy()).map(Self::Pattern).map_err(|fault| {
            let written = text::path(&entry.written);
            Error::usage(format!("the input {written} is neither a file nor a valid glob: {}", fault.msg))
                .at(&entry.place)
        })
    }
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
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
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
            self.saw_result |= name == "_SUCCESS";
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
                let asks_for_hidden = is_passed_over(pattern.as_str().as_ref());
                for (name, kind) in self.entries(at)? {
                    if (asks_for_hidden || !is_passed_over(&name)) && pattern.matches(&name.to_string_lossy())
                    {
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
