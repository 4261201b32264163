//! Lines in a file that is neither compressed nor decoded. Each reader jumps to its own split, so all can
//! read at once.

use std::ops::Range;
use std::sync::Arc;

use partita_runtime::error::Result;
use partita_runtime::monitor::monitor;

use super::{Blocks, NextSplit, OpenFile, Selection};
use crate::input::buffer::Buffer;
use crate::input::cursor::TextCursor;
use crate::input::preamble::Preamble;
use crate::input::stored::Handle;
use crate::input::windows::Windows;

pub struct Seekable<'f> {
    selection: Selection<'f>,
    handle: Handle,
    preamble: Arc<Preamble>,
    /// Where the first record after the header starts.
    first_record: u64,
}

impl<'f> Seekable<'f> {
    pub fn open(selection: Selection<'f>, buffer: &mut Buffer) -> Result<Self> {
        let (file, handle) = (selection.file, selection.file.open()?);
        let mut cursor = TextCursor::at_start(file, file.text_from(&handle, 0..0));
        let preamble = Arc::new(Preamble::read(&mut cursor, file, buffer)?);
        Ok(Self { selection, handle, preamble, first_record: cursor.offset })
    }
}

impl<'f> OpenFile<'f> for Seekable<'f> {
    fn preamble(&self) -> &Arc<Preamble> {
        &self.preamble
    }

    fn next_split(&mut self) -> Option<NextSplit<'f>> {
        let (file, index) = (self.selection.file, self.selection.splits.next()?);
        let span = index * file.rules.split_size..(index + 1) * file.rules.split_size;
        let len = file.text_len().unwrap_or(0);
        let byte_order_mark = if index == 0 { file.text_start.unwrap_or(0) } else { 0 };
        monitor().advance(byte_order_mark + span.end.min(len) - span.start.min(len));
        // Any other split jumps away from here before it reads.
        let is_read =
            span.contains(&self.first_record) && matches!(self.selection.windows, Windows::Everything);
        let text = file.text_from(&self.handle, self.first_record..if is_read { span.end } else { 0 });
        let cursor = TextCursor::at(text, self.first_record);
        let split =
            SeekableSplit { selection: self.selection.clone(), handle: self.handle.clone(), cursor, span };
        Some(NextSplit { index, blocks: Some(Box::new(split)) })
    }
}

struct SeekableSplit<'f> {
    selection: Selection<'f>,
    handle: Handle,
    cursor: TextCursor,
    /// The offsets at which its records start.
    span: Range<u64>,
}

impl Blocks for SeekableSplit<'_> {
    fn read(&mut self, buffer: &mut Buffer) -> Result<bool> {
        let Selection { file, windows, .. } = self.selection;
        self.cursor.read_wanted(file, &self.span, windows, Some(&self.handle), buffer)
    }
}
