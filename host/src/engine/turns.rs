//! Writes a partition's slices in order, whichever threads reduce them.
//!
//! Slices are handed out in order, and a thread has one at a time. So the slice whose turn it is
//! always has a thread that is not waiting.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::crew::Crew;
use crate::error::Result;
use crate::output::{Chunk, Part};
use crate::report::PartitionSize;

/// How soon a waiting thread notices that another has failed.
const PATIENCE: Duration = Duration::from_millis(50);

/// One partition's files, and which slice may write to them.
pub struct Turns<'a> {
    part: Mutex<Option<Part<'a>>>,
    turn: AtomicUsize,
    passed: Condvar,
    slices: usize,
    crew: &'a Crew<'a>,
}

impl<'a> Turns<'a> {
    /// It is the turn of the first of these `slices`.
    pub fn new(part: Part<'a>, slices: usize, crew: &'a Crew<'a>) -> Self {
        Self { part: Mutex::new(Some(part)), turn: AtomicUsize::new(0), passed: Condvar::new(), slices, crew }
    }

    /// Whether `slice` could write without waiting.
    pub fn is_turn_of(&self, slice: usize) -> bool {
        self.turn.load(Ordering::Relaxed) == slice
    }

    /// Writes some of a slice, once it is its turn.
    pub fn write(&self, slice: usize, chunk: &mut Chunk) -> Result<()> {
        self.write_and_hold(slice, chunk).map(drop)
    }

    /// Writes the rest of a slice, and passes the turn on. The last slice gets the partition's size.
    pub fn end(&self, slice: usize, chunk: &mut Chunk) -> Result<Option<PartitionSize>> {
        let mut part = self.write_and_hold(slice, chunk)?;
        self.turn.store(slice + 1, Ordering::Relaxed);
        self.passed.notify_all();
        part.take_if(|_| slice + 1 == self.slices).map(Part::finish).transpose()
    }

    fn write_and_hold(&self, slice: usize, chunk: &mut Chunk) -> Result<MutexGuard<'_, Option<Part<'a>>>> {
        let mut part = self.part.lock().unwrap_or_else(PoisonError::into_inner);
        self.crew.check()?;
        while !self.is_turn_of(slice) {
            part = self.passed.wait_timeout(part, PATIENCE).unwrap_or_else(PoisonError::into_inner).0;
            self.crew.check()?;
        }
        part.as_mut().expect("the last slice has not ended").append(chunk)?;
        Ok(part)
    }
}
