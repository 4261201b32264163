//! A row block holds the rows that are encoded together: a row group of Parquet, or one compressed member.
//! Where it ends depends on the rows alone, so the files do not depend on threads or memory.

use std::ops::Range;

#[derive(Default)]
pub struct RowBlock {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Whether it is expected to start a file, and so needs the header.
    pub starts_file: bool,
}

impl RowBlock {
    #[inline(always)]
    pub fn push(&mut self, row: &[u8]) {
        self.bytes.extend_from_slice(row);
        self.bytes.push(b'\n');
        self.ends.push(self.bytes.len());
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// The bytes of all its rows, each with a line end.
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The rows with these indexes.
    #[inline]
    pub fn rows(&self, indexes: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let mut start = self.start_of(indexes.start);
        self.ends[indexes].iter().map(move |&end| &self.bytes[std::mem::replace(&mut start, end)..end - 1])
    }

    /// The memory of which its rows are slices.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn start_of(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }
}
