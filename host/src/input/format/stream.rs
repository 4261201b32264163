//! Text that must be read from its start: a pipe, a compressed or decoded file, or CSV, whose quoted
//! fields may hold line ends. A task on Spark may start in the middle of the last kind.
//!
//! A stream has no thread of its own. A reader locks it, reads a whole split into its buffer, and
//! unlocks it before mapping, so that the next reader inflates or reads while this one maps.

use std::ops::Range;
use std::sync::Arc;

use partita_runtime::error::Result;
use partita_runtime::monitor::monitor;

use super::{Blocks, NextSplit, OpenFile, Selection};
use crate::input::buffer::Buffer;
use crate::input::cursor::TextCursor;
use crate::input::preamble::Preamble;
use crate::input::record_start;
use crate::input::stored::ByteCounter;

pub struct Stream<'f> {
    selection: Selection<'f>,
    cursor: TextCursor,
    preamble: Arc<Preamble>,
    stored_bytes_read: ByteCounter,
    /// The offsets at which the records of the latest split start.
    span: Range<u64>,
}

impl<'f> Stream<'f> {
    pub fn open(selection: Selection<'f>, buffer: &mut Buffer) -> Result<Self> {
        let (file, stored_bytes_read) = (selection.file, ByteCounter::default());
        let mut cursor =
            TextCursor::at_start(file, file.text_on_threads(&stored_bytes_read, false, selection.threads)?);
        let preamble = Arc::new(Preamble::read(&mut cursor, file, buffer)?);
        if selection.splits.start > 0 {
            record_start::advance(&mut cursor, file, selection.splits.start * file.rules.split_size, buffer)?;
        }
        Ok(Self { selection, cursor, preamble, stored_bytes_read, span: 0..0 })
    }
}

impl<'f> OpenFile<'f> for Stream<'f> {
    fn preamble(&self) -> &Arc<Preamble> {
        &self.preamble
    }

    fn next_split(&mut self) -> Option<NextSplit<'f>> {
        if self.cursor.is_at_end() {
            monitor().advance(self.stored_bytes_read.take());
            return None;
        }
        let size = self.selection.file.rules.split_size;
        let index = self.cursor.offset.max(self.span.end) / size;
        // A file of unknown length goes on, so that running out of numbers is an error.
        if self.selection.file.text_start.is_some() && index >= self.selection.splits.end {
            return None;
        }
        self.span = index * size..(index + 1) * size;
        Some(NextSplit { index, blocks: None })
    }

    fn shared_blocks(&mut self) -> Option<&mut (dyn Blocks + 'f)> {
        Some(self)
    }
}

impl Blocks for Stream<'_> {
    /// Reads all the rest of the split once that fits in the buffer, so that the file can be unlocked.
    fn read(&mut self, buffer: &mut Buffer) -> Result<bool> {
        let Selection { file, windows, .. } = self.selection;
        let end = self.span.end.min(file.text_len().unwrap_or(u64::MAX));
        let mut more = self.cursor.read_wanted(file, &self.span, windows, None, buffer)?;
        while more && buffer.has_room_for(end.saturating_sub(self.cursor.offset)) {
            more = self.cursor.read_wanted(file, &self.span, windows, None, buffer)?;
        }
        monitor().advance(self.stored_bytes_read.take());
        Ok(more)
    }
}
