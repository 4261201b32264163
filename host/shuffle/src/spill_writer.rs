//! Writes sorted runs to disk.
//!
//! A worker has a few files, its bands. The first gets the start of each run, the second what comes next, and
//! so on. So a band has a narrow range of keys, and can be [closed](super::reclaim) early.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use partita_runtime::error::Result;
use rustix::process::{Resource, getrlimit};

use super::bytes::PADDING;
use super::checksummed::{self, FRAME};
use super::compression::BlockCompressor;
use super::record::Record;
use super::spill::{Extent, SeekPoint, Spill};
use super::spill_file::SpillFile;
use super::{Boundary, Budget, bytes};

/// The records between two seek points take at least this many times the memory of one seek point.
const LEAST_SEEK_POINT_RATIO: u64 = 256;
const MOST_BANDS: u64 = 16;
/// All bands together take one in this many of the files that may be open, or one for each worker.
const OPEN_FILES_PER_BAND: u64 = 8;

/// A spill file, and the range of groups that it may hold.
pub struct Band {
    pub file: Arc<SpillFile>,
    len: u64,
    /// A boundary near its least group.
    first: Boundary,
    /// A boundary near its greatest group.
    last: Boundary,
}

impl Band {
    /// Whether any of its records may lie between two boundaries.
    pub fn overlaps(&self, start: &Boundary, end: &Boundary) -> bool {
        *start <= self.last && self.first < *end
    }
}

/// One worker's writer of runs.
pub struct SpillWriter {
    folder: PathBuf,
    /// Each band is created when it is first needed.
    bands: Vec<Option<Band>>,
    /// The index of the band that is being written.
    band: usize,
    len: u64,
    budget: Budget,
    /// The run that is being written.
    run: Spill,
    expected_records: u64,
    /// The next block that starts at or after this offset gets a seek point.
    next_seek_point: u64,
    /// Sealed blocks, and then the open one.
    buffer: Vec<u8>,
    filled: usize,
    last_record: usize,
    block_start: usize,
    /// The open block takes records up to here; 0 if there is none.
    block_limit: usize,
    compressor: BlockCompressor,
    pub runs_written: u64,
}

impl SpillWriter {
    pub fn new(folder: &Path, budget: &Budget) -> Self {
        let open_files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let bands = (open_files / OPEN_FILES_PER_BAND / budget.workers as u64).clamp(1, MOST_BANDS);
        Self {
            folder: folder.to_owned(),
            bands: (0..bands).map(|_| None).collect(),
            band: 0,
            len: 0,
            budget: *budget,
            run: Spill::default(),
            expected_records: u64::MAX,
            next_seek_point: 0,
            buffer: Vec::new(),
            filled: 0,
            last_record: 0,
            block_start: 0,
            block_limit: 0,
            compressor: BlockCompressor::default(),
            runs_written: 0,
        }
    }

    pub fn bytes_written(&self) -> u64 {
        self.len
    }

    /// Says how many records the next run has. Without this, all of it goes to the first band.
    pub fn expect(&mut self, records: u64) {
        self.expected_records = records;
    }

    /// Adds the run's next record.
    #[inline(always)]
    pub fn push(&mut self, record: Record) -> Result<()> {
        let bytes = record.bytes();
        if self.filled + bytes.len() > self.block_limit {
            self.begin_block(record)?;
        }
        bytes::copy(&mut self.buffer[self.filled..], bytes);
        self.last_record = self.filled;
        self.filled += bytes.len();
        self.run.records += 1;
        Ok(())
    }

    /// Ends the run, if it has any records.
    pub fn end_run(&mut self) -> Result<Option<Spill>> {
        self.expected_records = u64::MAX;
        if self.run.records == 0 {
            return Ok(None);
        }
        self.end_extent()?;
        self.buffer = Vec::new();
        self.runs_written += 1;
        Ok(Some(Spill { end: self.len, ..std::mem::take(&mut self.run) }))
    }

    /// The bands that it has written to.
    pub fn into_bands(self) -> impl Iterator<Item = Band> {
        self.bands.into_iter().flatten()
    }

    #[inline(never)]
    fn begin_block(&mut self, first: Record) -> Result<()> {
        let band = (self.run.records * self.bands.len() as u64 / self.expected_records) as usize;
        if self.run.records == 0 {
            self.next_seek_point = self.len;
            self.begin_extent(band, first)?;
        } else if band != self.band {
            self.end_extent()?;
            self.begin_extent(band, first)?;
        }
        self.seal_block();
        if self.filled >= self.budget.write {
            self.flush()?;
        }
        let offset = self.len + self.filled as u64;
        let size = self.budget.spill_block.max(FRAME + first.header.size());
        self.run.largest_block = self.run.largest_block.max(size);
        if offset >= self.next_seek_point {
            // Seek points thin out as the spills grow, so that they stay near their budget.
            let boundary = Boundary::near(first.group());
            self.next_seek_point = offset
                + boundary.size() as u64
                    * LEAST_SEEK_POINT_RATIO.max(offset / self.budget.seek_points as u64);
            self.run.seek_points.push(SeekPoint { boundary, offset });
        }
        (self.block_start, self.block_limit) = (self.filled, self.filled + size);
        if self.buffer.len() < self.block_limit + PADDING {
            self.buffer.resize(self.block_limit + PADDING, 0);
        }
        self.filled += FRAME;
        Ok(())
    }

    fn seal_block(&mut self) {
        if std::mem::take(&mut self.block_limit) > 0 {
            if self.len >= self.budget.plain_spills as u64 {
                let start = self.block_start + FRAME;
                self.filled = start + self.compressor.compress(&mut self.buffer[start..self.filled]);
            }
            checksummed::seal(&mut self.buffer[self.block_start..self.filled]);
        }
    }

    fn begin_extent(&mut self, index: usize, first: Record) -> Result<()> {
        let first = Boundary::near(first.group());
        let band = match self.bands[index].take() {
            Some(band) => Band { first: band.first.min(first), ..band },
            None => {
                let file = Arc::new(SpillFile::create(&self.folder)?);
                Band { file, len: 0, last: first.clone(), first }
            }
        };
        let extent = Extent { offsets: self.len..self.len, file: band.file.clone(), file_offset: band.len };
        self.run.extents.push(extent);
        (self.band, self.bands[index]) = (index, Some(band));
        Ok(())
    }

    fn end_extent(&mut self) -> Result<()> {
        let last = Boundary::near(Record::at(&self.buffer, self.last_record).group());
        let band = self.bands[self.band].as_mut().expect("an extent has begun");
        if band.last < last {
            band.last = last;
        }
        self.seal_block();
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        let (band, extent) =
            self.bands[self.band].as_mut().zip(self.run.extents.last_mut()).expect("an extent has begun");
        let blocks = &self.buffer[..std::mem::take(&mut self.filled)];
        let file = band.file.get();
        let written = file.as_ref().expect("bands close after spilling").write_all_at(blocks, band.len);
        written.map_err(|cause| band.file.cannot("write", cause))?;
        band.len += blocks.len() as u64;
        self.len += blocks.len() as u64;
        extent.offsets.end = self.len;
        Ok(())
    }
}
