//! Writes sorted runs to disk.
//!
//! A run is a series of [blocks](block). Each worker appends its runs to one file, which has no name
//! and so cannot be left behind.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{FallocateFlags, fallocate};

use super::block::{self, FRAME};
use super::record::Record;
use super::{Budget, Cut, bytes};
use crate::error::{Error, IoContext, Result};

/// A fence is worth at least this many times its size in records.
const LEAST_FENCE_RATIO: u64 = 256;

/// Where a block starts, and a cut near its first record.
pub struct Fence {
    pub cut: Cut,
    pub offset: u64,
}

/// A sorted run on disk.
pub struct Run {
    pub(super) file: Arc<File>,
    /// The file's folder, for messages.
    pub(super) folder: Arc<Path>,
    /// The first is at the run's start.
    pub(super) fences: Vec<Fence>,
    pub(super) end: u64,
    /// With its frame. No less than the usual size of a block.
    pub(super) largest_block: usize,
    pub(super) records: u64,
}

impl Run {
    /// Its size on disk.
    pub fn bytes(&self) -> u64 {
        self.end - self.fences[0].offset
    }

    /// Gives its disk space back, where the file system can.
    pub fn discard(&self) {
        let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        let _ = fallocate(&self.file, flags, self.fences[0].offset, self.bytes());
    }
}

/// One worker's file of runs. It is created when it is first needed.
pub struct Spiller {
    folder: PathBuf,
    file: Option<Arc<File>>,
    len: u64,
    budget: Budget,
    /// The run that is being written.
    run: Option<Run>,
    next_fence: u64,
    /// Sealed blocks, and then the open one.
    buffer: Vec<u8>,
    filled: usize,
    block_start: usize,
    /// The open block takes records up to here; 0 if there is none.
    block_limit: usize,
    /// How many runs it has written.
    pub runs_written: u64,
}

impl Spiller {
    /// A spiller that will write in `folder`.
    pub fn new(folder: &Path, budget: &Budget) -> Self {
        Self {
            folder: folder.to_owned(),
            file: None,
            len: 0,
            budget: *budget,
            run: None,
            next_fence: 0,
            buffer: Vec::new(),
            filled: 0,
            block_start: 0,
            block_limit: 0,
            runs_written: 0,
        }
    }

    /// How many bytes it has written.
    pub fn bytes_written(&self) -> u64 {
        self.len
    }

    /// Adds the run's next record.
    #[inline(always)]
    pub fn push(&mut self, record: Record) -> Result<()> {
        let bytes = record.bytes();
        if self.filled + bytes.len() > self.block_limit {
            self.begin_block(record)?;
        }
        bytes::copy(&mut self.buffer[self.filled..], bytes);
        self.filled += bytes.len();
        Ok(())
    }

    /// Ends the run of these many records, if it has any.
    pub fn end_run(&mut self, records: u64) -> Result<Option<Run>> {
        self.seal_block();
        self.flush()?;
        self.buffer = Vec::new();
        self.runs_written += u64::from(self.run.is_some());
        Ok(self.run.take().map(|run| Run { end: self.len, records, ..run }))
    }

    #[inline(never)]
    fn begin_block(&mut self, first: Record) -> Result<()> {
        self.seal_block();
        if self.filled >= self.budget.write {
            self.flush()?;
        }
        let offset = self.len + self.filled as u64;
        let size = self.budget.spill_block.max(FRAME + first.header.size());
        let run = match &mut self.run {
            Some(run) => run,
            None => {
                if self.file.is_none() {
                    let file = tempfile::tempfile_in(&self.folder).map_err(|e| self.cannot("create", e))?;
                    self.file = Some(Arc::new(file));
                }
                let (file, folder) =
                    (self.file.clone().expect("it was just made"), self.folder.as_path().into());
                self.next_fence = offset;
                self.run.insert(Run {
                    file,
                    folder,
                    fences: Vec::new(),
                    end: 0,
                    largest_block: 0,
                    records: 0,
                })
            }
        };
        run.largest_block = run.largest_block.max(size);
        if offset >= self.next_fence {
            // Fences thin out as the file grows, so that they stay near their budget.
            let cut = Cut::near(first.group());
            self.next_fence =
                offset + cut.size() as u64 * LEAST_FENCE_RATIO.max(offset / self.budget.fences as u64);
            run.fences.push(Fence { cut, offset });
        }
        (self.block_start, self.block_limit) = (self.filled, self.filled + size);
        if self.buffer.len() < self.block_limit {
            self.buffer.resize(self.block_limit, 0);
        }
        self.filled += FRAME;
        Ok(())
    }

    fn seal_block(&mut self) {
        if std::mem::take(&mut self.block_limit) > 0 {
            block::seal(&mut self.buffer[self.block_start..self.filled]);
        }
    }

    fn flush(&mut self) -> Result<()> {
        if let Some(file) = &self.file {
            file.write_all_at(&self.buffer[..self.filled], self.len).map_err(|e| self.cannot("write", e))?;
        }
        self.len += std::mem::take(&mut self.filled) as u64;
        Ok(())
    }

    fn cannot(&self, action: &str, cause: io::Error) -> Error {
        spill_error(action, &self.folder, cause)
    }
}

/// An error that names the step and the spills' folder.
pub fn spill_error(action: &str, folder: &Path, cause: io::Error) -> Error {
    let error = Err::<(), _>(cause).cannot(&format!("{action} a spill file in"), folder).unwrap_err();
    error.help("`--temp DIR` puts spills on another disk, and a larger `--memory` makes fewer")
}
