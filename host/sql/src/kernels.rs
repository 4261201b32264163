//! Evaluates the commonest parts of expressions a column at a time.
//!
//! A kernel gives just what [`Node::eval`] gives for each row, or else nothing: where it has no loop for the part, where a value
//! is not [`Small`], or where some row fails. The rows are then evaluated one by one. That finds the bad ones, and lets `AND`,
//! `OR` and `CASE` pass over what they do not need.

use partita_table::time::{self, DAY};
use partita_table::{Array, DataType, Encoding, Frame, Physical, Values, scalar};

use crate::cast::Target;
use crate::node::Node;
use crate::operators::{Arithmetic, Comparison};
use crate::reading::Reading;
use crate::small::tag;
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

/// The same for pairs, whose result is null if either is.
#[inline(always)]
fn zip(a: &[Small], b: &[Small], each: impl Fn(Small, Small) -> Option<Small>) -> Option<Vec<Small>> {
    map(
        a.iter().zip(b),
        |(&a, &b)| if a == Small::NULL || b == Small::NULL { Some(Small::NULL) } else { each(a, b) },
    )
}

fn compare(comparison: Comparison, a: &[Small], b: &[Small]) -> Option<Vec<Small>> {
    let results = [-1, 0, 1].map(|sign: i8| Small::boolean(comparison.holds(sign.cmp(&0))));
    zip(a, b, |a, b| Some(results[(a.compare(b)? as i8 + 1) as usize]))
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
                    4 => map(bytes.as_chunks().0.iter(), |word| {
                        Some(Self::wrapping(i32::from_le_bytes(*word).into(), tag))
                    }),
                    _ => map(bytes.as_chunks().0.iter(), |word| Self::new(i64::from_le_bytes(*word), tag)),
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
            Self::Arithmetic(Arithmetic::Add, parts) => {
                zip(&operand(&parts[0])?, &operand(&parts[1])?, Small::add)
            }
            Self::Arithmetic(Arithmetic::Subtract, parts) => {
                zip(&operand(&parts[0])?, &operand(&parts[1])?, Small::subtract)
            }
            Self::Arithmetic(Arithmetic::Multiply, parts) => {
                zip(&operand(&parts[0])?, &operand(&parts[1])?, Small::multiply)
            }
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
            Self::Not(inner) => map(operand(inner)?.into_iter(), |own| {
                Some(if own == Small::NULL { own } else { Small::boolean(own != Small::TRUE) })
            }),
            _ => None,
        }
    }

    /// The same for an operand of a kernel, which may have no kernel itself.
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
        (_, Value::Text(constant))
            if reading.compares_as_text()
                && let Some(wants_equal) = wants_equal =>
        {
            let head = partita_table::packed::head(constant);
            map((0..rows).map(|row| array.field(row)), |field| {
                let is_equal = field.bytes.len() == constant.len()
                    && partita_table::packed::head(field.bytes) == head
                    && (constant.len() <= 16 || field.bytes == constant);
                Some(if field.is_null() { Small::NULL } else { Small::boolean(is_equal == wants_equal) })
            })
        }
        _ => None,
    }
}
