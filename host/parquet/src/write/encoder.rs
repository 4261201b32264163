//! Turns rows into a row group.

use std::ops::Range;

use parquet::file::writer::TrackedWrite;
use partita_sdk::row::{self, STRING_MARK, TAB};
use partita_sdk::{Datum, scan};
use partita_types::DataType;

use super::leaf::Leaf;
use super::{Column, RowGroup, Table, chunk, nested};
use crate::tree::{Node, Shape};
use crate::{Error, Result};

/// One column of the table, and its leaves among the encoder's.
#[derive(Clone)]
struct Target<'t> {
    column: &'t Column,
    node: &'t Node,
    leaves: Range<usize>,
    /// Whether it is one leaf, which takes a field with no escapes as it is.
    is_simple: bool,
}

/// One thread's buffers for the row groups of a table.
pub struct Encoder<'t> {
    table: &'t Table,
    leaves: Vec<Leaf>,
    /// The column of each field of a row, if it is written.
    by_field: Vec<Option<Target<'t>>>,
    /// The columns that rows lack.
    lacking: Vec<Target<'t>>,
    value: Vec<u8>,
}

impl<'t> Encoder<'t> {
    /// An encoder for `table`.
    pub fn new(table: &'t Table) -> Self {
        let (mut leaves, mut by_field, mut lacking) = (Vec::new(), Vec::new(), Vec::new());
        for (column, node) in &table.columns {
            let first = leaves.len();
            for data_type in node.leaf_types() {
                leaves.push(Leaf::new(table.schema.column(leaves.len()), data_type.clone()));
            }
            let is_simple = matches!(&node.shape, Shape::Leaf(data_type) if *data_type != DataType::Json);
            let target = Target { column, node, leaves: first..leaves.len(), is_simple };
            match column.field {
                Some(field) => {
                    by_field.resize(by_field.len().max(field + 1), None);
                    by_field[field] = Some(target);
                }
                None => lacking.push(target),
            }
        }
        Self { table, leaves, by_field, lacking, value: Vec::new() }
    }

    /// Encodes at least one row. It fails on a field that its column's type does not hold.
    pub fn encode<'r>(&mut self, rows: impl Iterator<Item = &'r [u8]>) -> Result<RowGroup> {
        self.leaves.iter_mut().for_each(Leaf::clear);
        for row in rows {
            let (mut fields, is_plain) = (scan::delimited(row, TAB), row::is_plain(row));
            for target in &self.by_field {
                let written = fields.next().unwrap_or_default();
                let Some(target) = target else { continue };
                let leaf = &mut self.leaves[target.leaves.start];
                let may_be_nan = written.last().is_none_or(|last| last | 0x20 == b'n');
                if is_plain && target.is_simple && !may_be_nan && leaf.push_value(written).is_some() {
                    leaf.definitions.push(1);
                } else {
                    target.push(written, &mut self.leaves, &mut self.value)?;
                }
            }
            self.lacking.iter().try_for_each(|target| target.push(b"", &mut self.leaves, &mut self.value))?;
        }
        let mut sink = TrackedWrite::new(Vec::new());
        let chunks = self.leaves.iter_mut().map(|leaf| chunk::encode(leaf, self.table, &mut sink));
        Ok(RowGroup { chunks: chunks.collect::<Result<_, _>>()?, bytes: sink.into_inner()?.into() })
    }
}

impl Target<'_> {
    /// Adds any field, as its row has `written` it.
    #[inline(never)]
    fn push(&self, written: &[u8], leaves: &mut [Leaf], value: &mut Vec<u8>) -> Result<()> {
        let Column { name, data_type, holds_json, holds_floats, .. } = self.column;
        let leaves = &mut leaves[self.leaves.clone()];
        let is_marker = |text: &[u8]| data_type.takes_markers() && !holds_floats && row::is_null_marker(text);
        let Some(field) = row::read_field(written).filter(|field| !is_marker(field)) else {
            nested::push_missing(self.node, 0, 0, leaves);
            return Ok(());
        };
        let pushed = if data_type.is_nested() {
            str::from_utf8(&field).ok().and_then(|json| nested::push(self.node, json.trim(), 0, leaves))
        } else {
            let is_string = *data_type == DataType::Json && (!holds_json || written[0] == STRING_MARK);
            value.clear();
            if let Some(text) = is_string.then(|| str::from_utf8(&field).ok()).flatten() {
                serde_json::to_writer(&mut *value, text).expect("a vector takes every write");
            }
            leaves[0].push_levels(1, 0);
            leaves[0].push_value(if is_string { value } else { &field })
        };
        pushed.ok_or_else(|| {
            Error::Refused(format!(
                "in the column {name:?}, {} is not of the type {data_type}",
                Datum::new(&field)
            ))
        })
    }
}
