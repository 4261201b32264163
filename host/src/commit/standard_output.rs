//! Commits to standard output: the result is built in a temporary folder, and printed once it is whole.

use std::fs::{File, Permissions};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Committer, Delivery};
use crate::error::{Error, IoContext, Result};
use crate::job::{self, Compression};
use crate::output::{Contents, FinishedFiles};
use crate::report::console;
use crate::supervisor::{self, Options};
use crate::text;

/// The folder in which records wait for their job to succeed. Dropping it removes it.
pub struct Printout {
    folder: TempDir,
    temp: PathBuf,
    compress: Option<Compression>,
}

/// Sends to standard error whatever this process prints, so that no plugin adds to the records.
pub fn divert_printing() -> Result<()> {
    rustix::stdio::dup2_stdout(io::stderr()).cannot("redirect", Path::new("standard output"))
}

impl Committer for Printout {
    fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn scratch(&self) -> &Path {
        &self.temp
    }

    /// Refuses named outputs, whose records would be lost.
    fn prepare(&self, files: &FinishedFiles) -> Result<()> {
        let names = files.top_level()?.into_iter().filter_map(|file| match file.contents {
            Contents::Named(name) => Some(text::printable(name)),
            _ => None,
        });
        let Some(name) = names.min() else { return Ok(()) };
        let message = format!("the job writes the named output `{name}`, which standard output cannot hold");
        Err(Error::failed(message).help("write to a folder: --output DIR"))
    }

    fn commit(self: Box<Self>, files: &FinishedFiles) -> Result<Delivery> {
        // A worker prints, so that a signal is heeded even while nobody reads.
        let was_read = supervisor::supervise(Options::default(), || self.print(files))?;
        Ok(if was_read { Delivery::Whole } else { Delivery::ReaderLeft })
    }
}

impl Printout {
    /// Makes the folder in `temp`, and changes `output` to suit it: the files are neither synced nor
    /// compressed, since they are soon removed and their headers are yet to be cut off.
    pub fn begin(output: &mut job::Output, temp: PathBuf) -> Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("partita-").permissions(private).tempdir_in(&temp);
        let folder = folder.map_err(|cause| cause.kind()).cannot("create a folder in", &temp)?;
        output.sync = false;
        Ok(Self { folder, temp, compress: output.compress.take() })
    }

    /// Prints the part files in order under one header, and lists the rejected records. Tells whether
    /// the reader stayed to the end.
    fn print(&self, files: &FinishedFiles) -> Result<bool> {
        let mut parts = Vec::new();
        for file in files.top_level()? {
            match file.contents {
                Contents::Part(number) => parts.push((number, file.path)),
                Contents::Rejected => list_rejected(&file.path).cannot("read", &file.path)?,
                Contents::Named(_) => {}
            }
        }
        parts.sort();
        let parts: Vec<_> = parts.into_iter().map(|(_, path)| path).collect();
        match self.send(&parts, files.header_len) {
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            sent => sent.map(|()| true).cannot("copy the records to", Path::new("standard output")),
        }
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
    for line in BufReader::new(File::open(path)?).lines() {
        console::tell(&format!("rejected: {}\n", line?));
    }
    Ok(())
}
