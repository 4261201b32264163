//! Has the `parquet` crate decode a column of any type and encoding, from pages that have been checked.

use std::cell::RefCell;
use std::ops::Range;

use arrow_schema::{Field, Fields};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result as PageResult;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::pages::Pages;
use crate::Result;

/// A reader of these `rows` of a row group, for the column that has these fields and the `pages` of these leaves.
pub fn open(
    (metadata, group): (&ParquetMetaData, usize),
    (field, hint): &(TypePtr, Field),
    pages: Vec<Pages>,
    (rows, at_a_time): (Range<usize>, usize),
) -> Result<ParquetRecordBatchReader> {
    let schema = Type::group_type_builder("").with_fields(vec![field.clone()]).build()?;
    let hints = Fields::from(vec![hint.clone()]);
    let levels = parquet_to_arrow_field_levels(
        &SchemaDescriptor::new(schema.into()),
        ProjectionMask::all(),
        Some(&hints),
    )?;
    let source = Chunks { metadata, group, pages: RefCell::new(pages.into_iter().map(Some).collect()) };
    let selection = (rows.len() < source.num_rows())
        .then(|| RowSelection::from_consecutive_ranges(std::iter::once(rows), source.num_rows()));
    Ok(ParquetRecordBatchReader::try_new_with_row_groups(&levels, &source, at_a_time, selection)?)
}

/// Gives the crate's reader the checked pages of one column's leaves.
struct Chunks<'a> {
    metadata: &'a ParquetMetaData,
    group: usize,
    pages: RefCell<Vec<Option<Pages>>>,
}

struct OneChunk(Option<Pages>);

impl Iterator for OneChunk {
    type Item = PageResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(|pages| Ok(Box::new(pages) as _))
    }
}

impl PageIterator for OneChunk {}

impl RowGroups for Chunks<'_> {
    fn num_rows(&self) -> usize {
        self.metadata.row_group(self.group).num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> PageResult<Box<dyn PageIterator>> {
        Ok(Box::new(OneChunk(self.pages.borrow_mut()[leaf].take())))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.metadata.row_group(self.group)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.metadata
    }
}
