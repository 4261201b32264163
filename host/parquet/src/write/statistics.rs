//! The least and the greatest value of a page or a column chunk, by which readers pass over it.

use std::ops::Range;

use parquet::basic::Type as Physical;
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::file::statistics::{Statistics, ValueStatistics};
use partita_table::DataType;

use super::leaf::Leaf;
use super::values::Values;

/// A longer string is cut to a bound of about this many bytes.
const LONGEST_BOUND: usize = 64;

/// So many floats are compared at once.
const LANES: usize = 8;

/// The least and the greatest of some values, in the plain encoding and with no lengths.
pub type Bounds = [Vec<u8>; 2];

/// The least and the greatest of `values`, by the key that `order` gives.
fn extremes<T: Copy, K: Ord>(mut values: impl Iterator<Item = T>, order: impl Fn(T) -> K) -> Option<[T; 2]> {
    let first = values.next()?;
    Some(values.fold([first, first], |[least, greatest], value| {
        let key = order(value);
        [if key < order(least) { value } else { least }, if key > order(greatest) { value } else { greatest }]
    }))
}

/// The bounds of those `values` of a leaf that have these indexes, unless there are none or they have no order.
pub fn bounds(leaf: &Leaf, values: &Values, indexes: Range<usize>) -> Option<Bounds> {
    let (data_type, bytes) = (&values.data_type, values.encoded(indexes.clone()));
    let (is_unsigned, each) =
        (matches!(data_type, DataType::Unsigned(_)), indexes.map(|index| values.get(index)));
    macro_rules! integers {
        ($type:ty) => {{
            let numbers = bytes.as_chunks().0.iter().map(|bytes| <$type>::from_le_bytes(*bytes));
            let bounds = extremes(numbers, |number| if is_unsigned { number ^ <$type>::MIN } else { number });
            bounds?.map(|bound| bound.to_le_bytes().into())
        }};
    }
    // Some readers would pass over a NaN that lies outside the bounds, so values with one have none.
    macro_rules! floats {
        ($type:ty) => {{
            let (mut least, mut greatest) = ([<$type>::INFINITY; LANES], [<$type>::NEG_INFINITY; LANES]);
            let mut has_nan = [false; LANES];
            let (groups, rest) = bytes.as_chunks().0.as_chunks::<LANES>();
            for group in groups.iter().copied().chain(rest.iter().map(|word| [*word; LANES])) {
                for (lane, number) in group.map(<$type>::from_le_bytes).into_iter().enumerate() {
                    least[lane] = if number < least[lane] { number } else { least[lane] };
                    greatest[lane] = if number > greatest[lane] { number } else { greatest[lane] };
                    has_nan[lane] |= number.is_nan();
                }
            }
            let (least, greatest) = (
                least.into_iter().fold(least[0], <$type>::min),
                greatest.into_iter().fold(greatest[0], <$type>::max),
            );
            (least <= greatest && !has_nan.contains(&true)).then_some(())?;
            // Both zeros compare as equal, so a bound of zero must take in both.
            [if least == 0.0 { -0.0 } else { least }, greatest + 0.0]
                .map(|bound: $type| bound.to_le_bytes().into())
        }};
    }
    Some(match (leaf.column.physical_type(), data_type) {
        (Physical::INT32, _) => integers!(i32),
        (Physical::INT64, _) => integers!(i64),
        (Physical::FLOAT, _) => floats!(f32),
        (Physical::DOUBLE, _) => floats!(f64),
        (_, DataType::Decimal(..)) => extremes(each, |value| (value[0] ^ 0x80, &value[1..]))?.map(Vec::from),
        (
            _,
            DataType::Boolean
            | DataType::Uuid
            | DataType::Fixed(..=64)
            | DataType::String
            | DataType::Enum
            | DataType::Binary,
        ) => {
            // The first byte settles nearly every comparison, with no call.
            extremes(each, |value| (value.first().copied(), value))?.map(Vec::from)
        }
        _ => return None,
    })
}

/// Short bounds that hold these.
pub fn shortened([least, greatest]: &Bounds) -> Option<Bounds> {
    Some([if least.len() > LONGEST_BOUND { cut(least) } else { least }.into(), upper_bound(greatest)?])
}

/// The statistics of a leaf that has these `bounds`.
pub fn of(leaf: &Leaf, bounds: Option<Bounds>) -> Statistics {
    let (nulls, short) =
        ((leaf.definitions.len() - leaf.values.count()) as u64, bounds.as_ref().and_then(shortened));
    fn with<T>(bounds: Option<Bounds>, nulls: u64, read: impl Fn(Vec<u8>) -> T) -> ValueStatistics<T> {
        let (least, greatest) = bounds.map(|bounds| bounds.map(read).into()).unzip();
        ValueStatistics::new(least, greatest, None, Some(nulls), false)
    }
    fn word<const N: usize>(bytes: Vec<u8>) -> [u8; N] {
        bytes.try_into().expect("a bound has the width of its type")
    }
    let no_nans = short.is_some().then_some(0);
    match leaf.column.physical_type() {
        Physical::BOOLEAN => Statistics::Boolean(with(short, nulls, |bytes| bytes != [0])),
        Physical::INT32 => Statistics::Int32(with(short, nulls, |bytes| i32::from_le_bytes(word(bytes)))),
        Physical::INT64 => Statistics::Int64(with(short, nulls, |bytes| i64::from_le_bytes(word(bytes)))),
        Physical::FLOAT => Statistics::Float(
            with(short, nulls, |bytes| f32::from_le_bytes(word(bytes))).with_nan_count(no_nans),
        ),
        Physical::DOUBLE => Statistics::Double(
            with(short, nulls, |bytes| f64::from_le_bytes(word(bytes))).with_nan_count(no_nans),
        ),
        Physical::INT96 => Statistics::Int96(with(None, nulls, |_| Int96::new())),
        Physical::FIXED_LEN_BYTE_ARRAY => {
            Statistics::FixedLenByteArray(with(short, nulls, FixedLenByteArray::from))
        }
        Physical::BYTE_ARRAY => {
            let [least, greatest] =
                [0, 1].map(|side| bounds.iter().zip(&short).any(|(whole, short)| whole[side] == short[side]));
            Statistics::ByteArray(
                with(short, nulls, ByteArray::from).with_min_is_exact(least).with_max_is_exact(greatest),
            )
        }
    }
}

/// The start of a long value, which does not end inside a character.
fn cut(value: &[u8]) -> &[u8] {
    let is_inside = |at: &usize| value.get(*at).is_some_and(|byte| byte & 0xc0 == 0x80);
    &value[..(0..=LONGEST_BOUND.min(value.len())).rfind(|at| !is_inside(at)).unwrap_or(0)]
}

/// A short value that is no less than `value`.
fn upper_bound(value: &[u8]) -> Option<Vec<u8>> {
    if value.len() <= LONGEST_BOUND {
        return Some(value.into());
    }
    let start = cut(value).utf8_chunks().next()?.valid();
    let (at, next) =
        start.char_indices().rev().find_map(|(at, last)| Some((at, char::from_u32(u32::from(last) + 1)?)))?;
    Some(format!("{}{next}", &start[..at]).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_bounds_still_hold_a_long_string() {
        for text in ["a".repeat(64), "z".repeat(65), "é".repeat(40), format!("a{}", "\u{10ffff}".repeat(20))]
        {
            let (least, greatest) = (cut(text.as_bytes()), upper_bound(text.as_bytes()).unwrap());
            assert!(
                least <= text.as_bytes() && text.as_bytes() <= &greatest[..] && greatest.len() <= 65,
                "{text}"
            );
            assert!(str::from_utf8(least).is_ok() && str::from_utf8(&greatest).is_ok());
        }
    }
}
