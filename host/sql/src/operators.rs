//! Arithmetic and comparisons, on values that have the right types already.

use std::cmp::Ordering;

use partita_sdk::{Error, Result};
use partita_table::Written;

use crate::Value;
use crate::limits::MAX_DIGITS;
use crate::value::compare_written;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `//`, which drops the fraction.
    Quotient,
    Remainder,
}

impl Arithmetic {
    #[inline(always)]
    pub fn apply(self, a: &Value, b: &Value) -> Result<Value<'static>> {
        if let (Value::Exact(a), Value::Exact(b)) = (a, b) {
            let exact = match self {
                Self::Add => a.add(*b),
                Self::Subtract => a.add(b.negated()),
                Self::Multiply => a.multiply(*b),
                _ => None,
            };
            if let Some(exact) = exact {
                return Ok(Value::Exact(exact));
            }
        }
        self.apply_others(a, b)
    }

    #[inline(never)]
    fn apply_others(self, a: &Value, b: &Value) -> Result<Value<'static>> {
        let result = match (self, *a, *b) {
            (_, Value::Null, _) | (_, _, Value::Null) => Some(Value::Null),
            (_, Value::Date(a), Value::Date(b)) => Some((i64::from(a) - i64::from(b)).into()),
            (_, Value::Date(date), days) | (_, days, Value::Date(date)) => {
                let days = i128::from(days.whole()?) * if self == Self::Subtract { -1 } else { 1 };
                (i128::from(date) + days).try_into().ok().map(Value::Date)
            }
            (Self::Divide, ..) => Some(Value::Double(a.double() / b.double())),
            (Self::Quotient, ..) | (Self::Remainder, Value::Exact(_), Value::Exact(_))
                if b.double() == 0.0 =>
            {
                return Err(Error::reject(format_args!(
                    "{a} is divided by zero; nullif(x, 0) makes that a null"
                )));
            }
            (Self::Quotient, Value::Exact(a), Value::Exact(b)) => {
                a.divide(b).map(|both| Value::Exact(both.0))
            }
            (Self::Remainder, Value::Exact(a), Value::Exact(b)) => {
                a.divide(b).map(|both| Value::Exact(both.1))
            }
            (_, Value::Exact(_), Value::Exact(_)) => None,
            (Self::Add, ..) => Some(Value::Double(a.double() + b.double())),
            (Self::Subtract, ..) => Some(Value::Double(a.double() - b.double())),
            (Self::Multiply, ..) => Some(Value::Double(a.double() * b.double())),
            (Self::Quotient, ..) => Some(Value::Double((a.double() / b.double()).trunc())),
            (Self::Remainder, ..) => Some(Value::Double(a.double() % b.double())),
        };
        let sign = ["+", "-", "*", "/", "//", "%"][self as usize];
        result.ok_or_else(|| overflow(format_args!("{a} {sign} {b}")))
    }
}

#[cold]
pub(crate) fn overflow(what: impl std::fmt::Display) -> Error {
    Error::reject(format_args!(
        "overflow: {what} is out of range; an exact number has {MAX_DIGITS} digits, and a DOUBLE rounds instead"
    ))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    /// Compares two values. `with_literal` says that an untyped field meets a constant in quotes. They then go by
    /// value only if both are numbers, so that `'2024'` can bound a column of dates.
    #[inline(always)]
    pub fn apply(self, a: &Value, b: &Value, with_literal: bool) -> Value<'static> {
        Value::Boolean(match self {
            _ if a.is_null() || b.is_null() => return Value::Null,
            Self::Equal => a.equals(b),
            Self::Unequal => !a.equals(b),
            _ => self.holds(if with_literal { order_of_texts(a, b) } else { a.compare(b) }),
        })
    }

    /// The one that holds where this does not, between values that are not null.
    pub fn negated(self) -> Self {
        [Self::Unequal, Self::Equal, Self::AtLeast, Self::Greater, Self::AtMost, Self::Less][self as usize]
    }

    /// The comparison that gives the same result with its sides swapped.
    pub fn mirrored(self) -> Self {
        [Self::Equal, Self::Unequal, Self::Greater, Self::AtLeast, Self::Less, Self::AtMost][self as usize]
    }

    /// Whether it holds between values that have this order.
    #[inline(always)]
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }
}

#[inline(never)]
fn order_of_texts(a: &Value, b: &Value) -> Ordering {
    let [a, b] = [a, b].map(|value| value.text().unwrap_or_default());
    Written::parse(a).zip(Written::parse(b)).map_or_else(|| a.cmp(b), |(a, b)| compare_written(a, b))
}
