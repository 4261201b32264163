//! Takes the values of one leaf, in binary or as text, and keeps them in Parquet's plain encoding.

use std::ops::Range;

use parquet::basic::Type as Physical;
use parquet::schema::types::ColumnDescriptor;
use partita_table::{DataType, packed, scalar};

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
    parsed: Vec<u8>,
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
        Self { data_type, bytes: Vec::new(), width, ends: Vec::new(), parsed: Vec::new() }
    }

    /// No values of the same type.
    pub fn empty(&self) -> Self {
        Self {
            data_type: self.data_type.clone(),
            bytes: Vec::new(),
            width: self.width,
            ends: Vec::new(),
            parsed: Vec::new(),
        }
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

    /// The bytes of each value.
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
        let mut value = std::mem::take(&mut self.parsed);
        value.clear();
        let pushed = scalar::parse(&self.data_type, text, &mut value).and_then(|()| self.push_arrow(&value));
        self.parsed = value;
        pushed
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

    /// Like [`push_arrow`](Self::push_arrow), for many values of one `width`, end to end.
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
}
