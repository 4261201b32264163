//! File helpers that report the failures which the standard library hides, such as a failed close. Each
//! [`Error`] from here names the step and the file.

use std::fs::{self, DirEntry, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, IoContext, Result};

/// Opens a file for appending, and creates it if it is missing.
pub fn append_to(path: &Path) -> Result<File> {
    File::options().append(true).create(true).open(path).cannot("create", path)
}

/// Creates a file, and fails if its name is taken.
pub fn create_new(path: &Path) -> Result<File> {
    File::create_new(path).cannot("create", path)
}

/// Closes a file that was written. Network file systems report a full disk only here.
#[allow(unsafe_code)]
pub fn close(file: File, path: &Path) -> Result<()> {
    // SAFETY: `into_raw_fd` gives up the descriptor, so nothing else uses or closes it.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()).cannot("write", path),
    }
}

/// Waits until a file, or a folder's list of names, is on disk.
pub fn sync(path: &Path) -> Result<()> {
    match File::open(path).and_then(|file| file.sync_all()) {
        // Some file systems have no way to sync a folder.
        Err(e) if matches!(e.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) && path.is_dir() => {
            Ok(())
        }
        synced => synced.cannot("sync", path),
    }
}

/// Makes a folder, and tells whether it is new.
pub fn make_folder(path: &Path) -> io::Result<bool> {
    match fs::create_dir(path) {
        Err(e) if e.kind() == ErrorKind::AlreadyExists => Ok(false),
        made => made.map(|()| true),
    }
}

/// The error for two names of a result that a disk which ignores case takes for one. Both are printable.
pub fn case_collision(name: &str, other: &str) -> Error {
    Error::failed(format!("the output needs both `{name}` and {other}, which this disk takes for one"))
        .help("write to a disk that tells upper case from lower, or give the keys or names one case")
}

/// Tries a removal for a moment while it is held up by files that were just closed. NFS and FUSE keep those under hidden
/// names, until they have heard that no process has them open.
pub fn once_closed(mut remove: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    for milliseconds in [1, 4, 15, 60, 250, 1000, 2000] {
        match remove() {
            Err(e) if matches!(e.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::ResourceBusy) => {
                std::thread::sleep(std::time::Duration::from_millis(milliseconds));
            }
            ended => return ended,
        }
    }
    remove()
}

/// Turns "no such file" into `None`.
pub fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(e) if e.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// The metadata of `path`, or `None` if nothing is there. A link is not followed.
pub fn look_at(path: &Path) -> Result<Option<Metadata>> {
    if_found(fs::symlink_metadata(path)).cannot("look at", path)
}

pub fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}

pub struct Entry {
    /// Bytes that are not UTF-8 are replaced. The names in a result are all UTF-8, so they are exact.
    pub name: String,
    pub kind: fs::FileType,
}

/// Lists a folder lazily, in no particular order.
pub fn list(folder: &Path) -> Result<impl Iterator<Item = Result<Entry>>> {
    let describe = |entry: DirEntry| {
        Ok(Entry { name: entry.file_name().to_string_lossy().into_owned(), kind: entry.file_type()? })
    };
    let entries = fs::read_dir(folder).cannot("list", folder)?;
    Ok(entries.map(move |entry| entry.and_then(describe).cannot("list", folder)))
}

/// Resolves the links in as much of `path` as exists, and keeps the rest as it is.
pub fn real_path(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let real = |part: &Path| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?));
    path.ancestors().find_map(real).unwrap_or(path)
}

/// Serializes paths as bytes, since a file's name need not be UTF-8.
pub mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}
