//! `std.sum` and `std.stats`.

use partita_sdk::prelude::*;
use serde::Deserialize;

use super::cells::{self, Number, Operation};
use crate::number::Small;

/// What a state holds: perhaps a count, then a cell for each operation on each column.
#[derive(Clone, Copy)]
struct Layout<'a> {
    counted: bool,
    operations: &'a [Operation],
}

impl Layout<'_> {
    const SUMS: Self = Self { counted: false, operations: &[Operation::Add] };

    #[inline(always)]
    fn start(self, state: &mut State, value: Datum) -> Result {
        if self.counted {
            cells::push(state, Number::Small(Small::ONE))?;
        }
        for column in scan::delimited(&value, b'\t') {
            let number = Number::parse(column).map_err(|error| explain(error, value))?;
            for _ in self.operations {
                cells::push(state, number)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add(self, state: &mut State, value: Datum) -> Result {
        if self.counted {
            cells::combine(state, 0, Operation::Add, Number::Small(Small::ONE))?;
        }
        let (mut index, end) = (usize::from(self.counted), cells::count(state));
        for column in scan::delimited(&value, b'\t') {
            let number = Number::parse(column).map_err(|error| explain(error, value))?;
            if index == end {
                return Err(ragged());
            }
            for &operation in self.operations {
                cells::combine(state, index, operation, number)?;
                index += 1;
            }
        }
        if index == end { Ok(()) } else { Err(ragged()) }
    }

    #[inline(always)]
    fn merge(self, earlier: &mut State, later: &[u8]) -> Result {
        if cells::count(earlier) != cells::count(later) {
            return Err(ragged());
        }
        let first = usize::from(self.counted);
        for index in 0..cells::count(later) {
            let operation = match index.checked_sub(first) {
                Some(position) => self.operations[position % self.operations.len()],
                None => Operation::Add,
            };
            cells::combine(earlier, index, operation, cells::get(later, index))?;
        }
        Ok(())
    }
}

#[cold]
fn ragged() -> Error {
    Error::new("the key's values do not all have the same number of tab-separated columns")
}

#[cold]
fn explain(error: Error, value: Datum) -> Error {
    const CHOOSE: &str = "choose the columns of numbers with the mapper's `value`";
    if value.is_absent() {
        Error::new(format_args!("the record has no value: {CHOOSE}"))
    } else if error.message().starts_with("overflow") {
        error
    } else {
        Error::new(format_args!(
            "{error}; {CHOOSE}, each ending in :number, so that it rejects a bad record by its line"
        ))
    }
}

pub struct Sum {
    line: Vec<u8>,
}

impl Component for Sum {
    const ABOUT: &str = "The exact sum of each tab-separated column of the value";

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self { line: Vec::new() })
    }
}

impl Fold for Sum {
    const STATELESS: bool = true;

    #[inline]
    fn start(&self, state: &mut State, value: Datum) -> Result {
        Layout::SUMS.start(state, value)
    }

    #[inline]
    fn add(&self, earlier: &mut State, value: Datum) -> Result {
        Layout::SUMS.add(earlier, value)
    }

    #[inline]
    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        Layout::SUMS.merge(earlier, later)
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        self.line.clear();
        for index in 0..cells::count(state) {
            cells::get(state, index).write(&mut self.line)?;
            self.line.push(b'\t');
        }
        self.line.pop();
        out.emit(key, &self.line)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Statistic {
    Count,
    Sum,
    Min,
    Max,
    Mean,
}

impl Statistic {
    const ALL: [Self; 5] = [Self::Count, Self::Sum, Self::Min, Self::Max, Self::Mean];

    /// The cell that it needs. A count has one too, since cells are how columns are numbered.
    fn operation(self) -> Operation {
        match self {
            Self::Count | Self::Sum | Self::Mean => Operation::Add,
            Self::Min => Operation::Min,
            Self::Max => Operation::Max,
        }
    }
}

pub struct Stats {
    /// Each statistic to write, and which of a column's cells it reads.
    wanted: Vec<(Statistic, usize)>,
    operations: Vec<Operation>,
    line: Vec<u8>,
}

impl Stats {
    #[inline(always)]
    fn layout(&self) -> Layout<'_> {
        Layout { counted: true, operations: &self.operations }
    }
}

impl Component for Stats {
    const ABOUT: &str = "Exact statistics of each tab-separated column of the value";
    const OPTIONS: &[Opt] =
        &[Opt::list("of", r#"which, and in what order (default: ["count", "sum", "min", "max", "mean"])"#)];

    fn new(setup: &Setup) -> Result<Self> {
        let statistics = setup.option_or("of", Statistic::ALL.to_vec())?;
        if statistics.is_empty() {
            return Err(Error::option("of", "name at least one of count, sum, min, max and mean"));
        }
        let (mut wanted, mut operations) = (Vec::new(), Vec::new());
        for statistic in statistics {
            let cell = operations.iter().position(|&known| known == statistic.operation());
            wanted.push((statistic, cell.unwrap_or(operations.len())));
            operations.extend(cell.is_none().then(|| statistic.operation()));
        }
        Ok(Self { wanted, operations, line: Vec::new() })
    }
}

impl Fold for Stats {
    const STATELESS: bool = true;

    #[inline]
    fn start(&self, state: &mut State, value: Datum) -> Result {
        self.layout().start(state, value)
    }

    #[inline]
    fn add(&self, earlier: &mut State, value: Datum) -> Result {
        self.layout().add(earlier, value)
    }

    #[inline]
    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        self.layout().merge(earlier, later)
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        self.line.clear();
        let count = cells::get(state, 0);
        for column in (1..cells::count(state)).step_by(self.operations.len()) {
            for &(statistic, cell) in &self.wanted {
                let number = cells::get(state, column + cell);
                match statistic {
                    Statistic::Count => count.write(&mut self.line)?,
                    Statistic::Mean => number.wide().write_mean(count.wide().as_count(), &mut self.line)?,
                    _ => number.write(&mut self.line)?,
                }
                self.line.push(b'\t');
            }
        }
        self.line.pop();
        out.emit(key, &self.line)
    }
}
