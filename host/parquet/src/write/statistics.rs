//! The least and the greatest value of a column chunk, by which readers pass over row groups.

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

/// The least and the greatest of `values`, by the key that `order` gives.
fn extremes<T: Copy, K: Ord>(mut values: impl Iterator<Item = T>, order: impl Fn(T) -> K) -> Option<(T, T)> {
    let first = values.next()?;
    Some(values.fold((first, first), |(least, greatest), value| {
        let key = order(value);
        (if key < order(least) { value } else { least }, if key > order(greatest) { value } else { greatest })
    }))
}

fn with_bounds<T>(bounds: Option<(T, T)>, nulls: u64) -> ValueStatistics<T> {
    let (least, greatest) = bounds.unzip();
    ValueStatistics::new(least, greatest, None, Some(nulls), false)
}

/// The statistics of a leaf that has each of these `values` at least once.
pub fn of(leaf: &Leaf, values: &Values) -> Statistics {
    let (nulls, data_type) = ((leaf.definitions.len() - leaf.values.count()) as u64, &values.data_type);
    let is_unsigned = matches!(data_type, DataType::Unsigned(_));
    macro_rules! numbers {
        ($type:ty) => {
            values.bytes.as_chunks().0.iter().map(|bytes| <$type>::from_le_bytes(*bytes))
        };
    }
    macro_rules! integers {
        ($type:ty) => {
            with_bounds(
                extremes(numbers!($type), |number| if is_unsigned { number ^ <$type>::MIN } else { number }),
                nulls,
            )
        };
    }
    // Some readers would pass over a NaN that lies outside the bounds, so a chunk with one has none.
    macro_rules! floats {
        ($type:ty) => {{
            let (mut least, mut greatest) = ([<$type>::INFINITY; LANES], [<$type>::NEG_INFINITY; LANES]);
            let mut has_nan = [false; LANES];
            let (groups, rest) = values.bytes.as_chunks().0.as_chunks::<LANES>();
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
            let has_bounds = least <= greatest && !has_nan.contains(&true);
            // Both zeros compare as equal, so a bound of zero must take in both.
            let bounds =
                (if least == 0.0 { -0.0 } else { least }, if greatest == 0.0 { 0.0 } else { greatest });
            with_bounds(has_bounds.then_some(bounds), nulls).with_nan_count(has_bounds.then_some(0))
        }};
    }
    match leaf.column.physical_type() {
        Physical::BOOLEAN => Statistics::Boolean(with_bounds(
            extremes(values.bytes.iter().map(|byte| *byte != 0), |b| b),
            nulls,
        )),
        Physical::INT32 => Statistics::Int32(integers!(i32)),
        Physical::INT64 => Statistics::Int64(integers!(i64)),
        Physical::FLOAT => Statistics::Float(floats!(f32)),
        Physical::DOUBLE => Statistics::Double(floats!(f64)),
        Physical::INT96 => Statistics::Int96(with_bounds::<Int96>(None, nulls)),
        Physical::FIXED_LEN_BYTE_ARRAY => {
            let sign = if matches!(data_type, DataType::Decimal(..)) { 0x80 } else { 0 };
            let has_order =
                matches!(data_type, DataType::Decimal(..) | DataType::Uuid | DataType::Fixed(..=64));
            let bounds =
                has_order.then(|| extremes(values.iter(), |value| (value[0] ^ sign, &value[1..]))).flatten();
            let owned = |value: &[u8]| FixedLenByteArray::from(value.to_vec());
            Statistics::FixedLenByteArray(with_bounds(
                bounds.map(|(least, greatest)| (owned(least), owned(greatest))),
                nulls,
            ))
        }
        Physical::BYTE_ARRAY => {
            // The first byte settles nearly every comparison, with no call.
            let bounds = extremes(values.iter(), |value| (value.first().copied(), value));
            let bounds = bounds.filter(|_| {
                !matches!(
                    data_type,
                    DataType::Geometry(_) | DataType::Geography(..) | DataType::Json | DataType::Bson
                )
            });
            let short = bounds.and_then(|(least, greatest)| {
                Some((cut(least).to_vec().into(), upper_bound(greatest)?.into()))
            });
            let [least, greatest] = bounds.map_or([false; 2], |(least, greatest)| {
                [least, greatest].map(|bound| bound.len() <= LONGEST_BOUND)
            });
            let exact = [least, greatest].map(|is_whole| is_whole && short.is_some());
            Statistics::ByteArray(
                with_bounds::<ByteArray>(short, nulls)
                    .with_min_is_exact(exact[0])
                    .with_max_is_exact(exact[1]),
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
