//! Commits to standard output: the result is built in a temporary folder, and printed once it is whole.

use std::fs::{File, Permissions};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use partita_job as job;
use partita_job::{Codec, Compression};
use partita_runtime::console;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::supervisor::{self, Options};
use partita_runtime::text;
use tempfile::TempDir;

use super::{Committer, Delivery};
use crate::{Contents, FinishedFiles};

/// Keeps the records in a temporary folder until the job has succeeded. Dropping it removes the folder.
pub struct StandardOutput {
    folder: TempDir,
    temp: PathBuf,
    compress: Option<Compression>,
}

impl Committer for StandardOutput {
    fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn scratch(&self) -> &Path {
        &self.temp
    }

    /// Refuses named outputs, whose records would be lost.
    fn prepare(&self, files: &FinishedFiles, _memory: u64) -> Result<()> {
        let names = files.top_level()?.into_iter().filter_map(|file| match file.contents {
            Contents::Named(name) => Some(text::printable(name)),
            _ => None,
        });
        let Some(name) = names.min() else { return Ok(()) };
        let message = format!("the job writes the named output `{name}`, which standard output cannot hold");
        Err(Error::failed(message).help("write to a folder: --output DIR"))
    }

    fn commit(self: Box<Self>, files: &FinishedFiles) -> Result<Delivery> {
        // A worker process does the printing, so that a signal still stops the run while a write is
        // blocked.
        let was_read = supervisor::supervise(Options::default(), || self.print(files))?;
        Ok(if was_read { Delivery::Whole } else { Delivery::ReaderLeft })
    }
}

impl StandardOutput {
    /// Makes the folder in `temp`, and changes `output` to suit it. The files are not synced, since they
    /// are soon removed, and not compressed, since their repeated headers must first be dropped.
    pub fn begin(output: &mut job::Output, temp: PathBuf) -> Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("partita-").permissions(private).tempdir_in(&temp);
        let folder = folder.map_err(|cause| cause.kind()).cannot("create a folder in", &temp)?;
        output.sync = false;
        let compress = output.compression();
        if compress.is_some() {
            output.codec = Codec::None;
        }
        Ok(Self { folder, temp, compress })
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
        match self.send(&parts, files) {
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            sent => sent.map(|()| true).cannot("copy the records to", Path::new("standard output")),
        }
    }

    fn send(&self, parts: &[PathBuf], files: &FinishedFiles) -> io::Result<()> {
        // This bypasses `Stdout`, whose line buffering would search every write for line ends.
        let mut out = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        match self.compress {
            None => join(parts, files, &mut out),
            Some(Compression::Gzip) => {
                let mut encoder = flate2::write::GzEncoder::new(out, Default::default());
                join(parts, files, &mut encoder)?;
                encoder.try_finish()
            }
            Some(Compression::Zstd) => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                join(parts, files, &mut encoder)?;
                encoder.do_finish()
            }
        }
    }
}

/// Concatenates the parts, and keeps the header of the first alone.
fn join(parts: &[PathBuf], files: &FinishedFiles, out: &mut impl Write) -> io::Result<()> {
    for (index, path) in parts.iter().enumerate() {
        let mut part = File::open(path)?;
        part.seek(SeekFrom::Start(if index == 0 { 0 } else { files.header_len }))?;
        io::copy(&mut part, out)?;
    }
    out.write_all(if parts.is_empty() { &[] } else { &files.trailer })
}

/// Shows the rejected records even under `-q`, since they are kept nowhere else. They are escaped already.
fn list_rejected(path: &Path) -> io::Result<()> {
    for line in BufReader::new(File::open(path)?).lines() {
        console::tell(&format!("rejected: {}\n", line?));
    }
    Ok(())
}
