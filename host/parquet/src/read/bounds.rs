//! Reads what the statistics of a row group, and those of its pages, prove of a column.

use std::ops::Range;

use parquet::basic::{ColumnOrder, Type as Physical};
use parquet::data_type::AsBytes;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData as Index;
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use partita_table::{DataType, arrow_type};

use super::Reader;
use crate::error::catching;
use crate::tree::Shape;

/// A longer index of one column chunk is passed over.
const LONGEST_INDEX: i32 = 16 << 20;

/// What is known of one column in some rows.
pub struct ColumnBounds {
    /// No value is less than the first, or greater than the second, where NaN is the greatest. Both have Arrow's bytes.
    pub range: Option<[Vec<u8>; 2]>,
    /// Whether some may be null.
    pub has_nulls: bool,
    /// Whether some may be other than null.
    pub has_values: bool,
}

/// A whole number in as many bytes as an array of this type gives it, unless it needs more.
fn resized(little_endian: impl Iterator<Item = u8>, data_type: &DataType) -> Option<Vec<u8>> {
    let (mut bytes, width) = (Vec::from_iter(little_endian), arrow_type(data_type).primitive_width()?);
    let sign = |bytes: &[u8]| {
        Some(if *bytes.last()? >= 0x80 && !matches!(data_type, DataType::Unsigned(_)) { 0xff } else { 0 })
    };
    let padding = sign(&bytes)?;
    let fits = bytes.iter().skip(width).all(|byte| *byte == padding);
    bytes.resize(width, padding);
    (fits && sign(&bytes)? == padding).then_some(bytes)
}

/// One chunk of a column that is not nested.
struct Chunk<'a> {
    metadata: &'a ColumnChunkMetaData,
    data_type: &'a DataType,
    /// Whether its file says how values were ordered. Old writers have compared them all as signed numbers or bytes.
    has_order: bool,
}

impl Chunk<'_> {
    /// The range of values that have these stored `bounds`, and so many NaNs.
    fn range(&self, bounds: [Option<&[u8]>; 2], nans: Option<u64>) -> Option<[Vec<u8>; 2]> {
        let (bounds, data_type) = ([bounds[0]?, bounds[1]?], self.data_type);
        let both = |read: &dyn Fn(&[u8]) -> Option<Vec<u8>>| Some([read(bounds[0])?, read(bounds[1])?]);
        let is_whole = matches!(self.metadata.column_type(), Physical::INT32 | Physical::INT64);
        match data_type {
            DataType::Signed(_) | DataType::Decimal(..) | DataType::Date | DataType::Timestamp(..)
                if is_whole =>
            {
                both(&|bytes| resized(bytes.iter().copied(), data_type))
            }
            _ if !self.has_order => None,
            DataType::Unsigned(_) if is_whole => both(&|bytes| resized(bytes.iter().copied(), data_type)),
            DataType::Decimal(..=38, _) => both(&|bytes| resized(bytes.iter().rev().copied(), data_type)),
            DataType::String | DataType::Boolean => Some(bounds.map(Vec::from)),
            DataType::Float(bits @ (32 | 64)) => {
                let is_nan = |bytes: &&[u8]| match bytes.as_array() {
                    Some(word) => f64::from_le_bytes(*word).is_nan(),
                    None => bytes.as_array().is_none_or(|word| f32::from_le_bytes(*word).is_nan()),
                };
                let nan =
                    if *bits == 64 { f64::NAN.to_le_bytes().into() } else { f32::NAN.to_le_bytes().into() };
                // The bounds leave out NaN.
                let greatest = if nans == Some(0) { bounds[1].into() } else { nan };
                (!bounds.iter().any(is_nan)).then_some([bounds[0].into(), greatest])
            }
            _ => None,
        }
    }
}

/// The stored bounds of the page with this number.
fn page_bounds(index: &Index, page: usize) -> [Option<&[u8]>; 2] {
    macro_rules! of {
        ($index:expr) => {
            [$index.min_value(page), $index.max_value(page)].map(|bound| bound.map(AsBytes::as_bytes))
        };
    }
    match index {
        Index::INT32(own) => of!(own),
        Index::INT64(own) => of!(own),
        Index::FLOAT(own) => of!(own),
        Index::DOUBLE(own) => of!(own),
        Index::BYTE_ARRAY(own) | Index::FIXED_LEN_BYTE_ARRAY(own) => of!(own),
        _ => [None; 2],
    }
}

impl Reader {
    /// The chunk in a row group of the column with this index, if that is stored as this type.
    fn chunk<'a>(&'a self, group: usize, column: usize, data_type: &'a DataType) -> Option<Chunk<'a>> {
        let (Ok(node), leaf) = &self.columns[column] else { return None };
        matches!(&node.shape, Shape::Leaf(own) if own == data_type).then_some(())?;
        let order = self.metadata.file_metadata().column_orders().and_then(|orders| orders.get(*leaf));
        let has_order =
            order.is_some_and(|order| !matches!(order, ColumnOrder::UNDEFINED | ColumnOrder::UNKNOWN));
        Some(Chunk { metadata: self.metadata.row_group(group).column(*leaf), data_type, has_order })
    }

    /// What is known of a column of this type in a row group. That is nothing unless it was opened with the statistics.
    pub fn bounds(&self, group: usize, column: usize, data_type: &DataType) -> Option<ColumnBounds> {
        let mut chunk = self.chunk(group, column, data_type)?;
        let statistics = chunk.metadata.statistics()?;
        chunk.has_order &= !statistics.is_min_max_deprecated();
        let nulls = statistics.null_count_opt();
        Some(ColumnBounds {
            range: chunk
                .range([statistics.min_bytes_opt(), statistics.max_bytes_opt()], statistics.nan_count_opt()),
            has_nulls: nulls != Some(0),
            has_values: nulls != Some(chunk.metadata.num_values() as u64),
        })
    }

    /// How many nulls it has there, if the file says.
    pub fn null_count(&self, group: usize, column: usize, data_type: &DataType) -> Option<u64> {
        self.chunk(group, column, data_type)?.metadata.statistics()?.null_count_opt()
    }

    /// The bounds of each of its pages there, with their rows, if the file has a sound index of them.
    pub fn page_bounds(
        &self,
        group: usize,
        column: usize,
        data_type: &DataType,
    ) -> Option<Vec<(Range<u64>, ColumnBounds)>> {
        let chunk @ Chunk { metadata, .. } = self.chunk(group, column, data_type)?;
        let read = |offset: Option<i64>, len: Option<i32>| {
            let mut bytes = vec![0; len.filter(|len| (0..=LONGEST_INDEX).contains(len))? as usize];
            self.file.fill_from(&mut bytes, offset?.try_into().ok()?).ok().map(|()| bytes)
        };
        let places = read(metadata.offset_index_offset(), metadata.offset_index_length())?;
        let places = catching(|| Ok(decode_offset_index(&places)?)).ok()?;
        let firsts = places.page_locations().iter().map(|page| page.first_row_index);
        let edges = Vec::from_iter(firsts.chain([metadata.num_values()]));
        (edges.len() > 2 && edges[0] == 0 && edges.is_sorted()).then_some(())?;
        let index = read(metadata.column_index_offset(), metadata.column_index_length())?;
        let pages = || {
            let index = decode_column_index(&index, metadata.column_type())?;
            let page = |(page, [start, end]): (usize, &[i64; 2])| {
                let (nulls, nans) =
                    (index.null_count(page), index.nan_count(page).and_then(|nans| nans.try_into().ok()));
                let range = chunk.range(page_bounds(&index, page), nans);
                // Some writers mark a page as all nulls where they have no statistics.
                (
                    *start as u64..*end as u64,
                    ColumnBounds {
                        range,
                        has_nulls: nulls != Some(0),
                        has_values: nulls != Some(end - start),
                    },
                )
            };
            Ok((index.num_pages() + 1 == edges.len() as u64)
                .then(|| edges.array_windows().enumerate().map(page).collect()))
        };
        catching(pages).ok()?
    }
}
