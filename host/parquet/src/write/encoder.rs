//! Turns packed rows into a row group. It takes a few rows column by column, so that each loop sees values of one kind.

use std::ops::Range;

use parquet::file::writer::TrackedWrite;
use partita_sdk::{Datum, row};
use partita_table::{Arena, DataType, Encoding, Field, packed};

use super::chunk::ChunkWriter;
use super::leaf::Leaf;
use super::{Column, RowGroup, Table, nested, shred};
use crate::tree::Node;
use crate::{Error, Result};

/// The rows that are taken together have about this many bytes, and so stay in the processor's nearest cache.
const PASS_BYTES: usize = 16 << 10;

/// One thread's buffers for the row groups of a table.
pub struct Encoder<'t> {
    table: &'t Table,
    /// The leaves of each column.
    leaves: Vec<Vec<Leaf>>,
    /// For each field of a row, the index of its column, unless it is not written.
    columns: Vec<Option<usize>>,
    chunks: ChunkWriter,
}

impl<'t> Encoder<'t> {
    /// An encoder for `table`.
    pub fn new(table: &'t Table) -> Self {
        let mut descriptors = table.schema.columns().iter().cloned();
        let leaves = table.columns.iter().map(|(_, node)| {
            let mut node = node.clone();
            let leaves = node.leaf_types_mut().into_iter().zip(descriptors.by_ref());
            leaves
                .map(|(data_type, descriptor)| {
                    Leaf::new(descriptor, data_type.clone(), table.schema.num_columns())
                })
                .collect()
        });
        let mut columns = Vec::new();
        for (index, field) in
            (0..).zip(&table.columns).filter_map(|(index, (column, _))| Some((index, column.field?)))
        {
            columns.resize(columns.len().max(field + 1), None);
            columns[field] = Some(index);
        }
        Self { table, leaves: leaves.collect(), columns, chunks: ChunkWriter::default() }
    }

    /// Encodes at least one row. The `rows` are slices of `bytes`. It fails on a value that its column's type does not hold.
    pub fn encode<'a>(&mut self, bytes: &'a [u8], rows: impl Iterator<Item = &'a [u8]>) -> Result<RowGroup> {
        self.leaves.iter_mut().flatten().for_each(Leaf::clear);
        let (mut pass, mut size, mut count) = (Vec::new(), 0, 0);
        for row in rows {
            pass.push(row);
            (size, count) = (size + row.len() + 1, count + 1);
            if size >= PASS_BYTES {
                self.push(bytes, &mut pass)?;
                size = 0;
            }
        }
        self.push(bytes, &mut pass)?;
        let (mut sink, mut chunks) = (TrackedWrite::new(Vec::new()), Vec::new());
        for ((column, _), leaves) in self.table.columns.iter().zip(&mut self.leaves) {
            for leaf in leaves {
                leaf.repeat_levels(0, 0, if column.field.is_none() { count } else { 0 });
                leaf.finish();
                chunks.push(self.chunks.write(leaf, count as u64, self.table.codec, &mut sink)?);
            }
        }
        Ok(RowGroup { chunks, bytes: sink.into_inner()?.into() })
    }

    /// Adds the fields of some rows to their columns, and leaves no rows.
    fn push(&mut self, bytes: &[u8], rows: &mut Vec<&[u8]>) -> Result<()> {
        for index in &self.columns {
            let mut fields = rows.iter_mut().map(packed::take);
            match index.map(|index| (&self.table.columns[index], &mut self.leaves[index])) {
                Some(((column, node), leaves)) => Target { column, node, leaves }.push_all(bytes, fields)?,
                None => _ = fields.by_ref().last(),
            }
        }
        rows.clear();
        Ok(())
    }
}

/// Where a field lies in `bytes`.
#[inline(always)]
fn range_in(bytes: &[u8], field: Field) -> Range<usize> {
    let start = field.bytes.as_ptr().addr() - bytes.as_ptr().addr();
    start..start + field.bytes.len()
}

/// One column of the table, and its leaves.
struct Target<'a> {
    column: &'a Column,
    node: &'a Node,
    leaves: &'a mut [Leaf],
}

impl Target<'_> {
    /// Adds these `fields`, which lie in `bytes`.
    #[inline(always)]
    fn push_all<'f>(&mut self, bytes: &[u8], fields: impl Iterator<Item = Field<'f>>) -> Result<()> {
        let Column { data_type, own_type, .. } = self.column;
        let takes_binary = !data_type.is_nested() && own_type == data_type;
        let takes_text = !data_type.is_nested() && *data_type != DataType::Json;
        let nan_is_null = matches!(data_type, DataType::Float(_)) && !matches!(own_type, DataType::Float(_));
        for field in fields {
            let leaf = &mut self.leaves[0];
            let pushed = match field.encoding {
                Encoding::Binary if takes_binary => leaf.push_binary(bytes, range_in(bytes, field)),
                Encoding::Text | Encoding::String
                    if takes_text
                        && field.bytes.last().is_some_and(|last| !nan_is_null || last.is_ascii_digit()) =>
                {
                    leaf.push(bytes, range_in(bytes, field))
                }
                _ => None,
            };
            match pushed {
                Some(()) => leaf.definitions.push(1),
                None => self.push(field)?,
            }
        }
        Ok(())
    }

    /// Adds any field.
    #[inline(never)]
    fn push(&mut self, field: Field) -> Result<()> {
        let Column { name, data_type, own_type, .. } = self.column;
        if field.is_null() || field.encoding == Encoding::Binary && own_type == data_type {
            let misfit = || format!("the column {name:?} has a value that is not of the type {data_type}");
            return shred::push(self.node, field, 0, self.leaves).ok_or_else(|| Error::Refused(misfit()));
        }
        let arena = Arena::default();
        let text = field.to_text(own_type, &arena);
        self.push_text(text).ok_or_else(|| {
            Error::Refused(format!(
                "in the column {name:?}, {} is not of the type {data_type}",
                Datum::new(text.bytes)
            ))
        })
    }

    fn push_text(&mut self, field: Field) -> Option<()> {
        let Column { data_type, own_type, holds_json, .. } = self.column;
        if data_type.takes_markers()
            && !matches!(own_type, DataType::Float(_))
            && row::is_null_marker(field.bytes)
        {
            return shred::push(self.node, Field::NULL, 0, self.leaves);
        } else if data_type.is_nested() {
            return nested::push(self.node, str::from_utf8(field.bytes).ok()?.trim(), 0, self.leaves);
        }
        self.leaves[0].push_levels(1, 0);
        match *data_type == DataType::Json && (!holds_json || field.is_string()) {
            true => self.leaves[0].push_text(&serde_json::to_vec(str::from_utf8(field.bytes).ok()?).ok()?),
            false => self.leaves[0].push_text(field.bytes),
        }
    }
}
