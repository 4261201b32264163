//! Evaluates the commonest parts of expressions a column at a time.
//!
//! A kernel gives just what [`Node::eval`] gives for each row, or else nothing: where it has no loop for the part, where a value
//! is not [`Small`], or where some row fails. The rows are then evaluated one by one. That finds the bad ones, and lets `AND`,
//! `OR` and `CASE` pass over what they do not need.

use std::cmp::Ordering;

use partita_table::time::{self, DAY};
use partita_table::{Array, DataType, Encoding, Frame, Physical, Values, packed, scalar};

use crate::cast::Target;
use crate::node::Node;
use crate::operators::{Arithmetic, Comparison};
use crate::reading::Reading;
use crate::small::{power, tag};
use crate::{Arena, Row, Small, Type, Value};

/// Applies `each` to every item, unless it fails on one.
#[inline(always)]
fn map<T>(
    items: impl ExactSizeIterator<Item = T>,
    mut each: impl FnMut(T) -> Option<Small>,
) -> Option<Vec<Small>> {
    let mut results = vec![Small::ZERO; items.len()];
    for (result, item) in results.iter_mut().zip(items) {
        *result = each(item)?;
    }
    Some(results)
}

/// Like [`map`], for pairs. The result is null if either side is.
#[inline(always)]
fn zip(a: &[Small], b: &[Small], each: impl Fn(Small, Small) -> Option<Small>) -> Option<Vec<Small>> {
    map(
        a.iter().zip(b),
        |(&a, &b)| if a == Small::NULL || b == Small::NULL { Some(Small::NULL) } else { each(a, b) },
    )
}

/// The tag that all have, unless that is the null's.
#[inline(always)]
fn common_tag(all: &[Small]) -> Option<u8> {
    let first = all.first()?.tag();
    (first != tag::NULL && all.iter().fold(true, |is_common, own| is_common & (own.tag() == first)))
        .then_some(first)
}

/// The quick way for two columns that each have one tag, as those of a typed source do. `each` gets two counts of one unit and
/// their tag, and gives a result and whether that has overflowed.
#[inline(always)]
fn alike(a: &[Small], b: &[Small], each: impl Fn(i64, i64, u8) -> (Small, bool)) -> Option<Vec<Small>> {
    let (ours, theirs) = (common_tag(a)?, common_tag(b)?);
    let tag = Some(ours.max(theirs)).filter(|tag| ours == theirs || *tag <= tag::MOST_PLACES)?;
    let [first, second] = [ours, theirs].map(|own| power(tag - own));
    checked(a, b, |a, b| {
        let ((a, is_large), (b, is_larger)) = (a.overflowing_mul(first), b.overflowing_mul(second));
        let (result, overflows) = each(a, b, tag);
        (result, overflows | is_large | is_larger)
    })
}

/// Applies `each` to the counts of pairs, unless one overflows. It has no branch.
#[inline(always)]
fn checked(a: &[Small], b: &[Small], each: impl Fn(i64, i64) -> (Small, bool)) -> Option<Vec<Small>> {
    let mut overflows = false;
    let results = Vec::from_iter(a.iter().zip(b).map(|(a, b)| {
        let (result, is_large) = each(a.count(), b.count());
        overflows |= is_large;
        result
    }));
    (!overflows).then_some(results)
}

fn arithmetic(operator: Arithmetic, a: &[Small], b: &[Small]) -> Option<Vec<Small>> {
    let number = |(count, overflows): (i64, bool), places: u8| {
        let small = Small::wrapping(count, places);
        (small, overflows | (small.count() != count) | (places > tag::MOST_PLACES))
    };
    match operator {
        Arithmetic::Add => {
            alike(a, b, |a, b, tag| number(a.overflowing_add(b), tag)).or_else(|| zip(a, b, Small::add))
        }
        Arithmetic::Subtract => {
            alike(a, b, |a, b, tag| number(a.overflowing_sub(b), tag)).or_else(|| zip(a, b, Small::subtract))
        }
        _ => {
            let places = common_tag(a).and_then(|ours| Some(ours + common_tag(b)?));
            let quick = places.and_then(|places| checked(a, b, |a, b| number(a.overflowing_mul(b), places)));
            quick.or_else(|| zip(a, b, Small::multiply))
        }
    }
}

fn compare(comparison: Comparison, a: &[Small], b: &[Small]) -> Option<Vec<Small>> {
    let results = [-1, 0, 1].map(|sign: i8| Small::boolean(comparison.holds(sign.cmp(&0))));
    let result = |order: Ordering| results[(order as i8 + 1) as usize];
    alike(a, b, |a, b, _| (result(a.cmp(&b)), false)).or_else(|| zip(a, b, |a, b| a.compare(b).map(result)))
}

/// `AND` with `false`, and `OR` with `true`.
fn logic(settling: bool, a: &[Small], b: &[Small]) -> Vec<Small> {
    let settled = Small::boolean(settling);
    let pair = |(&a, &b)| {
        if a == settled || b == settled {
            settled
        } else if a == b {
            a
        } else {
            Small::NULL
        }
    };
    a.iter().zip(b).map(pair).collect()
}

fn with_nulls(mut results: Vec<Small>, array: &Physical) -> Vec<Small> {
    for (result, is_valid) in results.iter_mut().zip(array.nulls.iter().flatten()) {
        *result = if is_valid { *result } else { Small::NULL };
    }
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
                let tag = tag?;
                let results = match width {
                    4 => Self::all(
                        bytes.as_chunks().0.iter().map(|word| i32::from_le_bytes(*word).into()),
                        tag,
                    ),
                    _ => Self::all(bytes.as_chunks().0.iter().map(|word| i64::from_le_bytes(*word)), tag),
                };
                Some(with_nulls(results?, array))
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

fn midnight(days: i64) -> Option<Small> {
    Small::new(days.checked_mul(DAY / 1000)?, tag::LOCAL_MICROS)
}

/// Whether a number is written with just its own digits, so that its text can be made again.
#[inline(always)]
pub(crate) fn is_canonical(number: &[u8]) -> bool {
    match number {
        [b'-', b'0', b'.', fraction @ ..] => fraction.iter().any(|digit| *digit != b'0'),
        _ => matches!(number, [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..] | [b'0'] | [b'0', b'.', ..]),
    }
}

impl Node {
    /// Its value for each row.
    pub fn kernel(&self, frame: &Frame, arena: &Arena) -> Option<Vec<Small>> {
        let (rows, operand) = (frame.rows(), |node: &Self| node.operand(frame, arena));
        let day = |text: &[u8]| time::parse_date(text).map(i64::from);
        match self {
            Self::Constant(value) => Some(vec![Small::of(value)?; rows]),
            Self::Column(index, Reading { own_type, data_type, .. }) => match own_type {
                Type::Number => Small::numbers_of(frame, *index, data_type),
                Type::Date => Small::all_of(&frame.columns[*index], data_type, rows, |text| {
                    Small::new(day(text)?, tag::DAYS)
                }),
                Type::Timestamp => Small::all_of(&frame.columns[*index], data_type, rows, |_| None),
                _ => None,
            },
            Self::Cast(inner, target) => match (&**inner, target) {
                (
                    Self::Column(index, Reading { own_type: Type::Untyped | Type::Json, .. }),
                    Target::Number,
                ) => Small::numbers_of(frame, *index, &DataType::Null),
                (
                    Self::Column(index, Reading { own_type: Type::Untyped | Type::Json, .. }),
                    Target::Timestamp,
                ) => {
                    Small::all_of(&frame.columns[*index], &DataType::Null, rows, |text| midnight(day(text)?))
                }
                (Self::Column(_, Reading { own_type: Type::Date, .. }), Target::Timestamp) => {
                    let days = inner.kernel(frame, arena)?.into_iter();
                    map(days, |days| if days == Small::NULL { Some(days) } else { midnight(days.count()) })
                }
                _ => None,
            },
            Self::Arithmetic(
                operator @ (Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Multiply),
                parts,
            ) => arithmetic(*operator, &operand(&parts[0])?, &operand(&parts[1])?),
            Self::Comparison(comparison, parts, _) => match &**parts {
                [
                    Self::Column(index, reading),
                    constant @ (Self::Text(_) | Self::Constant(Value::Double(_))),
                ] => compare_with(*comparison, &frame.columns[*index], reading, constant.constant()?, rows),
                [a, b] => compare(*comparison, &operand(a)?, &operand(b)?),
            },
            Self::Between(parts, _) => {
                let (value, at_most) =
                    (operand(&parts[0])?, |a: &[_], b: &[_]| compare(Comparison::AtMost, a, b));
                Some(logic(
                    false,
                    &at_most(&operand(&parts[1])?, &value)?,
                    &at_most(&value, &operand(&parts[2])?)?,
                ))
            }
            Self::Logic(settling, parts) => {
                Some(logic(*settling, &operand(&parts[0])?, &operand(&parts[1])?))
            }
            Self::Call(function, operands) if let [only] = &operands[..] => {
                let result = |own: Small| Small::of(&function.apply(&[own.value()], arena).ok()?);
                map(only.kernel(frame, arena)?.into_iter(), result)
            }
            Self::Not(inner) => map(operand(inner)?.into_iter(), |own| {
                Some(if own == Small::NULL { own } else { Small::boolean(own != Small::TRUE) })
            }),
            _ => None,
        }
    }

    /// An operand's value for each row. An operand that has no kernel is evaluated row by row.
    fn operand(&self, frame: &Frame, arena: &Arena) -> Option<Vec<Small>> {
        let of_row = |row| Small::of(&self.eval(&Row(frame, row), arena).ok()?);
        self.kernel(frame, arena).or_else(|| (0..frame.rows()).map(of_row).collect())
    }
}

/// Compares a column of text or of doubles with a constant.
fn compare_with(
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
        (
            Array::Arrow(_, array @ Physical { values: Values::Fixed(bytes, 8), .. }),
            Value::Double(constant),
        ) if reading.data_type == DataType::Float(64) => {
            let results = [-1, 0, 1].map(|sign: i8| Small::boolean(comparison.holds(sign.cmp(&0))));
            let of_word = |word: &_| {
                Some(results[(f64::from_le_bytes(*word).partial_cmp(&constant)? as i8 + 1) as usize])
            };
            Some(with_nulls(map(bytes.as_chunks().0.iter(), of_word)?, array))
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
