//! Opens a Parquet file, and checks that its footer fits it.

mod batches;
mod bounds;
mod conform;
mod decompress;
mod flat;
mod general;
mod large_page;
mod pages;
mod source;

use std::ops::Range;
use std::sync::Arc;

pub use batches::{Batches, RowFilter};
pub use bounds::ColumnBounds;
pub use conform::check_times;
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetStatisticsPolicy,
};
use partita_table::DataType;
pub use source::{RandomAccess, fetching_error};

use crate::annotations::mark_durations;
use crate::error::catching;
use crate::tree::Node;
use crate::{Annotations, Error, MAGIC, Result};

/// The longest footer, in bytes.
pub const MAX_FOOTER_SIZE: u64 = 128 << 20;
/// The footer is followed by its length and the magic bytes.
const TAIL: u64 = 8;

/// An open file. Any number of threads may read its row groups at once.
pub struct Reader {
    file: Arc<dyn RandomAccess>,
    metadata: Arc<ParquetMetaData>,
    /// Each top-level column's tree or why it has none, and the index of its first leaf in the file.
    columns: Vec<(Result<Node, String>, usize)>,
    spans: Vec<RowGroupSpan>,
}

/// Where a row group is in its file.
#[derive(Debug, Clone)]
pub struct RowGroupSpan {
    /// The numbers of its rows, from 0.
    pub rows: Range<u64>,
    /// Its share of the file's bytes. The shares follow one another, even if the row groups do not.
    pub bytes: Range<u64>,
}

impl Reader {
    /// Reads the footer of a file of `len` bytes.
    pub fn open(file: Arc<dyn RandomAccess>, len: u64, with_statistics: bool) -> Result<Self> {
        let footer = read_footer(&*file, len)?;
        let statistics =
            if with_statistics { ParquetStatisticsPolicy::KeepAll } else { ParquetStatisticsPolicy::SkipAll };
        let options = ParquetMetaDataOptions::new()
            .with_column_stats_policy(statistics)
            .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
            .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
        let metadata = match catching(|| {
            Ok(ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options))?)
        }) {
            // The rows can be read without statistics that are malformed.
            Err(_) if with_statistics => return Self::open(file, len, false),
            decoded => decoded?,
        };
        let schema = metadata.file_metadata().schema_descr();
        let roots: Vec<_> = (0..schema.num_columns()).map(|leaf| schema.get_column_root_idx(leaf)).collect();
        let fields = schema.root_schema().get_fields().iter().enumerate();
        let columns =
            fields.map(|(index, field)| (Node::of(field), roots.partition_point(|root| *root < index)));
        let spans = spans(&metadata, len - TAIL - footer.len() as u64)?;
        let mut columns: Vec<_> = columns.collect();
        mark_durations(metadata.file_metadata(), columns.iter_mut().map(|(node, _)| node.as_mut().ok()));
        Ok(Self { file, columns, metadata: metadata.into(), spans })
    }

    /// What it says beyond its columns' types.
    pub fn annotations(&self) -> Annotations {
        Annotations::of(
            self.metadata.file_metadata(),
            self.columns.iter().map(|(node, _)| node.as_ref().ok()),
        )
    }

    /// Each column's name, and its type or what it has that cannot be read.
    pub fn columns(&self) -> impl Iterator<Item = (&str, Result<DataType, String>)> {
        let fields = self.metadata.file_metadata().schema().get_fields().iter();
        let types =
            self.columns.iter().map(|(node, _)| node.as_ref().map(Node::data_type).map_err(String::clone));
        fields.map(|field| field.name()).zip(types)
    }

    /// Its row groups, in order.
    pub fn row_groups(&self) -> &[RowGroupSpan] {
        &self.spans
    }

    /// How many rows it has.
    pub fn row_count(&self) -> u64 {
        self.spans.last().map_or(0, |last| last.rows.end)
    }
}

fn read_footer(file: &dyn RandomAccess, len: u64) -> Result<Vec<u8>> {
    let (mut head, mut tail) = ([0; 4], [[0; 4]; 2]);
    if len >= 4 + TAIL {
        file.fill_from(&mut head, 0)?;
        file.fill_from(tail.as_flattened_mut(), len - TAIL)?;
    }
    let refuse = |reason: &str| Err(Error::Refused(reason.into()));
    let footer_len = u64::from(u32::from_le_bytes(tail[0]));
    match (&head, &tail[1]) {
        (_, b"PARE") => refuse("it is encrypted"),
        _ if len < 4 + TAIL => refuse("it is too short to be Parquet"),
        (MAGIC, MAGIC) if footer_len > len - TAIL - 4 => {
            Err(Error::Damaged(format!("its footer claims {footer_len} of its {len} bytes")))
        }
        (MAGIC, MAGIC) if footer_len > MAX_FOOTER_SIZE => {
            refuse(&format!("its footer has {footer_len} bytes, and the limit is {MAX_FOOTER_SIZE}"))
        }
        (MAGIC, MAGIC) => {
            let mut footer = vec![0; footer_len as usize];
            file.fill_from(&mut footer, len - TAIL - footer_len)?;
            Ok(footer)
        }
        (MAGIC, _) => {
            refuse("it is cut short, or still being written: it starts as Parquet, but has no footer")
        }
        _ => refuse("it is not Parquet"),
    }
}

/// Checks that every column chunk lies in the `data_len` bytes before the footer.
fn spans(metadata: &ParquetMetaData, data_len: u64) -> Result<Vec<RowGroupSpan>> {
    let mut spans = Vec::<RowGroupSpan>::new();
    for (number, group) in (1..).zip(metadata.row_groups()) {
        let damaged = |how: &str| Error::Damaged(format!("row group {number} {how}"));
        let (first_row, start) = spans.last().map_or((0, 0), |last| (last.rows.end, last.bytes.end));
        let rows = u64::try_from(group.num_rows()).ok().and_then(|rows| first_row.checked_add(rows));
        let rows = first_row..rows.ok_or_else(|| damaged("claims an impossible number of rows"))?;
        let mut end = start;
        for chunk in group.columns().iter().filter(|_| !rows.is_empty()) {
            if chunk.file_path().is_some() {
                return Err(Error::Refused("it only lists the row groups of other files".into()));
            }
            let bytes = bytes_of(chunk).filter(|bytes| bytes.end <= data_len);
            let bytes = bytes.ok_or_else(|| damaged("claims bytes that the file does not have"))?;
            end += bytes.end - bytes.start;
            let is_flat = chunk.column_descr().max_rep_level() == 0;
            if chunk.num_values() < group.num_rows() || is_flat && chunk.num_values() != group.num_rows() {
                return Err(damaged("claims another number of rows than its columns have"));
            } else if end > data_len {
                return Err(damaged("claims bytes that others have"));
            }
        }
        if end == start && !rows.is_empty() {
            return Err(damaged("has rows, but no data"));
        }
        spans.push(RowGroupSpan { rows, bytes: start..end });
    }
    let (claimed, found) =
        (metadata.file_metadata().num_rows(), spans.last().map_or(0, |last| last.rows.end));
    // Some writers leave the total at 0.
    if claimed != 0 && u64::try_from(claimed) != Ok(found) {
        return Err(Error::Damaged(format!("it claims {claimed} rows, and its row groups have {found}")));
    }
    Ok(spans)
}

fn bytes_of(chunk: &ColumnChunkMetaData) -> Option<Range<u64>> {
    // Some writers give the offset 0 for a dictionary that is not there.
    let start =
        chunk.dictionary_page_offset().filter(|offset| *offset != 0).unwrap_or(chunk.data_page_offset());
    let start = u64::try_from(start).ok()?;
    Some(start..start.checked_add(chunk.compressed_size().try_into().ok()?)?)
}
