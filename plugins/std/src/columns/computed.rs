//! A mapper's `columns` and `where`. Each condition comes as early as it can, so that a row that is dropped costs
//! only what the conditions name.

use partita_sdk::{Column, Opt, Result, Setup};
use partita_sql::{Expression, Found, Mistake, Name, Row, Scope, Type, Usage, Wanted};
use partita_table::{Arena, DataType, Field, Frame, InferredType};

use super::input_table::{InputTable, Mapped};
use super::load::{Failures, drop_failed};
use super::{ColumnSource, FoundColumn, Uses};
use crate::expressions::Formula;

pub const COLUMNS: Opt =
    Opt::list("columns", r#"columns to add, in SQL, such as "price * quantity AS total""#);
pub const WHERE: Opt = Opt::text("where", "a condition in SQL that keeps a record (default: all are kept)");
/// The counter of the rows that `where` has dropped.
pub const FILTERED_ROWS: &str = "filtered_rows";

/// The two options, parsed.
#[derive(Debug)]
pub struct Formulas {
    columns: Vec<Formula>,
    /// The entries of `order` that call a function. They are computed, but are no columns of the rows.
    pub of_order: Vec<Formula>,
    pub condition: Option<Formula>,
}

impl Formulas {
    pub fn read<'a>(setup: &Setup, order: impl Iterator<Item = &'a str>) -> Result<Self> {
        let of_order = order.filter_map(|entry| Formula::of_call("order", entry)).collect();
        Ok(Self {
            columns: Formula::read_columns(setup)?,
            of_order,
            condition: Formula::read(setup, "where")?,
        })
    }

    /// The formulas that give a value for each row.
    pub fn all(&self) -> impl Iterator<Item = &Formula> {
        self.columns.iter().chain(&self.of_order)
    }

    /// What is needed of each of those, by later ones and by the `uses` that follow the mapper.
    fn usages(&self, uses: &Uses) -> Vec<Usage> {
        let mut named = uses.named.clone();
        self.condition
            .iter()
            .chain(&self.of_order)
            .for_each(|formula| _ = named.add_earlier(&formula.parsed));
        let mut usages = Vec::from_iter(
            self.columns.iter().rev().map(|formula| named.add_earlier(&formula.parsed).max(uses.values)),
        );
        usages.reverse();
        usages.extend(self.of_order.iter().map(|_| Usage::Value));
        usages
    }

    pub fn is_empty(&self) -> bool {
        self.all().next().is_none() && self.condition.is_none()
    }

    /// Every column that they name.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.all().chain(&self.condition).flat_map(|formula| formula.syntax().columns())
    }
}

#[derive(Debug)]
enum Action {
    /// Fills the column with this index, which has this type.
    Compute(usize, DataType),
    /// Makes a row of each element, which goes into the column with this index.
    Unnest(usize),
    Filter,
}

#[derive(Debug)]
struct Computation {
    action: Action,
    expression: Expression,
    formula: Formula,
}

/// The steps that each frame takes.
#[derive(Debug, Default)]
pub struct Computed {
    steps: Vec<Computation>,
}

struct MapperScope<'a, 't, S> {
    input: &'a mut InputTable<'t, S>,
    option: &'static str,
    file_slot: usize,
    is_surveyed: bool,
    /// The slots that the latest expression reads.
    used: Vec<usize>,
}

impl<S: ColumnSource> Scope for MapperScope<'_, '_, S> {
    fn column(&mut self, name: &Name) -> Result<Option<Found>> {
        self.column_for(name, Usage::Any)
    }

    fn column_for(&mut self, name: &Name, usage: Usage) -> Result<Option<Found>> {
        let is_file = name.is_word("filename") && !self.input.lists(b"filename");
        let found = match is_file {
            true => Some(FoundColumn { slot: self.file_slot, column: Type::Text.column(b"filename") }),
            false => self.input.find_name(self.option, name)?,
        };
        let found = found.map(|found| self.input.read(found, usage)).transpose()?;
        self.used.extend(found.as_ref().map(|found| found.slot));
        Ok(found.map(|found| Found { index: self.input.watch(&found, false), column: found.column }))
    }

    fn names(&self) -> Vec<String> {
        self.input.names().iter().map(|name| String::from_utf8_lossy(name).into()).collect()
    }

    fn is_provisional(&self) -> bool {
        !self.is_surveyed
    }

    fn sampled(&self, column: &Column) -> Option<InferredType> {
        self.input.sampled(column)
    }
}

/// The step of a column until it has its place, and the slots that it reads.
type Waiting = (Option<Computation>, Vec<usize>);

/// Adds the steps that fill these slots, each after those that it needs. `waiting` starts at `first_slot`.
fn place(slots: &[usize], first_slot: usize, waiting: &mut [Waiting], steps: &mut Vec<Computation>) {
    let mut is_needed = vec![false; waiting.len()];
    let mark = |slots: &[usize], is_needed: &mut [bool]| {
        for slot in slots {
            is_needed.get_mut(slot.wrapping_sub(first_slot)).into_iter().for_each(|needed| *needed = true);
        }
    };
    mark(slots, &mut is_needed);
    for index in (0..waiting.len()).rev() {
        if is_needed[index] {
            mark(&waiting[index].1, &mut is_needed);
        }
    }
    steps.extend(
        waiting.iter_mut().zip(is_needed).filter(|(_, needed)| *needed).filter_map(|(step, _)| step.0.take()),
    );
}

impl Computed {
    /// Compiles the formulas, and adds their columns to `input`.
    pub fn new(
        formulas: &Formulas,
        input: &mut InputTable<impl ColumnSource>,
        uses: &Uses,
        is_surveyed: bool,
    ) -> Result<Self> {
        let file_slot = input.loader.file_slot();
        if formulas.is_empty() || input.source.is_provisional() || input.mapped == Mapped::Unknown {
            let untyped = |formula: &Formula| Column::new(formula.name(), partita_sdk::Type::Text);
            formulas
                .all()
                .for_each(|formula| input.add(FoundColumn { slot: file_slot, column: untyped(formula) }));
            input.hide_last(formulas.of_order.len());
            return Ok(Self::default());
        }
        let slots = input.next_slot()..;
        let mut scope = MapperScope { input, option: "columns", file_slot, is_surveyed, used: Vec::new() };
        let (mut waiting, mut steps) = (Vec::<Waiting>::new(), Vec::new());
        for (number, (formula, usage)) in formulas.all().zip(formulas.usages(uses)).enumerate() {
            let (slot, is_hidden) = (scope.input.next_slot(), number >= formulas.columns.len());
            if is_hidden && scope.input.lists(&formula.name()) {
                continue;
            }
            let (is_unnest, expression, column) = match formula.syntax().as_call() {
                Some((call, [list]))
                    if call.name == "unnest" && !call.is_distinct && call.filter.is_none() =>
                {
                    if waiting
                        .iter()
                        .flat_map(|(step, _)| step)
                        .any(|step| matches!(step.action, Action::Unnest(_)))
                    {
                        let message = "a mapper has one unnest(): give the next a [[step]] of its own";
                        return Err(formula.error(Mistake::at(&formula.syntax().span, message)));
                    }
                    let list = formula.compile(list, Wanted::List, &mut scope)?;
                    let column = list.element_column(&formula.name());
                    (true, list, column)
                }
                _ => {
                    let expression = formula.compile(formula.syntax(), Wanted::For(usage), &mut scope)?;
                    let column = expression.column(&formula.name());
                    (false, expression, column)
                }
            };
            let found = FoundColumn { slot, column };
            let index = scope.input.loader.index_of(&found);
            let action = if is_unnest {
                Action::Unnest(index)
            } else {
                Action::Compute(index, DataType::of_fields(&found.column))
            };
            scope.input.add(found);
            scope.input.hide_last(is_hidden.into());
            waiting.push((
                Some(Computation { action, expression, formula: formula.clone() }),
                std::mem::take(&mut scope.used),
            ));
        }
        scope.option = "where";
        if let Some(formula) = &formulas.condition {
            for part in formula.syntax().conjuncts() {
                let expression = formula.compile(part, Wanted::Of(Type::Boolean), &mut scope)?;
                place(&std::mem::take(&mut scope.used), slots.start, &mut waiting, &mut steps);
                steps.push(Computation { action: Action::Filter, expression, formula: formula.clone() });
            }
        }
        steps.extend(waiting.into_iter().filter_map(|(step, _)| step));
        Ok(Self { steps })
    }

    /// The index of the step that unnests, if there is one.
    pub fn unnest_step(&self) -> Option<usize> {
        self.steps.iter().position(|step| matches!(step.action, Action::Unnest(_)))
    }

    /// Takes the steps from the `first` up to an `unnest` or the end. It gives how many rows `where` has dropped.
    pub fn apply<'a>(
        &self,
        first: usize,
        frame: &mut Frame<'a>,
        arena: &'a Arena,
        failures: &mut Failures,
    ) -> usize {
        let mut filtered = 0;
        for Computation { action, expression, formula } in &self.steps[first..] {
            let failed = failures.len();
            let fail = |row: usize, error| _ = failures.insert(frame.ids[row], formula.blame(error));
            match action {
                Action::Unnest(_) => break,
                Action::Filter => {
                    let kept = expression.select(frame, arena, fail);
                    filtered += frame.rows() - kept.len() - (failures.len() - failed);
                    frame.retain(kept);
                }
                Action::Compute(index, data_type) => {
                    frame.columns[*index] = expression.array(frame, data_type, arena, fail)
                }
            }
            if failures.len() > failed {
                drop_failed(frame, failures);
            }
        }
        filtered
    }

    /// The index of the column that the `unnest` with this index fills, and its list.
    pub fn unnested(&self, step: usize) -> (usize, &Expression) {
        let Computation { action: Action::Unnest(index), expression, .. } = &self.steps[step] else {
            unreachable!("that step unnests")
        };
        (*index, expression)
    }

    /// Its elements for one row.
    pub fn elements<'a>(&'a self, step: usize, row: Row<'a>, arena: &'a Arena) -> Result<Vec<Field<'a>>> {
        self.steps[step]
            .expression
            .elements(&row, arena)
            .map_err(|error| self.steps[step].formula.blame(error))
    }
}
