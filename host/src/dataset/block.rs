//! A row block holds the rows that are encoded together: a row group of Parquet, or one compressed member.

use std::ops::Range;

use partita_table::Rows;

use super::chunk;

/// A search for a row starts at most this many rows or stripes before it.
const SEEK_STEP: usize = 64;

#[derive(Default)]
pub struct RowBlock {
    /// Its rows and stripes, as a chunk holds them.
    pub bytes: Vec<u8>,
    /// How many of those it has, and for every few the index of the first row and its offset.
    pieces: usize,
    seek_points: Vec<(usize, usize)>,
    /// How many rows it has.
    pub count: usize,
    /// About how much memory those take while they are encoded.
    pub weight: usize,
    /// Whether it is expected to start a file, and so needs the header.
    pub starts_file: bool,
}

impl RowBlock {
    /// Adds rows of this weight.
    #[inline(always)]
    pub fn push(&mut self, rows: Rows, weight: usize) {
        if self.pieces.is_multiple_of(SEEK_STEP) {
            self.seek_points.push((self.count, self.bytes.len()));
        }
        chunk::append(rows, &mut self.bytes);
        (self.pieces, self.count, self.weight) =
            (self.pieces + 1, self.count + rows.count(), self.weight + weight);
    }

    /// The rows with these indexes.
    #[inline]
    pub fn rows(&self, wanted: Range<usize>) -> impl Iterator<Item = Rows<'_>> {
        let before = self.seek_points.partition_point(|(first, _)| *first <= wanted.start);
        let (mut end, offset) = self.seek_points[..before].last().copied().unwrap_or_default();
        let mut rest = &self.bytes[offset..];
        std::iter::from_fn(move || {
            while end < wanted.end {
                let (rows, start) = (chunk::take(&mut rest)?, end);
                end += rows.count();
                match rows {
                    _ if end <= wanted.start => {}
                    Rows::One(_) => return Some(rows),
                    Rows::Stripe(stripe) => {
                        return Some(Rows::Stripe(
                            stripe.slice(wanted.start.saturating_sub(start)..end.min(wanted.end) - start),
                        ));
                    }
                }
            }
            None
        })
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.seek_points.clear();
        (self.pieces, self.count, self.weight) = (0, 0, 0);
    }
}
