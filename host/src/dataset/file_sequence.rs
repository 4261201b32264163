//! A file sequence is the files of one folder and partition. It ends each file at a row, once that has its share of the
//! rows or can take no more bytes.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use partita_job::Roll;
use partita_runtime::disk;
use partita_runtime::error::{IoContext, Result};
use partita_store::names::{FileName, Number};

use super::FileFormat;
use super::block::RowBlock;
use super::file_format::{BlockEncoder, Body, Encoded, Kind, parquet_error};
use crate::report::PartitionSize;

/// Compressed rows must be encoded again for each try at filling a file, so this share of its room will do.
const FULL_ENOUGH: f64 = 0.97;
/// After this many tries that go by the mean size of a row, the search halves its range instead.
const GUIDED_TRIES: u32 = 4;

/// How many rows each file of a sequence may have.
#[derive(Clone, Copy)]
pub struct FileRows {
    pub roll: Roll,
    /// How many all have together. Only shards need it.
    pub count: u64,
}

impl FileRows {
    /// The most rows of the file with this index.
    #[inline(always)]
    pub(super) fn most(self, index: u32) -> u64 {
        match self.roll.shards {
            Some(shards) => self.count / shards + u64::from(u64::from(index) < self.count % shards),
            None => self.roll.max_rows.unwrap_or(u64::MAX),
        }
    }
}

/// A file that has been started.
struct StartedFile {
    path: PathBuf,
    /// It has none while its sequence rests.
    handle: Option<File>,
    footer: Footer,
}

/// What gathers the end of a file.
enum Footer {
    None,
    Parquet(Box<partita_parquet::Writer>),
    Arrow(partita_ipc::Writer),
}

impl StartedFile {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let handle = self.handle.take().map_or_else(|| disk::append_to(&self.path), Ok)?;
        self.handle.insert(handle).write_all(bytes).cannot("write", &self.path)
    }

    fn rest(&mut self) -> Result<()> {
        self.handle.take().map_or(Ok(()), |handle| disk::close(handle, &self.path))
    }
}

pub struct FileSequence<'f> {
    format: &'f FileFormat,
    folder: PathBuf,
    /// The files' name. It has a second number if they roll.
    name: FileName<'f>,
    pub(super) files: FileRows,
    /// How many files are finished.
    finished: u32,
    open: Option<StartedFile>,
    /// The rows of the current file, and the most bytes that it can end up with.
    rows: u64,
    size: u64,
    /// The mean size of a row in the latest block.
    row_size: f64,
    total: PartitionSize,
}

impl<'f> FileSequence<'f> {
    /// A file sequence in `folder`, which exists.
    pub fn new(format: &'f FileFormat, folder: PathBuf, name: FileName<'f>, files: FileRows) -> Self {
        let (extension, compression) = format.endings;
        let (name, size) = (FileName { extension, compression, ..name }, format.empty_size());
        let total = PartitionSize::default();
        Self { format, folder, name, files, finished: 0, open: None, rows: 0, size, row_size: 0.0, total }
    }

    /// Writes a block. It is `encoded` already, and is encoded again only if it must be divided among files.
    pub(super) fn write(
        &mut self,
        block: &RowBlock,
        encoded: Encoded,
        encoder: &mut BlockEncoder,
    ) -> Result<()> {
        let size = self.size_of(&encoded)?;
        self.row_size = size as f64 / block.count as f64;
        let is_in_place =
            !matches!(encoded.body, Body::Bytes { has_header, .. } if has_header != self.open.is_none());
        if is_in_place && block.count as u64 <= self.rows_left() && size <= self.room() {
            return self.append(block.count, encoded, encoder);
        }
        let mut rows = 0..block.count;
        while !rows.is_empty() {
            let wanted = self.rows_left().min(rows.len() as u64) as usize;
            let taken = self.fit(block, rows.start..rows.start + wanted, encoder)?;
            let count = taken.as_ref().map_or(0, |(count, _)| *count);
            taken.map_or(Ok(()), |(count, encoded)| self.append(count, encoded, encoder))?;
            if count < wanted {
                self.close()?;
            }
            rows.start += count;
        }
        Ok(())
    }

    fn rows_left(&self) -> u64 {
        self.files.most(self.finished) - self.rows
    }

    fn room(&self) -> u64 {
        self.files.roll.max_size.map_or(u64::MAX, |most| most.saturating_sub(self.size))
    }

    fn size_of(&self, encoded: &Encoded) -> Result<u64> {
        self.files.roll.max_size.map_or(Ok(0), |_| self.format.size_of(encoded))
    }

    /// Encodes about as many of these rows as the file has room for. A new file takes one, however large.
    fn fit(
        &self,
        block: &RowBlock,
        rows: Range<usize>,
        encoder: &mut BlockEncoder,
    ) -> Result<Option<(usize, Encoded)>> {
        let (room, is_new) = (self.room(), self.open.is_none());
        let (mut best, mut fitting, mut too_many, mut row_size) =
            (None, 0_usize, rows.len() + 1, self.row_size);
        for tries in 0.. {
            let guided = (room as f64 / row_size) as usize;
            let count = if tries < GUIDED_TRIES { guided } else { fitting.midpoint(too_many) }
                .clamp(fitting + 1, too_many - 1);
            let encoded = encoder.encode(block, rows.start..rows.start + count, is_new)?;
            let size = self.size_of(&encoded)?;
            row_size = size as f64 / count as f64;
            if size <= room || is_new && count == 1 {
                (best, fitting) = (Some((count, encoded)), count);
            } else {
                too_many = count;
            }
            let is_full_enough =
                fitting == count && !self.format.is_plain() && size as f64 >= FULL_ENOUGH * room as f64;
            if is_full_enough || fitting + 1 == too_many {
                break;
            }
        }
        Ok(best)
    }

    fn path_of(&self, sequence: Number) -> PathBuf {
        let sequence = if self.files.roll == Roll::default() { self.name.sequence } else { Some(sequence) };
        self.folder.join(FileName { sequence, ..self.name }.to_string())
    }

    fn open(&mut self) -> Result<&mut StartedFile> {
        if self.open.is_none() {
            let path = self.path_of(Number::new(self.finished));
            let (header, footer) = match &self.format.kind {
                Kind::Lines(_) => (&[][..], Footer::None),
                Kind::Parquet(table, _) => (
                    &[][..],
                    Footer::Parquet(partita_parquet::Writer::new(table).map_err(parquet_error)?.into()),
                ),
                Kind::Arrow(table) => (table.header(), Footer::Arrow(partita_ipc::Writer::new(table))),
            };
            self.open
                .insert(StartedFile { handle: Some(disk::create_new(&path)?), path, footer })
                .write(header)?;
        }
        Ok(self.open.as_mut().expect("it has just been opened"))
    }

    /// Closes its file until the next write, since any number of sequences may be under way.
    pub(super) fn rest(&mut self) -> Result<()> {
        self.open.as_mut().map_or(Ok(()), StartedFile::rest)
    }

    fn append(&mut self, rows: usize, encoded: Encoded, encoder: &mut BlockEncoder) -> Result<()> {
        let file = self.open()?;
        match (&mut file.footer, &encoded.body) {
            (Footer::Arrow(writer), Body::RecordBatch(batch)) => {
                writer.append(batch);
                file.write(&batch.bytes)
            }
            (Footer::None, Body::Bytes { bytes, .. }) => file.write(bytes),
            (Footer::Parquet(parquet), Body::RowGroup(group)) => {
                parquet.append(group).map_err(parquet_error)?.iter().try_for_each(|part| file.write(part))
            }
            _ => unreachable!("a file and its blocks have one format"),
        }?;
        (self.rows, self.size) = (self.rows + rows as u64, self.size + self.size_of(&encoded)?);
        (self.total.records, self.total.bytes) =
            (self.total.records + rows as u64, self.total.bytes + encoded.plain_len);
        encoder.recycle(encoded);
        if self.rows_left() == 0 { self.close() } else { Ok(()) }
    }

    fn close(&mut self) -> Result<()> {
        let Some(mut file) = self.open.take() else { return Ok(()) };
        (self.finished, self.rows, self.size) = (self.finished + 1, 0, self.format.empty_size());
        match (std::mem::replace(&mut file.footer, Footer::None), &self.format.kind) {
            (Footer::Parquet(writer), _) => file.write(&writer.finish().map_err(parquet_error)?)?,
            (Footer::Arrow(writer), Kind::Arrow(table)) => file.write(&writer.finish(table))?,
            _ => {}
        }
        file.rest()
    }

    /// Ends the last file. A file sequence has at least one file, and all its shards, even if they stay empty.
    pub(super) fn finish(mut self, encoder: &mut BlockEncoder) -> Result<PartitionSize> {
        self.close()?;
        while u64::from(self.finished) < self.files.roll.shards.unwrap_or(1) {
            if let Kind::Lines(_) = self.format.kind {
                self.append(0, encoder.encode(&RowBlock::default(), 0..0, true)?, encoder)?;
            } else {
                self.open()?;
            }
            self.close()?;
        }
        // All get as many digits as the last, so that names sort in the order of the rows.
        for (old, new) in
            (0..self.finished).map(|index| (Number::new(index), Number::among(index, self.finished)))
        {
            if old != new {
                fs::rename(self.path_of(old), self.path_of(new)).cannot("rename", &self.path_of(old))?;
            }
        }
        Ok(self.total)
    }
}
