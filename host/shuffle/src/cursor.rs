//! Reads one sorted run, from memory or from disk. Every block from disk is checked against its checksum.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use partita_runtime::error::Result;

use super::bytes::PADDING;
use super::checksummed::{self, FRAME};
use super::cpu::prefetch_close;
use super::record::{HEADER, Header, Rank, Record};
use super::sort::Sorted;
use super::spill::{Extent, Spill};
use super::{Boundary, compression};

/// The kernel is asked for a spill in windows of this many blocks, one window ahead of the reader. Its own
/// read-ahead loses track of a hundred runs in one file.
const WINDOW_BLOCKS: u64 = 16;

/// A saved state of a cursor, to which it can go back.
#[derive(Clone, Copy)]
pub struct Mark {
    block: u64,
    index: usize,
}

/// Points at one record of a sorted run. A new cursor must [`seek`](Self::seek) first.
pub enum RunCursor<'a> {
    Memory { run: Sorted<'a>, index: usize },
    Disk(DiskCursor<'a>),
}

impl<'a> RunCursor<'a> {
    /// A cursor on a store's records.
    pub fn in_memory(run: Sorted<'a>) -> Self {
        Self::Memory { run, index: 0 }
    }

    /// A cursor on a spill, whose blocks are mostly of at most `usual_block` bytes.
    pub fn on_disk(run: &'a Spill, usual_block: usize) -> Self {
        Self::Disk(DiskCursor {
            run,
            usual_block,
            buffer: Vec::new(),
            block: u64::MAX,
            len: 0,
            stored_len: 0,
            index: 0,
            fetched: 0..0,
        })
    }

    /// The current record, or `None` at the end of the run.
    #[inline(always)]
    pub fn record(&self) -> Option<Record<'_>> {
        match self {
            Self::Memory { run, index } => run.get(*index),
            Self::Disk(disk) => disk.record(),
        }
    }

    /// The current record's rank, or [`Rank::END`].
    #[inline(always)]
    pub fn rank(&self) -> Rank {
        match self.record() {
            Some(record) => record.rank(),
            None => Rank::END,
        }
    }

    /// Moves to the next record.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<()> {
        match self {
            Self::Memory { run, index } => {
                *index += 1;
                run.look_ahead(*index);
                Ok(())
            }
            Self::Disk(disk) => disk.advance(),
        }
    }

    /// Moves to the first record after `boundary`.
    pub fn seek(&mut self, boundary: &Boundary) -> Result<()> {
        match self {
            Self::Memory { run, index } => {
                *index = run.partition_point(|record| boundary.is_after(record.rank(), || record));
                Ok(())
            }
            Self::Disk(disk) => disk.seek(boundary),
        }
    }

    /// Saves where the cursor is, for [`restore`](Self::restore).
    #[inline(always)]
    pub fn mark(&self) -> Mark {
        match self {
            Self::Memory { index, .. } => Mark { block: 0, index: *index },
            Self::Disk(disk) => Mark { block: disk.block, index: disk.index },
        }
    }

    /// Goes back to one of its marks.
    pub fn restore(&mut self, mark: Mark) -> Result<()> {
        match self {
            Self::Memory { index, .. } => *index = mark.index,
            Self::Disk(disk) => {
                disk.load(mark.block)?;
                disk.index = mark.index;
            }
        }
        Ok(())
    }
}

/// A [`RunCursor`] that holds one block of a spill.
pub struct DiskCursor<'a> {
    run: &'a Spill,
    usual_block: usize,
    buffer: Vec<u8>,
    /// The offset of the block in `buffer`.
    block: u64,
    /// The length of the block in `buffer`, or 0 at the end of the run.
    len: usize,
    /// Its length on disk.
    stored_len: usize,
    index: usize,
    /// The offsets that the kernel has been asked for since the cursor last jumped.
    fetched: Range<u64>,
}

impl DiskCursor<'_> {
    #[inline(always)]
    fn record(&self) -> Option<Record<'_>> {
        (self.len > 0).then(|| Record::at(&self.buffer, self.index))
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<()> {
        let size = Header::read(&self.buffer[self.index..]).size();
        self.index += size;
        // The processor cannot follow a hundred runs at once. The next records are likely as long.
        prefetch_close(&self.buffer, self.index + size + HEADER);
        prefetch_close(&self.buffer, self.index + size + HEADER + 64);
        if self.index < self.len { Ok(()) } else { self.load(self.block + self.stored_len as u64) }
    }

    fn seek(&mut self, boundary: &Boundary) -> Result<()> {
        let seek_points = &self.run.seek_points;
        let start = seek_points
            [seek_points.partition_point(|seek_point| seek_point.boundary < *boundary).saturating_sub(1)]
        .offset;
        let is_before =
            |this: &Self| this.record().is_some_and(|record| boundary.is_after(record.rank(), || record));
        if !(is_before(self) && self.block >= start) {
            self.load(start)?;
        }
        while is_before(self) {
            self.advance()?;
        }
        Ok(())
    }

    /// Moves to the first record of the block at `offset`. It skips closed files, which hold nothing in any
    /// range that is still being read.
    #[inline(never)]
    fn load(&mut self, offset: u64) -> Result<()> {
        self.index = FRAME;
        if offset == self.block {
            return Ok(());
        }
        self.fetch_ahead(offset);
        (self.block, self.len) = (self.run.end, 0);
        for extent in self.run.extents_from(offset) {
            if let Some(file) = &*extent.file.get() {
                self.block = offset.max(extent.offsets.start);
                self.len =
                    self.read_block(file, extent).map_err(|cause| extent.file.cannot("read", cause))?;
                break;
            }
        }
        Ok(())
    }

    fn fetch_ahead(&mut self, offset: u64) {
        let window = WINDOW_BLOCKS * self.usual_block as u64;
        if !self.fetched.contains(&offset) {
            self.fetched = offset..offset;
        }
        if self.fetched.end <= offset + window {
            self.run.will_need(self.fetched.end..offset + 2 * window);
            self.fetched.end = offset + 2 * window;
        }
    }

    fn read_block(&mut self, file: &File, extent: &Extent) -> io::Result<usize> {
        let file_offset = extent.file_offset + (self.block - extent.offsets.start);
        let left = (extent.offsets.end - self.block) as usize;
        let read = self.usual_block.min(left);
        if self.buffer.len() > self.usual_block + PADDING {
            self.buffer = Vec::new();
        }
        file.read_exact_at(self.room(0..read), file_offset)?;
        let claimed =
            checksummed::claimed_len(&self.buffer).filter(|len| *len <= self.run.largest_block.min(left));
        if let Some(len) = claimed {
            file.read_exact_at(self.room(read..len.max(read)), file_offset + read as u64)?;
            if checksummed::is_intact(&self.buffer[..len]) {
                self.stored_len = len;
                let Some(restored) = compression::restored_len(&self.buffer[FRAME..len]) else {
                    return Ok(len);
                };
                return Ok(FRAME
                    + compression::decompress(self.room(FRAME..len.max(FRAME + restored)), len - FRAME)?);
            }
        }
        Err(checksummed::damage(file_offset))
    }

    fn room(&mut self, range: Range<usize>) -> &mut [u8] {
        if self.buffer.len() < range.end + PADDING {
            self.buffer.resize(range.end + PADDING, 0);
        }
        &mut self.buffer[range]
    }
}
