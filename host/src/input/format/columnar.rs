//! Parquet and Arrow IPC, whose batches go to `std.rows` as they are, and to any other mapper as lines. A split owns the row groups that start in its share of the file's bytes,
//! so all readers can decode at once.
//!
//! A record's offset is its row group's index times [`GROUP_OFFSET`], plus the length of the lines before it
//! there, or among batches their number. Its line is the number of its row.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use partita_parquet::RowGroupSpan;
use partita_runtime::error::Result;
use partita_runtime::monitor::monitor;
use partita_sdk::row;
use partita_table::{DataType, TextForm};
use serde::{Deserialize, Serialize};

use super::group_cursor::{GroupCursor, too_long, without};
use super::{Blocks, NextSplit, OpenFile, Selection};
use crate::input::buffer::{BlockInfo, Buffer};
use crate::input::columnar_reader::{ColumnarReader, decoding};
use crate::input::lines::LineCounter;
use crate::input::preamble::Preamble;
use crate::input::skipping::GroupFilter;

const GROUP_OFFSET: u64 = 1 << 40;
/// A batch may have this much of each column, however small blocks are, since each array has a cost of its own.
const COLUMN_BYTES: usize = 2 << 10;

/// Which columns of an input its records have, and in which form.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Projection {
    pub names: Vec<String>,
    /// The type that each has in the input as a whole.
    pub types: Vec<DataType>,
    /// Whether records are in the row form, and not in the text form.
    pub as_rows: bool,
    /// Whether blocks are batches, and have no text at all.
    pub as_batches: bool,
    pub filter: Option<GroupFilter>,
}

impl Projection {
    /// The header of its records.
    pub fn preamble(&self) -> Arc<Preamble> {
        let mut header = Vec::new();
        row::write(self.names.iter().map(|name| Some(name).filter(|name| !name.is_empty())), &mut header);
        Preamble::of_header(header).into()
    }
}

/// What the splits of a file share.
struct Shared {
    reader: ColumnarReader,
    /// The index in the file of each column of a record.
    columns: Vec<Option<usize>>,
    /// How many row groups of a pipe have come before the reader's.
    first_group: usize,
}

pub struct ColumnarFile<'f> {
    selection: Selection<'f>,
    shared: Arc<Shared>,
    preamble: Arc<Preamble>,
}

impl<'f> ColumnarFile<'f> {
    pub fn open(selection: Selection<'f>) -> Result<Self> {
        let with_statistics = selection.projection.filter.is_some() && selection.skipped.is_some();
        let reader = ColumnarReader::open(selection.file, with_statistics)?;
        Ok(Self::of_part(selection, reader, 0))
    }

    /// The row groups of `reader`, which follow so many others.
    pub fn of_part(selection: Selection<'f>, reader: ColumnarReader, first_group: usize) -> Self {
        let indexes: HashMap<_, _> =
            reader.columns.iter().enumerate().map(|(index, (name, _))| (&**name, index)).collect();
        let columns =
            Vec::from_iter(selection.projection.names.iter().map(|name| indexes.get(&**name).copied()));
        let (shared, preamble) = (Shared { reader, columns, first_group }, selection.projection.preamble());
        Self { selection, shared: shared.into(), preamble }
    }

    /// The records of the row groups that start in these bytes.
    pub fn blocks(&self, bytes: Range<u64>) -> Box<dyn Blocks + 'f> {
        let groups = self.shared.reader.row_groups();
        let [first, end] =
            [bytes.start, bytes.end].map(|at| groups.partition_point(|group| group.bytes.start < at));
        let (selection, shared) = (self.selection.clone(), self.shared.clone());
        Box::new(ColumnarSplit { selection, shared, groups: first..end, current: None, text: Vec::new() })
    }
}

impl<'f> OpenFile<'f> for ColumnarFile<'f> {
    fn preamble(&self) -> &Arc<Preamble> {
        &self.preamble
    }

    fn next_split(&mut self) -> Option<NextSplit<'f>> {
        let (file, index) = (self.selection.file, self.selection.splits.next()?);
        let bytes = index * file.rules.split_size..(index + 1) * file.rules.split_size;
        monitor().advance(bytes.end.min(file.stored_len.unwrap_or(0)).saturating_sub(bytes.start));
        Some(NextSplit { index, blocks: Some(self.blocks(bytes)) })
    }
}

struct ColumnarSplit<'f> {
    selection: Selection<'f>,
    shared: Arc<Shared>,
    /// The row groups that have not been started.
    groups: Range<usize>,
    current: Option<GroupCursor>,
    text: Vec<u8>,
}

impl Selection<'_> {
    /// The next wanted rows of a row group, from `row` on. For a sample's windows, its rows count as spread
    /// evenly over its bytes.
    fn wanted_rows(&self, span: &RowGroupSpan, row: u64) -> Option<Range<u64>> {
        let [rows, bytes] = [&span.rows, &span.bytes].map(|range| u128::from(range.end - range.start).max(1));
        let row_at = |byte: u64| {
            span.rows.start
                + (u128::from(byte.min(span.bytes.end) - span.bytes.start) * rows).div_ceil(bytes) as u64
        };
        let mut byte = span.bytes.start + (u128::from(row - span.rows.start) * bytes / rows) as u64;
        while byte < span.bytes.end {
            let window = self.windows.next(byte);
            let wanted = row_at(window.start).max(row)..row_at(window.end);
            if !wanted.is_empty() {
                return Some(wanted);
            }
            byte = window.end;
        }
        None
    }
}

impl Blocks for ColumnarSplit<'_> {
    fn read(&mut self, buffer: &mut Buffer) -> Result<bool> {
        loop {
            if let Some(has_read) = self.read_some(buffer)? {
                return Ok(has_read);
            }
        }
    }
}

impl ColumnarSplit<'_> {
    /// As [`Blocks::read`]. It gives `None` if all the rows that it has taken are removed ones.
    fn read_some(&mut self, buffer: &mut Buffer) -> Result<Option<bool>> {
        let (Self { selection, shared, groups, current, text }, enough) = (self, buffer.block_bytes);
        let (file, longest) = (selection.file, selection.file.rules.max_record_size);
        let (cursor, wanted) = loop {
            if let Some(wanted) =
                current.as_ref().and_then(|cursor| selection.wanted_rows(&cursor.span, cursor.row))
            {
                break (current.as_mut().expect("it has wanted rows"), wanted);
            }
            *current = None;
            let filter = selection
                .projection
                .filter
                .as_ref()
                .zip(selection.skipped.as_ref())
                .filter(|_| groups.start < groups.end);
            let filter = filter.and_then(|(filter, skipped)| {
                Some((filter, shared.reader.parquet()?, filter.parts()?, skipped))
            });
            let next = groups.find_map(|index| {
                let Some((filter, reader, parts, skipped)) = &filter else { return Some((index, None)) };
                let (some, all) = (
                    filter.rows_of(parts, (&shared.reader, reader), &shared.columns, index),
                    &shared.reader.row_groups()[index].rows,
                );
                if some.is_empty() {
                    skipped.groups.fetch_add(1, Relaxed);
                    return None;
                }
                let others = (all.end - all.start) - (some.end - some.start);
                skipped.rows.fetch_add(others, Relaxed);
                Some((index, (others > 0).then_some(some)))
            });
            let Some((index, some)) = next else { return Ok(Some(false)) };
            let (mut span, mut offset) = (
                shared.reader.row_groups()[index].clone(),
                (shared.first_group + index) as u64 * GROUP_OFFSET,
            );
            if let Some(some) = &some {
                (span.rows, offset) =
                    (span.rows.start + some.start..span.rows.start + some.end, offset + some.start);
            }
            let batches = decoding(file, offset, || {
                shared.reader.batches((index, some), &shared.columns, &selection.projection.types, longest)
            })?;
            // A removed row is no record, so it must not count as one that `where` has dropped.
            let prefilter = filter
                .filter(|_| file.removed.is_empty())
                .and_then(|(filter, _, parts, _)| filter.prefilter(parts));
            *current = Some(GroupCursor::new(batches, prefilter, span, offset));
        };
        let Projection { as_rows, as_batches, .. } = *selection.projection;
        let form = if as_rows { TextForm::Row } else { TextForm::Escaped };
        // Text takes several times the bytes of binary values.
        let enough =
            if as_batches { (2 * enough).max(COLUMN_BYTES * shared.columns.len()) } else { enough / 2 };
        // The rows before a sample's window are taken too, since they count in the offsets.
        let (first_row, offset, batch) = loop {
            let (first_row, offset) = (cursor.row, cursor.offset);
            let most = if first_row < wanted.start { wanted.start } else { wanted.end } - first_row;
            text.clear();
            let rows = decoding(file, offset, || {
                let rows = without(cursor.take(most, enough, longest as usize)?, first_row, &file.removed)?;
                if !as_batches {
                    rows.batch.write_lines(form, longest as usize, text).ok_or_else(too_long)?;
                }
                Ok(rows)
            })?;
            cursor.offset += if as_batches { cursor.row - first_row } else { text.len() as u64 };
            if rows.batch.rows + rows.filtered == 0 {
                return Ok(None);
            } else if first_row >= wanted.start {
                break (first_row, offset, as_batches.then_some(rows));
            }
        };
        let room = buffer.room(0, text.len(), text.len()).map_err(|cause| file.unreadable(cause, None))?;
        room[..text.len()].copy_from_slice(text);
        buffer.keep(BlockInfo {
            len: text.len(),
            offset,
            lines: Some(LineCounter::at(first_row + 1)),
            line_ends: None,
            batch,
        });
        Ok(Some(true))
    }
}
