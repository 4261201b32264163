//! The page index of a column chunk: where each page lies, and the bounds of its values.

use std::ops::Range;

use parquet::errors::Result;
use parquet::file::metadata::{ColumnIndexBuilder, OffsetIndexBuilder};
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::OffsetIndexMetaData;

use super::leaf::Leaf;
use super::statistics::{self, Bounds};
use super::values::Values;

pub struct PageIndex<'a> {
    leaf: &'a Leaf,
    columns: ColumnIndexBuilder,
    offsets: OffsetIndexBuilder,
    /// The bounds of all pages so far, unless one has values and no bounds.
    bounds: Option<Values>,
}

impl<'a> PageIndex<'a> {
    pub fn new(leaf: &'a Leaf) -> Self {
        let columns = ColumnIndexBuilder::new(leaf.column.physical_type());
        Self { leaf, columns, offsets: OffsetIndexBuilder::new(), bounds: Some(leaf.values.empty()) }
    }

    /// Adds the page that has these `bytes` of the row group, these `levels`, and so many `values` with these `bounds`.
    pub fn add(&mut self, bytes: Range<usize>, levels: Range<usize>, values: usize, bounds: Option<Bounds>) {
        let repetitions = self.leaf.repetitions.get(levels.clone());
        let rows = repetitions.map_or(levels.len(), |own| memchr::memchr_iter(0, own).count());
        self.offsets.append_offset_and_size(bytes.start as i64, bytes.len() as i32);
        self.offsets.append_row_count(rows as i64);
        let (nulls, short) =
            ((levels.len() - values) as i64, bounds.as_ref().and_then(statistics::shortened));
        match short.or((values == 0).then(Bounds::default)) {
            Some([least, greatest]) => self.columns.append(values == 0, least, greatest, nulls, None),
            None => self.columns.to_invalid(),
        }
        self.bounds.take_if(|_| bounds.is_none() && values > 0);
        self.bounds
            .iter_mut()
            .for_each(|all| bounds.iter().flatten().for_each(|bound| all.push_plain(bound)));
    }

    /// The two indexes, and the bounds of the whole chunk.
    pub fn finish(self) -> Result<(Option<ColumnIndexMetaData>, OffsetIndexMetaData, Option<Bounds>)> {
        let bounds = self.bounds.and_then(|all| statistics::bounds(self.leaf, &all, 0..all.count()));
        let has_bounds =
            self.columns.valid() && self.leaf.column.physical_type() != parquet::basic::Type::INT96;
        Ok((has_bounds.then(|| self.columns.build()).transpose()?, self.offsets.build(), bounds))
    }
}
