//! Reads the columns of a frame as [`Small`] words, or compares them with a constant as they are.

use partita_table::{Array, DataType, Encoding, Frame, Physical, Unit, Values, packed, scalar};

use super::words::map;
use crate::operators::Comparison;
use crate::reading::Reading;
use crate::small::tag;
use crate::{Small, Value};

/// Puts `null` in the place of each null of the array.
pub fn with_nulls<T: Copy>(mut results: Vec<T>, array: &Physical, null: T) -> Vec<T> {
    array.nulls.iter().for_each(|nulls| (!nulls.inner()).set_indices().for_each(|row| results[row] = null));
    results
}

impl Small {
    /// The values of a frame's column of numbers, if all are small.
    #[inline(never)]
    pub fn numbers_of(frame: &Frame, index: usize, data_type: &DataType) -> Option<Vec<Self>> {
        Self::all_of(
            &frame.columns[index],
            data_type,
            frame.rows(),
            #[inline(always)]
            |text| Self::parse_near(text, frame.source),
        )
    }

    /// The values of a column of this type, if all are small. `parse` reads those that are text.
    #[inline(always)]
    pub fn all_of(
        array: &Array,
        data_type: &DataType,
        rows: usize,
        parse: impl Fn(&[u8]) -> Option<Self>,
    ) -> Option<Vec<Self>> {
        let tag = Self::tag_of(data_type);
        match array {
            Array::Fields(fields) => {
                let mut results = vec![Self::NULL; rows];
                for (result, field) in results.iter_mut().zip(&**fields) {
                    *result = match field.encoding {
                        Encoding::Text => parse(field.bytes)?,
                        Encoding::Null => continue,
                        Encoding::Binary => Self::new(scalar::signed(field.bytes), tag?)?,
                        Encoding::String | Encoding::Missing => return None,
                    };
                }
                Some(results)
            }
            Array::Arrow(_, array @ Physical { values: Values::Fixed(bytes, width @ (4 | 8)), .. }) => {
                let counts = bytes.as_chunks().0.iter().map(|word| i64::from_le_bytes(*word));
                let results = match (width, data_type) {
                    (_, &DataType::Timestamp(unit @ (Unit::Millis | Unit::Nanos), is_utc)) => {
                        let micros = |count: i64| match unit {
                            Unit::Millis => count.checked_mul(1000),
                            _ => (count % 1000 == 0).then_some(count / 1000),
                        };
                        map(counts, |count| Self::new(micros(count)?, tag::LOCAL_MICROS + u8::from(is_utc)))
                    }
                    (4, _) => Self::all(
                        bytes.as_chunks().0.iter().map(|word| i32::from_le_bytes(*word).into()),
                        tag?,
                    ),
                    _ => Self::all(counts, tag?),
                };
                Some(with_nulls(results?, array, Self::NULL))
            }
            Array::Arrow(_, array @ Physical { values: Values::Bits(bits), .. })
                if *data_type == DataType::Boolean =>
            {
                Some(with_nulls(bits.iter().map(Self::boolean).collect(), array, Self::NULL))
            }
            Array::Arrow(..) => {
                let tag = tag?;
                map((0..rows).map(|row| array.field(row)), |field| {
                    if field.is_null() {
                        Some(Self::NULL)
                    } else {
                        Self::new(scalar::signed(field.bytes), tag)
                    }
                })
            }
            Array::Constant(field) => match field.encoding {
                Encoding::Text => parse(field.bytes),
                other => (other == Encoding::Null).then_some(Self::NULL),
            }
            .map(|small| vec![small; rows]),
        }
    }
}

/// Compares a column of text, or an array of counts, with a constant.
pub fn compare_with(
    comparison: Comparison,
    array: &Array,
    reading: &Reading,
    constant: Value,
    rows: usize,
) -> Option<Vec<Small>> {
    let wants_equal = (comparison == Comparison::Equal)
        .then_some(true)
        .or((comparison == Comparison::Unequal).then_some(false));
    match (array, constant) {
        (Array::Arrow(_, array @ Physical { values: Values::Fixed(bytes, width @ (4 | 8)), .. }), _) => {
            let bound = Small::of(&constant)?.count_in(Small::tag_of(&reading.data_type)?)?;
            // Each comparison holds inside some range, or outside it.
            let (least, greatest, is_inside) = match comparison {
                Comparison::Equal | Comparison::Unequal => (bound, bound, comparison == Comparison::Equal),
                Comparison::AtMost | Comparison::Greater => {
                    (i64::MIN, bound, comparison == Comparison::AtMost)
                }
                Comparison::AtLeast | Comparison::Less => {
                    (bound, i64::MAX, comparison == Comparison::AtLeast)
                }
            };
            let holds = |count: i64| {
                Small::boolean((count.wrapping_sub(least) as u64 <= greatest.abs_diff(least)) == is_inside)
            };
            let results = match width {
                4 => bytes.as_chunks().0.iter().map(|word| holds(i32::from_le_bytes(*word).into())).collect(),
                _ => bytes.as_chunks().0.iter().map(|word| holds(i64::from_le_bytes(*word))).collect(),
            };
            Some(with_nulls(results, array, Small::NULL))
        }
        (Array::Arrow(_, array @ Physical { values: Values::Views(views), .. }), Value::Text(constant))
            if reading.compares_as_text()
                && constant.len() <= packed::INLINE
                && let Some(wants_equal) = wants_equal =>
        {
            let view = packed::head(constant) << 32 | constant.len() as u128;
            Some(with_nulls(
                views.views().iter().map(|own| Small::boolean((*own == view) == wants_equal)).collect(),
                array,
                Small::NULL,
            ))
        }
        (_, Value::Text(constant))
            if reading.compares_as_text()
                && let Some(wants_equal) = wants_equal =>
        {
            let head = packed::head(constant);
            map((0..rows).map(|row| array.field(row)), |field| {
                let is_equal = field.bytes.len() == constant.len()
                    && packed::head(field.bytes) == head
                    && (constant.len() <= 16 || field.bytes == constant);
                Some(if field.is_null() { Small::NULL } else { Small::boolean(is_equal == wants_equal) })
            })
        }
        _ => None,
    }
}
