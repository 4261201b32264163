//! `std.window` adds columns to each of a key's rows, from that row and those before it.

use std::collections::VecDeque;

use partita_sdk::prelude::*;
use partita_sdk::{Column, Form};
use partita_sql::{Expression, Found, Mistake, Name, Scope, Syntax, Type, Value, Wanted, compile};
use partita_table::{Arena, DataType, Field, TextForm, packed};

use super::aggregate::calls::{Argument, MERGING, Outcome, Running, compile_call};
use crate::expressions::{Columns, Formula, needed_names, pack, unpack};
use crate::limits::MAX_LAG;

/// How one more field of a row follows from those before it.
enum WindowFunction {
    Column(Expression),
    RowNumber,
    Rank,
    /// The argument, how many rows back, and what stands in where there is no such row.
    Lag(Expression, usize, Option<Expression>),
    Running(Box<Argument>, Outcome),
}

/// A function, the type of its fields, and what it remembers of a key's earlier rows.
struct Call {
    function: WindowFunction,
    formula: Formula,
    data_type: DataType,
    running: Option<Running>,
    packed_values: VecDeque<Vec<u8>>,
}

/// A row's fields are its value's, then its key's, and then one for each step.
struct Compiler {
    columns: Columns,
    first_step: usize,
    formula: Formula,
    steps: Vec<Call>,
}

impl Compiler {
    fn push(&mut self, function: WindowFunction, column: &Column) -> usize {
        let running = if let WindowFunction::Running(argument, _) = &function {
            Some(Running::new(argument))
        } else {
            None
        };
        let (formula, data_type) = (self.formula.clone(), DataType::of_fields(column));
        self.steps.push(Call { function, formula, data_type, running, packed_values: VecDeque::new() });
        self.first_step + self.steps.len() - 1
    }

    fn lag(&mut self, arguments: &[Syntax]) -> Result<(WindowFunction, Column), Mistake> {
        let mut distance = 1;
        if let Some(written) = arguments.get(1) {
            let constant = compile(written, Wanted::Of(Type::Number), self)?
                .constant()
                .and_then(|rows| rows.whole().ok());
            let message = format_args!("how many rows back is a constant from 0 to {MAX_LAG}");
            distance = constant
                .filter(|rows| (0..=MAX_LAG).contains(rows))
                .ok_or_else(|| Mistake::at(&written.span, message))?;
        }
        let mut argument = compile(&arguments[0], Wanted::Any, self)?;
        let Some(written) = arguments.get(2) else {
            let column = argument.column(b"");
            return Ok((WindowFunction::Lag(argument, distance as usize, None), column));
        };
        let fallback = compile(written, Wanted::Any, self)?;
        let common = argument.own_type().meet(fallback.own_type()).unwrap_or(argument.own_type());
        argument = argument.asked(common)?;
        let fallback = fallback.asked(common)?;
        let column = argument.column_beside(&fallback, b"");
        Ok((WindowFunction::Lag(argument, distance as usize, Some(fallback)), column))
    }
}

impl Scope for Compiler {
    fn column(&mut self, name: &Name) -> Result<Option<Found>> {
        self.columns.column(name)
    }

    fn names(&self) -> Vec<String> {
        self.columns.names()
    }

    fn call(&mut self, syntax: &Syntax) -> Result<Option<Found>, Mistake> {
        let Some((call, arguments)) = syntax.as_call() else { return Ok(None) };
        let is_plain = !(call.is_distinct || call.has_star || call.filter.is_some());
        let (step, column) = match (&*call.name, arguments.len()) {
            ("row_number", 0) if is_plain => (WindowFunction::RowNumber, DataType::Signed(64).column("")),
            ("rank", 0) if is_plain => (WindowFunction::Rank, DataType::Signed(64).column("")),
            ("lag", 1..=3) if is_plain => self.lag(arguments)?,
            ("row_number" | "rank" | "lag", _) => {
                return Err(Mistake::at(
                    &syntax.span,
                    "write row_number(), rank(), lag(x), lag(x, 2) or lag(x, 2, 0)",
                ));
            }
            (name, _) if !MERGING.contains(&name) => return Ok(None),
            _ if call.is_distinct => {
                return Err(Mistake::at(&syntax.span, "a running aggregate takes no DISTINCT"));
            }
            _ => {
                let (argument, outcome, column) = compile_call(syntax, &self.formula.clone(), self)?;
                (WindowFunction::Running(argument.into(), outcome), column)
            }
        };
        Ok(Some(Found { index: self.push(step, &column), column }))
    }
}

pub struct Window {
    key: Schema,
    value: Schema,
    steps: Vec<Call>,
    /// The columns that it writes, and the index of each one's field.
    written: Schema,
    indexes: Vec<usize>,
    /// The columns that its expressions name.
    names: Vec<Vec<u8>>,
    arena: Arena,
    line: Vec<u8>,
    previous_order: Vec<u8>,
}

impl Component for Window {
    const ABOUT: &str =
        "Each of a key's rows in order, with more columns such as row_number, lag and running sums";
    const OPTIONS: &[Opt] =
        &[Opt::list("columns", r#"the columns to add, such as "lag(price) AS before""#).required()];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let (formulas, key, value) =
            (Formula::read_columns(setup)?, setup.key_schema()?, setup.value_schema()?);
        let formula =
            formulas.first().ok_or_else(|| Error::option("columns", "it needs at least one"))?.clone();
        let (columns, first_step) = (Columns::of(&[&value, &key]), value.columns.len() + key.columns.len());
        let mut compiler = Compiler { columns, first_step, formula, steps: Vec::new() };
        let mut written = Schema { form: Form::Row, text_header: None, undeclared: false, ..value.clone() };
        let mut indexes = Vec::from_iter(0..value.columns.len());
        for formula in formulas.iter().filter(|_| !value.provisional) {
            compiler.formula = formula.clone();
            let expression = formula.compile(formula.syntax(), Wanted::Any, &mut compiler)?;
            let column = expression.column(&formula.name());
            let index = compiler.push(WindowFunction::Column(expression), &column);
            if compiler
                .columns
                .find(&column.name)
                .is_some_and(|known| (value.columns.len()..first_step).contains(&known.index))
            {
                return Err(Error::option(
                    "columns",
                    format_args!("{} is a column of the key", Datum::new(&column.name)),
                ));
            }
            match compiler
                .columns
                .add(column.clone(), index)
                .filter(|replaced| *replaced < value.columns.len())
            {
                Some(replaced) => (written.columns[replaced], indexes[replaced]) = (column, index),
                None => {
                    written.columns.push(column);
                    indexes.push(index);
                }
            }
        }
        let (arena, line, previous_order) = Default::default();
        let names = needed_names(formulas.iter().flat_map(|formula| formula.syntax().columns()));
        Ok(Self { key, value, steps: compiler.steps, written, indexes, names, arena, line, previous_order })
    }

    fn declare(&self) -> Result<Declaration> {
        Ok(Declaration {
            value: Some(self.written.clone()),
            names: self.names.clone(),
            ..Declaration::default()
        })
    }
}

impl Call {
    /// Its field for the row with this number and rank.
    #[inline]
    fn next<'a>(&mut self, row: &[Field], [number, rank]: [i64; 2], arena: &'a Arena) -> Result<Field<'a>> {
        let Self { function, formula, data_type, running, packed_values: values } = self;
        let eval =
            |expression| Expression::eval(expression, row, arena).map_err(|error| formula.blame(error));
        let value = match &*function {
            WindowFunction::Column(expression) | WindowFunction::Lag(expression, 0, _) => eval(expression)?,
            WindowFunction::RowNumber => number.into(),
            WindowFunction::Rank => rank.into(),
            WindowFunction::Lag(argument, distance, fallback) => {
                values.truncate(if number == 1 { 0 } else { *distance });
                let mut oldest = if values.len() == *distance { values.pop_front() } else { None };
                let earlier = oldest.as_ref().map(|packed| Value::unpack(arena.copy(packed)));
                let packed = values.push_back_mut(oldest.take().unwrap_or_default());
                packed.clear();
                eval(argument)?.pack(packed);
                earlier.map_or_else(|| fallback.as_ref().map_or(Ok(Value::Null), eval), Ok)?
            }
            WindowFunction::Running(argument, outcome) => {
                let running = running.as_mut().expect("a running aggregate has cells");
                if number == 1 {
                    running.clear(argument);
                }
                running.add(argument, argument.value(row, arena)?.as_ref());
                running.result(argument, outcome, arena)?
            }
        };
        Ok(value.field_of(data_type, arena))
    }
}

impl Reducer for Window {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        let (width, first_step) =
            (self.value.columns.len(), self.value.columns.len() + self.key.columns.len());
        let (mut number, mut rank) = (0, 0);
        while let Some(value) = values.next()? {
            number += 1;
            if number == 1 || value.order != self.previous_order {
                rank = number;
                value.order.clone_into(&mut self.previous_order);
            }
            let extras = || packed::fields(&value.data).skip(width);
            if self.value.form != Form::Text && extras().any(|extra| !extra.is_null()) {
                let mut text = Vec::new();
                packed::write_text(&value.data, &[], TextForm::Verbatim, &mut text);
                let text = Datum::new(&text);
                return Err(Error::new(format_args!(
                    "{text} has more fields than the {width} columns of its input"
                )));
            }
            self.arena.reset();
            let arena = &self.arena;
            let fields = arena.list(first_step + self.steps.len(), |_| Field::NULL);
            unpack(value.data, &mut fields[..width]);
            // In the text form, the last column takes all the rest.
            if let [.., last] = &mut fields[..width]
                && self.value.form == Form::Text
                && extras().next().is_some()
            {
                let rest = Vec::from_iter([*last].into_iter().chain(extras()).map(|field| field.bytes));
                *last = Field::text(arena.copy(&rest.join(&b'\t')));
            }
            Field::read_all(&self.key, key, &mut fields[width..first_step], arena);
            for (index, step) in (first_step..).zip(&mut self.steps) {
                fields[index] = step.next(fields, [number, rank], arena)?;
            }
            self.line.clear();
            for (column, &index) in self.written.columns.iter().zip(&self.indexes) {
                pack(fields[index], column, &mut self.line);
            }
            out.emit(key, &self.line)?;
        }
        Ok(())
    }
}
