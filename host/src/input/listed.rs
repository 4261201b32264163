//! What a search of a disk or of a bucket finds for an entry of `paths`: files, or an error.

use std::path::PathBuf;

use partita_job::InputPath;
use partita_runtime::error::Error;
use partita_runtime::text;
use partita_store::objects::{Object, Stored};
use roaring::RoaringTreemap;

use super::delta::LoggedFile;

/// A file that a job names.
#[derive(Default)]
pub struct ListedFile {
    /// Its absolute path, or its URL.
    pub path: PathBuf,
    /// Its path as the job would write it.
    pub name: PathBuf,
    /// It is false for a pipe or a device.
    pub is_regular: bool,
    /// The object that holds its bytes, unless a disk does.
    pub object: Option<Object>,
    /// The file that does, if its path is only a placeholder.
    pub stored_at: Option<PathBuf>,
    /// The indexes of the rows that no longer count.
    pub removed: RoaringTreemap,
    pub declared: Option<LoggedFile>,
}

impl ListedFile {
    /// A file of a table whose bytes are `stored` so.
    pub(super) fn stored(path: PathBuf, name: PathBuf, stored: Stored) -> Self {
        let (object, stored_at) = match stored {
            Stored::File(real, _) => (None, Some(real)),
            Stored::Object(object) => (Some(object), None),
        };
        Self { path, name, is_regular: true, object, stored_at, ..Self::default() }
    }
}

pub(super) fn invalid_glob(entry: &InputPath, fault: String) -> Error {
    let (written, fault) = (text::path(&entry.written), text::printable(fault));
    Error::usage(format!("the input {written} is neither a file nor a valid glob: {fault}")).at(&entry.place)
}

pub(super) fn no_match(entry: &InputPath) -> Error {
    let looked = text::path(&entry.resolve(&entry.written));
    Error::usage(format!("the input {} matches no file", text::path(&entry.written)))
        .at(&entry.place)
        .help(format!("looked for {looked}, passing over names that start with `_` or `.`"))
}
