//! A compiled expression, and its value for one row, which defines what it means. Every operand has the type that its node needs.

use std::cmp::Ordering;

use partita_sdk::{Error, Result};
use partita_table::{DataType, Frame};

use crate::cast::Target;
use crate::functions::Function;
use crate::operators::{Arithmetic, Comparison};
use crate::plugin_call::PluginCall;
use crate::reading::Reading;
use crate::{Arena, Field, Value, json};

/// The fields of one row, by the indexes that its [`Scope`](crate::Scope) has given.
pub trait Fields<'a> {
    /// The field at `index`.
    fn field(&self, index: usize) -> Field<'a>;

    /// The row's own index, if it is one of a frame.
    fn index_in_frame(&self) -> Option<usize> {
        None
    }
}

impl<'a> Fields<'a> for [Field<'a>] {
    #[inline(always)]
    fn field(&self, index: usize) -> Field<'a> {
        self[index]
    }
}

/// The row of a frame that has this index.
pub struct Row<'a>(pub &'a Frame<'a>, pub usize);

impl<'a> Fields<'a> for Row<'a> {
    #[inline(always)]
    fn field(&self, index: usize) -> Field<'a> {
        self.0.columns[index].field(self.1)
    }

    fn index_in_frame(&self) -> Option<usize> {
        Some(self.1)
    }
}

#[derive(Debug)]
pub(crate) enum Node {
    Constant(Value<'static>),
    Text(Vec<u8>),
    Column(usize, Reading),
    Member(Box<Node>, String, Reading),
    /// A list, and the number of an element.
    Element(Box<[Node; 2]>, Reading),
    Cast(Box<Node>, Target),
    TryCast(Box<Node>, DataType),
    Arithmetic(Arithmetic, Box<[Node; 2]>),
    /// The flag is [`Comparison::apply`]'s, here and in the next.
    Comparison(Comparison, Box<[Node; 2]>, bool),
    Between(Box<[Node; 3]>, bool),
    /// `AND` with `false`, and `OR` with `true`: the answer that one operand can settle.
    Logic(bool, Box<[Node; 2]>),
    Not(Box<Node>),
    IsNull(Box<Node>),
    NotDistinct(Box<[Node; 2]>),
    /// The value, the constants other than nulls in their order, and the other items.
    In(Box<Node>, Vec<Node>, Vec<Node>),
    /// Any value to match, each condition with its result, and the result if none holds.
    Case(Option<Box<Node>>, Vec<[Node; 2]>, Box<Node>),
    Coalesce(Vec<Node>),
    NullIf(Box<[Node; 2]>),
    /// `least` or `greatest`.
    Extreme(Ordering, Vec<Node>),
    Call(Function, Vec<Node>),
    Plugin(Box<PluginCall>),
}

/// The order in which the constants of `IN` are searched. Texts go by their bytes, as their equality does.
pub(crate) fn search_order(a: &Value, b: &Value) -> Ordering {
    a.text().zip(b.text()).map_or_else(|| a.compare(b), |(a, b)| a.cmp(b))
}

fn logic<'a>(settling: bool, a: Value, b: Value) -> Value<'a> {
    match (a, b) {
        (Value::Boolean(one), _) | (_, Value::Boolean(one)) if one == settling => Value::Boolean(settling),
        (Value::Boolean(_), Value::Boolean(_)) => Value::Boolean(!settling),
        _ => Value::Null,
    }
}

impl Node {
    /// Its value, if that is the same for every row.
    pub fn constant(&self) -> Option<Value<'_>> {
        match self {
            Self::Constant(value) => Some(*value),
            Self::Text(text) => Some(Value::Text(text)),
            _ => None,
        }
    }

    /// Its operands, in the order in which they are evaluated.
    pub fn operands(&self) -> Vec<&Self> {
        match self {
            Self::Constant(_) | Self::Text(_) | Self::Column(..) => Vec::new(),
            Self::Member(only, ..)
            | Self::Cast(only, _)
            | Self::TryCast(only, _)
            | Self::Not(only)
            | Self::IsNull(only) => vec![only],
            Self::Arithmetic(_, pair)
            | Self::Comparison(_, pair, _)
            | Self::Logic(_, pair)
            | Self::Element(pair, _)
            | Self::NotDistinct(pair)
            | Self::NullIf(pair) => pair.iter().collect(),
            Self::Between(all, _) => all.iter().collect(),
            Self::In(value, _, others) => [&**value].into_iter().chain(others).collect(),
            Self::Case(matched, branches, otherwise) => {
                matched.as_deref().into_iter().chain(branches.as_flattened()).chain([&**otherwise]).collect()
            }
            Self::Coalesce(all) | Self::Extreme(_, all) | Self::Call(_, all) => all.iter().collect(),
            Self::Plugin(call) => call.arguments().collect(),
        }
    }

    #[inline(never)]
    pub fn eval<'a>(&'a self, row: &(impl Fields<'a> + ?Sized), arena: &'a Arena) -> Result<Value<'a>> {
        match self {
            Self::Constant(value) => Ok(*value),
            Self::Text(text) => Ok(Value::Text(text)),
            Self::Column(index, reading) => reading.read(row.field(*index), arena),
            Self::Arithmetic(operator, operands) => {
                operator.apply(&operands[0].eval(row, arena)?, &operands[1].eval(row, arena)?)
            }
            Self::Cast(operand, target) => match &**operand {
                Self::Column(index, reading) => {
                    let field = row.field(*index);
                    target
                        .apply(reading.read(field, arena)?, arena)
                        .or_else(|error| reading.recover(field, error))
                }
                _ => target.apply(operand.eval(row, arena)?, arena),
            },
            Self::Comparison(comparison, operands, with_literal) => {
                let [a, b] = &**operands;
                Ok(comparison.apply(&a.eval(row, arena)?, &b.eval(row, arena)?, *with_literal))
            }
            Self::Logic(settling, operands) => match operands[0].eval(row, arena)? {
                Value::Boolean(first) if first == *settling => Ok(Value::Boolean(first)),
                first => Ok(logic(*settling, first, operands[1].eval(row, arena)?)),
            },
            _ => self.eval_rare(row, arena),
        }
    }

    #[inline(never)]
    fn eval_rare<'a>(&'a self, row: &(impl Fields<'a> + ?Sized), arena: &'a Arena) -> Result<Value<'a>> {
        let eval = |node: &'a Self| node.eval(row, arena);
        Ok(match self {
            Self::Member(object, name, reading) => {
                reading.read(json::member(eval(object)?, name, arena)?, arena)?
            }
            Self::Element(operands, reading) => {
                reading.read(json::element(eval(&operands[0])?, eval(&operands[1])?, arena)?, arena)?
            }
            Self::NotDistinct(operands) => {
                let (a, b) = (eval(&operands[0])?, eval(&operands[1])?);
                Value::Boolean(a.is_null() && b.is_null() || Comparison::Equal.apply(&a, &b, false).is_true())
            }
            Self::TryCast(operand, to) => {
                Target::Exactly(to.clone()).try_apply(eval(operand)?, arena).unwrap_or(Value::Null)
            }
            Self::Between(operands, with_literal) => {
                let (value, low, high) = (eval(&operands[0])?, eval(&operands[1])?, eval(&operands[2])?);
                let at_most = |a, b| Comparison::AtMost.apply(a, b, *with_literal);
                logic(false, at_most(&low, &value), at_most(&value, &high))
            }
            Self::Not(operand) => match eval(operand)? {
                Value::Boolean(holds) => Value::Boolean(!holds),
                _ => Value::Null,
            },
            Self::IsNull(operand) => Value::Boolean(eval(operand)?.is_null()),
            Self::In(value, constants, others) => {
                let value = eval(value)?;
                let order = |item: &Self| search_order(&item.constant().unwrap_or(Value::Null), &value);
                let mut found = if value.is_null() {
                    value
                } else {
                    Value::Boolean(constants.binary_search_by(order).is_ok())
                };
                for other in others {
                    found = logic(true, found, Comparison::Equal.apply(&value, &eval(other)?, false));
                }
                found
            }
            Self::Case(matched, branches, otherwise) => {
                let matched = matched.as_deref().map(eval).transpose()?;
                for [condition, result] in branches {
                    let condition = eval(condition)?;
                    if matched
                        .map_or(condition, |value| Comparison::Equal.apply(&value, &condition, false))
                        .is_true()
                    {
                        return eval(result);
                    }
                }
                eval(otherwise)?
            }
            Self::Coalesce(operands) => {
                let is_settled = |value: &Result<Value>| !value.as_ref().is_ok_and(Value::is_null);
                operands.iter().map(eval).find(is_settled).unwrap_or(Ok(Value::Null))?
            }
            Self::NullIf(operands) => {
                let (value, other) = (eval(&operands[0])?, eval(&operands[1])?);
                if Comparison::Equal.apply(&value, &other, false).is_true() { Value::Null } else { value }
            }
            Self::Extreme(wanted, operands) => operands.iter().try_fold(Value::Null, |best, operand| {
                let value = eval(operand)?;
                let is_better = best.is_null() || !value.is_null() && value.compare(&best) == *wanted;
                Ok::<_, Error>(if is_better { value } else { best })
            })?,
            Self::Call(function, operands) => {
                let mut arguments = [Value::Null; 3];
                for (argument, operand) in arguments.iter_mut().zip(operands) {
                    *argument = eval(operand)?;
                }
                function.apply(&arguments[..operands.len()], arena)?
            }
            Self::Plugin(call) => call.eval(row, arena)?,
            _ => unreachable!("the callers evaluate every other node"),
        })
    }
}
