//! Reads some columns of one row group as lines, one for each row.

use std::ops::Range;

use parquet::column::reader::get_column_reader;
use partita_sdk::row::{self, TAB};
use partita_types::DataType;

use super::Reader;
use super::cells::{Cell, Cells, SHORT_CELL};
use super::leaf::Leaf;
use super::nested::Assembler;
use super::pages::Pages;
use crate::error::catching;
use crate::tree::{Node, Shape};
use crate::{Error, Result};

/// The most rows that are decoded at a time. Their values then stay in the processor's cache.
const MOST_DECODED_ROWS: u64 = 512;
/// Fewer rows are decoded at a time if they would take more than this many bytes.
const DECODED_BYTES: u64 = 512 << 10;
/// What a decoded value takes, apart from the bytes of a string.
const VALUE_BYTES: u64 = 36;

/// How the lines spell the empty string.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// As the row form does, which tells it from a null.
    Row,
    /// As the text form does, like a null.
    Text,
}

/// What a line has at one place.
enum Field {
    Null,
    Flat(Box<Cells>),
    Nested(Node, Vec<Leaf>),
}

/// The unread rows of a row group.
pub struct Rows {
    fields: Vec<Field>,
    /// A leaf that is decoded only to prove that the rows exist, where no other is.
    witness: Option<Leaf>,
    longest: usize,
    rows_at_a_time: u64,
    undecoded: u64,
    /// The indexes of the decoded rows that have not been read.
    decoded: Range<usize>,
    buffers: (Vec<i32>, Vec<i16>),
    json: Vec<u8>,
    escaped: Vec<u8>,
}

pub(super) fn too_long() -> Error {
    Error::TooLarge("a row is too long".into())
}

impl Reader {
    /// Starts on a row group. Each line will have the file's columns at these indexes, and a null for `None`.
    /// A line may have `longest` bytes, and a page twice as many.
    pub fn rows(
        &self,
        group: usize,
        columns: &[Option<usize>],
        spelling: Spelling,
        longest: u64,
    ) -> Result<Rows> {
        let (chunks, rows) = (self.metadata.row_group(group).columns(), &self.spans[group].rows);
        let (rows, mut bytes) = (rows.end - rows.start, 0_u64);
        let mut pages = |index: usize| -> Result<Pages> {
            let chunk = &chunks[index];
            let decoded = (chunk.num_values() as u64).saturating_mul(VALUE_BYTES);
            bytes = bytes.saturating_add(decoded).saturating_add(chunk.uncompressed_size() as u64);
            Ok(Pages::open(&self.file, chunk, columns.len(), 2 * longest.max(1 << 20))?)
        };
        let leaf = |index: usize, pages, data_type| {
            Leaf::new(get_column_reader(chunks[index].column_descr_ptr(), Box::new(pages)), data_type)
        };
        let mut fields = Vec::new();
        for column in columns {
            let Some((node, first)) = column.map(|index| &self.columns[index]).filter(|_| rows > 0) else {
                fields.push(Field::Null);
                continue;
            };
            let node = node.as_ref().map_err(|what| Error::Refused(format!("a column has {what}")))?;
            if let Shape::Leaf(data_type) = &node.shape {
                let (pages, column) = (pages(*first)?, chunks[*first].column_descr_ptr());
                fields.push(Field::Flat(
                    catching(|| Cells::open(pages, column, data_type.clone(), spelling))?.into(),
                ));
                continue;
            }
            let leaves = (*first..)
                .zip(node.leaf_types())
                .map(|(index, data_type)| Ok(leaf(index, pages(index)?, data_type.clone())));
            fields.push(Field::Nested(node.clone(), leaves.collect::<Result<_>>()?));
        }
        let needs_witness = rows > 0 && fields.iter().all(|field| matches!(field, Field::Null));
        let smallest = (0..chunks.len()).min_by_key(|&index| chunks[index].compressed_size());
        let witness = smallest
            .filter(|_| needs_witness)
            .map(|index| pages(index).map(|pages| leaf(index, pages, DataType::Null)));
        Ok(Rows {
            fields,
            witness: witness.transpose()?,
            longest: longest as usize,
            rows_at_a_time: (DECODED_BYTES / (bytes / rows.max(1)).max(1)).clamp(1, MOST_DECODED_ROWS),
            undecoded: rows,
            decoded: 0..0,
            buffers: Default::default(),
            json: Vec::new(),
            escaped: Vec::new(),
        })
    }
}

impl Rows {
    /// Writes up to `most` lines at the start of `room`, until they have `enough` bytes. It gives their number and
    /// their length. `room` grows as it must, and its other bytes mean nothing.
    pub fn read(&mut self, most: u64, enough: usize, room: &mut Vec<u8>) -> Result<(u64, usize)> {
        catching(|| {
            let (most, mut count, mut len) = (most.min(self.undecoded + self.decoded.len() as u64), 0, 0);
            while count < most && len < enough {
                if self.decoded.is_empty() {
                    self.decode()?;
                }
                len = self.write_line(room, len)?;
                (self.decoded.start, count) = (self.decoded.start + 1, count + 1);
            }
            Ok((count, len))
        })
    }

    fn decode(&mut self) -> Result<()> {
        let rows = self.undecoded.min(self.rows_at_a_time) as usize;
        (self.undecoded, self.decoded) = (self.undecoded - rows as u64, 0..rows);
        for field in &mut self.fields {
            match field {
                Field::Null => {}
                Field::Flat(cells) => cells.decode(rows, &mut self.buffers)?,
                Field::Nested(_, leaves) => {
                    leaves.iter_mut().try_for_each(|leaf| leaf.decode(rows).map(drop))?
                }
            }
        }
        self.witness.iter_mut().try_for_each(|leaf| leaf.decode(rows).map(drop))
    }

    /// Writes the next row's line from `start` on, and gives its end.
    #[inline(always)]
    fn write_line(&mut self, room: &mut Vec<u8>, start: usize) -> Result<usize> {
        let (mut end, limit) = (start, start + self.longest + 1);
        for field in &mut self.fields {
            let bytes = match field {
                Field::Null => &[TAB],
                Field::Flat(column) => {
                    let Cell { start: from, len } = column.cells[self.decoded.start];
                    let (cell, len) = (&column.text[from as usize..], len as usize);
                    // A copy of fixed length needs no call, and no branch on the field's length.
                    if let (Some(cell), Some(room), ..=SHORT_CELL) =
                        (cell.first_chunk::<SHORT_CELL>(), room[end..].first_chunk_mut(), len)
                    {
                        (*room, end) = (*cell, end + len);
                        continue;
                    }
                    &cell[..len]
                }
                Field::Nested(node, leaves) => {
                    self.json.clear();
                    self.escaped.clear();
                    let mut assembler =
                        Assembler { leaves, json: &mut self.json, longest: limit.saturating_sub(end) };
                    if !assembler.pass_null(node) {
                        assembler.value(node)?;
                        row::write_field(&self.json, &mut self.escaped);
                    }
                    self.escaped.push(TAB);
                    &self.escaped[..]
                }
            };
            end = write_at(room, end, bytes, limit)?;
        }
        end = write_at(room, end - usize::from(end > start), b"\n", limit)?;
        Ok(end)
    }
}

/// Writes `bytes` at this offset of `room`, unless they would pass `limit`, and gives their end.
#[inline(always)]
fn write_at(room: &mut Vec<u8>, at: usize, bytes: &[u8], limit: usize) -> Result<usize> {
    let end = at + bytes.len();
    if end > limit {
        return Err(too_long());
    } else if room.len() < end {
        room.resize(end + (16 << 10), 0);
    }
    room[at..end].copy_from_slice(bytes);
    Ok(end)
}
