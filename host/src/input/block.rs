//! A block holds some whole records of a split in memory, and yields them one by one.

use std::cell::Cell;

use partita_table::TextForm;

use super::ends::{Batch, EndIndex, PADDING};
use super::lines::LineCounter;

/// The rows of a block that has no text.
pub struct BlockRows {
    pub batch: partita_table::Batch,
    /// About how many bytes they take.
    pub size: usize,
    /// The index in its file of each, unless they follow one another.
    pub numbers: Option<Vec<u64>>,
    /// How many others among them `where` has dropped already.
    pub filtered: usize,
}

/// One or more whole records of a split, with their line ends.
pub struct Block<'b> {
    padded: &'b [u8],
    /// For CSV, a bit for each line end outside quotes.
    line_ends: Option<&'b [u64]>,
    offset: u64,
    lines_at_start: Option<LineCounter>,
    /// How far `line_at` has counted, so that its next call can go on from there.
    counted: Cell<Option<(usize, LineCounter)>>,
    /// Its rows, if it has them in the place of text.
    pub batch: Option<&'b BlockRows>,
    /// Whether other readers may have to wait until it has been mapped.
    pub holds_up_others: bool,
}

impl<'b> Block<'b> {
    pub(super) fn new(
        padded: &'b [u8],
        line_ends: Option<&'b [u64]>,
        offset: u64,
        lines: Option<LineCounter>,
        batch: Option<&'b BlockRows>,
    ) -> Self {
        Self {
            padded,
            line_ends,
            offset,
            lines_at_start: lines,
            counted: Cell::new(None),
            batch,
            holds_up_others: false,
        }
    }

    /// The index in its file of the row with this index, if the block is a batch.
    pub fn row_number(&self, index: usize) -> u64 {
        match self.batch.and_then(|rows| rows.numbers.as_ref()) {
            Some(numbers) => numbers[index],
            None => self.lines_at_start.map_or(0, |lines| lines.line - 1) + index as u64,
        }
    }

    /// The text, the offset and the line of the row with this index, if the block is a batch.
    pub fn batch_row(&self, index: usize) -> Option<(Vec<u8>, u64, Option<u64>)> {
        let mut text = Vec::new();
        self.batch?.batch.slice(index..index + 1).write_lines(TextForm::Row, usize::MAX, &mut text)?;
        text.pop();
        Some((text, self.offset + index as u64, Some(self.row_number(index) + 1)))
    }

    /// Each record without its line end, and its offset in the file's text. Each is a slice of
    /// [`padded`](Self::padded).
    #[inline]
    pub fn records(&self) -> Records<'b> {
        Records {
            padded: self.padded,
            offset: self.offset,
            start: 0,
            taken: 0,
            listed: 0,
            index: EndIndex::new(self.line_ends),
            ends: [0; _],
        }
    }

    /// How many bytes of text the block holds, line ends included.
    #[inline]
    pub fn text_len(&self) -> usize {
        self.padded.len() - PADDING
    }

    /// The bytes of its text or of its rows.
    pub fn size(&self) -> usize {
        self.batch.map_or(self.text_len(), |rows| rows.size)
    }

    /// The text from the first of some of its records to the last, and 64 more bytes.
    pub fn around(&self, records: &[&[u8]]) -> Option<&'b [u8]> {
        let offset = |at: *const u8| at.addr() - self.padded.as_ptr().addr();
        Some(
            &self.padded
                [offset(records.first()?.as_ptr())..offset(records.last()?.as_ptr_range().end) + PADDING],
        )
    }

    /// The block's text and 64 more bytes, which may be read and mean nothing.
    #[inline]
    pub fn padded(&self) -> &'b [u8] {
        self.padded
    }

    /// The line of the record at `offset`, if the file is a pipe, compressed or decoded. For other files, ask
    /// [`Plan::lines_at`](super::Plan::lines_at). It is fastest when called with rising offsets.
    pub fn line_at(&self, offset: u64) -> Option<u64> {
        let to = usize::try_from(offset.checked_sub(self.offset)?).ok()?;
        let resumed = self.counted.get().filter(|(from, _)| *from <= to);
        let (from, lines) = resumed.unwrap_or((0, self.lines_at_start?));
        let lines = lines.after(self.padded[..self.text_len()].get(from..to)?);
        self.counted.set(Some((to, lines)));
        Some(lines.line)
    }
}

/// The iterator of [`Block::records`].
pub struct Records<'b> {
    padded: &'b [u8],
    offset: u64,
    start: usize,
    taken: usize,
    listed: usize,
    index: EndIndex<'b>,
    ends: Batch,
}

impl Records<'_> {
    fn list_more(&mut self) -> bool {
        let len = self.padded.len() - PADDING;
        self.taken = 0;
        self.listed = self.index.next_batch(self.padded, len, &mut self.ends);
        if self.listed == 0 && self.start < len {
            // A file's last record needs no line end.
            self.ends[0] = len as u32;
            self.listed = 1;
        }
        self.listed > 0
    }
}

impl<'b> Iterator for Records<'b> {
    type Item = (&'b [u8], u64);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.taken == self.listed && !self.list_more() {
            return None;
        }
        let (start, end) = (self.start, self.ends[self.taken % self.ends.len()] as usize);
        self.taken += 1;
        self.start = end + 1 + usize::from(self.padded[end..end + 2] == *b"\r\n");
        Some((&self.padded[start..end], self.offset + start as u64))
    }
}
