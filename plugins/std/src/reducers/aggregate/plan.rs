//! Compiles the options of `std.aggregate`, and writes a key's row once its aggregates are known.

use partita_sdk::Column;
use partita_sdk::prelude::*;
use partita_sql::{
    Accumulator, Expression, Found, Mistake, Name, Operands, Scope, Syntax, Type, Value, Wanted,
};
use partita_table::{Arena, DataType, Field, Frame};

use super::calls::{Argument, Outcome, compile_call, is_aggregate};
use crate::columns::Arguments;
use crate::expressions::{Columns, Formula, pack, unpack};

/// A key's fields are its own, then one for each of its result's columns, and then one for each call.
#[derive(Default)]
pub struct Plan {
    key: Schema,
    pub value: Schema,
    pub arguments: Vec<Argument>,
    /// Each call, with the index of its argument and the type of its result.
    pub calls: Vec<(usize, Outcome, DataType)>,
    columns: Vec<(Formula, Expression, Column, DataType)>,
    having: Option<(Formula, Expression)>,
    /// How many columns `having` waits for. A key that it drops cannot fail on a later one.
    before_having: usize,
}

/// An accumulator, whether it is distinct and whether for quantiles, and the outlines of its argument and filter.
type Source = (Accumulator, [bool; 2], [Option<String>; 2]);

/// Outside an aggregate, a name is a column of the key or an earlier one of the result.
struct KeyScope<'a> {
    own: Columns,
    values: Columns,
    formula: &'a Formula,
    first_call: usize,
    plan: &'a mut Plan,
    /// What each argument takes, without its place in the text.
    sources: Vec<Source>,
}

impl Scope for KeyScope<'_> {
    fn column(&mut self, name: &Name) -> Result<Option<Found>> {
        self.own.column(name)
    }

    fn names(&self) -> Vec<String> {
        self.own.names()
    }

    fn hint(&self, name: &Name) -> Option<String> {
        let name = name.dotted();
        let hint = format!(
            "outside an aggregate such as first({name}), a name is the key's, or an earlier column's"
        );
        self.own.names().iter().all(|own| strsim::levenshtein(own, &name) > 2).then_some(hint)
    }

    fn call(&mut self, syntax: &Syntax) -> Result<Option<Found>, Mistake> {
        let Some((call, arguments)) = syntax.as_call().filter(|(call, _)| is_aggregate(call)) else {
            return Ok(None);
        };
        let (argument, outcome, column) = compile_call(syntax, self.formula, &mut self.values)?;
        // Calls such as `sum(x)` and `avg(x)` share their work.
        let outlines = [arguments.first(), call.filter.as_deref()].map(|part| part.map(Syntax::outline));
        let source = (
            argument.accumulators[0].clone(),
            [argument.is_distinct, matches!(outcome, Outcome::Quantile(_))],
            outlines,
        );
        let index = self.sources.iter().position(|known| *known == source).unwrap_or(self.sources.len());
        match self.plan.arguments.get_mut(index) {
            Some(known) if matches!(outcome, Outcome::Mean) => known.accumulators = argument.accumulators,
            Some(_) => {}
            None => {
                self.sources.push(source);
                self.plan.arguments.push(argument);
            }
        }
        self.plan.calls.push((index, outcome, DataType::of_fields(&column)));
        Ok(Some(Found { index: self.first_call + self.plan.calls.len() - 1, column }))
    }
}

impl Plan {
    pub fn new(formulas: &[Formula], having: Option<&Formula>, key: Schema, value: Schema) -> Result<Self> {
        let (mut plan, width) = (Self::default(), key.columns.len());
        let Some(formula) = formulas.first().or(having) else { return Ok(plan) };
        let (own, values, first_call) =
            (Columns::of(&[&key]), Columns::of(&[&value]), width + formulas.len());
        let mut scope = KeyScope { own, values, formula, first_call, plan: &mut plan, sources: Vec::new() };
        for (index, formula) in (width..).zip(formulas) {
            scope.formula = formula;
            let expression = formula.compile(formula.syntax(), Wanted::Any, &mut scope)?;
            let column = expression.column(&formula.name());
            if scope.own.add(column.clone(), index).is_some() {
                let name = Datum::new(&column.name);
                return Err(Error::option(
                    "columns",
                    format_args!("{name} is a column of the key, which is written anyway"),
                ));
            }
            let data_type = DataType::of_fields(&column);
            scope.plan.columns.push((formula.clone(), expression, column, data_type));
        }
        if let Some(formula) = having {
            scope.formula = formula;
            let condition = formula.compile(formula.syntax(), Wanted::Of(Type::Boolean), &mut scope)?;
            let named = formula.syntax().columns().into_iter().flat_map(Name::prefixes);
            let ends = named
                .filter_map(|name| (scope.own.find(name.dotted().as_bytes())?.index + 1).checked_sub(width));
            scope.plan.before_having = ends.max().unwrap_or(0);
            scope.plan.having = Some((formula.clone(), condition));
        }
        Ok(Self { key, value, ..plan })
    }

    pub fn columns(&self) -> impl Iterator<Item = Column> {
        self.columns.iter().map(|(.., column, _)| column.clone())
    }

    /// The fields of one value.
    #[inline(always)]
    pub fn row<'a>(&self, value: Datum<'a>, arena: &'a Arena) -> &'a [Field<'a>] {
        let fields = arena.list(self.value.columns.len(), |_| Field::NULL);
        unpack(value, fields);
        fields
    }

    /// Emits a key's row, unless `having` drops it. `result` gives that of a call, by its index.
    pub fn emit<'a>(
        &'a self,
        key: Datum<'a>,
        mut result: impl FnMut(usize) -> Result<Value<'a>>,
        (arena, line): (&'a Arena, &mut Vec<u8>),
        out: &mut Output,
    ) -> Result {
        let (width, first_call) = (self.key.columns.len(), self.key.columns.len() + self.columns.len());
        let fields = arena.list(first_call + self.calls.len(), |_| Field::NULL);
        Field::read_all(&self.key, key, &mut fields[..width], arena);
        for (call, (.., data_type)) in self.calls.iter().enumerate() {
            fields[first_call + call] = result(call)?.field_of(data_type, arena);
        }
        let drops = |fields: &[Field<'a>]| match &self.having {
            Some((formula, condition)) => condition
                .eval(fields, arena)
                .map(|holds| !holds.is_true())
                .map_err(|error| formula.blame(error)),
            None => Ok(false),
        };
        line.clear();
        for (index, (formula, expression, column, data_type)) in self.columns.iter().enumerate() {
            if index == self.before_having && drops(fields)? {
                return Ok(());
            }
            fields[width + index] = expression
                .eval(&*fields, arena)
                .map_err(|error| formula.blame(error))?
                .field_of(data_type, arena);
            pack(fields[width + index], column, line);
        }
        if self.before_having == self.columns.len() && drops(fields)? {
            return Ok(());
        }
        out.emit(key, Some(&line[..]).filter(|_| !self.columns.is_empty()))
    }

    /// The accumulators of all arguments, each with the index of its own.
    pub fn accumulators(&self) -> impl Iterator<Item = (Accumulator, usize)> {
        let arguments = self.arguments.iter().enumerate();
        arguments
            .flat_map(|(index, argument)| argument.accumulators.iter().map(move |own| (own.clone(), index)))
    }
}

impl Arguments for Plan {
    fn operands<'a>(&'a self, values: &'a Frame, arena: &'a Arena) -> Option<Vec<Operands<'a>>> {
        self.arguments.iter().map(|argument| argument.operands(values, arena)).collect()
    }
}
