//! Compiles the options of `std.aggregate`, and writes a key's row once its aggregates are known.

use partita_expr::{Arena, Expression, Field, Found, Mistake, Name, Scope, Syntax, Type, Wanted};
use partita_sdk::Column;
use partita_sdk::prelude::*;

use super::accumulator::Accumulator;
use super::calls::{Intake, Outcome, compile_call, is_aggregate};
use crate::expressions::{Columns, Formula, read_fields, write_field};

/// A key's fields are its own, then one for each of its result's columns, and then one for each call.
#[derive(Default)]
pub struct Plan {
    key: Schema,
    pub value: Schema,
    pub intakes: Vec<Intake>,
    /// Each call, with the index of its intake.
    pub calls: Vec<(usize, Outcome)>,
    columns: Vec<(Formula, Expression, Column)>,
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
    /// What each intake takes, without its place in the text.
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
        let (intake, outcome, column) = compile_call(syntax, self.formula, &mut self.values)?;
        // Calls such as `sum(x)` and `avg(x)` share their work.
        let outlines = [arguments.first(), call.filter.as_deref()].map(|part| part.map(Syntax::outline));
        let source = (
            intake.accumulator.clone(),
            [intake.is_distinct, matches!(outcome, Outcome::Quantile(_))],
            outlines,
        );
        let index = self.sources.iter().position(|known| *known == source).unwrap_or_else(|| {
            self.sources.push(source);
            self.plan.intakes.push(intake);
            self.sources.len() - 1
        });
        self.plan.calls.push((index, outcome));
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
            scope.plan.columns.push((formula.clone(), expression, column));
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
        self.columns.iter().map(|(.., column)| column.clone())
    }

    /// The fields of one value.
    #[inline(always)]
    pub fn row<'a>(&self, value: Datum<'a>, arena: &'a Arena) -> &'a [Field<'a>] {
        let fields = arena.list(self.value.columns.len(), |_| Field::NULL);
        read_fields(&self.value, value, fields, arena);
        fields
    }

    /// Emits a key's row, unless `having` drops it. `result` gives that of a call, by its index.
    pub fn emit<'a>(
        &'a self,
        key: Datum<'a>,
        mut result: impl FnMut(usize) -> Result<Field<'a>>,
        (arena, line): (&'a Arena, &mut Vec<u8>),
        out: &mut Output,
    ) -> Result {
        let (width, first_call) = (self.key.columns.len(), self.key.columns.len() + self.columns.len());
        let fields = arena.list(first_call + self.calls.len(), |_| Field::NULL);
        read_fields(&self.key, key, &mut fields[..width], arena);
        for call in 0..self.calls.len() {
            fields[first_call + call] = result(call)?;
        }
        let drops = |fields: &[Field<'a>]| match &self.having {
            Some((formula, condition)) => condition
                .eval(fields, arena)
                .map(|holds| !holds.is_true())
                .map_err(|error| formula.blame(error)),
            None => Ok(false),
        };
        line.clear();
        for (index, (formula, expression, column)) in self.columns.iter().enumerate() {
            if index == self.before_having && drops(fields)? {
                return Ok(());
            }
            fields[width + index] =
                expression.eval(&*fields, arena).map_err(|error| formula.blame(error))?.field(arena);
            write_field(fields[width + index], column, line);
        }
        if self.before_having == self.columns.len() && drops(fields)? {
            return Ok(());
        }
        out.emit(key, line.split_last().map(|(_, line)| line))
    }
}
