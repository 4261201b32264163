//! Cuts the rows of a file sequence into blocks, and has them encoded: by a worker that is idle if there is one, so
//! that one large folder keeps every core busy, and otherwise on the spot.

use std::collections::VecDeque;

use crossbeam_channel::{Receiver, Sender, bounded};
use partita_job::{Output, OutputFormat};
use partita_runtime::error::{Error, Result};

use super::block::RowBlock;
use super::file_format::{BlockEncoder, Encoded, ROW_GROUP_MEMORY};
use super::file_sequence::FileSequence;
use super::{FileFormat, Layout};
use crate::output::Folder;
use crate::report::PartitionSize;

/// The memory that one writer takes: its blocks, and what its encoder makes of one.
pub fn writer_memory(output: &Output) -> u64 {
    if output.format == OutputFormat::Parquet { ROW_GROUP_MEMORY as u64 * 4 / 3 } else { 4 << 20 }
}

type Outcome = (RowBlock, Result<Encoded>);
type Request = (RowBlock, Sender<Outcome>);

/// Joins the writers of a run. The channel holds nothing, so a block is taken only by a writer that waits.
#[derive(Clone)]
pub struct Helpers {
    requests: Sender<Request>,
    waiting: Receiver<Request>,
    writers: usize,
}

impl Helpers {
    /// One end for each of this many writers.
    pub fn new(writers: usize) -> Vec<Self> {
        let (requests, waiting) = bounded(0);
        vec![Self { requests, waiting, writers }; writers]
    }
}

/// Writes one file sequence after another, on one thread.
pub struct Writer<'f> {
    format: &'f FileFormat,
    encoder: BlockEncoder<'f>,
    helpers: Helpers,
    block: RowBlock,
    spare: Vec<RowBlock>,
    /// The blocks that are cut and not yet written, in order.
    pending: VecDeque<Receiver<Outcome>>,
    /// The file that the next row will be in if none ends for its size, and how many rows come before it there.
    file: u32,
    rows_before: u64,
}

impl<'f> Writer<'f> {
    pub fn new(format: &'f FileFormat, helpers: Helpers) -> Self {
        let (block, spare, pending) = Default::default();
        Self { format, encoder: format.encoder(), helpers, block, spare, pending, file: 0, rows_before: 0 }
    }

    /// Makes the folder of the rows with this key, and gives their file sequence and its partition. Only shards need
    /// the `row_count`.
    pub fn begin(
        &self,
        layout: &'f Layout,
        folder: &Folder,
        key: &[u8],
        row_count: u64,
    ) -> Result<(FileSequence<'f>, u32)> {
        let (inner, name, partition) = layout.place(key);
        Ok((
            FileSequence::new(self.format, folder.make(&inner)?, name, layout.output.roll, row_count),
            partition,
        ))
    }

    /// Adds a row to `sequence`, and tells whether that has ended a block.
    #[inline(always)]
    pub fn push(&mut self, row: &[u8], sequence: &mut FileSequence) -> Result<bool> {
        self.block.push(row);
        let ends_file = self.rows_before + self.block.count() as u64 == sequence.most_rows(self.file);
        if !ends_file && !self.format.is_full(&self.block) {
            return Ok(false);
        }
        self.end_block(sequence, true)?;
        if ends_file {
            (self.file, self.rows_before) = (self.file + 1, 0);
        }
        Ok(true)
    }

    #[inline(never)]
    fn end_block(&mut self, sequence: &mut FileSequence, wants_help: bool) -> Result<()> {
        let mut block = std::mem::take(&mut self.block);
        block.starts_file = self.rows_before == 0;
        self.rows_before += block.count() as u64;
        let (reply, outcome) = bounded(1);
        self.pending.push_back(outcome);
        let refused = if wants_help {
            self.helpers.requests.try_send((block, reply)).err().map(|full| full.into_inner())
        } else {
            Some((block, reply))
        };
        refused.into_iter().for_each(|request| serve(&mut self.encoder, request));
        self.write_pending(sequence, self.helpers.writers - 1)?;
        self.block = self.spare.pop().unwrap_or_default();
        Ok(())
    }

    /// Writes the blocks that are encoded, and waits until at most `most` others are left.
    fn write_pending(&mut self, sequence: &mut FileSequence, most: usize) -> Result<()> {
        while let count = self.pending.len()
            && let Some(first) = self.pending.pop_front_if(|first| count > most || !first.is_empty())
        {
            let (mut block, encoded) =
                first.recv().map_err(|_| Error::failed("a worker thread has stopped"))?;
            sequence.write(&block, encoded?, &mut self.encoder)?;
            block.clear();
            self.spare.push(block);
        }
        Ok(())
    }

    /// Writes what is left of `sequence`, and gives its size.
    pub fn finish(&mut self, mut sequence: FileSequence) -> Result<PartitionSize> {
        if self.block.count() > 0 {
            self.end_block(&mut sequence, false)?;
        }
        self.write_pending(&mut sequence, 0)?;
        (self.file, self.rows_before) = (0, 0);
        sequence.finish(&mut self.encoder)
    }

    /// Encodes other writers' blocks until all of them are done.
    pub fn help(self) {
        let Self { mut encoder, helpers: Helpers { requests, waiting, .. }, block, spare, .. } = self;
        drop((requests, block, spare));
        waiting.iter().for_each(|request| serve(&mut encoder, request));
    }
}

fn serve(encoder: &mut BlockEncoder, (block, reply): Request) {
    let encoded = encoder.encode(&block, 0..block.count(), block.starts_file);
    // Only a writer that has failed stops listening.
    _ = reply.send((block, encoded));
}
