//! A result for standard output: built in a temporary folder, and printed once it is whole.

use std::fs::{File, Permissions};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::disk;
use super::names::{FileName, PART, REJECTED};
use crate::error::{Error, IoContext, Result};
use crate::job::{self, Compression};
use crate::report::console;
use crate::text;

/// The folder in which records wait for their job to succeed. Dropping it removes it.
pub struct Printout {
    folder: TempDir,
    compress: Option<Compression>,
}

impl Printout {
    /// Makes the folder in `temp`, and changes `output` to suit it: the files are neither synced nor
    /// compressed, since they are soon removed and their headers are yet to be cut off.
    pub fn begin(output: &mut job::Output, temp: &Path) -> Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("partita-").permissions(private).tempdir_in(temp);
        let folder = folder.map_err(|cause| cause.kind()).cannot("create a folder in", temp)?;
        output.sync = false;
        Ok(Self { folder, compress: output.compress.take() })
    }

    /// The empty folder that a run fills.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Sends to standard error whatever this process prints, so that no plugin adds to the records.
    pub fn divert_printing() -> Result<()> {
        rustix::stdio::dup2_stdout(io::stderr()).cannot("redirect", Path::new("standard output"))
    }

    /// Prints the sealed part files, each of which starts with a header of `header_len` bytes, and
    /// lists the rejected records. Tells whether the reader stayed to the end.
    pub fn print(&self, header_len: u64) -> Result<bool> {
        let parts = self.parts()?;
        let rejected = self.folder().join(REJECTED);
        list_rejected(&rejected).cannot("read", &rejected)?;
        match self.send(&parts, header_len) {
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            sent => sent.map(|()| true).cannot("copy the records to", Path::new("standard output")),
        }
    }

    /// The part files in order. Any other file of records would be lost, so it is an error.
    fn parts(&self) -> Result<Vec<PathBuf>> {
        let (mut parts, mut named) = (Vec::new(), Vec::new());
        for entry in disk::list(self.folder())? {
            let name = entry?.name;
            match FileName::parse(&name) {
                Some(file) if file.stem == PART => parts.push((file.number, self.folder().join(&name))),
                _ if name == REJECTED => {}
                file => named.push(text::printable(file.map_or(&*name, |file| file.stem))),
            }
        }
        if let Some(name) = named.iter().min() {
            let message =
                format!("the job writes the named output `{name}`, which standard output cannot hold");
            return Err(Error::failed(message).help("write to a folder: --output DIR"));
        }
        parts.sort();
        Ok(parts.into_iter().map(|(_, path)| path).collect())
    }

    fn send(&self, parts: &[PathBuf], header_len: u64) -> io::Result<()> {
        // The standard library's handle would search every piece for line ends.
        let mut out = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        match self.compress {
            None => join(parts, header_len, &mut out),
            Some(Compression::Gzip) => {
                let mut encoder = flate2::write::GzEncoder::new(out, Default::default());
                join(parts, header_len, &mut encoder)?;
                encoder.try_finish()
            }
            Some(Compression::Zstd) => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                join(parts, header_len, &mut encoder)?;
                encoder.do_finish()
            }
        }
    }
}

fn join(parts: &[PathBuf], header_len: u64, out: &mut impl Write) -> io::Result<()> {
    for (index, path) in parts.iter().enumerate() {
        let mut part = File::open(path)?;
        part.seek(SeekFrom::Start(if index == 0 { 0 } else { header_len }))?;
        io::copy(&mut part, out)?;
    }
    Ok(())
}

/// Even `-q` shows them, since they are kept nowhere else. Their text is escaped already.
fn list_rejected(path: &Path) -> io::Result<()> {
    let Some(file) = disk::if_found(File::open(path))? else { return Ok(()) };
    for line in BufReader::new(file).lines() {
        console::tell(&format!("rejected: {}\n", line?));
    }
    Ok(())
}
