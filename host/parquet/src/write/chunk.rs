//! Encodes and compresses the gathered values of one leaf as a column chunk.

use std::hash::BuildHasher;

use bytes::Bytes;
use foldhash::fast::FixedState;
use parquet::column::writer::{ColumnCloseResult, ColumnWriter, ColumnWriterImpl, get_column_writer};
use parquet::data_type::{ByteArray, DataType, Int96};
use parquet::errors::Result;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

use super::Table;
use super::leaf::Leaf;

/// How many levels the crate gets at a time, or more to end a row.
const LEVELS_AT_A_TIME: usize = 1024;
/// How many values show whether a dictionary pays.
const SAMPLED_VALUES: usize = 512;

/// Whether many of the leaf's values are repeats.
fn has_repeats(leaf: &Leaf) -> bool {
    let indexes = (0..leaf.words.len()).step_by(leaf.words.len().div_ceil(SAMPLED_VALUES).max(1));
    let identity = |index| match leaf.has_bytes() {
        true => FixedState::default().hash_one(&leaf.bytes[leaf.range(index)]),
        false => leaf.words[index],
    };
    let mut sample: Vec<_> = indexes.map(identity).collect();
    let count = sample.len();
    sample.sort_unstable();
    sample.dedup();
    5 * sample.len() <= 4 * count
}

/// Appends the leaf's chunk to `sink`.
pub fn encode(leaf: &mut Leaf, table: &Table, sink: &mut TrackedWrite<Vec<u8>>) -> Result<ColumnCloseResult> {
    let properties = if has_repeats(leaf) { &table.with_dictionary } else { &table.plain };
    let pages = Box::new(SerializedPageWriter::new(sink));
    let mut writer = get_column_writer(leaf.column.clone(), properties.clone(), pages);
    let (bytes, leaf) = (Bytes::from(std::mem::take(&mut leaf.bytes)), &*leaf);
    let (word, array) =
        (|index: usize| leaf.words[index], |index| ByteArray::from(bytes.slice(leaf.range(index))));
    match &mut writer {
        ColumnWriter::BoolColumnWriter(writer) => write(writer, leaf, |index| word(index) != 0),
        ColumnWriter::Int32ColumnWriter(writer) => write(writer, leaf, |index| word(index) as i32),
        ColumnWriter::Int64ColumnWriter(writer) => write(writer, leaf, |index| word(index) as i64),
        ColumnWriter::FloatColumnWriter(writer) => {
            write(writer, leaf, |index| f32::from_bits(word(index) as u32))
        }
        ColumnWriter::DoubleColumnWriter(writer) => write(writer, leaf, |index| f64::from_bits(word(index))),
        ColumnWriter::ByteArrayColumnWriter(writer) => write(writer, leaf, array),
        ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
            write(writer, leaf, |index| array(index).into())
        }
        ColumnWriter::Int96ColumnWriter(writer) => write(writer, leaf, |index| {
            Int96::from(Vec::from_iter(
                bytes[leaf.range(index)].as_chunks().0.iter().map(|part| u32::from_le_bytes(*part)),
            ))
        }),
    }?;
    writer.close()
}

fn write<T: DataType>(
    writer: &mut ColumnWriterImpl<T>,
    leaf: &Leaf,
    value: impl Fn(usize) -> T::T,
) -> Result<()> {
    let (mut start, mut next_value, mut values) = (0, 0, Vec::new());
    let defined = leaf.column.max_def_level();
    while start < leaf.definitions.len() {
        let mut end = leaf.definitions.len().min(start + LEVELS_AT_A_TIME);
        end += leaf.repetitions.iter().skip(end).take_while(|level| **level > 0).count();
        let definitions = &leaf.definitions[start..end];
        let count = definitions.iter().filter(|level| **level == defined).count();
        values.clear();
        values.extend((next_value..next_value + count).map(&value));
        writer.write_batch(&values, Some(definitions), leaf.repetitions.get(start..end))?;
        (start, next_value) = (end, next_value + count);
    }
    Ok(())
}
