//! Hands splits out to readers.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use partita_runtime::error::Result;

use super::buffer::Buffer;
use super::file::InputFile;
use super::format::{self, OpenFile, Selection};
use super::plan::Plan;
use super::sample;
use super::skipping::Skipped;
use super::windows::Windows;

/// The splits that are still to be read, shared by a run's readers.
///
/// Each reader gets its splits in rising order. Two readers may be in different files, so that
/// several streams are decompressed at once. A reader must go on until it gets no split, or until
/// the run fails, since the others may have left the rest of its file to it.
pub struct SplitQueue<'p> {
    pub(super) file_queues: Vec<FileQueue<'p>>,
    pub(super) readers: AtomicU64,
}

/// The splits of one file that are still to be read.
pub struct FileQueue<'p> {
    plan: &'p Plan,
    pub selection: Selection<'p>,
    /// The stored size of the files that follow it.
    stored_after: u64,
    /// How many readers are at this file.
    pub present: AtomicU64,
    state: Mutex<FileState<'p>>,
}

/// How far a file has been handed out.
pub enum FileState<'p> {
    Unopened,
    Open(Box<dyn OpenFile<'p> + 'p>),
    /// The file has been read to its end, or has failed and one reader has been given the error.
    Closed,
}

impl<'p> SplitQueue<'p> {
    /// A queue of every split.
    pub fn all(plan: &'p Plan) -> Self {
        Self::task(plan, 0..u32::MAX)
    }

    /// A queue of the splits of one of [`Plan::tasks`].
    pub fn task(plan: &'p Plan, splits: Range<u32>) -> Self {
        Self::new(plan, splits, |_| Windows::Everything)
    }

    /// A queue of about `records` records, or all if there are no more, from small windows spread over the
    /// whole input. Which they are depends on the input alone. A split's blocks are its windows. Pipes are
    /// used up unless they have been spooled.
    pub fn sample(plan: &'p Plan, records: u64) -> Self {
        let windows = sample::windows(plan.files(), records);
        Self::new(plan, 0..u32::MAX, |file| windows[file.index])
    }

    /// Lets this many threads decompress one file.
    pub fn with_decompressors(mut self, threads: usize) -> Self {
        self.file_queues.iter_mut().for_each(|file_queue| file_queue.selection.threads = threads);
        self
    }

    /// Has it skip the rows that a condition rules out, and count them in `skipped`.
    pub fn skipping(mut self, skipped: Option<&Arc<Skipped>>) -> Self {
        self.file_queues.iter_mut().for_each(|file_queue| file_queue.selection.skipped = skipped.cloned());
        self
    }

    fn new(plan: &'p Plan, numbers: Range<u32>, windows: impl Fn(&InputFile) -> Windows) -> Self {
        let mut file_queues = Vec::new();
        let mut stored_after = 0;
        for file in plan.files().iter().rev() {
            let (start, end) = (numbers.start.max(file.splits.start), numbers.end.min(file.splits.end));
            if start < end {
                let splits = u64::from(start - file.splits.start)..u64::from(end - file.splits.start);
                file_queues.push(FileQueue {
                    plan,
                    selection: Selection { splits, windows: windows(file), ..plan.selection(file) },
                    stored_after,
                    present: AtomicU64::new(0),
                    state: Mutex::new(FileState::Unopened),
                });
                stored_after += file.stored_len.unwrap_or(0);
            }
        }
        file_queues.reverse();
        Self { file_queues, readers: AtomicU64::new(0) }
    }
}

impl<'p> FileQueue<'p> {
    /// Locks the file. Returns `None` if the reader should leave this file for good, and go on to the next.
    pub fn lock(&self, readers: u64) -> Option<MutexGuard<'_, FileState<'p>>> {
        match self.state.try_lock() {
            Ok(state) => Some(state),
            Err(TryLockError::WouldBlock) if self.can_spare_a_reader(readers) => None,
            Err(TryLockError::WouldBlock) => self.state.lock().ok(),
            // A reader panicked in this file, and that fails the run.
            Err(TryLockError::Poisoned(_)) => None,
        }
    }

    /// Whether a busy file would keep its fair share of the readers, judged by size, if one left.
    fn can_spare_a_reader(&self, readers: u64) -> bool {
        let Selection { file, splits, .. } = &self.selection;
        if splits.end - splits.start == 1 {
            return true;
        }
        let (true, Some(stored)) = (file.is_stream(), file.stored_len) else { return false };
        let fair_share = readers as f64 * stored as f64 / (stored + self.stored_after) as f64;
        self.present.load(Relaxed) as f64 - 1.0 >= fair_share.round()
    }

    /// Opens the file, and checks its header.
    pub fn open(&self, buffer: &mut Buffer) -> Result<FileState<'p>> {
        let open = format::open(self.selection.clone(), buffer)?;
        self.plan.check_header(self.selection.file, open.preamble().header.as_deref())?;
        Ok(FileState::Open(open))
    }
}
