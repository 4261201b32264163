//! Where `--report` goes.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use crate::error::{Error, IoContext, Result};
use crate::report::console;
use crate::text;

/// Refuses a report that could not be written, or that would damage the `output` or one of the
/// files that the run `reads`. Better now than after hours of work.
pub fn check<'a>(path: &Path, output: &Path, reads: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    if path == Path::new("-") {
        return Ok(());
    }
    let refuse = |why: &str| Err(Error::usage(format!("the report {} {why}", text::path(path))));
    if real_path(path).starts_with(real_path(output)) {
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
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            let folder = Path::new(".").join(path.parent().unwrap_or(path));
            access(folder, Access::WRITE_OK | Access::EXEC_OK).map_err(io::Error::from)
        }
        Err(cause) => Err(cause),
    };
    writable.cannot("write the report", path).map_err(|error| Error::usage(&error.message))
}

pub fn write(path: &Path, json: &str) -> Result<()> {
    if path == Path::new("-") {
        console::print(json)
    } else {
        fs::write(path, json).cannot("write the report", path)
    }
}

/// `path` with the links in its existing part followed.
fn real_path(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let real = |part: &Path| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?));
    path.ancestors().find_map(real).unwrap_or(path)
}
