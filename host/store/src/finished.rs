//! Describes the files of a finished result, for the commit.

use std::path::{Path, PathBuf};

use partita_runtime::disk;
use partita_runtime::error::Result;
use serde::{Deserialize, Serialize};

use super::names::{self, FileName, PART};

/// Files are handed over about this many at a time, so that memory does not grow with their number.
const LIST_LEN: usize = 4096;

/// A result whose files will not change any more. It lists them from the disk when it is asked, since
/// there may be millions, and on Spark other processes wrote them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FinishedFiles {
    #[serde(with = "disk::any_path")]
    root: PathBuf,
    /// How many bytes of each part file's text are its header.
    pub header_len: u64,
    /// What follows the last part file, if they are printed.
    pub trailer: Vec<u8>,
}

/// One file of a result.
#[derive(Clone)]
pub struct FinishedFile {
    /// Where it is on the local disk.
    pub path: PathBuf,
    pub contents: Contents,
}

/// What a file of a result holds.
#[derive(Clone, PartialEq, Eq)]
pub enum Contents {
    /// The main output of the partition or split with this number.
    Part(u32),
    /// Records of the named output with this name.
    Named(String),
    /// The records that mappers rejected.
    Rejected,
}

impl FinishedFiles {
    /// The files in `root`.
    pub fn of(root: &Path) -> Self {
        Self { root: root.into(), header_len: 0, trailer: Vec::new() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The files at the top of the result, outside its folders.
    pub fn top_level(&self) -> Result<Vec<FinishedFile>> {
        files_in(&self.root)
    }

    /// Its part files, in the order in which they are read.
    pub fn parts(&self) -> Result<Vec<FinishedFile>> {
        let mut parts = Vec::new();
        self.for_each_folder(&mut |_, files| {
            parts.extend(files.iter().filter(|file| file.is_part()).cloned());
            Ok(())
        })?;
        parts.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(parts)
    }

    /// Gives `each` the result and every folder in it, by its path from the result, with its files. A folder
    /// comes before those inside it, and `each` may replace the files that it gets.
    pub fn for_each_folder(&self, each: &mut dyn FnMut(&Path, &[FinishedFile]) -> Result<()>) -> Result<()> {
        self.visit(Path::new(""), each)
    }

    fn visit(&self, folder: &Path, each: &mut dyn FnMut(&Path, &[FinishedFile]) -> Result<()>) -> Result<()> {
        let path = self.root.join(folder);
        each(folder, &files_in(&path)?)?;
        for entry in disk::list(&path)? {
            let entry = entry?;
            if entry.kind.is_dir() {
                self.visit(&folder.join(entry.name), each)?;
            }
        }
        Ok(())
    }

    /// Gives `each` every file and every folder inside the result, in lists of bounded length. `each` may replace
    /// the files that it gets.
    pub fn for_each_list(
        &self,
        mut each: impl FnMut(&[FinishedFile], &[PathBuf]) -> Result<()>,
    ) -> Result<()> {
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        self.for_each_folder(&mut |folder, own| {
            files.extend_from_slice(own);
            folders.extend((folder != Path::new("")).then(|| self.root.join(folder)));
            if files.len() + folders.len() >= LIST_LEN {
                each(&std::mem::take(&mut files), &std::mem::take(&mut folders))?;
            }
            Ok(())
        })?;
        each(&files, &folders)
    }
}

fn files_in(folder: &Path) -> Result<Vec<FinishedFile>> {
    let mut files = Vec::new();
    for entry in disk::list(folder)? {
        let entry = entry?;
        files.extend(FinishedFile::new(folder, &entry.name).filter(|_| !entry.kind.is_dir()));
    }
    Ok(files)
}

impl FinishedFile {
    fn new(folder: &Path, name: &str) -> Option<Self> {
        let contents = match FileName::parse(name) {
            Some(file) if file.stem == PART => Contents::Part(file.number.value),
            Some(file) => Contents::Named(file.stem.into()),
            None if names::is_foreign_part(name) => Contents::Part(0),
            None => names::batch_of_rejects(name).map(|_| Contents::Rejected)?,
        };
        Some(Self { path: folder.join(name), contents })
    }

    pub fn is_part(&self) -> bool {
        matches!(self.contents, Contents::Part(_))
    }

    pub fn name(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// The number of the batch that it belongs to. Another program's file belongs to none.
    pub fn batch(&self) -> Option<u32> {
        FileName::parse(self.name()).map(|name| name.batch).or(names::batch_of_rejects(self.name()))
    }

    /// The name that a file of batch 0 has as one of `batch`.
    pub fn name_in_batch(&self, batch: u32, is_bucket: bool) -> String {
        FileName::parse(self.name()).map_or_else(
            || names::rejects(batch),
            |name| {
                FileName { batch, is_bucket: name.is_bucket || is_bucket && name.stem == names::PART, ..name }
                    .to_string()
            },
        )
    }
}
