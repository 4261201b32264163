//! Evaluates the commonest parts of expressions a column at a time.
//!
//! A kernel gives just what [`Node::eval`] gives for each row, or else nothing: where it has no loop for the part, where a value
//! is neither [`Small`] nor a double, or where some row fails. The rows are then evaluated one by one. That finds the bad ones, and lets `AND`,
//! `OR` and `CASE` pass over what they do not need.

mod columns;
mod doubles;
#[cfg(test)]
mod tests;
mod words;

use std::hint::select_unpredictable;

use partita_table::time::{self, DAY};
use partita_table::{Array, DataType, Frame, Physical, Values};

use self::columns::{compare_with, with_nulls};
pub(crate) use self::doubles::{doubles_of, value_of};
use self::words::{arithmetic, compare, is_among, logic, map};
use crate::cast::Target;
use crate::node::Node;
use crate::operators::{Arithmetic, Comparison};
use crate::reading::Reading;
use crate::small::tag;
use crate::{Arena, Row, Small, Type, Value};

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
        if self.is_double() {
            return None;
        }
        self.own_kernel(frame, arena).or_else(|| self.by_string(frame, arena))
    }

    fn own_kernel(&self, frame: &Frame, arena: &Arena) -> Option<Vec<Small>> {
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
                Type::Boolean if matches!(frame.columns[*index], Array::Arrow(..)) => {
                    Small::all_of(&frame.columns[*index], data_type, rows, |_| None)
                }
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
                _ => map(inner.kernel(frame, arena)?.into_iter(), |own| {
                    Small::of(&target.try_apply(own.value(), arena)?)
                }),
            },
            Self::Arithmetic(
                operator @ (Arithmetic::Add | Arithmetic::Subtract | Arithmetic::Multiply),
                parts,
            ) => arithmetic(*operator, &operand(&parts[0])?, &operand(&parts[1])?),
            Self::Comparison(comparison, parts, _) => parts[0].compared(*comparison, &parts[1], frame, arena),
            Self::Between(parts, _) => {
                let [value, low, high] = &**parts;
                let compared = |comparison, bound| value.compared(comparison, bound, frame, arena);
                Some(logic(false, &compared(Comparison::AtLeast, low)?, &compared(Comparison::AtMost, high)?))
            }
            Self::Logic(settling, parts) => {
                Some(logic(*settling, &operand(&parts[0])?, &operand(&parts[1])?))
            }
            Self::Call(function, operands) => {
                let (mut arguments, mut varying) = ([Value::Null; 3], None);
                for (index, operand) in operands.iter().enumerate() {
                    match operand.constant() {
                        Some(constant) => arguments[index] = constant,
                        None => varying.replace(index).is_none().then_some(())?,
                    }
                }
                let varying = varying?;
                map(operands[varying].kernel(frame, arena)?.into_iter(), |own| {
                    arguments[varying] = own.value();
                    Small::of(function.apply(&arguments[..operands.len()], arena).as_ref().ok()?)
                })
            }
            Self::IsNull(inner) => match &**inner {
                // No value of these types fails to be read.
                Self::Column(
                    index,
                    Reading { own_type: Type::Text | Type::Double | Type::Boolean | Type::Date, .. },
                ) if let Array::Arrow(_, array) = &frame.columns[*index] => {
                    Some(with_nulls(vec![Small::boolean(false); rows], array, Small::TRUE))
                }
                _ => Some(
                    inner
                        .kernel(frame, arena)?
                        .iter()
                        .map(|own| Small::boolean(*own == Small::NULL))
                        .collect(),
                ),
            },
            Self::In(value, constants, others) if others.is_empty() => {
                let constants =
                    constants.iter().map(|own| Small::of(&own.constant()?)).collect::<Option<Vec<_>>>()?;
                is_among(&value.kernel(frame, arena)?, &constants)
            }
            Self::Case(None, branches, otherwise) => {
                first_that_holds(branches, otherwise, (frame, arena), |result| result.kernel(frame, arena))
            }
            Self::Coalesce(all) => {
                first_not_null(all, |own| own == Small::NULL, |own| own.kernel(frame, arena))
            }
            Self::Not(inner) => map(operand(inner)?.into_iter(), |own| {
                Some(if own == Small::NULL { own } else { Small::boolean(own != Small::TRUE) })
            }),
            _ => None,
        }
    }

    /// Compares it with an `other` in each row.
    fn compared(
        &self,
        comparison: Comparison,
        other: &Self,
        frame: &Frame,
        arena: &Arena,
    ) -> Option<Vec<Small>> {
        if self.is_double() || other.is_double() {
            return Some(doubles::compare(
                comparison,
                &self.numbers(frame, arena)?,
                &other.numbers(frame, arena)?,
            ));
        } else if let (Self::Column(index, reading), Some(constant)) = (self, other.constant())
            && let Some(results) =
                compare_with(comparison, &frame.columns[*index], reading, constant, frame.rows())
        {
            return Some(results);
        }
        compare(comparison, &self.operand(frame, arena)?, &other.operand(frame, arena)?)
    }

    /// Evaluates a node that reads just one array of strings. Those of a dictionary have equal views, and are evaluated about once.
    fn by_string(&self, frame: &Frame, arena: &Arena) -> Option<Vec<Small>> {
        let (mut column, mut waiting) = (None, vec![self]);
        while let Some(node) = waiting.pop() {
            if let Self::Column(index, _) = node {
                (*column.get_or_insert(*index) == *index).then_some(())?;
            }
            waiting.extend(node.operands());
        }
        let Array::Arrow(_, array @ Physical { values: Values::Views(views), .. }) = &frame.columns[column?]
        else {
            return None;
        };
        let mut memo = Memo::new(frame.rows());
        map(views.views().iter().enumerate(), |(row, view)| {
            let view = if array.is_null(row) { u128::MAX } else { *view };
            memo.get(view, || Small::of(&self.eval(&Row(frame, row), arena).ok()?))
        })
    }

    /// An operand's value for each row. An operand that has no kernel is evaluated row by row.
    fn operand(&self, frame: &Frame, arena: &Arena) -> Option<Vec<Small>> {
        let of_row = |row| Small::of(&self.eval(&Row(frame, row), arena).ok()?);
        self.kernel(frame, arena).or_else(|| (0..frame.rows()).map(of_row).collect())
    }
}

/// `CASE`, whose results `values` gives.
fn first_that_holds<T: Copy>(
    branches: &[[Node; 2]],
    otherwise: &Node,
    (frame, arena): (&Frame, &Arena),
    values: impl Fn(&Node) -> Option<Vec<T>>,
) -> Option<Vec<T>> {
    let mut results = values(otherwise)?;
    for [condition, result] in branches.iter().rev() {
        for ((result, own), holds) in
            results.iter_mut().zip(values(result)?).zip(condition.operand(frame, arena)?)
        {
            *result = select_unpredictable(holds == Small::TRUE, own, *result);
        }
    }
    Some(results)
}

/// `coalesce`, whose operands `values` gives.
fn first_not_null<T: Copy>(
    operands: &[Node],
    is_null: impl Fn(T) -> bool,
    values: impl Fn(&Node) -> Option<Vec<T>>,
) -> Option<Vec<T>> {
    let mut results = values(operands.first()?)?;
    for operand in &operands[1..] {
        for (result, own) in results.iter_mut().zip(values(operand)?) {
            *result = select_unpredictable(is_null(*result), own, *result);
        }
    }
    Some(results)
}

/// The latest results of some work, by a hash of what it was given.
pub(crate) struct Memo<K, V>(Vec<Option<(K, V)>>);

impl<K: Copy + Eq + Into<u128>, V: Copy> Memo<K, V> {
    /// One that suits so many rows.
    pub fn new(rows: usize) -> Self {
        Self(vec![None; (rows / 4).clamp(1, 1024).next_power_of_two()])
    }

    #[inline(always)]
    pub fn get(&mut self, key: K, work: impl FnOnce() -> V) -> V {
        let word: u128 = key.into();
        let hash = (word as u64 ^ ((word >> 64) as u64).rotate_right(24)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let place = (hash >> 54) as usize & (self.0.len() - 1);
        match &mut self.0[place] {
            Some((known, result)) if *known == key => *result,
            slot => slot.insert((key, work())).1,
        }
    }
}
