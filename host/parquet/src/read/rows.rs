//! Reads some columns of one row group as lines, one for each row.

use parquet::column::reader::get_column_reader;
use partita_sdk::row::{self, TAB};

use super::Reader;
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
    /// A column that is not nested, and the definition level of its values if some decoded one is null.
    Flat {
        leaf: Box<Leaf>,
        defined: i16,
        has_nulls: bool,
    },
    Nested(Node, Vec<Leaf>),
}

/// The unread rows of a row group.
pub struct Rows {
    fields: Vec<Field>,
    /// A leaf that is decoded only to prove that the rows exist, where no other is.
    witness: Option<Leaf>,
    spelling: Spelling,
    longest: usize,
    rows_at_a_time: u64,
    undecoded: u64,
    /// How many decoded rows have not been read.
    decoded: u64,
    json: Vec<u8>,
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
        let mut open = |index: usize, data_type| -> Result<Leaf> {
            let chunk = &chunks[index];
            let decoded = (chunk.num_values() as u64).saturating_mul(VALUE_BYTES);
            bytes = bytes.saturating_add(decoded).saturating_add(chunk.uncompressed_size() as u64);
            let pages = Pages::open(&self.file, chunk, 2 * longest.max(1 << 20))?;
            Ok(Leaf::new(get_column_reader(chunk.column_descr_ptr(), Box::new(pages)), data_type))
        };
        let mut fields = Vec::new();
        for column in columns {
            let Some((node, first)) = column.map(|index| &self.columns[index]).filter(|_| rows > 0) else {
                fields.push(Field::Null);
                continue;
            };
            let node = node.as_ref().map_err(|what| Error::Refused(format!("a column has {what}")))?;
            let leaves =
                (*first..).zip(node.leaf_types()).map(|(index, data_type)| open(index, data_type.clone()));
            let mut leaves = leaves.collect::<Result<Vec<_>>>()?;
            fields.push(match node.shape {
                Shape::Leaf(_) => {
                    Field::Flat { leaf: leaves.remove(0).into(), defined: node.defined, has_nulls: false }
                }
                _ => Field::Nested(node.clone(), leaves),
            });
        }
        let needs_witness = rows > 0 && fields.iter().all(|field| matches!(field, Field::Null));
        let smallest = (0..chunks.len()).min_by_key(|&index| chunks[index].compressed_size());
        let witness =
            smallest.filter(|_| needs_witness).map(|index| open(index, partita_types::DataType::Null));
        Ok(Rows {
            fields,
            witness: witness.transpose()?,
            spelling,
            longest: longest as usize,
            rows_at_a_time: (DECODED_BYTES / (bytes / rows.max(1)).max(1)).clamp(1, MOST_DECODED_ROWS),
            undecoded: rows,
            decoded: 0,
            json: Vec::new(),
        })
    }
}

impl Rows {
    /// Appends up to `most` lines, until `text` has `enough` bytes. Gives how many it has appended.
    pub fn read(&mut self, most: u64, enough: usize, text: &mut Vec<u8>) -> Result<u64> {
        catching(|| {
            let (most, mut count) = (most.min(self.undecoded + self.decoded), 0);
            while count < most && text.len() < enough {
                if self.decoded == 0 {
                    self.decode()?;
                }
                self.append_line(text)?;
                (self.decoded, count) = (self.decoded - 1, count + 1);
            }
            Ok(count)
        })
    }

    fn decode(&mut self) -> Result<()> {
        self.decoded = self.undecoded.min(self.rows_at_a_time);
        self.undecoded -= self.decoded;
        let rows = self.decoded as usize;
        for field in &mut self.fields {
            match field {
                Field::Null => {}
                Field::Flat { leaf, has_nulls, .. } => *has_nulls = leaf.decode(rows)?,
                Field::Nested(_, leaves) => {
                    leaves.iter_mut().try_for_each(|leaf| leaf.decode(rows).map(drop))?
                }
            }
        }
        self.witness.iter_mut().try_for_each(|leaf| leaf.decode(rows).map(drop))
    }

    #[inline(always)]
    fn append_line(&mut self, text: &mut Vec<u8>) -> Result<()> {
        let start = text.len();
        for field in &mut self.fields {
            match field {
                Field::Null => {}
                Field::Flat { leaf, defined, has_nulls: true } if leaf.definition() < *defined => {
                    leaf.pass_null()
                }
                Field::Flat { leaf, .. } => match leaf.take(text)? {
                    Some([]) if self.spelling == Spelling::Text => {}
                    Some(value) if text.len() - start + value.len() > self.longest => return Err(too_long()),
                    Some(value) => row::write_field(value, text),
                    None => {}
                },
                Field::Nested(node, leaves) => {
                    self.json.clear();
                    let longest = self.longest.saturating_sub(text.len() - start);
                    let mut assembler = Assembler { leaves, json: &mut self.json, longest };
                    if !assembler.pass_null(node) {
                        assembler.value(node)?;
                        row::write_field(&self.json, text);
                    }
                }
            }
            text.push(TAB);
        }
        text.truncate(text.len() - usize::from(!self.fields.is_empty()));
        text.push(b'\n');
        if text.len() - start > self.longest + 1 { Err(too_long()) } else { Ok(()) }
    }
}
