//! Reads some columns of one row group as Arrow batches.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray};
use arrow_schema::Fields;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowGroups, RowSelection};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::column::page::{PageIterator, PageReader};
use parquet::errors::Result as PageResult;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::{SchemaDescriptor, Type};
use partita_table::Batch;
use partita_table::DataType;

use super::pages::Pages;
use super::{Reader, conform};
use crate::error::catching;
use crate::{Error, Result};

/// The most rows that are decoded at a time.
const MOST_ROWS: u64 = 4096;
/// Fewer are if they would take more than this many bytes, or so many for each column. An array of a few rows is dearer to make than to fill.
const BATCH_BYTES: u64 = 2 << 20;
const COLUMN_BYTES: u64 = 4 << 10;
/// What a decoded value takes at most, apart from the bytes of a string.
const VALUE_BYTES: u64 = 20;

/// The unread rows of a row group. Where its batches end depends on the file alone.
pub struct Batches {
    /// Each column's name and reader, unless the file lacks it.
    columns: Vec<Option<(String, ParquetRecordBatchReader)>>,
    types: Arc<[DataType]>,
    rows_at_a_time: u64,
    unread: u64,
}

fn too_few_rows() -> Error {
    Error::Damaged("a column has fewer rows than its row group".into())
}

impl Reader {
    /// Starts on a row group, or on `some` rows of it. Each batch will have the file's columns at these indexes, and nulls for `None`. Durations take
    /// the unit of any type that is `wanted` in their place. A page may have twice the bytes of the `longest` row.
    pub fn batches(
        &self,
        (group, some): (usize, Option<Range<u64>>),
        columns: &[Option<usize>],
        wanted: &[DataType],
        longest: u64,
    ) -> Result<Batches> {
        let (chunks, rows) = (self.metadata.row_group(group).columns(), &self.spans[group].rows);
        let rows = rows.end - rows.start;
        let pages =
            |leaf: usize| Pages::open(&self.file, &chunks[leaf], columns.len(), 2 * longest.max(1 << 20));
        let mut found = Vec::new();
        for index in columns.iter().map(|index| index.filter(|_| rows > 0)) {
            let column = |index: usize| match &self.columns[index] {
                (Ok(node), first) => Ok((index, node, *first..first + node.leaves.end)),
                (Err(what), _) => Err(Error::Refused(format!("a column has {what}"))),
            };
            found.push(index.map(column).transpose()?);
        }
        let read = found.iter().flatten().flat_map(|(.., leaves)| &chunks[leaves.clone()]);
        let bytes = read.fold(0_u64, |bytes, chunk| {
            let decoded = (chunk.num_values() as u64).saturating_mul(VALUE_BYTES);
            bytes.saturating_add(decoded).saturating_add(chunk.uncompressed_size() as u64)
        });
        let rows_at_a_time = (BATCH_BYTES.max(COLUMN_BYTES * columns.len() as u64)
            / (bytes / rows.max(1)).max(1))
        .clamp(1, MOST_ROWS)
        .min(rows.max(1));
        // Where no column is read, the smallest must still prove that the rows exist.
        let smallest = (0..chunks.len()).min_by_key(|&leaf| chunks[leaf].compressed_size());
        if let Some(leaf) = smallest.filter(|_| rows > 0 && found.iter().all(Option::is_none)) {
            let values =
                catching(|| Ok(pages(leaf)?.map(|page| page.map(data_values)).sum::<PageResult<u64>>()?))?;
            (values >= rows).then_some(()).ok_or_else(too_few_rows)?;
        }
        let mut types: Vec<_> = found
            .iter()
            .map(|column| column.as_ref().map_or(DataType::Null, |(_, node, _)| node.data_type()))
            .collect();
        for (own, wanted) in types.iter_mut().zip(wanted) {
            if let (DataType::Duration(_), DataType::Duration(_)) = (&own, wanted) {
                own.clone_from(wanted);
            }
        }
        let open = |(index, node, leaves): (usize, _, Range<usize>)| {
            let stored = chunks[leaves.clone()].iter().map(|chunk| chunk.column_descr()).collect::<Vec<_>>();
            let (field, hint) = conform::fields("column", node, &stored)?;
            let schema =
                SchemaDescriptor::new(Type::group_type_builder("").with_fields(vec![field]).build()?.into());
            let levels = parquet_to_arrow_field_levels(
                &schema,
                ProjectionMask::all(),
                Some(&Fields::from(vec![hint])),
            )?;
            let pages = leaves.map(|leaf| pages(leaf).map(Some)).collect::<PageResult<_>>()?;
            let source = Chunks { metadata: &self.metadata, group, pages: RefCell::new(pages) };
            let reader = ParquetRecordBatchReader::try_new_with_row_groups(
                &levels,
                &source,
                rows_at_a_time as usize,
                some.as_ref().map(|some| {
                    RowSelection::from_consecutive_ranges(
                        std::iter::once(some.start as usize..some.end as usize),
                        rows as usize,
                    )
                }),
            )?;
            Ok((self.metadata.file_metadata().schema().get_fields()[index].name().to_owned(), reader))
        };
        let columns = catching(|| found.into_iter().map(|column| column.map(open).transpose()).collect())?;
        Ok(Batches {
            columns,
            types: types.into(),
            rows_at_a_time,
            unread: some.map_or(rows, |some| some.end - some.start),
        })
    }
}

fn data_values(page: parquet::column::page::Page) -> u64 {
    if page.is_dictionary_page() { 0 } else { page.num_values().into() }
}

impl Batches {
    /// The next rows, unless there are none.
    pub fn read(&mut self) -> Result<Option<Batch>> {
        let rows = self.unread.min(self.rows_at_a_time) as usize;
        if rows == 0 {
            return Ok(None);
        }
        self.unread -= rows as u64;
        let read =
            |(column, data_type): (&mut Option<(String, ParquetRecordBatchReader)>, _)| -> Result<ArrayRef> {
                let Some((name, reader)) = column else { return Ok(Arc::new(NullArray::new(rows))) };
                let read = reader.next().transpose().map_err(|cause| Error::in_column(name, cause))?;
                let read = read.filter(|read| read.num_rows() >= rows).ok_or_else(too_few_rows)?;
                conform::array(read.column(0).slice(0, rows), data_type)
            };
        let arrays = catching(|| self.columns.iter_mut().zip(&*self.types).map(read).collect())?;
        Ok(Some(Batch { types: self.types.clone(), arrays, rows }))
    }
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
