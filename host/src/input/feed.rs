//! Hands splits out to readers.

use std::fs::File;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use super::buffer::Buffer;
use super::cursor::Cursor;
use super::file::InputFile;
use super::plan::Plan;
use super::sample::{self, Windows};
use super::stored::Tally;
use super::top::Top;
use crate::error::Result;

/// The splits that are still to be read, shared by a run's readers.
///
/// Each reader gets its splits in rising order. Two readers may be in different files, so that
/// several streams are decompressed at once. A reader must go on until it gets no split, or until
/// the run fails, since the others may have left the rest of its file to it.
pub struct Feed<'p> {
    pub(super) stations: Vec<Station<'p>>,
    pub(super) readers: AtomicU64,
}

/// One file's place in a feed.
pub struct Station<'p> {
    plan: &'p Plan,
    pub file: &'p InputFile,
    /// The splits to hand out, counted from the file's first.
    splits: Range<u64>,
    /// The records to hand out.
    pub windows: Windows,
    stored_after: u64,
    /// How many readers are at this file.
    pub present: AtomicU64,
    state: Mutex<State>,
}

/// How far a file has been handed out.
pub enum State {
    Unopened,
    Plain(Plain),
    Stream(Box<Stream>),
    /// Read to its end, or to a fault that a reader has been given.
    Closed,
}

/// An open file that can be entered anywhere.
pub struct Plain {
    pub handle: Arc<File>,
    pub top: Arc<Top>,
    /// Where the first record after the header starts.
    pub first_record: u64,
    pub splits: Range<u64>,
}

/// An open file that must be read from its start.
pub struct Stream {
    pub cursor: Cursor,
    pub top: Arc<Top>,
    pub tally: Tally,
    /// Where the split that was last handed out ends.
    pub handed_out: u64,
}

impl<'p> Feed<'p> {
    /// Every split.
    pub fn all(plan: &'p Plan) -> Self {
        Self::task(plan, 0..u32::MAX)
    }

    /// The splits of one of [`Plan::tasks`].
    pub fn task(plan: &'p Plan, splits: Range<u32>) -> Self {
        Self::new(plan, splits, |_| Windows::Everything)
    }

    /// About `records` records, or all if there are no more, from small windows spread over the
    /// whole input. Which they are depends on the input alone. A split's blocks are its windows.
    /// Pipes are used up unless they have been spooled.
    pub fn sample(plan: &'p Plan, records: u64) -> Self {
        let windows = sample::windows(plan, records);
        Self::new(plan, 0..u32::MAX, |file| windows[file.index])
    }

    fn new(plan: &'p Plan, numbers: Range<u32>, windows: impl Fn(&InputFile) -> Windows) -> Self {
        let mut stations = Vec::new();
        let mut stored_after = 0;
        for file in plan.files().iter().rev() {
            let (start, end) = (numbers.start.max(file.splits.start), numbers.end.min(file.splits.end));
            if start < end {
                stations.push(Station {
                    plan,
                    file,
                    splits: u64::from(start - file.splits.start)..u64::from(end - file.splits.start),
                    windows: windows(file),
                    stored_after,
                    present: AtomicU64::new(0),
                    state: Mutex::new(State::Unopened),
                });
                stored_after += file.stored_len.unwrap_or(0);
            }
        }
        stations.reverse();
        Self { stations, readers: AtomicU64::new(0) }
    }
}

impl Station<'_> {
    /// Locks the file, or gives `None` to a reader that would do better to move on for good.
    pub fn lock(&self, readers: u64) -> Option<MutexGuard<'_, State>> {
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
        if self.splits.end - self.splits.start == 1 {
            return true;
        }
        let (true, Some(stored)) = (self.file.is_stream(), self.file.stored_len) else { return false };
        let fair_share = readers as f64 * stored as f64 / (stored + self.stored_after) as f64;
        self.present.load(Relaxed) as f64 - 1.0 >= fair_share.round()
    }

    /// Opens the file and reads its header.
    pub fn open(&self, buffer: &mut Buffer) -> Result<State> {
        let file = self.file;
        if file.is_stream() {
            let tally = Tally::default();
            let mut cursor = Cursor::at_start(file, file.text(&tally, false)?);
            let top = self.read_top(&mut cursor, buffer)?;
            return Ok(State::Stream(Box::new(Stream { cursor, top, tally, handed_out: 0 })));
        }
        let handle = file.open()?;
        let mut cursor = Cursor::at_start(file, file.text_from(&handle, 0));
        let top = self.read_top(&mut cursor, buffer)?;
        Ok(State::Plain(Plain { handle, top, first_record: cursor.offset, splits: self.splits.clone() }))
    }

    fn read_top(&self, cursor: &mut Cursor, buffer: &mut Buffer) -> Result<Arc<Top>> {
        let top = Top::read(cursor, self.file, buffer)?;
        self.plan.check_header(self.file, top.header.as_deref())?;
        Ok(Arc::new(top))
    }
}
