//! Has the blocks of a file sequence encoded: by a worker that is idle if there is one, so
//! that one large folder keeps every core busy, and otherwise on the spot.

use std::collections::VecDeque;

use crossbeam_channel::{Receiver, Sender, bounded};
use partita_job::Output;
use partita_runtime::error::{Error, Result};
use partita_table::Rows;

use super::FileFormat;
use super::block::RowBlock;
use super::cutter::{BlockQueue, Cutter};
use super::file_format::{BlockEncoder, Encoded, ROW_GROUP_MEMORY};
use super::file_sequence::FileSequence;
use crate::report::PartitionSize;

/// The memory that one writer takes: its blocks, and what its encoder makes of one.
pub fn writer_memory(output: &Output) -> u64 {
    /// What a usual row takes while it is encoded.
    const ROW_MEMORY: u64 = 400;
    let row_group = (ROW_GROUP_MEMORY as u64).max(output.row_group_size.unwrap_or(0) * ROW_MEMORY);
    if output.format.is_columnar() { row_group * 4 / 3 } else { 4 << 20 }
}

type EncodeReply = (RowBlock, Result<Encoded>);
type EncodeRequest = (RowBlock, Sender<EncodeReply>);

/// Joins the writers of a run. The channel holds nothing, so a block is taken only by a writer that waits.
#[derive(Clone)]
pub struct Helpers {
    requests: Sender<EncodeRequest>,
    waiting: Receiver<EncodeRequest>,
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
    /// It cuts the file sequence at hand.
    pub cutter: Cutter,
    blocks: BlockQueue,
    /// The blocks that are being encoded or wait to be written, in order.
    pending: VecDeque<Receiver<EncodeReply>>,
}

impl<'f> Writer<'f> {
    pub fn new(format: &'f FileFormat, helpers: Helpers) -> Self {
        let (cutter, blocks, pending) = Default::default();
        Self { format, encoder: format.encoder(), helpers, cutter, blocks, pending }
    }

    /// Adds rows to `sequence`, and tells whether that has ended a block.
    #[inline(always)]
    pub fn push(&mut self, rows: Rows, sequence: &mut FileSequence) -> Result<bool> {
        self.cutter.push(rows, self.format, sequence.files, &mut self.blocks);
        if self.blocks.cut.is_empty() { Ok(false) } else { self.encode_cut(sequence, true).map(|()| true) }
    }

    #[inline(never)]
    fn encode_cut(&mut self, sequence: &mut FileSequence, wants_help: bool) -> Result<()> {
        while let Some(block) = self.blocks.cut.pop_front() {
            let (reply, outcome) = bounded(1);
            self.pending.push_back(outcome);
            let refused = if wants_help {
                self.helpers.requests.try_send((block, reply)).err().map(|full| full.into_inner())
            } else {
                Some((block, reply))
            };
            refused.into_iter().for_each(|request| serve(&mut self.encoder, request));
            self.write_pending(sequence, self.helpers.writers - 1)?;
        }
        // The cutter has found no spare block if this writer had just the one.
        if self.cutter.block.count == 0 && self.cutter.block.bytes.capacity() == 0 {
            self.cutter.block = self.blocks.spare.pop().unwrap_or_default();
        }
        self.blocks.spare.truncate(self.helpers.writers - 1);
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
            self.blocks.spare.push(block);
        }
        Ok(())
    }

    /// Writes what is left of `sequence`, and gives its size.
    pub fn finish(&mut self, mut sequence: FileSequence) -> Result<PartitionSize> {
        self.cutter.finish(&mut self.blocks);
        self.encode_cut(&mut sequence, false)?;
        self.write_pending(&mut sequence, 0)?;
        sequence.finish(&mut self.encoder)
    }

    /// Encodes other writers' blocks until all of them are done.
    pub fn help(self) {
        let Self { mut encoder, helpers: Helpers { requests, waiting, .. }, cutter, blocks, .. } = self;
        drop((requests, cutter, blocks));
        waiting.iter().for_each(|request| serve(&mut encoder, request));
    }
}

fn serve(encoder: &mut BlockEncoder, (block, reply): EncodeRequest) {
    let encoded = encoder.encode_all(&block);
    // Only a writer that has failed stops listening.
    _ = reply.send((block, encoded));
}
