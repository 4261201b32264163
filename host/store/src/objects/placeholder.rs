//! Lets a run's local folders hold files whose bytes are in an object store. Renaming, linking and listing then work as for
//! any file, so the rest of the host need not know where a file is.
//!
//! A placeholder is a symbolic link whose target is no path, but says where the bytes are. So code that knows nothing of it
//! fails, and never takes that description for the data.

use std::fs;
use std::path::{Path, PathBuf};

use partita_runtime::error::{IoContext, Result};
use partita_runtime::{disk, text};
use partita_s3::{Location, Object};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Placeholder {
    /// An object that can be read.
    Object(Object),
    /// An upload that waits for the commit: the one with this index in a task's `receipt`.
    Upload { receipt: Location, index: usize, size: u64 },
    /// The file with this index among those of a Delta table. The indexes of the rows that it has lost may be in a local file.
    Delta { index: usize, stored: Stored, removed: Option<PathBuf> },
}

/// Where the bytes of a file are.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Stored {
    File(#[serde(with = "disk::any_path")] PathBuf, u64),
    Object(Object),
}

impl Placeholder {
    /// Makes it at `path`, with any missing folders.
    pub fn place(&self, path: &Path) -> Result<()> {
        let target = text::json(self);
        let made = path.parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| std::os::unix::fs::symlink(target, path)).cannot("create", path)
    }

    /// The placeholder at `path`, or `None` for an ordinary file. Call it only in a run's own folders.
    pub fn at(path: &Path) -> Result<Option<Self>> {
        if !disk::look_at(path)?.is_some_and(|found| found.is_symlink()) {
            return Ok(None);
        }
        let target = fs::read_link(path).cannot("read", path)?;
        serde_json::from_slice(target.as_os_str().as_encoded_bytes()).map(Some).cannot("read", path)
    }

    /// The size of a file of a run, wherever its bytes are.
    pub fn size_of(path: &Path) -> Result<u64> {
        Ok(match Self::at(path)? {
            Some(Self::Object(Object { size, .. }) | Self::Upload { size, .. }) => size,
            Some(Self::Delta {
                stored: Stored::File(_, size) | Stored::Object(Object { size, .. }), ..
            }) => size,
            None => fs::metadata(path).cannot("look at", path)?.len(),
        })
    }
}
