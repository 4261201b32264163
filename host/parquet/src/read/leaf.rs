//! Decodes the values of one leaf of a column, some rows at a time, and spells them.

use num_bigint::BigInt;
use parquet::column::reader::ColumnReader;
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use partita_types::{DataType, bytes, number, time};

use crate::tree::JULIAN_1970;
use crate::{Error, Result};

/// No decimal within the limit on digits needs more bytes, though a writer may pad it.
const LONGEST_DECIMAL: usize = 64;

/// The decoded values of some rows. Only the list of the leaf's physical type is used.
#[derive(Default)]
struct Values {
    booleans: Vec<bool>,
    ints: Vec<i32>,
    longs: Vec<i64>,
    int96s: Vec<Int96>,
    floats: Vec<f32>,
    doubles: Vec<f64>,
    arrays: Vec<ByteArray>,
    fixed: Vec<FixedLenByteArray>,
}

pub struct Leaf {
    reader: ColumnReader,
    pub data_type: DataType,
    values: Values,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    next_level: usize,
    next_value: usize,
}

fn refill<T>(values: &mut Vec<T>) -> &mut Vec<T> {
    values.clear();
    values
}

pub fn too_few_rows() -> Error {
    Error::Damaged("a column has fewer rows than its row group".into())
}

impl Leaf {
    pub fn new(reader: ColumnReader, data_type: DataType) -> Self {
        let (definitions, repetitions) = Default::default();
        Self {
            reader,
            data_type,
            values: Values::default(),
            definitions,
            repetitions,
            next_level: 0,
            next_value: 0,
        }
    }

    /// Decodes the next `rows`, in place of those before. Gives whether some value is null.
    pub fn decode(&mut self, rows: usize) -> Result<bool> {
        let (definitions, repetitions) =
            (Some(refill(&mut self.definitions)), Some(refill(&mut self.repetitions)));
        macro_rules! read {
            ($reader:ident, $list:ident) => {
                $reader.read_records(rows, definitions, repetitions, refill(&mut self.values.$list))?
            };
        }
        let (found, values, levels) = match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => read!(reader, booleans),
            ColumnReader::Int32ColumnReader(reader) => read!(reader, ints),
            ColumnReader::Int64ColumnReader(reader) => read!(reader, longs),
            ColumnReader::Int96ColumnReader(reader) => read!(reader, int96s),
            ColumnReader::FloatColumnReader(reader) => read!(reader, floats),
            ColumnReader::DoubleColumnReader(reader) => read!(reader, doubles),
            ColumnReader::ByteArrayColumnReader(reader) => read!(reader, arrays),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => read!(reader, fixed),
        };
        (self.next_level, self.next_value) = (0, 0);
        if found == rows { Ok(values < levels) } else { Err(too_few_rows()) }
    }

    /// The definition level of the next value. A leaf with no levels is never null.
    #[inline(always)]
    pub fn definition(&self) -> i16 {
        self.definitions.get(self.next_level).copied().unwrap_or(0)
    }

    /// The repetition level of the next value, which is 0 at the start of a row and after the last.
    pub fn repetition(&self) -> i16 {
        self.repetitions.get(self.next_level).copied().unwrap_or(0)
    }

    /// Passes a level that has no value.
    #[inline(always)]
    pub fn pass_null(&mut self) {
        self.next_level += 1;
    }

    /// Passes the next value. It gives the bytes of a string or of binary data, and appends the spelling of
    /// any other value to `text`.
    #[inline(always)]
    pub fn take(&mut self, text: &mut Vec<u8>) -> Result<Option<&[u8]>> {
        let (at, values) = (self.next_value, &self.values);
        (self.next_level, self.next_value) = (self.next_level + 1, at + 1);
        let whole = match &self.reader {
            ColumnReader::Int32ColumnReader(_) => values.ints[at].into(),
            ColumnReader::Int64ColumnReader(_) => values.longs[at],
            ColumnReader::ByteArrayColumnReader(_) => {
                return spell_bytes(values.arrays[at].data(), &self.data_type, text);
            }
            ColumnReader::FixedLenByteArrayColumnReader(_) => {
                return spell_bytes(values.fixed[at].data(), &self.data_type, text);
            }
            ColumnReader::DoubleColumnReader(_) => {
                number::write_float(values.doubles[at], text);
                return Ok(None);
            }
            ColumnReader::FloatColumnReader(_) => {
                number::write_float(values.floats[at], text);
                return Ok(None);
            }
            ColumnReader::BoolColumnReader(_) => {
                text.extend_from_slice(if values.booleans[at] { b"true" } else { b"false" });
                return Ok(None);
            }
            ColumnReader::Int96ColumnReader(_) => {
                return spell_int96(&values.int96s[at], text).map(|()| None);
            }
        };
        match self.data_type {
            DataType::Signed(_) => number::write_decimal(whole, 0, text),
            DataType::Decimal(_, scale) => number::write_decimal(whole, scale, text),
            DataType::Date => time::write_date(whole, text),
            _ => spell_whole(whole, &self.data_type, text)?,
        }
        Ok(None)
    }
}

#[inline(never)]
fn spell_whole(whole: i64, data_type: &DataType, text: &mut Vec<u8>) -> Result<()> {
    match *data_type {
        DataType::Unsigned(64) => text.extend_from_slice(itoa::Buffer::new().format(whole as u64).as_bytes()),
        DataType::Unsigned(_) => number::write_decimal((whole as u32).into(), 0, text),
        DataType::Timestamp(unit, utc) => time::write_timestamp(whole, unit, utc, text),
        DataType::Time(unit, utc) => match whole.checked_mul(unit.nanos()) {
            Some(nanos @ 0..=time::DAY) => time::write_time(nanos, utc, text),
            _ => return Err(Error::Damaged(format!("{whole} is no time of day"))),
        },
        _ => return Err(Error::Damaged(format!("a column of the type {data_type} holds a number"))),
    }
    Ok(())
}

#[inline(never)]
fn spell_int96(value: &Int96, text: &mut Vec<u8>) -> Result<()> {
    let &[low, high, day] = value.data() else { return Err(Error::Damaged("an INT96 is not whole".into())) };
    let nanos = (u64::from(high) << 32 | u64::from(low)).cast_signed();
    time::write_date(i64::from(day.cast_signed()) - JULIAN_1970 + nanos.div_euclid(time::DAY), text);
    text.push(b'T');
    time::write_time(nanos.rem_euclid(time::DAY), false, text);
    Ok(())
}

#[inline(always)]
fn spell_bytes<'a>(value: &'a [u8], data_type: &DataType, text: &mut Vec<u8>) -> Result<Option<&'a [u8]>> {
    match *data_type {
        DataType::Decimal(_, scale) => spell_decimal(value, scale, text)?,
        DataType::Uuid => bytes::write_uuid(value, text),
        DataType::Float(_) => {
            number::write_float(half::f16::from_le_bytes([value[0], value[1]]).to_f32(), text)
        }
        DataType::Interval => {
            let parts = value.as_chunks().0;
            time::write_interval([0, 1, 2].map(|index| u32::from_le_bytes(parts[index])), text);
        }
        _ => return Ok(Some(value)),
    }
    Ok(None)
}

/// Spells a big-endian number in two's complement.
#[inline(never)]
fn spell_decimal(value: &[u8], scale: u8, text: &mut Vec<u8>) -> Result<()> {
    match *value {
        [first, ref rest @ ..] if value.len() <= size_of::<i128>() => {
            let whole =
                rest.iter().fold(i128::from(first.cast_signed()), |high, &low| high << 8 | i128::from(low));
            number::write_wide_decimal(whole, scale, text);
        }
        [_, ..] if value.len() <= LONGEST_DECIMAL => {
            number::write_scaled(&BigInt::from_signed_bytes_be(value).to_string(), scale, text);
        }
        _ => return Err(Error::Damaged(format!("a decimal has {} bytes", value.len()))),
    }
    Ok(())
}
