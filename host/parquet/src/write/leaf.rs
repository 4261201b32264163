//! Gathers the values of one leaf for a row group: it parses each from its text, and keeps its levels.

use num_bigint::{BigInt, Sign};
use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescPtr;
use partita_types::{DataType, bytes, number, parse_boolean, time};

use crate::tree::JULIAN_1970;

pub struct Leaf {
    pub column: ColumnDescPtr,
    pub data_type: DataType,
    pub definitions: Vec<i16>,
    /// It stays empty outside lists and maps.
    pub repetitions: Vec<i16>,
    /// The bits of each value of up to 8 bytes. For any other, where it ends in `bytes`.
    pub words: Vec<u64>,
    pub bytes: Vec<u8>,
}

impl Leaf {
    pub fn new(column: ColumnDescPtr, data_type: DataType) -> Self {
        let (definitions, repetitions, words, bytes) = Default::default();
        Self { column, data_type, definitions, repetitions, words, bytes }
    }

    pub fn clear(&mut self) {
        self.definitions.clear();
        self.repetitions.clear();
        self.words.clear();
        self.bytes.clear();
    }

    /// Whether its values are in `bytes`.
    pub fn has_bytes(&self) -> bool {
        matches!(
            self.column.physical_type(),
            Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY | Physical::INT96
        )
    }

    /// Where the value with this index is in `bytes`.
    #[inline(always)]
    pub fn range(&self, index: usize) -> std::ops::Range<usize> {
        index.checked_sub(1).map_or(0, |before| self.words[before] as usize)..self.words[index] as usize
    }

    pub fn push_levels(&mut self, definition: i16, repetition: i16) {
        self.definitions.push(definition);
        self.repetitions.extend((self.column.max_rep_level() > 0).then_some(repetition));
    }

    /// Adds the value that `text` spells, but not its levels. It adds nothing if its type has no such value.
    #[inline(always)]
    pub fn push_value(&mut self, text: &[u8]) -> Option<()> {
        let word = match self.data_type {
            DataType::Signed(_) | DataType::Unsigned(_) => self.data_type.integer(text)? as u64,
            DataType::Float(64) => number::parse_double(text)?.to_bits(),
            DataType::Decimal(precision @ ..=18, scale) => {
                let whole = i64::try_from(number::unscaled(text, scale)?).ok()?;
                (whole.unsigned_abs() < 10_u64.pow(precision.into())).then_some(whole as u64)?
            }
            DataType::Date => time::parse_date(text)? as u64,
            DataType::String => self.append(text),
            _ => self.other_word(text)?,
        };
        self.words.push(word);
        Some(())
    }

    #[inline(always)]
    fn append(&mut self, value: &[u8]) -> u64 {
        self.bytes.extend_from_slice(value);
        self.bytes.len() as u64
    }

    #[inline(never)]
    fn other_word(&mut self, text: &[u8]) -> Option<u64> {
        Some(match self.data_type {
            DataType::Null => return None,
            DataType::Boolean => parse_boolean(text)?.into(),
            DataType::Float(32) => number::parse_float::<f32>(text)?.to_bits().into(),
            DataType::Float(_) => {
                let single = number::parse_float::<f32>(text)?;
                let half = Some(half::f16::from_f32(single))
                    .filter(|half| half.is_finite() == single.is_finite())?;
                self.append(&half.to_le_bytes())
            }
            DataType::Decimal(precision, scale) => self.append_decimal(text, precision, scale)?,
            DataType::Time(unit, _) => unit.count(time::parse_time(text)?.into())? as u64,
            DataType::Timestamp(unit, _) => unit.count(time::parse_timestamp(text)?.nanos())? as u64,
            DataType::Int96 => {
                let (nanos, day) = (time::parse_timestamp(text)?.nanos(), i128::from(time::DAY));
                let julian = i32::try_from(nanos.div_euclid(day) + i128::from(JULIAN_1970)).ok()?;
                self.append(&(nanos.rem_euclid(day) as i64).to_le_bytes());
                self.append(&julian.to_le_bytes())
            }
            DataType::Interval => {
                self.append(time::parse_interval(text)?.map(u32::to_le_bytes).as_flattened())
            }
            DataType::Uuid => self.append(&bytes::parse_uuid(text)?),
            DataType::Fixed(len) if text.len() != len as usize => return None,
            _ => self.append(text),
        })
    }

    /// Appends a decimal in big-endian two's complement.
    fn append_decimal(&mut self, text: &[u8], precision: u8, scale: u8) -> Option<u64> {
        let len = self.column.type_length() as usize;
        if precision <= 38 {
            let whole =
                number::unscaled(text, scale).filter(|n| n.unsigned_abs() < 10_u128.pow(precision.into()))?;
            return Some(self.append(&whole.to_be_bytes()[size_of::<i128>() - len..]));
        }
        let (negative, digits) = number::unscaled_digits(text, precision, scale)?;
        let whole = BigInt::from_radix_be(
            if negative { Sign::Minus } else { Sign::Plus },
            &Vec::from_iter(digits),
            10,
        )?;
        let (bytes, padding) =
            (whole.to_signed_bytes_be(), if whole.sign() == Sign::Minus { 0xff } else { 0 });
        self.bytes.resize(self.bytes.len() + len - bytes.len(), padding);
        Some(self.append(&bytes))
    }
}
