//! Takes the values of one leaf, in binary or as text, and keeps them in Parquet's plain encoding.

use std::ops::Range;

use num_bigint::{BigInt, Sign};
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;
use partita_table::scalar::JULIAN_1970;
use partita_table::{DataType, bytes, number, packed, parse_boolean, time};

/// The length that stands before each value of no fixed width.
const LENGTH_BYTES: usize = 4;

/// Some values, end to end. A boolean takes a whole byte here.
pub struct Values {
    pub data_type: DataType,
    pub bytes: Vec<u8>,
    /// The size of each value, or 0 if each has its own.
    pub width: usize,
    /// Where each value of its own size ends.
    ends: Vec<u32>,
}

impl Values {
    pub fn new(column: &ColumnDescriptor, data_type: DataType) -> Self {
        let width = match column.physical_type() {
            Physical::BOOLEAN => 1,
            Physical::INT32 | Physical::FLOAT => 4,
            Physical::INT64 | Physical::DOUBLE => 8,
            Physical::INT96 => 12,
            Physical::FIXED_LEN_BYTE_ARRAY => column.type_length() as usize,
            Physical::BYTE_ARRAY => 0,
        };
        Self { data_type, bytes: Vec::new(), width, ends: Vec::new() }
    }

    /// No values of the same type.
    pub fn empty(&self) -> Self {
        Self { data_type: self.data_type.clone(), bytes: Vec::new(), width: self.width, ends: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    pub fn count(&self) -> usize {
        self.bytes.len().checked_div(self.width).unwrap_or(self.ends.len())
    }

    /// The bytes of the values with these indexes, their lengths included.
    #[inline(always)]
    pub fn encoded(&self, indexes: Range<usize>) -> &[u8] {
        let start = |index: usize| match self.width {
            0 => index.checked_sub(1).map_or(0, |before| self.ends[before] as usize),
            width => index * width,
        };
        &self.bytes[start(indexes.start)..start(indexes.end)]
    }

    /// A value's own bytes.
    #[inline(always)]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.encoded(index..index + 1)[if self.width == 0 { LENGTH_BYTES } else { 0 }..]
    }

    /// Those of each.
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.count()).map(|index| self.get(index))
    }

    /// Where they lie, if each has its own size.
    #[inline(always)]
    pub fn spans(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        let mut start = 0;
        self.ends
            .iter()
            .map(move |end| std::mem::replace(&mut start, *end as usize) + LENGTH_BYTES..*end as usize)
    }

    /// Adds the value that `text` spells. It adds nothing if its type has no such value.
    #[inline(never)]
    pub fn push_text(&mut self, text: &[u8]) -> Option<()> {
        let word = match self.data_type {
            DataType::Signed(_) | DataType::Unsigned(_) => self.data_type.integer(text)? as u64,
            DataType::Float(64) => number::parse_double(text)?.to_bits(),
            DataType::Decimal(precision @ ..=18, scale) => {
                let whole = i64::try_from(number::unscaled(text, scale)?).ok()?;
                (whole.unsigned_abs().checked_ilog10() < Some(precision.into())).then_some(whole as u64)?
            }
            DataType::Date => time::parse_date(text)? as u64,
            _ if self.width == 0 => return self.push_arrow(text),
            _ => return self.push_other(text),
        };
        self.push_word(word);
        Some(())
    }

    /// Whether Arrow's values of this width are in Parquet's plain encoding already.
    pub fn takes_as_they_are(&self, width: usize) -> bool {
        width == self.width && !matches!(self.data_type, DataType::Decimal(19.., _))
    }

    /// Adds a value that has these bytes in Parquet.
    pub fn push_plain(&mut self, value: &[u8]) {
        if self.width == 0 { self.push_sized(value, &[]) } else { self.bytes.extend_from_slice(value) }
    }

    /// Adds a value of its own size. That is quicker if it lies in `source`.
    #[inline(always)]
    pub fn push_sized(&mut self, value: &[u8], source: &[u8]) {
        let end = self.bytes.len() + LENGTH_BYTES + value.len();
        self.bytes.extend_from_slice(&(value.len() as u32).to_le_bytes());
        packed::append_near(value, source, &mut self.bytes);
        self.ends.push(end as u32);
    }

    /// Adds the value that has these bytes in an array. It adds nothing if that is too large for its type.
    pub fn push_arrow(&mut self, value: &[u8]) -> Option<()> {
        if self.width == 0 || self.takes_as_they_are(value.len()) {
            self.push_plain(value);
            return Some(());
        }
        self.push_resized(value)
    }

    /// The same for many values of one `width`, end to end.
    pub fn push_all_arrow(&mut self, values: &[u8], width: usize) -> Option<()> {
        if !self.takes_as_they_are(width) {
            return values.chunks(width).try_for_each(|value| self.push_arrow(value));
        }
        self.bytes.extend_from_slice(values);
        Some(())
    }

    /// Adds a whole number or a decimal that Parquet stores in another width than Arrow does.
    fn push_resized(&mut self, value: &[u8]) -> Option<()> {
        let (kept, dropped) = value.split_at(self.width.min(value.len()));
        let is_negative = !matches!(self.data_type, DataType::Unsigned(_)) && *kept.last()? >= 0x80;
        let sign = if is_negative { 0xff } else { 0 };
        dropped.iter().all(|byte| *byte == sign).then_some(())?;
        if matches!(self.data_type, DataType::Decimal(19.., _)) {
            self.bytes.extend(kept.iter().rev());
        } else {
            self.bytes.extend(kept.iter().copied().chain(std::iter::repeat(sign)).take(self.width));
        }
        Some(())
    }

    #[inline(always)]
    fn push_word(&mut self, word: u64) {
        let len = self.bytes.len() + self.width;
        self.bytes.extend_from_slice(&word.to_le_bytes());
        self.bytes.truncate(len);
    }

    #[inline(never)]
    fn push_other(&mut self, text: &[u8]) -> Option<()> {
        match self.data_type {
            DataType::Boolean => self.push_word(parse_boolean(text)?.into()),
            DataType::Float(32) => self.push_word(number::parse_float::<f32>(text)?.to_bits().into()),
            DataType::Float(_) => {
                let single = number::parse_float::<f32>(text)?;
                let half = Some(half::f16::from_f32(single))
                    .filter(|half| half.is_finite() == single.is_finite())?;
                self.push_word(half.to_bits().into());
            }
            DataType::Decimal(precision, scale) => self.push_decimal(text, precision, scale)?,
            DataType::Time(unit, _) => self.push_word(unit.count(time::parse_time(text)?.into())? as u64),
            DataType::Timestamp(unit, _) => {
                self.push_word(unit.count(time::parse_timestamp(text)?.nanos())? as u64)
            }
            DataType::Int96 => {
                let (nanos, day) = (time::parse_timestamp(text)?.nanos(), i128::from(time::DAY));
                let julian = i32::try_from(nanos.div_euclid(day) + i128::from(JULIAN_1970)).ok()?;
                self.bytes.extend(
                    (nanos.rem_euclid(day) as i64).to_le_bytes().into_iter().chain(julian.to_le_bytes()),
                );
            }
            DataType::Interval => {
                self.bytes.extend(time::parse_interval(text)?.map(u32::to_le_bytes).as_flattened())
            }
            DataType::Uuid => self.bytes.extend(bytes::parse_uuid(text)?),
            DataType::Fixed(_) if text.len() == self.width => self.bytes.extend_from_slice(text),
            _ => return None,
        }
        Some(())
    }

    /// Adds a decimal in big-endian two's complement.
    fn push_decimal(&mut self, text: &[u8], precision: u8, scale: u8) -> Option<()> {
        if precision <= 38 {
            let whole =
                number::unscaled(text, scale).filter(|n| n.unsigned_abs() < 10_u128.pow(precision.into()))?;
            self.bytes.extend_from_slice(&whole.to_be_bytes()[size_of::<i128>() - self.width..]);
            return Some(());
        }
        let (negative, digits) = number::unscaled_digits(text, precision, scale)?;
        let whole = BigInt::from_radix_be(
            if negative { Sign::Minus } else { Sign::Plus },
            &Vec::from_iter(digits),
            10,
        )?;
        let (bytes, padding) =
            (whole.to_signed_bytes_be(), if whole.sign() == Sign::Minus { 0xff } else { 0 });
        self.bytes.resize(self.bytes.len() + self.width - bytes.len(), padding);
        self.bytes.extend(bytes);
        Some(())
    }
}
