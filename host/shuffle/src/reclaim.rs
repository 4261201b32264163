//! Closes each file of spills as soon as all its groups have been reduced.
//!
//! The output then takes the spills' place, on the disk and in the page cache. Spills that go before
//! the kernel writes them out never reach the disk.

use std::fs::File;
use std::sync::atomic::{AtomicUsize, Ordering::AcqRel};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use super::spill_writer::Band;
use super::{Boundary, SortedRuns};

/// Small, since a thread that only closes a file counts toward `ulimit -v` too.
const STACK: usize = 64 << 10;

/// Counts the ranges that still need each band. Dropping it waits until the files that it is closing are
/// gone.
pub struct SpillReclaimer<'a> {
    /// Each band, with the number of ranges that overlap it and are still to be reduced.
    bands: Vec<(&'a Band, AtomicUsize)>,
    closing: Mutex<Vec<JoinHandle<()>>>,
}

impl SortedRuns {
    /// A reclaimer for readers that will enter each of these ranges once, and no other.
    pub fn reclaimer(&self, ranges: impl Iterator<Item = (Boundary, Boundary)>) -> SpillReclaimer<'_> {
        let mut bands: Vec<_> = self.bands.iter().map(|band| (band, AtomicUsize::new(0))).collect();
        for (start, end) in ranges {
            for (band, left) in &mut bands {
                *left.get_mut() += usize::from(band.overlaps(&start, &end));
            }
        }
        SpillReclaimer { bands, closing: Mutex::default() }
    }
}

impl SpillReclaimer<'_> {
    /// Notes that a range has been read to its end, and closes the bands that no other range needs.
    pub fn pass(&self, start: &Boundary, end: &Boundary) {
        for (band, left) in &self.bands {
            if band.overlaps(start, end) && left.fetch_sub(1, AcqRel) == 1 {
                self.close(band.file.take());
            }
        }
    }

    /// Closing may wait long for the disk, so it gets a thread. If none starts, the file is dropped here.
    fn close(&self, file: Option<File>) {
        let mut closing = self.closing.lock().unwrap_or_else(PoisonError::into_inner);
        // A finished thread keeps its stack for as long as its handle lives.
        closing.retain(|thread| !thread.is_finished());
        closing.extend(thread::Builder::new().stack_size(STACK).spawn(|| drop(file)));
    }
}

impl Drop for SpillReclaimer<'_> {
    fn drop(&mut self) {
        for thread in self.closing.get_mut().unwrap_or_else(PoisonError::into_inner).drain(..) {
            let _ = thread.join();
        }
    }
}
