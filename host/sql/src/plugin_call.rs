//! Calls of plugins' functions. Before the rows of a frame are evaluated, each function gets those that will reach it as one batch.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use partita_sdk::{Error, Result};
use partita_table::call::{BatchCall, Offer, Processed};
use partita_table::{Array, ArrayRef, DataType, Frame};

use crate::bind::Typed;
use crate::node::Node;
use crate::operators::Comparison;
use crate::reading::Reading;
use crate::{Arena, Call, Field, Fields, Mistake, Row, Scope, Syntax, Type, Value};

pub(crate) struct PluginCall {
    instance: RefCell<Box<dyn BatchCall>>,
    /// Each with the type of its binary fields.
    arguments: Vec<(Node, DataType)>,
    reading: Reading,
    answers: RefCell<Answers>,
}

/// What a function has made of some rows of a frame.
#[derive(Default)]
struct Answers {
    /// The indexes of those rows, in order.
    rows: Vec<u32>,
    values: Option<ArrayRef>,
    /// The same values, if they are not nested.
    array: Option<Array<'static>>,
    /// By the rows' indexes in the frame.
    failures: BTreeMap<u32, Error>,
}

impl fmt::Debug for PluginCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PluginCall").field(&self.arguments).finish()
    }
}

pub(crate) fn bind(
    call: &Call,
    Syntax { span, operands, .. }: &Syntax,
    scope: &mut dyn Scope,
) -> Result<Typed, Mistake> {
    if call.has_star || call.is_distinct || call.filter.is_some() {
        return Err(Mistake::at(
            span,
            format_args!("{}() is no aggregate, so it takes no `*`, DISTINCT or FILTER", call.name),
        ));
    }
    let (mut nodes, mut offers) = (Vec::new(), Vec::new());
    for (number, operand) in (1..).zip(operands) {
        let part = crate::bind::bind(operand, crate::Usage::Value, scope)?;
        let part = if part.own_type == Type::List { part.asked(Type::Text)? } else { part };
        let name = format!("argument {number}").into_bytes();
        let exact =
            part.digits.filter(|_| part.own_type == Type::Number).and_then(|digits| digits.exact_type());
        let column = match (part.column, &part.node) {
            (Some(column), Node::Column(..)) => column,
            (Some(column), _) => partita_sdk::Column { name, ..column },
            (None, _) => {
                exact.map_or_else(|| part.own_type.column(&name), |exact| exact.column(name.clone()))
            }
        };
        let sampled = scope.sampled(&column).filter(|_| matches!(part.node, Node::Column(..)));
        nodes.push((part.node, DataType::of_fields(&column)));
        offers.push(Offer { column, sampled });
    }
    let plugins =
        scope.plugins().ok_or_else(|| Mistake::at(span, "no plugin's function can be called here"))?;
    let bound = plugins.function(&call.name, Some(offers).filter(|_| !scope.is_provisional()));
    let Some(instance) = bound
        .map_err(|error| if error.is_usage() { Mistake::at(span, error) } else { Mistake::Other(error) })?
    else {
        // It stands for a value of any type, and is never evaluated.
        return Ok(Typed::new(Node::Coalesce(Vec::new()), Type::Null, span));
    };
    let column = instance.signature().writes[0].1.column(call.name.clone());
    let call = PluginCall {
        instance: instance.into(),
        arguments: nodes,
        reading: Reading::of(&column),
        answers: RefCell::default(),
    };
    Ok(Typed::of_column(Node::Plugin(call.into()), column, span))
}

impl PluginCall {
    pub fn arguments(&self) -> impl Iterator<Item = &Node> {
        self.arguments.iter().map(|(node, _)| node)
    }

    /// One argument of one row. A column's field goes as it is.
    fn argument<'a>(
        &'a self,
        index: usize,
        row: &(impl Fields<'a> + ?Sized),
        arena: &'a Arena,
    ) -> Result<Field<'a>> {
        match &self.arguments[index] {
            (Node::Column(column, _), _) => Ok(row.field(*column)),
            (node, data_type) => node.eval(row, arena).map(|value| value.field_of(data_type, arena)),
        }
    }

    /// Has the function work on these `rows` of a frame, whose arguments are the `columns`.
    fn answer(&self, columns: &[Array], rows: Vec<u32>) -> Answers {
        let mut instance = self.instance.borrow_mut();
        let read = Vec::from_iter(instance.signature().reads.iter().map(|index| columns[*index].clone()));
        let Processed { mut columns, failures, .. } = instance.process(&read, rows.len());
        let values = columns.pop();
        let array = values.clone().and_then(Array::of_flat_arrow);
        let failures = failures.into_iter().map(|(index, error)| (rows[index as usize], error)).collect();
        Answers { rows, values, array, failures }
    }

    fn prepare(&self, frame: &Frame, rows: &[u32], arena: &Arena) {
        let (mut columns, mut is_good) = (Vec::new(), vec![true; rows.len()]);
        for (index, (node, _)) in self.arguments.iter().enumerate() {
            let mut field = |at: usize| {
                let field = self.argument(index, &Row(frame, rows[at] as usize), arena);
                is_good[at] &= field.is_ok();
                field.unwrap_or(Field::NULL)
            };
            columns.push(match node {
                Node::Column(column, _) if rows.len() == frame.rows() => frame.columns[*column].clone(),
                Node::Constant(_) | Node::Text(_) => Array::Constant(field(0)),
                _ => Array::Fields(Rc::from_iter((0..rows.len()).map(field))),
            });
        }
        // A row with a bad argument fails again when it is evaluated.
        let mut batch = Frame { columns, ids: rows.into(), source: &[] };
        batch.retain((0..).zip(is_good).filter_map(|(at, is_good)| is_good.then_some(at)).collect());
        if batch.rows() > 0 {
            self.answers.replace(self.answer(&batch.columns, batch.ids));
        }
    }

    pub fn eval<'a>(&'a self, row: &(impl Fields<'a> + ?Sized), arena: &'a Arena) -> Result<Value<'a>> {
        let ready = row.index_in_frame().and_then(|index| self.answers.borrow().field(index as u32, arena));
        let field = ready.unwrap_or_else(|| {
            let columns =
                (0..self.arguments.len()).map(|index| self.argument(index, row, arena).map(Array::Constant));
            self.answer(&columns.collect::<Result<Vec<_>>>()?, vec![0])
                .field(0, arena)
                .expect("it has that row")
        });
        self.reading.read(field?, arena)
    }

    /// Its values for all the rows of the frame at hand, unless some row has none.
    pub fn values(&self, frame: &Frame) -> Option<ArrayRef> {
        let answers = self.answers.borrow();
        answers.values.clone().filter(|_| answers.rows.len() == frame.rows() && answers.failures.is_empty())
    }
}

impl Answers {
    /// The result of the row with this index in the frame, if it is among them.
    fn field<'a>(&self, row: u32, arena: &'a Arena) -> Option<Result<Field<'a>>> {
        let at = if self.rows.get(row as usize) == Some(&row) {
            row as usize
        } else {
            self.rows.binary_search(&row).ok()?
        };
        let copy = |field: Field| Field { bytes: arena.copy(field.bytes), encoding: field.encoding };
        Some(match (self.failures.get(&row), &self.array, &self.values) {
            (Some(failure), ..) => Err(failure.clone()),
            (_, Some(array), _) => Ok(copy(array.field(at))),
            (_, _, Some(nested)) => Ok(copy(Array::of_arrow(nested.slice(at, 1), arena).field(0))),
            // Another row has failed the job.
            _ => Ok(Field::NULL),
        })
    }
}

impl Node {
    /// Whether a plugin's function is among its parts.
    pub fn calls_plugin(&self) -> bool {
        matches!(self, Self::Plugin(_)) || self.operands().into_iter().any(Self::calls_plugin)
    }

    /// Has each function in it work on those of these `rows` that will reach it.
    pub fn prepare(&self, frame: &Frame, rows: &[u32], arena: &Arena) {
        if rows.is_empty() || !self.calls_plugin() {
            return;
        }
        fn value_in<'a>(node: &'a Node, row: Row<'a>, arena: &'a Arena) -> Option<Value<'a>> {
            node.eval(&row, arena).ok()
        }
        let value = |node, row: u32| value_in(node, Row(frame, row as usize), arena);
        let those = |rows: &[u32], keeps: &dyn Fn(u32) -> Option<bool>| {
            Vec::from_iter(rows.iter().copied().filter(|row| keeps(*row) == Some(true)))
        };
        match self {
            Self::Logic(settling, pair) => {
                pair[0].prepare(frame, rows, arena);
                let is_open =
                    |row| Some(!matches!(value(&pair[0], row)?, Value::Boolean(own) if own == *settling));
                pair[1].prepare(frame, &those(rows, &is_open), arena);
            }
            Self::Coalesce(all) => {
                _ = all.iter().fold(rows.to_vec(), |open, operand| {
                    operand.prepare(frame, &open, arena);
                    those(&open, &|row| Some(value(operand, row)?.is_null()))
                })
            }
            Self::Case(matched, branches, otherwise) => {
                matched.iter().for_each(|matched| matched.prepare(frame, rows, arena));
                let open = branches.iter().fold(rows.to_vec(), |open, [condition, result]| {
                    condition.prepare(frame, &open, arena);
                    let holds = |row| match (matched, value(condition, row)?) {
                        (Some(matched), own) => {
                            Some(Comparison::Equal.apply(&value(matched, row)?, &own, false).is_true())
                        }
                        (None, own) => Some(own.is_true()),
                    };
                    result.prepare(frame, &those(&open, &holds), arena);
                    those(&open, &|row| Some(!holds(row)?))
                });
                otherwise.prepare(frame, &open, arena);
            }
            _ => {
                self.operands().into_iter().for_each(|operand| operand.prepare(frame, rows, arena));
                if let Self::Plugin(call) = self {
                    call.prepare(frame, rows, arena);
                }
            }
        }
    }

    /// Drops what has been prepared.
    pub fn forget(&self) {
        self.operands().into_iter().for_each(Self::forget);
        if let Self::Plugin(call) = self {
            call.answers.take();
        }
    }
}
