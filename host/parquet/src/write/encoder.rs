//! Turns packed rows into a row group. It takes a few rows column by column, so that each loop sees values of one kind.

use std::ops::Range;

use parquet::file::writer::TrackedWrite;
use partita_sdk::{Datum, row};
use partita_table::{Arena, DataType, Encoding, Field, Rows, Stripe, Striped, number, packed, sparse, time};

use super::chunk::ChunkWriter;
use super::leaf::Leaf;
use super::values::Values;
use super::{Column, RowGroup, Table, shred};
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
    /// How many rows the row group has so far, and how many of them each column.
    count: usize,
    filled: Vec<usize>,
    chunks: ChunkWriter,
    spare: Vec<u8>,
}

impl<'t> Encoder<'t> {
    /// An encoder for `table`.
    pub fn new(table: &'t Table) -> Self {
        let mut descriptors = table.schema.columns().iter().cloned();
        let leaves = table.columns.iter().map(|(_, node)| {
            let mut node = node.clone();
            let leaves = node.leaf_types_mut().into_iter().zip(descriptors.by_ref());
            leaves.map(|(data_type, descriptor)| Leaf::new(descriptor, data_type.clone())).collect()
        });
        Self {
            table,
            leaves: leaves.collect(),
            columns: Vec::new(),
            count: 0,
            filled: vec![0; table.columns.len()],
            chunks: ChunkWriter::default(),
            spare: Vec::new(),
        }
    }

    /// Encodes at least one row. The `rows` are slices of `bytes`. It fails on a value that its column's type does not hold.
    pub fn encode<'a>(&mut self, bytes: &'a [u8], rows: impl Iterator<Item = Rows<'a>>) -> Result<RowGroup> {
        self.encode_columns(bytes, rows, 0..self.leaves.len())
    }

    /// Encodes just the columns with these indexes. The others are to be [joined](RowGroup::join) to them.
    pub fn encode_columns<'a>(
        &mut self,
        bytes: &'a [u8],
        rows: impl Iterator<Item = Rows<'a>>,
        wanted: Range<usize>,
    ) -> Result<RowGroup> {
        self.columns.clear();
        for (index, field) in
            wanted.clone().filter_map(|index| Some((index, self.table.columns[index].0.field?)))
        {
            self.columns.resize(self.columns.len().max(field + 1), None);
            self.columns[field] = Some(index);
        }
        self.leaves.iter_mut().flatten().for_each(Leaf::clear);
        self.filled.fill(0);
        self.count = 0;
        let (mut pass, mut size) = (Vec::new(), 0);
        for rows in rows {
            if size >= PASS_BYTES
                || size > 0 && !matches!(rows, Rows::One(row) if sparse::fields(row).is_none())
            {
                self.push_rows(bytes, &mut pass)?;
                size = 0;
            }
            match rows {
                Rows::Stripe(stripe) => self.push_stripe(bytes, stripe)?,
                Rows::One(row) if let Some(fields) = sparse::fields(row) => self.push_sparse(fields)?,
                Rows::One(row) => size += pass.push_mut(row).len() + 1,
            }
        }
        if size > 0 {
            self.push_rows(bytes, &mut pass)?;
        }
        let (mut sink, mut chunks) = (TrackedWrite::new(std::mem::take(&mut self.spare)), Vec::new());
        for index in wanted {
            self.target(index, 0);
            let has_bloom_filter = self.table.columns[index].0.has_bloom_filter;
            for leaf in &mut self.leaves[index] {
                chunks.push(leaf.with_all_levels(|leaf| {
                    self.chunks.write(
                        leaf,
                        self.count as u64,
                        (&self.table.settings, has_bloom_filter),
                        &mut sink,
                    )
                })?);
            }
        }
        Ok(RowGroup { chunks, bytes: sink.into_inner()? })
    }

    /// Takes back a row group that has been written, to use its memory again.
    pub fn recycle(&mut self, RowGroup { mut bytes, .. }: RowGroup) {
        bytes.clear();
        if bytes.capacity() > self.spare.capacity() {
            self.spare = bytes;
        }
    }

    /// The column with this index, which is about to get so many `rows`. It is null in any that it has missed.
    #[inline(always)]
    fn target(&mut self, index: usize, rows: usize) -> Target<'_> {
        let ((column, node), leaves) = (&self.table.columns[index], &mut self.leaves[index]);
        let missed = self.count - std::mem::replace(&mut self.filled[index], self.count + rows);
        if missed > 0 {
            leaves.iter_mut().for_each(|leaf| leaf.skip(missed));
        }
        Target { column, node, leaves }
    }

    /// Adds the fields of some rows to their columns, and leaves no rows.
    fn push_rows(&mut self, bytes: &[u8], rows: &mut Vec<&[u8]>) -> Result<()> {
        let count = rows.len();
        for field in 0..self.columns.len() {
            let fields = rows.iter_mut().map(packed::take);
            match self.columns[field] {
                Some(index) => self.target(index, count).push_all(bytes, fields)?,
                None => _ = fields.last(),
            }
        }
        rows.clear();
        self.count += count;
        Ok(())
    }

    fn push_stripe(&mut self, bytes: &[u8], stripe: Stripe) -> Result<()> {
        for (field, striped) in (0..self.columns.len()).zip(stripe.columns()) {
            let Some(index) = self.columns[field] else { continue };
            let mut target = self.target(index, stripe.rows());
            let (Column { own_type, data_type, .. }, leaf) = (target.column, &mut target.leaves[0]);
            match striped {
                Striped::Dense(width, values)
                    if own_type == data_type && leaf.values.takes_as_they_are(width) =>
                {
                    leaf.values.bytes.extend_from_slice(values);
                    leaf.repeat_levels(1, 0, stripe.rows());
                }
                Striped::Dense(width, values) => {
                    target.push_all(bytes, values.chunks(width).map(Field::binary))?
                }
                Striped::Packed(mut fields) => {
                    target.push_all(bytes, (0..stripe.rows()).map(|_| packed::take(&mut fields)))?
                }
            }
        }
        self.count += stripe.rows();
        Ok(())
    }

    fn push_sparse<'f>(&mut self, fields: impl Iterator<Item = (usize, Field<'f>)>) -> Result<()> {
        for (field, value) in fields {
            if let Some(Some(index)) = self.columns.get(field) {
                self.target(*index, 1).push(value)?;
            }
        }
        self.count += 1;
        Ok(())
    }
}

/// One column of the table, and its leaves.
struct Target<'a> {
    column: &'a Column,
    node: &'a Node,
    leaves: &'a mut [Leaf],
}

impl Target<'_> {
    /// Adds these `fields`, which lie in `bytes`. Each usual type has a loop of its own.
    #[inline(always)]
    fn push_all<'f>(&mut self, bytes: &[u8], fields: impl Iterator<Item = Field<'f>>) -> Result<()> {
        let Column { data_type, own_type, .. } = self.column;
        let (values, is_typed) = (&self.leaves[0].values, own_type == data_type && !data_type.is_nested());
        let binary = |field: Field<'f>| (field.encoding == Encoding::Binary).then_some(field.bytes);
        // A marker such as `NaN` ends in no digit.
        let text = |field: Field<'f>| {
            (field.encoding != Encoding::Binary && field.bytes.last()?.is_ascii_digit())
                .then_some(field.bytes)
        };
        let whole = |text| number::parse_short(text, bytes).filter(|(_, places)| *places == 0);
        match data_type {
            DataType::String | DataType::Binary => self.push_with(
                fields,
                #[inline(always)]
                |values, field| {
                    (is_typed || field.encoding != Encoding::Binary).then_some(())?;
                    values.push_sized(field.bytes, bytes);
                    Some(())
                },
            ),
            DataType::Signed(64) => self.push_words(fields, |field| match text(field) {
                Some(text) => whole(text).map(|(whole, _)| u64::from(whole).to_le_bytes()),
                None => binary(field).filter(|_| is_typed)?.try_into().ok(),
            }),
            DataType::Float(64) => self.push_words(fields, |field| match text(field) {
                Some(text) => number::parse_double_near(text, bytes).map(f64::to_le_bytes),
                None => binary(field).filter(|_| is_typed)?.try_into().ok(),
            }),
            DataType::Date => self.push_words(fields, |field| match text(field) {
                Some(text) => time::parse_date(text).map(i32::to_le_bytes),
                None => binary(field).filter(|_| is_typed)?.try_into().ok(),
            }),
            _ if is_typed && values.takes_as_they_are(8) => {
                self.push_words::<8>(fields, |field| binary(field)?.try_into().ok())
            }
            _ if is_typed && values.takes_as_they_are(4) => {
                self.push_words::<4>(fields, |field| binary(field)?.try_into().ok())
            }
            _ if data_type.is_nested() || *data_type == DataType::Json => {
                { fields }.try_for_each(|field| self.push(field))
            }
            _ => self.push_with(fields, |values, field| values.push_text(text(field)?)),
        }
    }

    #[inline(always)]
    fn push_words<'f, const WIDTH: usize>(
        &mut self,
        fields: impl Iterator<Item = Field<'f>>,
        word_of: impl Fn(Field<'f>) -> Option<[u8; WIDTH]>,
    ) -> Result<()> {
        self.push_with(
            fields,
            #[inline(always)]
            |values, field| word_of(field).map(|word| values.bytes.extend_from_slice(&word)),
        )
    }

    /// Adds the fields of a column that is not nested. `add` takes those of its values that are usual.
    #[inline(always)]
    fn push_with<'f>(
        &mut self,
        fields: impl Iterator<Item = Field<'f>>,
        add: impl Fn(&mut Values, Field<'f>) -> Option<()>,
    ) -> Result<()> {
        // The levels of a run of values are added together.
        let (mut leaf, mut run) = (&mut self.leaves[0], 0);
        for field in fields {
            if !field.is_null() && add(&mut leaf.values, field).is_some() {
                run += 1;
                continue;
            }
            leaf.repeat_levels(1, 0, std::mem::take(&mut run));
            if field.is_null() {
                leaf.definitions.push(0);
            } else {
                self.push(field)?;
                leaf = &mut self.leaves[0];
            }
        }
        leaf.repeat_levels(1, 0, run);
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
        // Only as a string is JSON's `NaN` a marker.
        let is_double = *holds_json && *data_type == DataType::Float(64) && !field.is_string();
        if data_type.takes_markers()
            && !(is_double || matches!(own_type, DataType::Float(_)))
            && row::is_null_marker(field.bytes)
        {
            return shred::push(self.node, Field::NULL, 0, self.leaves);
        } else if data_type.is_nested() {
            let mut value = Vec::new();
            data_type.parse_value(field.bytes, &mut value)?;
            return shred::push(self.node, Field::binary(&value), 0, self.leaves);
        }
        self.leaves[0].push_levels(1, 0);
        match *data_type == DataType::Json && (!holds_json || field.is_string()) {
            true => {
                self.leaves[0].values.push_text(&serde_json::to_vec(str::from_utf8(field.bytes).ok()?).ok()?)
            }
            false => self.leaves[0].values.push_text(field.bytes),
        }
    }
}
