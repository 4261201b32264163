//! Reads what a row group's statistics prove of a column.

use parquet::basic::ColumnOrder;
use parquet::file::statistics::Statistics;
use partita_table::{DataType, arrow_type};

use super::Reader;
use crate::tree::Shape;

/// What is known of one column in a row group.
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

fn range(statistics: &Statistics, data_type: &DataType, has_order: bool) -> Option<[Vec<u8>; 2]> {
    let bounds = [statistics.min_bytes_opt()?, statistics.max_bytes_opt()?];
    let both = |read: &dyn Fn(&[u8]) -> Option<Vec<u8>>| Some([read(bounds[0])?, read(bounds[1])?]);
    let is_whole = matches!(statistics, Statistics::Int32(_) | Statistics::Int64(_));
    match data_type {
        DataType::Signed(_) | DataType::Decimal(..) | DataType::Date | DataType::Timestamp(..)
            if is_whole =>
        {
            both(&|bytes| resized(bytes.iter().copied(), data_type))
        }
        // Old writers have compared all other values as signed numbers or bytes.
        _ if !has_order => None,
        DataType::Unsigned(_) if is_whole => both(&|bytes| resized(bytes.iter().copied(), data_type)),
        DataType::Decimal(..=38, _) => both(&|bytes| resized(bytes.iter().rev().copied(), data_type)),
        DataType::String | DataType::Boolean => Some(bounds.map(Vec::from)),
        DataType::Float(bits @ (32 | 64)) => {
            let is_nan = |bytes: &&[u8]| match bytes.as_array() {
                Some(word) => f64::from_le_bytes(*word).is_nan(),
                None => bytes.as_array().is_none_or(|word| f32::from_le_bytes(*word).is_nan()),
            };
            let nan = if *bits == 64 { f64::NAN.to_le_bytes().into() } else { f32::NAN.to_le_bytes().into() };
            // The bounds leave out NaN.
            let greatest = if statistics.nan_count_opt() == Some(0) { bounds[1].into() } else { nan };
            (!bounds.iter().any(is_nan)).then_some([bounds[0].into(), greatest])
        }
        _ => None,
    }
}

impl Reader {
    /// What is known of the column with this index in a row group, if it is stored as this type. It knows something only if it was
    /// opened with the statistics.
    pub fn bounds(&self, group: usize, column: usize, data_type: &DataType) -> Option<ColumnBounds> {
        let (Ok(node), leaf) = &self.columns[column] else { return None };
        matches!(&node.shape, Shape::Leaf(own) if own == data_type).then_some(())?;
        let chunk = self.metadata.row_group(group).column(*leaf);
        let statistics = chunk.statistics()?;
        let order = self.metadata.file_metadata().column_orders().and_then(|orders| orders.get(*leaf));
        let has_order = !statistics.is_min_max_deprecated()
            && order.is_some_and(|order| !matches!(order, ColumnOrder::UNDEFINED | ColumnOrder::UNKNOWN));
        let nulls = statistics.null_count_opt();
        Some(ColumnBounds {
            range: range(statistics, data_type, has_order),
            has_nulls: nulls != Some(0),
            has_values: nulls != Some(chunk.num_values() as u64),
        })
    }
}
