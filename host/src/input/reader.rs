//! Takes splits from the queue for one thread, and reads them block by block.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard};

use partita_runtime::error::Result;

use super::block::Block;
use super::buffer::Buffer;
use super::file::InputFile;
use super::format::{Blocks, NextSplit};
use super::preamble::Preamble;
use super::queue::{FileQueue, FileState, SplitQueue};

/// Takes splits from a [`SplitQueue`], for one thread.
///
/// A call may wait for another reader that holds a stream, or the one oversized buffer, while it
/// maps. So a thread that holds a split must never wait for a thread that is reading.
pub struct Reader<'q, 'p> {
    queue: &'q SplitQueue<'p>,
    /// The files that this reader has yet to leave.
    file_queues: &'q [FileQueue<'p>],
    buffer: Buffer,
}

impl<'q, 'p> Reader<'q, 'p> {
    /// A reader whose blocks hold about `buffer_bytes`. It reads up to `stream_bytes` of a stream
    /// ahead, and keeps a larger split's stream locked until the rest fits.
    ///
    /// It uses `buffer_bytes` of memory on plain files of short records, and at most `stream_bytes`
    /// and three times `buffer_bytes`. A longer record than that takes the oversized buffer.
    pub fn new(queue: &'q SplitQueue<'p>, buffer_bytes: usize, stream_bytes: usize) -> Self {
        queue.readers.fetch_add(1, Relaxed);
        if let Some(first) = queue.file_queues.first() {
            first.present.fetch_add(1, Relaxed);
        }
        Self { queue, file_queues: &queue.file_queues, buffer: Buffer::new(buffer_bytes, stream_bytes) }
    }

    /// The next split that owns a record.
    pub fn next_split(&mut self) -> Result<Option<Split<'_, 'p>>> {
        let claim = self.next_claim().inspect_err(|_| self.buffer.clear())?;
        Ok(claim.map(|claim| Split { claim, buffer: &mut self.buffer }))
    }

    fn next_claim(&mut self) -> Result<Option<Claim<'q, 'p>>> {
        while let Some((file_queue, later)) = self.file_queues.split_first() {
            let claim = match file_queue.lock(self.queue.readers.load(Relaxed)) {
                Some(state) => Claim::next(file_queue, state, &mut self.buffer)?,
                None => None,
            };
            if let Some(mut claim) = claim {
                claim.read_more(&mut self.buffer)?;
                if !self.buffer.is_empty() {
                    return Ok(Some(claim));
                }
                continue;
            }
            file_queue.present.fetch_sub(1, Relaxed);
            if let Some(next) = later.first() {
                next.present.fetch_add(1, Relaxed);
            }
            self.file_queues = later;
        }
        Ok(None)
    }
}

/// The records that one mapper instance serves.
pub struct Split<'r, 'p> {
    claim: Claim<'r, 'p>,
    buffer: &'r mut Buffer,
}

impl<'p> Split<'_, 'p> {
    /// Its number, which rises in input order.
    pub fn number(&self) -> u32 {
        self.claim.number
    }

    /// The file that it is part of.
    pub fn file(&self) -> &'p InputFile {
        self.claim.file
    }

    /// The preamble of the split's file.
    pub fn preamble(&self) -> &Arc<Preamble> {
        &self.claim.preamble
    }

    /// Returns the next block of its records, or `None` at its end.
    pub fn next_block(&mut self) -> Result<Option<Block<'_>>> {
        if self.buffer.is_empty() {
            self.buffer.clear();
            self.claim.read_more(self.buffer)?;
        }
        let holds_up_others =
            self.buffer.is_oversized() || matches!(self.claim.unread, Unread::LockedFile(_));
        let mut block = self.buffer.take();
        block.iter_mut().for_each(|block| block.holds_up_others = holds_up_others);
        Ok(block)
    }
}

impl Drop for Split<'_, '_> {
    fn drop(&mut self) {
        self.buffer.clear();
    }
}

/// A split that a reader has taken, which may turn out to own no record.
struct Claim<'q, 'p> {
    file: &'p InputFile,
    number: u32,
    preamble: Arc<Preamble>,
    unread: Unread<'q, 'p>,
}

/// Where the rest of a split's blocks come from.
enum Unread<'q, 'p> {
    Own(Box<dyn Blocks + 'p>),
    LockedFile(MutexGuard<'q, FileState<'p>>),
    Nothing,
}

impl<'q, 'p> Claim<'q, 'p> {
    fn next(
        file_queue: &FileQueue<'p>,
        mut state: MutexGuard<'q, FileState<'p>>,
        buffer: &mut Buffer,
    ) -> Result<Option<Self>> {
        if let FileState::Unopened = *state {
            // It stays closed if opening fails, so that only this reader reports the fault.
            *state = FileState::Closed;
            *state = file_queue.open(buffer)?;
        }
        let FileState::Open(open) = &mut *state else { return Ok(None) };
        let Some(NextSplit { index, blocks }) = open.next_split() else {
            *state = FileState::Closed;
            return Ok(None);
        };
        let (file, preamble) = (file_queue.selection.file, open.preamble().clone());
        let number = (u64::from(file.splits.start) + index).min(file.splits.end.into()) as u32;
        Ok(Some(Self {
            file,
            number,
            preamble,
            unread: blocks.map_or(Unread::LockedFile(state), Unread::Own),
        }))
    }

    /// Reads into an empty buffer, and lets go of the file once the split has nothing left.
    fn read_more(&mut self, buffer: &mut Buffer) -> Result<()> {
        let mut unread = std::mem::replace(&mut self.unread, Unread::Nothing);
        let more = match &mut unread {
            Unread::Own(blocks) => self.read(&mut **blocks, buffer)?,
            Unread::LockedFile(state) => {
                let FileState::Open(open) = &mut **state else { return Ok(()) };
                let blocks = open.shared_blocks().expect("a split has blocks of its own or of its file");
                self.read(blocks, buffer).inspect_err(|_| **state = FileState::Closed)?
            }
            Unread::Nothing => false,
        };
        if more {
            self.unread = unread;
        }
        Ok(())
    }

    fn read(&self, blocks: &mut dyn Blocks, buffer: &mut Buffer) -> Result<bool> {
        let more = blocks.read(buffer)?;
        if self.number == self.file.splits.end && !buffer.is_empty() {
            return Err(self.file.too_many_splits());
        }
        Ok(more)
    }
}
