//! Writes the file of `--report`. Where it can, it writes a draft before the commit and renames it
//! afterwards, so that a failed run leaves an earlier report as it was.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use partita_runtime::console;
use partita_runtime::disk::real_path;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use rustix::fs::{Access, access};
use tempfile::TempPath;

/// Refuses a report that could not be written, or that would damage the `output` or one of the files that
/// the run `reads`. It is called before the job starts, so that no work is lost. `output` is `None` if the
/// records go to standard output.
pub fn check<'a>(
    path: &Path,
    output: Option<&Path>,
    reads: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<()> {
    if output.is_none() && is_standard_output(path) {
        return Err(Error::usage("the report and the records cannot both go to standard output")
            .help("give --report a file of its own"));
    }
    if path == Path::new("-") {
        return Ok(());
    }
    let refuse = |why: &str| Err(Error::usage(format!("the report {} {why}", text::path(path))));
    if output.is_some_and(|output| real_path(path).starts_with(real_path(output))) {
        return refuse("would be inside the output folder, which holds the result alone");
    }
    let writable = match fs::metadata(path) {
        Ok(found) if found.is_dir() => return refuse("is a folder; --report needs a file's name"),
        Ok(found) => {
            let same = |other: fs::Metadata| (other.dev(), other.ino()) == (found.dev(), found.ino());
            if found.is_file() && reads.into_iter().any(|read| fs::metadata(read).is_ok_and(same)) {
                return refuse("would overwrite a file that the job reads");
            }
            access(path, Access::WRITE_OK).map_err(io::Error::from)
        }
        Err(_) if path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
            return refuse("needs a file's name");
        }
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => may_create_in(&folder_of(path)),
        Err(cause) => Err(cause),
    };
    writable.cannot("write the report", path).map_err(|error| Error::usage(&error.message))
}

/// A complete report in a temporary file beside its destination. Dropping it removes the file.
pub struct Draft<'a> {
    file: TempPath,
    destination: &'a Path,
}

impl<'a> Draft<'a> {
    /// Writes the draft. Gives `None` for a destination that a rename must not or cannot replace: standard
    /// output, a device, a pipe, a link, or a file in a read-only folder.
    pub fn write(destination: &'a Path, json: &str, sync: bool) -> Result<Option<Self>> {
        let (folder, earlier) = (folder_of(destination), fs::symlink_metadata(destination).ok());
        let is_irreplaceable = |found: &fs::Metadata| !found.is_file() || may_create_in(&folder).is_err();
        if destination == Path::new("-") || earlier.as_ref().is_some_and(is_irreplaceable) {
            return Ok(None);
        }
        let write = || -> io::Result<TempPath> {
            let (mut file, path) = tempfile::Builder::new()
                .prefix(".partita-report-")
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(&folder)?
                .into_parts();
            if let Some(earlier) = &earlier {
                // Some file systems have no permissions, so a failure is ignored.
                let _ = file.set_permissions(earlier.permissions());
            }
            file.write_all(json.as_bytes())?;
            if sync {
                file.sync_all()?;
            }
            Ok(path)
        };
        Ok(Some(Self { file: write().cannot("write the report", destination)?, destination }))
    }

    /// Renames the draft into place, and tells whether that worked. A file that is a mount point, for
    /// example, can only be written in place.
    pub fn move_in(self) -> bool {
        self.file.persist(self.destination).is_ok()
    }
}

/// Writes the report directly. This happens after the commit, when a failing status would wrongly say that
/// the old result stands, so a failure is only a warning.
pub fn write_in_place(path: &Path, json: &str) {
    let written = if path == Path::new("-") {
        console::print(json)
    } else {
        fs::write(path, json).cannot("write the report", path)
    };
    if let Err(error) = written {
        log::warn!("{error}; the job's output is whole and in place");
    }
}

/// Whether `path` is `-` or names the same file as standard output. Character devices do not count, since a
/// terminal or `/dev/null` can take both the records and the report.
fn is_standard_output(path: &Path) -> bool {
    let identity = |path: &Path| {
        let found = fs::metadata(path).ok().filter(|found| !found.file_type().is_char_device());
        found.map(|found| (found.dev(), found.ino()))
    };
    path == Path::new("-")
        || identity(path).is_some_and(|file| Some(file) == identity("/dev/stdout".as_ref()))
}

fn folder_of(path: &Path) -> PathBuf {
    Path::new(".").join(path.parent().unwrap_or(path))
}

fn may_create_in(folder: &Path) -> io::Result<()> {
    Ok(access(folder, Access::WRITE_OK | Access::EXEC_OK)?)
}
