//! Has the blocks of a file sequence encoded: by a worker that is idle if there is one, so
//! that one large folder keeps every core busy, and otherwise on the spot. A worker that is idle takes half the columns of the last block.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use crossbeam_channel::{Receiver, RecvError, Sender, bounded};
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

/// A smaller block is encoded sooner than another thread wakes.
const LEAST_HALVED_BYTES: usize = 256 << 10;

/// Asks for a block to be encoded, or just one half of its columns.
struct EncodeRequest {
    block: Arc<RowBlock>,
    half: Option<Range<usize>>,
    reply: Sender<Result<Encoded>>,
}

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
    pending: VecDeque<(Arc<RowBlock>, Receiver<Result<Encoded>>)>,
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
        if self.blocks.cut.is_empty() { Ok(false) } else { self.encode_cut(sequence, false).map(|()| true) }
    }

    #[inline(never)]
    fn encode_cut(&mut self, sequence: &mut FileSequence, is_last: bool) -> Result<()> {
        while let Some(block) = self.blocks.cut.pop_front() {
            let (block, (reply, outcome)) = (Arc::new(block), bounded(1));
            self.pending.push_back((block.clone(), outcome));
            let request = EncodeRequest { block, half: None, reply };
            if is_last {
                _ = request.reply.send(self.encode_last(request.block));
            } else if let Err(refused) = self.helpers.requests.try_send(request) {
                serve(&mut self.encoder, refused.into_inner());
            }
            self.write_pending(sequence, self.helpers.writers - 1)?;
        }
        // The cutter has found no spare block if this writer had just the one.
        if self.cutter.block.count == 0 && self.cutter.block.bytes.capacity() == 0 {
            self.cutter.block = self.blocks.spare.pop().unwrap_or_default();
        }
        self.blocks.spare.truncate(self.helpers.writers - 1);
        Ok(())
    }

    /// Encodes a block that nothing follows, and shares that work if a helper is idle.
    fn encode_last(&mut self, block: Arc<RowBlock>) -> Result<Encoded> {
        let (reply, outcome) = bounded(1);
        if let Some([first, second]) =
            self.format.halves().filter(|_| block.bytes.len() >= LEAST_HALVED_BYTES)
            && self
                .helpers
                .requests
                .try_send(EncodeRequest { block: block.clone(), half: Some(second), reply })
                .is_ok()
        {
            let first = self.encoder.encode_half(&block, first);
            return match (first, outcome.recv().map_err(stopped)?) {
                (Ok(first), Ok(second)) => Ok(first.join(second)),
                // The fault that is reported must not depend on the threads.
                _ => self.encoder.encode_all(&block),
            };
        }
        self.encoder.encode_all(&block)
    }

    /// Writes the blocks that are encoded, and waits until at most `most` others are left.
    fn write_pending(&mut self, sequence: &mut FileSequence, most: usize) -> Result<()> {
        while let count = self.pending.len()
            && let Some((block, outcome)) =
                self.pending.pop_front_if(|(_, outcome)| count > most || !outcome.is_empty())
        {
            sequence.write(&block, outcome.recv().map_err(stopped)??, &mut self.encoder)?;
            if let Some(mut block) = Arc::into_inner(block) {
                block.clear();
                self.blocks.spare.push(block);
            }
        }
        Ok(())
    }

    /// Writes what is left of `sequence`, and gives its size.
    pub fn finish(&mut self, mut sequence: FileSequence) -> Result<PartitionSize> {
        self.cutter.finish(&mut self.blocks);
        self.encode_cut(&mut sequence, true)?;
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

fn stopped(_: RecvError) -> Error {
    Error::failed("a worker thread has stopped")
}

fn serve(encoder: &mut BlockEncoder, EncodeRequest { block, half, reply }: EncodeRequest) {
    let encoded = match half {
        Some(columns) => encoder.encode_half(&block, columns),
        None => encoder.encode_all(&block),
    };
    drop(block);
    // Only a writer that has failed stops listening.
    _ = reply.send(encoded);
}
