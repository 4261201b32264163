//! The folder that holds a result while it is being written.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use partita_job as job;
use partita_runtime::disk;
use partita_runtime::error::{IoContext, Result};
use partita_runtime::text;

use super::{Headers, PartForm, Rejects};

/// The folder that a run fills. Several processes may fill one, each with parts of its own.
pub struct Folder {
    pub(super) path: PathBuf,
    pub(super) output: job::Output,
    pub(super) headers: Headers,
    pub(super) form: PartForm,
    is_case_blind: OnceLock<Result<bool>>,
}

impl Folder {
    /// Writes into `path`, which exists.
    pub fn new(path: &Path, output: &job::Output, headers: Headers, form: PartForm) -> Self {
        Self { path: path.to_owned(), output: output.clone(), headers, form, is_case_blind: OnceLock::new() }
    }

    /// The rejected records of one split, which lies in the input file with this index.
    pub fn rejects(&self, split: u32, file: usize) -> Rejects<'_> {
        Rejects::new(&self.path, split, file)
    }

    /// Makes a folder in the result, and those above it.
    pub fn make(&self, inner: &Path) -> Result<PathBuf> {
        let mut path = self.path.clone();
        for name in inner {
            path.push(name);
            if !disk::make_folder(&path).cannot("create", &path)? {
                self.check_spelling(&path)?;
            }
        }
        Ok(path)
    }

    /// For a `path` that exists already: fails if a disk that ignores case has matched another spelling.
    pub(super) fn check_spelling(&self, path: &Path) -> Result<()> {
        if !self.is_case_blind.get_or_init(|| self.probe_case()).clone()? {
            return Ok(());
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let (folded, mut other_spelling) = (name.to_lowercase(), "another name".to_owned());
        for entry in disk::list(path.parent().unwrap_or(path))? {
            let taken = entry?.name;
            if taken == name {
                return Ok(());
            } else if taken.to_lowercase() == folded {
                other_spelling = format!("`{}`", text::printable(taken));
            }
        }
        Err(disk::case_collision(&text::printable(&*name), &other_spelling))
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
