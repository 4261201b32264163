//! Reads some columns of one row group as Arrow batches.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, NullArray, UInt32Array};
use arrow_schema::Field;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::errors::Result as PageResult;
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::TypePtr;
use partita_table::{Batch, DataType};

use super::flat::{self, FlatColumn};
use super::pages::Pages;
use super::{RandomAccess, Reader, conform, general};
use crate::error::catching;
use crate::{Error, Result};

/// The most rows that are decoded at a time.
const MOST_ROWS: u64 = 4096;
/// Fewer are if they would take more than this many bytes, or so many for each column. An array of a few rows is dearer to make than to fill.
const BATCH_BYTES: u64 = 2 << 20;
const COLUMN_BYTES: u64 = 4 << 10;
/// What a decoded value takes at most, apart from the bytes of a string.
const VALUE_BYTES: u64 = 20;

/// Chooses rows by some columns, so that the others are decoded for those rows alone.
pub trait RowFilter {
    /// The indexes in a batch of the columns that it reads.
    fn columns(&self) -> &[usize];

    /// The rising indexes of the rows to keep of a batch whose other columns are null, unless all are kept.
    fn select(&mut self, batch: &Batch) -> Option<&[u32]>;
}

/// The unread rows of a row group. Where its batches end depends on the file alone.
pub struct Batches {
    /// Each column, unless the file lacks it.
    columns: Vec<Option<Column>>,
    types: Arc<[DataType]>,
    group: Group,
}

/// What the columns of a row group share.
struct Group {
    file: Arc<dyn RandomAccess>,
    metadata: Arc<ParquetMetaData>,
    index: usize,
    /// How many columns are read together.
    width: usize,
    largest_page: u64,
    rows_at_a_time: usize,
    unread: Range<usize>,
}

struct Column {
    /// Its index in the file, and those of its leaves.
    index: usize,
    leaves: Range<usize>,
    fields: (TypePtr, Field),
    /// The first decodes it for as long as it can, and then the second.
    flat: Option<FlatColumn>,
    general: Option<ParquetRecordBatchReader>,
}

impl Group {
    fn pages(&self, leaf: usize) -> Result<Pages> {
        let chunk = self.metadata.row_group(self.index).column(leaf);
        Ok(Pages::open(&self.file, chunk, self.width, self.largest_page)?)
    }
}

fn take(array: ArrayRef, kept: Option<&[u32]>) -> Result<ArrayRef> {
    let Some(kept) = kept else { return Ok(array) };
    Ok(arrow_select::take::take(&array, &UInt32Array::from(kept.to_vec()), None)?)
}

impl Column {
    /// Its next `rows`, or those of them that are `kept`.
    fn read(&mut self, group: &Group, rows: usize, kept: Option<&[u32]>) -> Result<ArrayRef> {
        if let Some(array) = self.flat.as_mut().map(|flat| flat(rows, kept)).transpose()?.flatten() {
            return Ok(array);
        }
        self.flat = None;
        let reader = match &mut self.general {
            Some(reader) => reader,
            none => {
                let pages = self.leaves.clone().map(|leaf| group.pages(leaf)).collect::<Result<_>>()?;
                let rows = (group.unread.clone(), group.rows_at_a_time);
                none.insert(general::open((&group.metadata, group.index), &self.fields, pages, rows)?)
            }
        };
        let name = || group.metadata.file_metadata().schema().get_fields()[self.index].name();
        let read = reader.next().transpose().map_err(|cause| Error::in_column(name(), cause))?;
        take(
            read.filter(|read| read.num_rows() >= rows).ok_or_else(too_few_rows)?.column(0).slice(0, rows),
            kept,
        )
    }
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
        let unread = some.unwrap_or(0..rows);
        let group = Group {
            file: self.file.clone(),
            metadata: self.metadata.clone(),
            index: group,
            width: columns.len(),
            largest_page: 2 * longest.max(1 << 20),
            rows_at_a_time: rows_at_a_time as usize,
            unread: unread.start as usize..unread.end as usize,
        };
        // Where no column is read, the smallest must still prove that the rows exist.
        let smallest = (0..chunks.len()).min_by_key(|&leaf| chunks[leaf].compressed_size());
        if let Some(leaf) = smallest.filter(|_| rows > 0 && found.iter().all(Option::is_none)) {
            let values = catching(|| {
                Ok(group.pages(leaf)?.map(|page| page.map(data_values)).sum::<PageResult<u64>>()?)
            })?;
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
            let fields = conform::fields("column", node, &stored)?;
            let flat = match &chunks[leaves.clone()] {
                [chunk] => {
                    flat::open(chunk, fields.1.data_type(), group.unread.start, || group.pages(leaves.start))?
                }
                _ => None,
            };
            Ok(Column { index, leaves, fields, flat, general: None })
        };
        let columns = catching(|| found.into_iter().map(|column| column.map(open).transpose()).collect())?;
        Ok(Batches { columns, types: types.into(), group })
    }
}

fn data_values(page: parquet::column::page::Page) -> u64 {
    if page.is_dictionary_page() { 0 } else { page.num_values().into() }
}

impl Batches {
    /// The next rows, unless there are none.
    pub fn read(&mut self) -> Result<Option<Batch>> {
        self.read_filtered(None)
    }

    /// Those of the next rows that a `filter` keeps, which may be none.
    pub fn read_filtered(&mut self, filter: Option<&mut dyn RowFilter>) -> Result<Option<Batch>> {
        let Self { columns, types, group } = self;
        let rows = group.unread.len().min(group.rows_at_a_time);
        if rows == 0 {
            return Ok(None);
        }
        let mut read = |index: usize, kept: Option<&[u32]>| match &mut columns[index] {
            Some(column) => conform::array(column.read(group, rows, kept)?, &types[index]),
            None => Ok(Arc::new(NullArray::new(kept.map_or(rows, <[u32]>::len))) as ArrayRef),
        };
        let batch = catching(|| {
            let first = filter.as_ref().map_or(Vec::new(), |filter| filter.columns().to_vec());
            let arrays = vec![Arc::new(NullArray::new(rows)) as ArrayRef; types.len()];
            let mut batch = Batch { types: types.clone(), arrays, rows };
            for &index in &first {
                batch.arrays[index] = read(index, None)?;
            }
            let kept = filter.and_then(|filter| filter.select(&batch));
            for (index, array) in batch.arrays.iter_mut().enumerate() {
                *array = if first.contains(&index) { take(array.clone(), kept) } else { read(index, kept) }?;
            }
            Ok(Batch { rows: kept.map_or(rows, <[u32]>::len), ..batch })
        })?;
        group.unread.start += rows;
        Ok(Some(batch))
    }
}
