//! Tells from the bounds of some rows' columns that a condition holds for none of them.

use partita_table::DataType;

use crate::cast::Target;
use crate::node::Node;
use crate::operators::Comparison;
use crate::{Arena, Field, Value};

/// What is known of a typed column in some rows.
#[derive(Debug, Clone, Copy)]
pub struct Bounds<'a> {
    /// No value is less than the first, or greater than the second. Neither need be among them.
    pub range: Option<[Field<'a>; 2]>,
    /// Whether some may be null.
    pub has_nulls: bool,
    /// Whether some may be other than null.
    pub has_values: bool,
}

impl Node {
    /// Its column, if it is that or a cast of it that keeps the order of values.
    fn rises_with(&self) -> Option<usize> {
        match self {
            Self::Column(index, _) => Some(*index),
            Self::Cast(inner, target) if let Self::Column(index, reading) = &**inner => {
                let keeps_order = match reading.data_type {
                    DataType::Date | DataType::Timestamp(..) => {
                        matches!(
                            target,
                            Target::Timestamp | Target::Exactly(DataType::Date | DataType::Timestamp(..))
                        )
                    }
                    DataType::Signed(_) | DataType::Unsigned(_) | DataType::Decimal(..) => {
                        matches!(target, Target::Number | Target::Exactly(DataType::Float(64)))
                    }
                    _ => false,
                };
                keeps_order.then_some(*index)
            }
            _ => None,
        }
    }

    /// Whether `comparison` with a `constant` is false or null for every row. It gives `None` if the bounds do not tell.
    fn never(
        &self,
        comparison: Comparison,
        constant: &Self,
        columns: &[Bounds],
        arena: &Arena,
    ) -> Option<bool> {
        let (index, constant) = (self.rises_with()?, constant.constant()?);
        if !columns[index].has_values || constant.is_null() {
            return Some(true);
        }
        let order = |bound| {
            let value =
                self.eval(&vec![bound; index + 1][..], arena).ok().filter(|value| !value.is_null())?;
            (value.text().is_some() == constant.text().is_some()).then(|| value.compare(&constant))
        };
        let [least, greatest] = columns[index].range?.map(order);
        let orders = least? as i8..=greatest? as i8;
        (!orders.is_empty()).then(|| !orders.into_iter().any(|order| comparison.holds(order.cmp(&0))))
    }

    /// Whether it may give this `answer` for some row.
    pub(crate) fn may_give(&self, answer: bool, columns: &[Bounds], arena: &Arena) -> bool {
        let may_compare = |value: &Self, comparison: Comparison, constant: &Self| {
            value.never(if answer { comparison } else { comparison.negated() }, constant, columns, arena)
                != Some(true)
        };
        // One part can settle the answer, or else both must give it.
        let join = |settling, a, b| if answer == settling { a || b } else { a && b };
        match self {
            Self::Constant(value) => matches!(value, Value::Boolean(own) if *own == answer),
            Self::Comparison(comparison, parts, false) => {
                may_compare(&parts[0], *comparison, &parts[1])
                    && may_compare(&parts[1], comparison.mirrored(), &parts[0])
            }
            Self::Between(parts, false) => join(
                false,
                may_compare(&parts[0], Comparison::AtLeast, &parts[1]),
                may_compare(&parts[0], Comparison::AtMost, &parts[2]),
            ),
            Self::In(value, constants, others) if others.is_empty() => {
                let each = constants.iter().map(|constant| may_compare(value, Comparison::Equal, constant));
                each.fold(!answer, |a, b| join(true, a, b))
            }
            Self::Logic(settling, parts) => join(
                *settling,
                parts[0].may_give(answer, columns, arena),
                parts[1].may_give(answer, columns, arena),
            ),
            Self::Not(inner) => inner.may_give(!answer, columns, arena),
            Self::IsNull(inner) if let Self::Column(index, _) = **inner => {
                if answer {
                    columns[index].has_nulls
                } else {
                    columns[index].has_values
                }
            }
            Self::Column(..) => may_compare(self, Comparison::Equal, &Self::Constant(Value::Boolean(true))),
            _ => true,
        }
    }
}
