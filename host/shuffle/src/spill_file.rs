//! A file of spills. It has no name, and so cannot be left behind.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use partita_runtime::error::{Error, IoContext, Result};

/// A file that one thread may close while others still refer to it.
pub struct SpillFile {
    file: RwLock<Option<File>>,
    folder: PathBuf,
}

impl SpillFile {
    /// Creates an empty file in `folder`.
    pub fn create(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).map_err(|cause| spill_error("create", folder, cause))?;
        Ok(Self { file: RwLock::new(Some(file)), folder: folder.to_owned() })
    }

    /// The file, unless it has been taken.
    pub fn get(&self) -> impl Deref<Target = Option<File>> {
        self.file.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the file out, to be closed.
    pub fn take(&self) -> Option<File> {
        self.file.write().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// The error for a step on this file that failed.
    pub fn cannot(&self, action: &str, cause: io::Error) -> Error {
        spill_error(action, &self.folder, cause)
    }
}

/// An error that names the step and the spills' folder.
pub fn spill_error(action: &str, folder: &Path, cause: io::Error) -> Error {
    let error = Err::<(), _>(cause).cannot(&format!("{action} a spill file in"), folder).unwrap_err();
    error.help("`--temp DIR` puts spills on another disk, and a larger `--memory` makes fewer")
}
