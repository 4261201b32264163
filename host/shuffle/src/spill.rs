//! Describes where a sorted run is on disk.
//!
//! A spill is a series of [blocks](super::checksummed). Its offsets count all the bytes that its worker has
//! spilled, and its extents say which file holds each of them.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;

use rustix::fs::{Advice, FallocateFlags, fadvise, fallocate};

use super::Boundary;
use super::spill_file::SpillFile;

/// Where a block starts, and a boundary near its first record.
pub struct SeekPoint {
    pub boundary: Boundary,
    pub offset: u64,
}

/// Whole blocks of one run that lie together in one file.
pub struct Extent {
    pub offsets: Range<u64>,
    pub file: Arc<SpillFile>,
    /// Where the blocks start in the file.
    pub file_offset: u64,
}

/// A sorted run on disk.
#[derive(Default)]
pub struct Spill {
    /// The extents are in order, with no gaps between their offsets.
    pub(super) extents: Vec<Extent>,
    /// The first seek point is at the run's start.
    pub(super) seek_points: Vec<SeekPoint>,
    pub(super) end: u64,
    /// The size of its largest block, frame included. It is never less than the usual size of a block.
    pub(super) largest_block: usize,
    pub(super) records: u64,
}

impl Spill {
    /// Its size on disk.
    pub fn bytes(&self) -> u64 {
        self.end - self.seek_points[0].offset
    }

    /// The extent that has `offset`, and those after it.
    pub fn extents_from(&self, offset: u64) -> &[Extent] {
        &self.extents[self.extents.partition_point(|extent| extent.offsets.end <= offset)..]
    }

    /// Asks the kernel to fetch these of its offsets, if they have left the page cache.
    pub fn will_need(&self, wanted: Range<u64>) {
        let extents = self.extents_from(wanted.start).iter();
        for Extent { offsets, file, file_offset } in
            extents.take_while(|extent| extent.offsets.start < wanted.end)
        {
            let (start, end) = (wanted.start.max(offsets.start), wanted.end.min(offsets.end));
            if let Some(file) = &*file.get() {
                let _ = fadvise(
                    file,
                    file_offset + (start - offsets.start),
                    NonZero::new(end - start),
                    Advice::WillNeed,
                );
            }
        }
    }

    /// Gives its disk space back, where the file system can.
    pub fn discard(&self) {
        let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        for Extent { offsets, file, file_offset } in &self.extents {
            if let Some(file) = &*file.get() {
                let _ = fallocate(file, flags, *file_offset, offsets.end - offsets.start);
            }
        }
    }
}
