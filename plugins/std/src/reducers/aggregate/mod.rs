//! `std.aggregate` writes one row for each key, from SQL's aggregates of its values. It is a fold wherever they
//! allow, and otherwise streams the values.

pub(super) mod calls;
mod plan;
mod streaming;

use std::cell::RefCell;

use partita_sdk::prelude::*;
use partita_sdk::schema::{Needed, ValueUse};
use partita_sdk::{Column, Form, Type};
use partita_sql::{Accumulator, Cell, Syntax};
use partita_table::Arena;

use self::calls::Outcome;
use self::plan::Plan;
use self::streaming::Streaming;
use super::states::States;
use crate::columns::{Aggregator, STATE_MARK};
use crate::expressions::{Formula, needed_names};

pub struct Aggregate {
    plan: Plan,
    declaration: Declaration,
    folds: bool,
    states: States,
    /// The index in a state of each argument's first cell.
    first_cells: Vec<usize>,
    streaming: Streaming,
    arena: RefCell<Arena>,
    row: Vec<u8>,
}

impl Component for Aggregate {
    const ABOUT: &str = "A row for each key, from SQL aggregates such as count, sum and median";
    const OPTIONS: &[Opt] = &[
        Opt::list("columns", r#"the columns after the key's, such as "sum(total) AS revenue""#).required(),
        Opt::text("having", "a condition that keeps a key's row (default: all are kept)"),
    ];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let (formulas, having) = (Formula::read_columns(setup)?, Formula::read(setup, "having")?);
        let mut aggregates = Vec::new();
        for formula in formulas.iter().chain(&having) {
            formula.syntax().visit(&mut |part| {
                let is_aggregate = part.as_call().is_some_and(|(call, _)| calls::is_aggregate(call));
                aggregates.extend(is_aggregate.then_some(part));
                !is_aggregate
            });
        }
        let all = |holds: fn(&partita_sql::Call) -> bool| {
            aggregates.iter().flat_map(|part| part.as_call()).all(|(call, _)| holds(call))
        };
        let (folds, names) =
            (all(calls::folds), needed_names(aggregates.iter().copied().flat_map(Syntax::columns)));
        let (key, value) = (setup.key_schema()?, setup.value_schema()?);
        let is_ready = !(key.provisional || value.provisional && !names.is_empty());
        let plan =
            if is_ready { Plan::new(&formulas, having.as_ref(), key, value)? } else { Plan::default() };
        let untyped =
            formulas.iter().filter(|_| !is_ready).map(|formula| Column::new(formula.name(), Type::Text));
        let declaration = Declaration {
            value: Some(Schema::new(Form::Row, plan.columns().chain(untyped))),
            value_use: if names.is_empty() { ValueUse::Drops } else { ValueUse::ReadsColumns },
            needed: if !folds && all(calls::ignores_repeats) { Needed::Different } else { Needed::All },
            checks_values: !names.is_empty(),
            reads_named: true,
            names,
            ..Declaration::default()
        };
        let (accumulators, owners): (_, Vec<_>) = plan.accumulators().unzip();
        Ok(Self {
            first_cells: (0..plan.arguments.len())
                .map(|index| owners.partition_point(|owner| *owner < index))
                .collect(),
            states: States::new(accumulators),
            streaming: Streaming::new(&plan, setup),
            plan,
            declaration,
            folds,
            arena: RefCell::default(),
            row: Vec::new(),
        })
    }

    fn declare(&self) -> Result<Declaration> {
        Ok(self.declaration.clone())
    }

    #[inline]
    fn accept(&self, value: Datum, _input: u32, state: &mut Vec<u8>) -> Result<u64> {
        state.push(STATE_MARK);
        self.start_row(value, state)?;
        if !self.folds {
            state.clear();
        }
        Ok(0)
    }
}

impl Aggregate {
    /// Its map side, unless some call depends on the order of the rows or on all their values.
    pub fn into_aggregator(self) -> Option<Aggregator> {
        let arguments = &self.plan.arguments;
        let accumulators =
            Vec::from_iter(self.plan.accumulators().filter(|(_, argument)| !arguments[*argument].sorts));
        let different = Vec::from_iter((0..arguments.len()).filter(|index| arguments[*index].sorts));
        let needs_order = accumulators.iter().any(|(accumulator, _)| accumulator.needs_order());
        let only_counts = self.plan.calls.iter().all(|(index, outcome, _)| {
            !arguments[*index].sorts
                || matches!(
                    (outcome, &arguments[*index].accumulators[..]),
                    (Outcome::Total, [Accumulator::Count])
                )
        });
        let aggregator = || Aggregator::new(Box::new(self.plan), accumulators.into_iter(), false);
        (only_counts && !needs_order).then(|| aggregator().with_different(different.into_iter()))
    }

    /// Appends the state of one value.
    #[inline(never)]
    fn start_row(&self, value: Datum, state: &mut Vec<u8>) -> Result {
        let mut arena = self.arena.borrow_mut();
        arena.reset();
        let row = self.plan.row(value, &arena);
        for argument in &self.plan.arguments {
            let value = argument.value(row, &arena)?;
            argument.accumulators.iter().for_each(|accumulator| accumulator.start(value.as_ref(), state));
        }
        Ok(())
    }

    #[inline(always)]
    fn with_state(&self, value: Datum, take: impl FnOnce(&[u8]) -> Result) -> Result {
        self.states.with_state(value, |state| self.start_row(value, state), take)
    }
}

impl SometimesFold for Aggregate {
    fn folds(&self) -> bool {
        self.folds
    }
}

impl Fold for Aggregate {
    const STATELESS: bool = true;

    #[inline]
    fn start(&self, state: &mut State, value: Datum) -> Result {
        self.with_state(value, |own| state.set_bytes(own))
    }

    #[inline]
    fn add(&self, earlier: &mut State, value: Datum) -> Result {
        self.with_state(value, |later| self.states.merge(earlier, later))
    }

    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        self.states.merge(earlier, later)
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        let (plan, arena, mut state) = (&self.plan, self.arena.get_mut(), &state[..]);
        arena.reset();
        let cells = arena.list(self.states.accumulators.len(), |_| {
            Cell::take(&mut state).expect("a state has every cell")
        });
        let result = |call: usize| {
            let (index, outcome, _) = &plan.calls[call];
            plan.arguments[*index].result(outcome, |own| cells[self.first_cells[*index] + own])
        };
        plan.emit(key, result, (arena, &mut self.row), out)
    }
}

impl Reducer for Aggregate {
    const STATELESS: bool = true;

    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        let (plan, arena) = (&self.plan, self.arena.get_mut());
        self.streaming.read(plan, values, arena)?;
        let result = |call| self.streaming.result(plan, call, arena);
        plan.emit(key, result, (arena, &mut self.row), out)
    }
}
