//! Describes the files of a finished result, for the commit.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::names::{FileName, PART, REJECTED};
use crate::disk;
use crate::error::Result;

/// Files are handed over about this many at a time, so that memory does not grow with their number.
const LIST_LEN: usize = 4096;

/// A result whose files will not change any more. It lists them from the disk when it is asked, since
/// there may be millions, and on Spark other processes wrote them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FinishedFiles {
    #[serde(with = "disk::any_path")]
    pub(super) root: PathBuf,
    /// How many bytes of each part file's text are its header.
    pub header_len: u64,
}

/// One file of a result.
pub struct FinishedFile {
    /// Where it is on the local disk.
    pub path: PathBuf,
    pub contents: Contents,
}

/// What a file of a result holds.
#[derive(PartialEq, Eq)]
pub enum Contents {
    /// The main output of the partition or split with this number.
    Part(u32),
    /// Records of the named output with this name.
    Named(String),
    /// The records that mappers rejected.
    Rejected,
}

impl FinishedFiles {
    /// The files at the top of the result, outside the keys' folders.
    pub fn top_level(&self) -> Result<Vec<FinishedFile>> {
        let mut files = Vec::new();
        for entry in disk::list(&self.root)? {
            let entry = entry?;
            files.extend(FinishedFile::new(&self.root, &entry.name).filter(|_| !entry.kind.is_dir()));
        }
        Ok(files)
    }

    /// Gives `each` every file and every folder inside the result, in lists of bounded length. A folder comes
    /// no earlier than its files, and `each` may replace the files that it gets.
    pub fn for_each_list(
        &self,
        mut each: impl FnMut(&[FinishedFile], &[PathBuf]) -> Result<()>,
    ) -> Result<()> {
        each(&self.top_level()?, &[])?;
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for entry in disk::list(&self.root)? {
            let entry = entry?;
            if !entry.kind.is_dir() {
                continue;
            }
            let folder = self.root.join(entry.name);
            for file in disk::list(&folder)? {
                files.extend(FinishedFile::new(&folder, &file?.name));
            }
            folders.push(folder);
            if files.len() >= LIST_LEN {
                each(&std::mem::take(&mut files), &std::mem::take(&mut folders))?;
            }
        }
        each(&files, &folders)
    }
}

impl FinishedFile {
    fn new(folder: &Path, name: &str) -> Option<Self> {
        let contents = match FileName::parse(name) {
            Some(file) if file.stem == PART => Contents::Part(file.number),
            Some(file) => Contents::Named(file.stem.into()),
            None if name == REJECTED => Contents::Rejected,
            None => return None,
        };
        Some(Self { path: folder.join(name), contents })
    }
}
