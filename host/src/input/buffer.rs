//! The memory into which one reader reads blocks. A record that is too long for it takes an oversized buffer,
//! of which the whole process has one at a time.

use std::collections::VecDeque;
use std::io;
use std::sync::{Condvar, Mutex, PoisonError};

use memmap2::MmapMut;

use super::block::{Block, BlockRows};
use super::ends::PADDING;
use super::lines::LineCounter;

/// Blocks that have been read and wait to be mapped, and the room for the next.
pub struct Buffer {
    /// How much text to read at a time.
    pub block_bytes: usize,
    /// How much of a stream may be read ahead.
    pub stream_bytes: usize,
    /// It is allocated on first use. Pages that are never written cost nothing.
    own: Option<MmapMut>,
    used: usize,
    /// Holds the newest block, if that outgrew `own`.
    oversized: Option<Oversized>,
    waiting: VecDeque<(usize, BlockInfo)>,
    /// The block that is being mapped.
    taken: Option<(usize, BlockInfo)>,
}

/// Describes the block that was read last.
pub struct BlockInfo {
    pub len: usize,
    /// Where it starts in the file's text.
    pub offset: u64,
    /// The line that it starts on, if lines are being counted.
    pub lines: Option<LineCounter>,
    /// For CSV, a bit for each line end outside quotes.
    pub line_ends: Option<Vec<u64>>,
    /// Its rows, if it has them in the place of text.
    pub batch: Option<BlockRows>,
}

impl Buffer {
    pub fn new(block_bytes: usize, stream_bytes: usize) -> Self {
        let (block_bytes, waiting) = (block_bytes.max(1), VecDeque::new());
        Self { block_bytes, stream_bytes, own: None, used: 0, oversized: None, waiting, taken: None }
    }

    /// Forgets every block, and gives back an oversized one's memory.
    pub fn clear(&mut self) {
        self.waiting.clear();
        // A batch keeps its pages alive, which may be very large.
        self.taken = None;
        self.used = 0;
        self.oversized = None;
    }

    /// Room for the next block: `len` bytes and padding, of which the first `filled` are kept from
    /// the last call. `most` is the largest `len` that this block can come to.
    pub fn room(&mut self, filled: usize, len: usize, most: usize) -> io::Result<&mut [u8]> {
        let own = match &mut self.own {
            Some(own) => own,
            none => none.insert(MmapMut::map_anon(self.stream_bytes + 2 * self.block_bytes + PADDING)?),
        };
        let free = &mut own[self.used..];
        if self.oversized.is_none() && len + PADDING > free.len() {
            let permit = OversizedPermit::wait();
            let mut bytes = MmapMut::map_anon(most + PADDING)?;
            bytes[..filled].copy_from_slice(&free[..filled]);
            self.oversized = Some(Oversized { bytes, _permit: permit });
        }
        let room = self.oversized.as_mut().map_or(free, |oversized| &mut oversized.bytes[..]);
        Ok(&mut room[..len + PADDING])
    }

    /// The block that was read last, which has been neither kept nor discarded.
    pub fn newest<'a>(&'a self, block_info: &'a BlockInfo) -> Block<'a> {
        self.block(self.used, block_info, true)
    }

    /// Queues the block that was read last.
    pub fn keep(&mut self, block_info: BlockInfo) {
        let at = self.used;
        if self.oversized.is_none() {
            self.used += block_info.len;
        }
        self.waiting.push_back((at, block_info));
    }

    /// Drops the block that was read last.
    pub fn discard(&mut self) {
        self.oversized = None;
    }

    /// Whether `bytes` more of a stream may be read before the waiting blocks are mapped.
    pub fn has_room_for(&self, bytes: u64) -> bool {
        self.oversized.is_none() && self.used as u64 + bytes <= (self.stream_bytes + self.block_bytes) as u64
    }

    /// Whether it has the oversized buffer.
    pub fn is_oversized(&self) -> bool {
        self.oversized.is_some()
    }

    /// Whether no block waits.
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// The oldest waiting block.
    pub fn take(&mut self) -> Option<Block<'_>> {
        self.taken = self.waiting.pop_front();
        let (at, block_info) = self.taken.as_ref()?;
        Some(self.block(*at, block_info, self.waiting.is_empty()))
    }

    fn block<'a>(&'a self, at: usize, block_info: &'a BlockInfo, is_newest: bool) -> Block<'a> {
        let bytes = match &self.oversized {
            Some(oversized) if is_newest => &oversized.bytes[..],
            _ => &self.own.as_deref().unwrap_or_default()[at..],
        };
        Block::new(
            &bytes[..block_info.len + PADDING],
            block_info.line_ends.as_deref(),
            block_info.offset,
            block_info.lines,
            block_info.batch.as_ref(),
        )
    }
}

/// Room for the longest record allowed. It is reserved whole, so that it never moves, and becomes
/// resident only as it fills.
struct Oversized {
    bytes: MmapMut,
    _permit: OversizedPermit,
}

/// The right to hold the process's one oversized buffer. Its holder waits for no other lock of
/// this module.
struct OversizedPermit;

static TAKEN: Mutex<bool> = Mutex::new(false);
static RETURNED: Condvar = Condvar::new();

impl OversizedPermit {
    fn wait() -> Self {
        let taken = TAKEN.lock().unwrap_or_else(PoisonError::into_inner);
        *RETURNED.wait_while(taken, |taken| *taken).unwrap_or_else(PoisonError::into_inner) = true;
        Self
    }
}

impl Drop for OversizedPermit {
    fn drop(&mut self) {
        *TAKEN.lock().unwrap_or_else(PoisonError::into_inner) = false;
        RETURNED.notify_one();
    }
}
