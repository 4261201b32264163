//! Orders rows along a Hilbert curve through the ranks of some columns, so that rows that lie near each other are alike in all of them.
//!
//! Ranks come from a sample, and so take no more memory for a larger input. Unlike the values themselves, they are spread evenly
//! however skewed a column is.

use partita_loader::rows::FieldIndex;
use partita_sdk::{Form, Type, row};
use partita_table::{Arena, DataType, Encoding, Field, number, packed, scalar, time};
use serde::{Deserialize, Serialize};

use super::Layout;

/// Only the start of a text is ranked.
const TEXT_BYTES: usize = 128;
/// The curve has up to two to the power of this many cells along each column.
const MOST_BITS: u32 = 12;

/// A value, as it is ranked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Coordinate<'a> {
    /// The bits of a number or a time, changed so that they sort as it does.
    Value(u64),
    Text(&'a [u8]),
    Null,
}

impl<'a> Coordinate<'a> {
    fn number(number: f64) -> Self {
        let bits = if number.is_nan() { f64::NAN } else { number + 0.0 }.to_bits();
        Self::Value(bits ^ ((bits.cast_signed() >> 63).cast_unsigned() | 1 << 63))
    }

    fn whole(number: i64) -> Self {
        Self::Value(number.cast_unsigned() ^ 1 << 63)
    }

    /// The coordinate of a field in a column of this type. Text that has no type passes the null type.
    #[inline]
    fn of(field: Field<'a>, data_type: &DataType, arena: &'a Arena) -> Self {
        use DataType::*;
        let value = match data_type {
            Null if !field.is_null() => return Self::of_text(field.bytes),
            _ if data_type.is_verbatim() || field.encoding == Encoding::Binary => field,
            _ => field.to_binary(data_type, data_type, arena).unwrap_or(Field::NULL),
        };
        match data_type {
            _ if value.is_null() => Self::Null,
            Boolean | Unsigned(_) => Self::Value(scalar::word(value.bytes)),
            Signed(_) | Decimal(..=18, _) | Date | Time(..) | Timestamp(..) | Duration(_) => {
                Self::whole(scalar::signed(value.bytes))
            }
            Float(64) => Self::number(f64::from_bits(scalar::word(value.bytes))),
            Float(_) | Decimal(..) | Int96 => Self::of_text(value.to_text(data_type, arena).bytes),
            _ => Self::Text(&value.bytes[..value.bytes.len().min(TEXT_BYTES)]),
        }
    }

    #[inline]
    fn of_text(text: &'a [u8]) -> Self {
        if !text.last().is_some_and(u8::is_ascii_digit) && row::is_null_marker(text) {
            return Self::Null;
        }
        let value = number::parse_double(text)
            .or_else(|| time::parse_timestamp(text).map(|moment| moment.nanos() as f64));
        value.map_or(Self::Text(&text[..text.len().min(TEXT_BYTES)]), Self::number)
    }
}

/// The quantiles of one column. Its numbers and times come before its text.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Quantiles {
    /// Whether text of no type is ranked by its bytes, since it is not all numbers or times.
    is_text: bool,
    values: Vec<u64>,
    texts: Vec<Vec<u8>>,
}

/// The quantiles of each column of `cluster_by`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ranks(Vec<Quantiles>);

/// Finds the columns of `cluster_by` in the rows of a dataset.
pub struct Points {
    /// The index and the type of each.
    columns: Vec<(usize, DataType)>,
    is_packed: bool,
    bits: u32,
    index: FieldIndex,
    point: Vec<u8>,
    arena: Arena,
}

impl Points {
    pub fn new(layout: &Layout) -> Self {
        let column = |&field: &usize| {
            let column = &layout.columns[field];
            (
                field,
                if column.kind == Type::Boolean { DataType::Boolean } else { DataType::of_fields(column) },
            )
        };
        let columns = Vec::from_iter(layout.cluster_fields.iter().map(column));
        let (bits, (index, point, arena)) =
            (MOST_BITS.min(u32::BITS / columns.len().max(1) as u32), Default::default());
        Self { columns, is_packed: layout.is_packed, bits, index, point, arena }
    }

    /// A packed row of just those columns.
    #[inline]
    pub fn of(&mut self, row: &[u8]) -> &[u8] {
        self.point.clear();
        if !self.is_packed {
            self.index.index(row);
        }
        for (field, _) in &self.columns {
            match self.is_packed {
                true => packed::push_near(
                    packed::fields(row).nth(*field).unwrap_or(Field::NULL),
                    row,
                    &mut self.point,
                ),
                false => {
                    packed::push_written(Form::Row, &row[self.index.span(*field..field + 1)], &mut self.point)
                }
            }
        }
        &self.point
    }

    /// The ranks that a sample of these `points` gives.
    pub fn ranks<'p>(&self, points: impl Iterator<Item = &'p [u8]> + Clone) -> Ranks {
        let quantiles = |(index, (_, data_type)): (usize, &(usize, DataType))| {
            let sorted = |data_type| {
                let fields =
                    points.clone().map(|point| packed::fields(point).nth(index).unwrap_or(Field::NULL));
                let mut all =
                    Vec::from_iter(fields.map(|field| Coordinate::of(field, data_type, &self.arena)));
                all.sort_unstable();
                all
            };
            let mut all = sorted(data_type);
            let is_text =
                *data_type == DataType::Null && all.iter().any(|own| matches!(own, Coordinate::Text(_)));
            if is_text {
                all = sorted(&DataType::String);
            }
            let mut quantiles = Quantiles { is_text, ..Quantiles::default() };
            for quantile in (1..1 << self.bits).filter_map(|cell| all.get((cell * all.len()) >> self.bits)) {
                match quantile {
                    Coordinate::Value(value) => quantiles.values.push(*value),
                    Coordinate::Text(text) => quantiles.texts.push(text.to_vec()),
                    Coordinate::Null => {}
                }
            }
            quantiles
        };
        Ranks(self.columns.iter().enumerate().map(quantiles).collect())
    }

    /// Appends bytes that sort a row by its place on the curve.
    #[inline]
    pub fn write_order(&mut self, row: &[u8], Ranks(ranks): &Ranks, order: &mut Vec<u8>) {
        self.arena.reset();
        self.of(row);
        let (mut cells, last) = ([0; 4], (1 << self.bits) - 1);
        for (((cell, field), (_, data_type)), own) in
            cells.iter_mut().zip(packed::fields(&self.point)).zip(&self.columns).zip(ranks)
        {
            *cell = match Coordinate::of(
                field,
                if own.is_text { &DataType::String } else { data_type },
                &self.arena,
            ) {
                Coordinate::Value(value) => middle(&own.values, |own| own.cmp(&value)),
                Coordinate::Text(text) => own.values.len() + middle(&own.texts, |own| own[..].cmp(text)),
                Coordinate::Null => (own.values.len() + own.texts.len()).midpoint(last + 1),
            }
            .min(last) as u32;
        }
        order.extend(hilbert_index(&mut cells[..self.columns.len()], self.bits).to_be_bytes());
    }
}

/// The rank of a value among sorted `quantiles`. One that fills several gets the middle one.
#[inline]
fn middle<T>(quantiles: &[T], compare: impl Fn(&T) -> std::cmp::Ordering) -> usize {
    let below = quantiles.partition_point(|own| compare(own).is_lt());
    match quantiles.get(below + 1).is_some_and(|next| compare(next).is_eq()) {
        true => below.midpoint(quantiles.partition_point(|own| compare(own).is_le())),
        false => below,
    }
}

/// The place of a cell on the curve, by Skilling's method.
#[inline]
fn hilbert_index(cell: &mut [u32], bits: u32) -> u32 {
    for bit in (1..bits).rev() {
        let lower = (1 << bit) - 1;
        for axis in 0..cell.len() {
            // A set bit reflects the first axis, and a clear one exchanges this with it.
            let is_set = (cell[axis] >> bit & 1).wrapping_neg();
            let exchanged = (cell[0] ^ cell[axis]) & lower & !is_set;
            cell[0] ^= lower & is_set | exchanged;
            cell[axis] ^= exchanged;
        }
    }
    let gray =
        (0..bits).rev().fold(0, |code, bit| cell.iter().fold(code, |code, own| code << 1 | own >> bit & 1));
    [1, 2, 4, 8, 16].into_iter().fold(gray, |index, shift| index ^ index >> shift)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_visits_every_cell_and_moves_one_step_at_a_time() {
        for (dimensions, bits) in [(2, 5), (3, 3), (4, 2)] {
            let cell = |number: u32| {
                Vec::from_iter((0..dimensions).map(|axis| number >> (axis * bits) & ((1 << bits) - 1)))
            };
            let mut cells = Vec::from_iter(
                (0..1 << (dimensions * bits))
                    .map(|number| (hilbert_index(&mut cell(number), bits), cell(number))),
            );
            cells.sort();
            for [(one, from), (next, to)] in cells.array_windows() {
                assert_eq!(
                    (next - one, from.iter().zip(to).map(|(a, b)| a.abs_diff(*b)).sum::<u32>()),
                    (1, 1)
                );
            }
        }
    }
}
