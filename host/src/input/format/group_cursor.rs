//! Takes the rows of one row group in batches that suit a block, without those that are removed or that a prefilter drops.

use arrow_array::BooleanArray;
use arrow_select::filter::FilterBuilder;
use partita_parquet::{Error, Result, RowFilter, RowGroupSpan};
use partita_table::Batch;
use roaring::RoaringTreemap;

use crate::input::block::BlockRows;
use crate::input::columnar_reader::Batches;
use crate::input::skipping::Prefilter;

pub struct GroupCursor {
    batches: Batches,
    prefilter: Option<Prefilter>,
    /// The rows that have been decoded and not yet taken, and the number of the row after them.
    decoded: Option<(Batch, u64)>,
    /// The number of each, if the prefilter has dropped others.
    numbers: Option<Vec<u64>>,
    /// How many of them are likely to fit in a block.
    rows_at_a_time: usize,
    pub span: RowGroupSpan,
    /// The number and the offset of the next row.
    pub row: u64,
    pub offset: u64,
}

pub fn too_long() -> Error {
    Error::TooLarge("a row is too long".into())
}

impl GroupCursor {
    pub fn new(batches: Batches, prefilter: Option<Prefilter>, span: RowGroupSpan, offset: u64) -> Self {
        let row = span.rows.start;
        Self {
            batches,
            prefilter,
            decoded: None,
            numbers: None,
            rows_at_a_time: usize::MAX,
            span,
            row,
            offset,
        }
    }

    fn decode(&mut self) -> Result<(Batch, u64)> {
        let batch = (self.batches)(self.prefilter.as_mut().map(|own| own as &mut dyn RowFilter))?;
        let batch = batch.ok_or_else(|| Error::Damaged("it has fewer rows than it claims".into()))?;
        let (kept, read) = self.prefilter.as_mut().and_then(|own| own.kept.take()).unzip();
        self.numbers = kept.map(|kept| kept.into_iter().map(|index| self.row + u64::from(index)).collect());
        let end = self.row + read.unwrap_or(batch.rows) as u64;
        Ok((batch, end))
    }

    /// The next rows: at `most` so many, with at most `enough` bytes unless there is only one. That may have `longest`.
    pub fn take(&mut self, most: u64, enough: usize, longest: usize) -> Result<BlockRows> {
        let (decoded, end) = self.decoded.take().map_or_else(|| self.decode(), Ok)?;
        let (batch, size) = loop {
            let taken = decoded.slice(0..decoded.rows.min(self.rows_at_a_time).min(most as usize));
            match (taken.size(), taken.rows) {
                (size, 2..) if size > enough.min(longest) => self.rows_at_a_time = taken.rows / 2,
                (size, _) if size > longest.saturating_add(1) => return Err(too_long()),
                (size, _) => break (taken, size),
            }
        };
        self.rows_at_a_time = self.rows_at_a_time.saturating_mul(if size < enough / 4 { 2 } else { 1 });
        self.decoded = (batch.rows < decoded.rows).then(|| (decoded.slice(batch.rows..decoded.rows), end));
        let numbers = self.numbers.as_mut().map(|all| Vec::from_iter(all.drain(..batch.rows)));
        let next = match &self.numbers {
            Some(later) => later.first().copied().unwrap_or(end),
            None => self.row + batch.rows as u64,
        };
        let filtered = (next - std::mem::replace(&mut self.row, next)) as usize - batch.rows;
        Ok(BlockRows { batch, size, numbers, filtered })
    }
}

/// Some rows that follow one another from the `first`, without those that are `removed`.
pub fn without(rows: BlockRows, first: u64, removed: &RoaringTreemap) -> Result<BlockRows> {
    let (BlockRows { batch, .. }, mut removed) = (&rows, removed.iter());
    removed.advance_to(first);
    let mut removed =
        removed.map(|row| (row - first) as usize).take_while(|row| *row < batch.rows).peekable();
    if removed.peek().is_none() {
        return Ok(rows);
    }
    let mut kept = vec![true; batch.rows];
    removed.for_each(|row| kept[row] = false);
    let numbers = (first..).zip(&kept).filter_map(|(number, is_kept)| is_kept.then_some(number)).collect();
    let filter = FilterBuilder::new(&BooleanArray::from(kept)).optimize().build();
    let arrays = batch.arrays.iter().map(|array| filter.filter(array)).collect::<Result<_, _>>()?;
    let batch = Batch { types: batch.types.clone(), arrays, rows: filter.count() };
    Ok(BlockRows { batch, numbers: Some(numbers), ..rows })
}
