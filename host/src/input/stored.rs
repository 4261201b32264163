//! Reads the stored bytes of a file or a pipe, and detects a file that changes while the job runs.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

/// How much of a pipe is kept in memory for its next reader.
const PEEKED_IN_MEMORY: usize = 1 << 20;

/// Any source of bytes.
pub type ByteSource = Box<dyn Read + Send>;

/// An open file or object.
pub type Handle = Arc<dyn partita_parquet::RandomAccess>;

/// Tells the file that was planned from one that has replaced it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Identity {
    /// It is not sent with a plan, since some file systems number files anew on each machine.
    #[serde(skip)]
    inode: Option<u64>,
    /// A checksum of the last planned bytes, since a file that is written anew may keep its inode.
    ending: u32,
}

impl Identity {
    /// The identity of a file that is planned to have `len` bytes.
    pub fn of(file: &File, len: u64) -> io::Result<Self> {
        let mut ending = [0; 1024];
        let ending = &mut ending[..len.min(1024) as usize];
        file.read_exact_at(ending, len - ending.len() as u64).map_err(|cause| {
            if cause.kind() == io::ErrorKind::UnexpectedEof { shrank(len) } else { cause }
        })?;
        Ok(Self { inode: Some(file.metadata()?.ino()), ending: crc32fast::hash(ending) })
    }

    /// Whether the file that was planned is the one that has been `found`.
    pub fn is_still(&self, found: &Self) -> bool {
        self.ending == found.ending && (self.inode.is_none() || self.inode == found.inode)
    }
}

fn shrank(len: u64) -> io::Error {
    io::Error::other(format!("it shrank from {len} bytes while the job ran"))
}

/// Reads an open file up to the length that it had when the job was planned.
pub struct FileRange {
    /// The file, which other threads may be reading elsewhere.
    pub file: Handle,
    /// The next byte to read.
    pub position: u64,
    /// Where to stop.
    pub len: u64,
    /// Whether the stored bytes are the text itself, so that line ends can be seen in them.
    pub is_text: bool,
}

impl FileRange {
    /// Fails if the file has grown, unless its planned bytes are known to end with a whole line.
    fn check_end(&self) -> io::Result<()> {
        let mut around = [0; 2];
        let has_grown = self.len > 0 && self.file.read_from(&mut around, self.len - 1)? == 2;
        if !has_grown || self.is_text && b"\n\r".contains(&around[0]) {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "it grew from {} bytes while the job ran, which may cut a record in two: run the job \
             once the file is complete",
            self.len
        )))
    }
}

impl Read for FileRange {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let wanted = self.len.saturating_sub(self.position).min(into.len() as u64) as usize;
        if self.position >= self.len {
            return self.check_end().map(|()| 0);
        } else if wanted == 0 {
            return Ok(0);
        }
        let count = self.file.read_from(&mut into[..wanted], self.position)?;
        if count == 0 {
            return Err(shrank(self.len));
        }
        self.position += count as u64;
        Ok(count)
    }
}

/// Input that gives its bytes once: standard input, a named pipe or a device.
#[derive(Debug, Default)]
pub struct Pipe {
    /// Opened on first use, since opening a named pipe waits for its writer.
    pub handle: Option<File>,
    pub copy: Option<PipeCopy>,
    /// The bytes that a preview has read, which are kept for the next reader.
    peeked: Option<SpooledTempFile>,
    peeked_len: u64,
    /// A terminal that has reported its end would wait for more if it were asked again.
    has_ended: bool,
    /// The folder that `peeked` overflows into.
    pub temp: Option<PathBuf>,
}

/// All that has been read of a pipe.
#[derive(Debug)]
pub struct PipeCopy {
    pub file: Arc<File>,
    /// How many more bytes it may take. Few jobs will need it, so it leaves most of the disk to their spills and results.
    room: u64,
}

impl PipeCopy {
    pub fn new(temp: &Path) -> io::Result<Self> {
        let (file, disk) = (tempfile::tempfile_in(temp)?, rustix::fs::statvfs(temp)?);
        Ok(Self { file: file.into(), room: disk.f_bavail.saturating_mul(disk.f_frsize) / 4 })
    }

    fn append(&mut self, bytes: &[u8]) -> Option<()> {
        self.room = self.room.checked_sub(bytes.len() as u64)?;
        self.file.write_all(bytes).ok()
    }
}

impl Pipe {
    /// Gives up the copy, and leaves it empty.
    pub fn drop_copy(&mut self) -> io::Result<()> {
        self.copy.take().map_or(Ok(()), |copy| copy.file.set_len(0))
    }
}

/// Reads a [`Pipe`] from its start.
pub struct PipeReader {
    pub pipe: Arc<Mutex<Pipe>>,
    /// Its path, or `None` for standard input.
    pub path: Option<PathBuf>,
    /// Whether to leave what is read for the next reader.
    pub peek: bool,
    /// How much has been read.
    pub position: u64,
}

impl Read for PipeReader {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let pipe = &mut *self.pipe.lock().unwrap_or_else(PoisonError::into_inner);
        let Pipe { handle, copy, peeked, peeked_len, has_ended, temp } = pipe;
        if let Some(peeked) = peeked.as_mut().filter(|_| self.position < *peeked_len) {
            peeked.seek(SeekFrom::Start(self.position))?;
            return peeked.read(into).inspect(|count| self.position += *count as u64);
        } else if *has_ended || into.is_empty() {
            return Ok(0);
        }
        let handle = match (handle, &self.path) {
            (Some(handle), _) => handle,
            (none, Some(path)) => none.insert(File::open(path)?),
            (none, None) => none.insert(io::stdin().as_fd().try_clone_to_owned()?.into()),
        };
        let count = handle.read(into)?;
        *has_ended = count == 0;
        if self.peek {
            let folder = || temp.clone().unwrap_or_else(std::env::temp_dir);
            let peeked = peeked.get_or_insert_with(|| SpooledTempFile::new_in(PEEKED_IN_MEMORY, folder()));
            peeked.seek(SeekFrom::End(0))?;
            peeked.write_all(&into[..count])?;
            *peeked_len += count as u64;
            self.position = *peeked_len;
        }
        if copy.as_mut().is_some_and(|copy| copy.append(&into[..count]).is_none()) {
            pipe.drop_copy()?;
        }
        Ok(count)
    }
}

/// Counts the stored bytes that were read to produce a text.
#[derive(Clone, Default)]
pub struct ByteCounter(Arc<AtomicU64>);

impl ByteCounter {
    /// The bytes read since the last call.
    pub fn take(&self) -> u64 {
        self.0.swap(0, Relaxed)
    }
}

/// A reader that adds what it reads to a [`ByteCounter`].
pub struct Counted<R>(pub R, pub ByteCounter);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(into)?;
        self.1.0.fetch_add(count as u64, Relaxed);
        Ok(count)
    }
}

/// Reads until `into` is full or `source` ends. `filled` counts what came, even before an error.
pub fn fill(source: &mut dyn Read, into: &mut [u8], filled: &mut usize) -> io::Result<()> {
    while *filled < into.len() {
        match source.read(&mut into[*filled..]) {
            Ok(0) => break,
            Ok(count) => *filled += count,
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(())
}
