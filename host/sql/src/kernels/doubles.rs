//! The kernels of doubles. In their columns `NaN` stands for a null, so they give nothing for a frame in which a value is `NaN`.

use partita_table::{Array, DataType, Frame, Physical, Values};

use super::columns::with_nulls;
use super::{first_not_null, first_that_holds};
use crate::cast::Target;
use crate::node::Node;
use crate::operators::{Arithmetic, Comparison};
use crate::{Arena, Row, Small, Type, Value};

/// The value that an entry of such a column stands for.
#[inline(always)]
pub fn value_of(double: f64) -> Value<'static> {
    if double.is_nan() { Value::Null } else { Value::Double(double) }
}

/// The column of an Arrow array of doubles.
pub fn doubles_of(array: &Array) -> Option<Vec<f64>> {
    let Array::Arrow(_, array @ Physical { values: Values::Fixed(bytes, 8), .. }) = array else {
        return None;
    };
    let all = with_nulls(
        bytes.as_chunks().0.iter().map(|word| f64::from_le_bytes(*word)).collect(),
        array,
        f64::NAN,
    );
    let nulls = array.nulls.as_ref().map_or(0, |nulls| nulls.null_count());
    (all.iter().filter(|own| own.is_nan()).count() == nulls).then_some(all)
}

#[inline(always)]
fn pairs(mut a: Vec<f64>, b: &[f64], each: impl Fn(f64, f64) -> f64) -> Option<Vec<f64>> {
    let mut has_nan = false;
    for (a, b) in a.iter_mut().zip(b) {
        let result = each(*a, *b);
        has_nan |= result.is_nan() & !a.is_nan() & !b.is_nan();
        *a = result;
    }
    (!has_nan).then_some(a)
}

pub fn compare(comparison: Comparison, a: &[f64], b: &[f64]) -> Vec<Small> {
    let [less, equal, greater] = [-1, 0, 1].map(|sign: i8| Small::boolean(comparison.holds(sign.cmp(&0))));
    // A table spares a branch that would be hard to predict. A null is neither at most nor at least the other.
    let results = [Small::NULL, less, greater, equal];
    a.iter().zip(b).map(|(a, b)| results[usize::from(a <= b) | usize::from(a >= b) << 1]).collect()
}

impl Node {
    /// Whether its values are known to be doubles.
    pub fn is_double(&self) -> bool {
        match self {
            Self::Constant(value) => matches!(value, Value::Double(_)),
            Self::Column(_, reading) => reading.own_type == Type::Double,
            Self::Cast(_, target) => matches!(target, Target::Exactly(DataType::Float(_))),
            Self::Arithmetic(operator, parts) => {
                *operator == Arithmetic::Divide || parts.iter().any(Self::is_double)
            }
            Self::Case(_, branches, _) => branches.iter().any(|[_, result]| result.is_double()),
            Self::Coalesce(all) => all.iter().any(Self::is_double),
            _ => false,
        }
    }

    /// Its value for each row, if all are doubles or nulls.
    pub fn doubles(&self, frame: &Frame, arena: &Arena) -> Option<Vec<f64>> {
        let doubles = |node: &Self| node.doubles(frame, arena);
        match self {
            Self::Constant(Value::Null) => Some(vec![f64::NAN; frame.rows()]),
            Self::Constant(Value::Double(double)) if !double.is_nan() => Some(vec![*double; frame.rows()]),
            Self::Column(index, reading)
                if reading.data_type == DataType::Float(64)
                    && matches!(frame.columns[*index], Array::Arrow(..)) =>
            {
                doubles_of(&frame.columns[*index])
            }
            Self::Cast(inner, _)
                if self.is_double()
                    && let Some(numbers) = inner.numbers(frame, arena) =>
            {
                Some(numbers)
            }
            Self::Arithmetic(operator, parts)
                if self.is_double() && !matches!(operator, Arithmetic::Quotient | Arithmetic::Remainder) =>
            {
                let (a, b) = (parts[0].numbers(frame, arena)?, parts[1].numbers(frame, arena)?);
                match operator {
                    Arithmetic::Add => pairs(a, &b, |a, b| a + b),
                    Arithmetic::Subtract => pairs(a, &b, |a, b| a - b),
                    Arithmetic::Multiply => pairs(a, &b, |a, b| a * b),
                    _ => pairs(a, &b, |a, b| a / b),
                }
            }
            Self::Case(None, branches, otherwise) => {
                first_that_holds(branches, otherwise, (frame, arena), doubles)
            }
            Self::Coalesce(all) => first_not_null(all, f64::is_nan, doubles),
            _ => self.by_row(frame, arena, |_| None),
        }
    }

    /// As [`doubles`](Self::doubles), with the nearest to each exact number.
    pub(super) fn numbers(&self, frame: &Frame, arena: &Arena) -> Option<Vec<f64>> {
        let nearest = |value: Value| matches!(value, Value::Exact(_) | Value::Null).then(|| value.double());
        match self {
            _ if self.is_double() => self.doubles(frame, arena),
            Self::Constant(value) => Some(vec![nearest(*value)?; frame.rows()]),
            _ if let Some(words) = self.kernel(frame, arena) => {
                words.iter().map(|word| nearest(word.value())).collect()
            }
            _ => self.by_row(frame, arena, nearest),
        }
    }

    /// Evaluates it row by row. `convert` takes the values that are no doubles.
    fn by_row(
        &self,
        frame: &Frame,
        arena: &Arena,
        convert: impl Fn(Value) -> Option<f64>,
    ) -> Option<Vec<f64>> {
        let of_row = |row| match self.eval(&Row(frame, row), arena).ok()? {
            Value::Null => Some(f64::NAN),
            Value::Double(double) => Some(double).filter(|double| !double.is_nan()),
            other => convert(other),
        };
        (0..frame.rows()).map(of_row).collect()
    }
}
