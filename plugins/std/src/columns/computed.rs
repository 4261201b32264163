//! A mapper's `columns` and `where`. Each condition comes as early as it can, so that a row that is dropped costs
//! only what the conditions name.

use partita_expr::{Arena, Expression, Field, Fields, Found, Mistake, Name, Scope, Type, Wanted};
use partita_sdk::{Column, Error, Opt, Result, Setup};

use super::guess::GuessWatch;
use super::input_table::InputTable;
use super::{ColumnSource, FoundColumn, Row};
use crate::expressions::Formula;

pub const COLUMNS: Opt =
    Opt::list("columns", r#"columns to add, in SQL, such as "price * quantity AS total""#);
pub const WHERE: Opt = Opt::text("where", "a condition in SQL that keeps a record (default: all are kept)");
/// The counter of the rows that `where` has dropped.
pub const FILTERED_ROWS: &str = "filtered_rows";

/// The two options, parsed.
#[derive(Debug)]
pub struct Formulas {
    pub columns: Vec<Formula>,
    condition: Option<Formula>,
    /// The name of the instance's file.
    file: Vec<u8>,
}

impl Formulas {
    pub fn read(setup: &Setup) -> Result<Self> {
        let file = setup.file().unwrap_or_default().into();
        Ok(Self { columns: Formula::read_columns(setup)?, condition: Formula::read(setup, "where")?, file })
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty() && self.condition.is_none()
    }

    /// Every column that they name.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.columns.iter().chain(&self.condition).flat_map(|formula| formula.syntax().columns())
    }
}

#[derive(Debug)]
enum Action {
    /// Fills the slot.
    Compute(usize),
    /// Fills the slot with each element in turn, and takes the later actions for each.
    Unnest(usize),
    Filter,
}

#[derive(Debug)]
struct Step {
    action: Action,
    expression: Expression,
    formula: Formula,
}

/// The steps that each record takes.
#[derive(Debug)]
pub struct Computed {
    steps: Vec<Step>,
    /// The slot of `filename` and its text, until a row has got them.
    file: Option<(usize, Vec<u8>)>,
    arena: Arena,
    text: Vec<u8>,
    /// How many rows `where` has dropped.
    pub filtered: i64,
}

struct MapperScope<'a, 't, S> {
    input: &'a mut InputTable<'t, S>,
    option: &'static str,
    file_slot: usize,
    /// The slots that the latest expression reads.
    used: Vec<usize>,
    guesses: &'a mut Vec<GuessWatch>,
}

impl<S: ColumnSource> Scope for MapperScope<'_, '_, S> {
    fn column(&mut self, name: &Name) -> Result<Option<Found>> {
        let is_file = name.is_word("filename") && !self.input.lists(b"filename");
        let found = match is_file {
            true => Some(FoundColumn { slot: self.file_slot, column: Type::Text.column(b"filename") }),
            false => self.input.find_name(self.option, name)?,
        };
        let own = found.as_ref().filter(|found| found.slot < self.file_slot);
        self.guesses.extend(own.and_then(|found| GuessWatch::for_expression(found.slot, &found.column)));
        self.used.extend(found.as_ref().map(|found| found.slot));
        Ok(found.map(|FoundColumn { slot, column }| Found { index: slot, column }))
    }

    fn names(&self) -> Vec<String> {
        self.input.names().iter().map(|name| String::from_utf8_lossy(name).into()).collect()
    }
}

struct RecordFields<'a>(&'a [u8], &'a Row);

impl<'a> Fields<'a> for RecordFields<'a> {
    #[inline(always)]
    fn field(&self, slot: usize) -> Field<'a> {
        self.1.get(self.0, slot).unwrap_or(Field::NULL)
    }
}

/// The step of a column until it has its place, and the slots that it reads.
type Waiting = (Option<Step>, Vec<usize>);

/// Adds the steps that fill these slots, each after those that it needs. `waiting` starts at `first_slot`.
fn place(slots: &[usize], first_slot: usize, waiting: &mut [Waiting], steps: &mut Vec<Step>) {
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
    /// Compiles the formulas, and adds their columns to `input`, and a watch for each guess that they rely on.
    pub fn new(
        formulas: &Formulas,
        input: &mut InputTable<impl ColumnSource>,
        guesses: &mut Vec<GuessWatch>,
    ) -> Result<Option<Self>> {
        let file_slot = input.first_free_slot();
        if formulas.is_empty() || input.source.is_provisional() {
            let untyped = |formula: &Formula| Column::new(formula.name(), partita_sdk::Type::Text);
            formulas
                .columns
                .iter()
                .for_each(|formula| input.add(FoundColumn { slot: file_slot, column: untyped(formula) }));
            return Ok(None);
        }
        let mut scope = MapperScope { input, option: "columns", file_slot, used: Vec::new(), guesses };
        let (mut waiting, mut steps, slots) = (Vec::<Waiting>::new(), Vec::new(), file_slot + 1..);
        for (slot, formula) in slots.clone().zip(&formulas.columns) {
            let (action, expression, column) = match formula.syntax().as_call() {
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
                    (Action::Unnest(slot), list, column)
                }
                _ => {
                    let expression = formula.compile(formula.syntax(), Wanted::Any, &mut scope)?;
                    let column = expression.column(&formula.name());
                    (Action::Compute(slot), expression, column)
                }
            };
            scope.input.add(FoundColumn { slot, column });
            waiting.push((
                Some(Step { action, expression, formula: formula.clone() }),
                std::mem::take(&mut scope.used),
            ));
        }
        scope.option = "where";
        if let Some(formula) = &formulas.condition {
            for part in formula.syntax().conjuncts() {
                let expression = formula.compile(part, Wanted::Of(Type::Boolean), &mut scope)?;
                place(&std::mem::take(&mut scope.used), slots.start, &mut waiting, &mut steps);
                steps.push(Step { action: Action::Filter, expression, formula: formula.clone() });
            }
        }
        steps.extend(waiting.into_iter().filter_map(|(step, _)| step));
        let file = Some((file_slot, formulas.file.clone()));
        Ok(Some(Self { steps, file, arena: Arena::default(), text: Vec::new(), filtered: 0 }))
    }

    /// Calls `emit` with each row that a record gives.
    #[inline(always)]
    pub fn each_row(&mut self, record: &[u8], row: &mut Row, mut emit: impl FnMut(&Row) -> Result) -> Result {
        if let Some((slot, name)) = &mut self.file {
            row.set_added(*slot, name, true);
            self.file = None;
        }
        // A record that is rejected leaves no trace, in the counter either.
        let filtered = self.filtered;
        let outcome = match self.advance(0, record, row) {
            Ok(None) => Ok(()),
            Ok(Some(stop)) if stop == self.steps.len() => emit(row),
            Ok(Some(unnest)) => self.unnest(unnest, record, row, &mut emit),
            Err(error) => Err(error),
        };
        outcome.inspect_err(|_| self.filtered = filtered)
    }

    /// Takes the steps from this one up to an `unnest` or the end, and gives where it has stopped. It gives `None`
    /// if the row is dropped.
    #[inline(always)]
    fn advance(&mut self, first: usize, record: &[u8], row: &mut Row) -> Result<Option<usize>> {
        self.arena.reset();
        for (index, Step { action, expression, formula }) in self.steps.iter().enumerate().skip(first) {
            if matches!(action, Action::Unnest(_)) {
                return Ok(Some(index));
            }
            let (fields, blame) = (RecordFields(record, row), |error| formula.blame(error));
            if let Action::Compute(slot) = action {
                self.text.clear();
                let is_string = expression.eval(&fields, &self.arena).map_err(blame)?.write(&mut self.text);
                row.set_added(*slot, &mut self.text, is_string);
            } else if !expression.holds(&fields, &self.arena).map_err(blame)? {
                self.filtered += 1;
                return Ok(None);
            }
        }
        Ok(Some(self.steps.len()))
    }

    #[inline(never)]
    fn unnest(
        &mut self,
        index: usize,
        record: &[u8],
        row: &mut Row,
        emit: &mut dyn FnMut(&Row) -> Result,
    ) -> Result {
        let Step { action: Action::Unnest(slot), ref expression, ref formula } = self.steps[index] else {
            return Err(Error::new("the steps of `columns` are out of order"));
        };
        let elements = expression
            .elements(&RecordFields(record, row), &self.arena)
            .map_err(|error| formula.blame(error))?;
        // They are copied, since they may lie in the row that they go into.
        let (mut texts, mut start) = (Vec::new(), 0);
        let ends = Vec::from_iter(elements.into_iter().map(|element| {
            texts.extend_from_slice(element.text);
            (texts.len(), element.is_string)
        }));
        for (end, is_string) in ends {
            texts[std::mem::replace(&mut start, end)..end].clone_into(&mut self.text);
            row.set_added(slot, &mut self.text, is_string);
            if self.advance(index + 1, record, row)?.is_some() {
                emit(row)?;
            }
        }
        Ok(())
    }
}
