//! Compiles a call of an aggregate: what it takes of each row, and how its result follows from that.

use std::cmp::Ordering;

use partita_sdk::{Column, Result};
use partita_sql::{
    Accumulator, Call, Cell, Expression, Mistake, Operands, Scope, Syntax, Type, Value, Wanted, compile,
};
use partita_table::{Arena, DataType, Field, Frame};

use crate::expressions::Formula;

/// The aggregates that can take rows in any grouping, and that `std.window` has too.
pub const MERGING: [&str; 5] = ["count", "sum", "avg", "min", "max"];
const OTHERS: [&str; 5] = ["first", "last", "string_agg", "median", "quantile_cont"];

pub fn is_aggregate(call: &Call) -> bool {
    MERGING.iter().chain(&OTHERS).any(|name| *name == call.name)
}

/// Whether a call's result is the same if equal rows count once.
pub fn ignores_repeats(call: &Call) -> bool {
    call.is_distinct && call.name != "last" || matches!(&*call.name, "min" | "max" | "first")
}

/// Whether a call can be part of a fold. A merge knows only which state has the very first row.
pub fn folds(call: &Call) -> bool {
    match &*call.name {
        "min" | "max" => true,
        "first" => call.filter.is_none(),
        name => MERGING.contains(&name) && !call.is_distinct,
    }
}

/// What one or more calls take of each row.
pub struct Argument {
    /// A mean has a count after its sum.
    pub accumulators: Vec<Accumulator>,
    /// `count(*)` has none.
    pub expression: Option<Expression>,
    pub filter: Option<Expression>,
    pub is_distinct: bool,
    /// Whether its values are sorted first, to find equal ones or quantiles.
    pub sorts: bool,
    /// An expression that has such a call, for errors.
    pub formula: Formula,
}

/// How a call's result follows from its argument.
pub enum Outcome {
    Total,
    Mean,
    /// The packed share of the values that lie below it.
    Quantile(Vec<u8>),
}

/// Compiles an aggregate of `formula`, whose arguments have the columns of `scope`.
pub fn compile_call(
    syntax: &Syntax,
    formula: &Formula,
    scope: &mut dyn Scope,
) -> Result<(Argument, Outcome, Column), Mistake> {
    let (call, arguments) = syntax.as_call().expect("only calls are aggregates");
    let name = &*call.name;
    let (counts, usage) = match name {
        "count" if call.has_star && !call.is_distinct => (0..=0, "count(*)"),
        "string_agg" => (1..=2, "string_agg(x, ', ')"),
        "quantile_cont" => (2..=2, "quantile_cont(x, 0.9)"),
        _ => (1..=1, &*format!("{name}(x)")),
    };
    if !counts.contains(&arguments.len()) {
        return Err(Mistake::at(&syntax.span, format_args!("write it as in {usage}")));
    }
    let (accumulator, wanted, outcome) = match name {
        "count" => (Accumulator::Count, Wanted::Any, Outcome::Total),
        "sum" => (Accumulator::Sum, Wanted::Number, Outcome::Total),
        "avg" => (Accumulator::Sum, Wanted::Number, Outcome::Mean),
        "min" => (Accumulator::Extreme(Ordering::Less), Wanted::Any, Outcome::Total),
        "max" => (Accumulator::Extreme(Ordering::Greater), Wanted::Any, Outcome::Total),
        "first" => (Accumulator::First, Wanted::Any, Outcome::Total),
        "last" => (Accumulator::Last, Wanted::Any, Outcome::Total),
        "string_agg" => {
            (Accumulator::Join(separator(arguments.get(1), scope)?), Wanted::Of(Type::Text), Outcome::Total)
        }
        "median" | "quantile_cont" => {
            (Accumulator::Count, Wanted::Of(Type::Number), Outcome::Quantile(share(arguments.get(1), scope)?))
        }
        _ => unreachable!("`{name}` is listed as an aggregate"),
    };
    let argument = arguments.first().map(|argument| compile(argument, wanted, scope)).transpose()?;
    let filter =
        call.filter.as_ref().map(|filter| compile(filter, Wanted::Of(Type::Boolean), scope)).transpose()?;
    let column = match (name, &argument) {
        ("count", _) | (_, None) => DataType::Signed(64).column(""),
        ("avg", _) => Type::Double.column(b""),
        ("string_agg", _) => Type::Text.column(b""),
        ("min" | "max" | "first" | "last", Some(argument)) => argument.column(b""),
        ("sum", Some(argument)) => argument.sum_column(b""),
        (_, Some(argument)) => argument.own_type().column(b""),
    };
    if name == "last" && call.is_distinct {
        return Err(Mistake::at(&syntax.span, "last() takes no DISTINCT"));
    }
    let is_distinct = call.is_distinct && !matches!(name, "min" | "max" | "first");
    let sorts = is_distinct || matches!(outcome, Outcome::Quantile(_));
    let accumulators =
        [accumulator].into_iter().chain((name == "avg").then_some(Accumulator::Count)).collect();
    let formula = formula.clone();
    Ok((
        Argument { accumulators, expression: argument, filter, is_distinct, sorts, formula },
        outcome,
        column,
    ))
}

fn separator(argument: Option<&Syntax>, scope: &mut dyn Scope) -> Result<Vec<u8>, Mistake> {
    let Some(argument) = argument else { return Ok(b",".into()) };
    let separator = compile(argument, Wanted::Of(Type::Text), scope)?;
    let text = separator.constant().and_then(|constant| constant.text());
    text.map(Vec::from)
        .ok_or_else(|| Mistake::at(&argument.span, "the separator is a constant in single quotes"))
}

fn share(argument: Option<&Syntax>, scope: &mut dyn Scope) -> Result<Vec<u8>, Mistake> {
    let half = partita_sql::parse("0.5")?;
    let argument = argument.unwrap_or(&half.syntax);
    let (share, mut packed) = (compile(argument, Wanted::Of(Type::Number), scope)?, Vec::new());
    let share = share.constant().filter(|share| (0.0..=1.0).contains(&share.double()));
    share
        .ok_or_else(|| Mistake::at(&argument.span, "the share is a constant from 0 to 1"))?
        .pack(&mut packed);
    Ok(packed)
}

impl Argument {
    /// What it takes of a row, unless its `FILTER` drops that.
    #[inline(always)]
    pub fn value<'a>(&'a self, row: &[Field<'a>], arena: &'a Arena) -> Result<Option<Value<'a>>> {
        let blame = |error| self.formula.blame(error);
        if let Some(filter) = &self.filter
            && !filter.holds(row, arena).map_err(blame)?
        {
            return Ok(None);
        }
        match &self.expression {
            Some(expression) => expression.eval(row, arena).map(Some).map_err(blame),
            None => Ok(Some(Value::Boolean(true))),
        }
    }

    /// The argument's value for each row of a frame, with a null where `FILTER` drops the row. It gives `None` if any
    /// row fails, even a dropped one.
    pub fn operands<'a>(&'a self, frame: &'a Frame, arena: &'a Arena) -> Option<Operands<'a>> {
        let mut operands = match &self.expression {
            Some(expression) => expression.operands(frame, arena)?,
            None => Operands::of_rows(frame.rows()),
        };
        let mut has_failed = false;
        if let Some(filter) = &self.filter {
            operands.keep_only(&filter.select(frame, arena, |_, _| has_failed = true));
        }
        (!has_failed).then_some(operands)
    }

    /// The result of a call that is no quantile. `cell` gives that of an accumulator, by its index.
    pub fn result<'a>(&self, outcome: &Outcome, cell: impl Fn(usize) -> Cell<'a>) -> Result<Value<'a>> {
        match outcome {
            Outcome::Mean => Ok(cell(0)
                .sum()
                .map_or(Value::Null, |sum| Value::Double(sum.double() / cell(1).value().double()))),
            _ => self.accumulators[0].result(cell(0)).map_err(|error| self.formula.blame(error)),
        }
    }
}

/// The cells of one argument, for rows that come one by one.
pub struct Running {
    cells: Vec<Vec<u8>>,
    scratch: Vec<u8>,
}

impl Running {
    pub fn new(argument: &Argument) -> Self {
        Self { cells: vec![Vec::new(); argument.accumulators.len()], scratch: Vec::new() }
    }

    /// Starts on a key.
    pub fn clear(&mut self, argument: &Argument) {
        argument
            .accumulators
            .iter()
            .zip(&mut self.cells)
            .for_each(|(accumulator, cell)| accumulator.clear(cell));
    }

    /// Takes what the argument has for one more row, and gives the size of its first cell.
    #[inline]
    pub fn add(&mut self, argument: &Argument, value: Option<&Value>) -> usize {
        for (accumulator, cell) in argument.accumulators.iter().zip(&mut self.cells) {
            accumulator.add(cell, value, &mut self.scratch);
        }
        self.cells[0].len()
    }

    /// Takes its cells off the start of a `state`, and merges them.
    pub fn merge(&mut self, argument: &Argument, state: &mut &[u8]) {
        for (accumulator, cell) in argument.accumulators.iter().zip(&mut self.cells) {
            accumulator.merge(cell, 0, Cell::take(state).expect("a state has every cell"));
        }
    }

    /// As [`Argument::result`], for the rows so far.
    pub fn result<'a>(&self, argument: &Argument, outcome: &Outcome, arena: &'a Arena) -> Result<Value<'a>> {
        argument.result(outcome, |index| Cell(arena.copy(&self.cells[index])))
    }
}
