//! The folder that holds a result while it is being written.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{Headers, Rejects};
use crate::disk;
use crate::error::{Error, IoContext, Result};
use crate::job;

/// The folder that a run fills. Several processes may fill one, each with parts of its own.
pub struct Folder {
    pub(super) path: PathBuf,
    pub(super) output: job::Output,
    pub(super) headers: Headers,
    is_case_blind: OnceLock<Result<bool>>,
}

impl Folder {
    /// Writes into `path`, which exists.
    pub fn new(path: &Path, output: &job::Output, headers: Headers) -> Self {
        Self { path: path.to_owned(), output: output.clone(), headers, is_case_blind: OnceLock::new() }
    }

    /// The rejected records of one split, which lies in the input file with this index.
    pub fn rejects(&self, split: u32, file: usize) -> Rejects<'_> {
        Rejects::new(&self.path, split, file)
    }

    /// For a `name` that exists already: fails if a disk that ignores case has matched another spelling.
    pub(super) fn check_spelling(&self, name: &str) -> Result<()> {
        if !self.is_case_blind.get_or_init(|| self.probe_case()).clone()? {
            return Ok(());
        }
        let mut other_spelling = "another name".to_owned();
        let folded = name.to_lowercase();
        for entry in disk::list(&self.path)? {
            let taken = entry?.name;
            if taken == name {
                return Ok(());
            } else if taken.to_lowercase() == folded {
                other_spelling = format!("`{taken}`");
            }
        }
        Err(Error::failed(format!(
            "the output needs both `{name}` and {other_spelling}, which this disk takes for one"
        ))
        .help("write to a disk that tells upper case from lower, or give the keys or names one case"))
    }

    fn probe_case(&self) -> Result<bool> {
        let probe = tempfile::Builder::new().prefix(".case").tempfile_in(&self.path);
        let probe = probe.cannot("create a file in", &self.path)?;
        let upper_case = probe.path().file_name().unwrap_or_default().to_ascii_uppercase();
        let is_blind = disk::look_at(&self.path.join(upper_case))?.is_some();
        probe.close().cannot("remove a file from", &self.path)?;
        Ok(is_blind)
    }
}
