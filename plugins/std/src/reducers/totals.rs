//! `std.sum` and `std.stats` write statistics of each column of the value. Their arithmetic is exact, so the result does not
//! depend on how the records were grouped.

use std::cmp::Ordering;

use partita_sdk::prelude::*;
use partita_sdk::{Column, Form, Type};
use partita_sql::limits::MAX_DIGITS;
use partita_sql::{Accumulator, Cell, Sum};
use partita_table::{DataType, number};
use serde::Deserialize;

use super::numbers::Numbers;
use super::states::States;
use crate::columns::{Aggregator, STATE_MARK};
use crate::limits::{MAX_DECIMAL_PLACES, MAX_WHOLE_DIGITS};

/// How many more places a mean has than its numbers.
const MEAN_PLACES: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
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

    fn name(self) -> &'static str {
        ["count", "sum", "min", "max", "mean"][self as usize]
    }

    /// A column for it, where the numbers come from `source`. Decimals stay decimals, and floats give doubles.
    fn column(self, name: Vec<u8>, source: &Column) -> Column {
        match (self, DataType::of(source)) {
            (Self::Sum, Some(DataType::Decimal(..=MAX_DIGITS, scale @ ..=19))) => {
                DataType::Decimal(MAX_DIGITS, scale).column(name)
            }
            (Self::Min | Self::Max, Some(decimal @ DataType::Decimal(..))) => decimal.column(name),
            (_, Some(DataType::Float(_))) if self != Self::Count => DataType::Float(64).column(name),
            _ => Column::new(name, Type::Number),
        }
    }

    /// The accumulator that it needs beside the sum, which knows how many places the numbers have.
    fn accumulator(self) -> Accumulator {
        match self {
            Self::Sum => Accumulator::Sum,
            Self::Count | Self::Mean => Accumulator::Count,
            Self::Min => Accumulator::Extreme(Ordering::Less),
            Self::Max => Accumulator::Extreme(Ordering::Greater),
        }
    }

    /// Appends it, from the cells of the column's `sum` and of its `own` accumulator.
    #[inline(always)]
    fn write(self, sum: Cell, own: Cell, line: &mut Vec<u8>) -> Result {
        match self {
            Self::Count => _ = own.value().write(line),
            Self::Sum if sum.is_word() => _ = sum.value().write(line),
            _ => return sum.sum().map_or(Ok(()), |sum| self.write_beside(&sum, own, line)),
        }
        Ok(())
    }

    fn write_beside(self, sum: &Sum, own: Cell, line: &mut Vec<u8>) -> Result {
        let count = if self == Self::Mean { own.value().whole()? as u64 } else { 1 };
        let extreme = matches!(self, Self::Min | Self::Max).then(|| own.value());
        if sum.is_double() {
            number::write_float(
                extreme.map_or_else(|| sum.double() / count as f64, |extreme| extreme.double()),
                line,
            );
            return Ok(());
        }
        let (own_places, start) = (sum.places() as usize, line.len());
        let places = (own_places + if self == Self::Mean { MEAN_PLACES } else { 0 }).min(MAX_DECIMAL_PLACES);
        extreme.and_then(|extreme| Sum::of(&extreme)).as_ref().unwrap_or(sum).write_quotient(
            count,
            places as u8,
            line,
        );
        if line[start..].iter().filter(|byte| byte.is_ascii_digit()).count() > MAX_WHOLE_DIGITS + places {
            return Err(Error::new(format_args!(
                "overflow: the sum has more than {MAX_WHOLE_DIGITS} digits"
            )));
        }
        let zeros = line.iter().rev().take(places - own_places).take_while(|digit| **digit == b'0').count();
        line.truncate(line.len() - zeros);
        line.pop_if(|last| *last == b'.');
        Ok(())
    }
}

/// `std.stats` if it `HAS_STATISTICS` to choose from, and else `std.sum`.
pub struct Totals<const HAS_STATISTICS: bool> {
    /// Each with the index of its cell among those of one column.
    wanted: Vec<(Statistic, usize)>,
    states: States,
    numbers: Numbers,
    line: Vec<u8>,
}

impl<const HAS_STATISTICS: bool> Totals<HAS_STATISTICS> {
    pub fn into_aggregator(self) -> Aggregator {
        let (of_column, width) = (&self.states.accumulators, self.numbers.schema.columns.len());
        let accumulators =
            (0..width).flat_map(|column| of_column.iter().map(move |own| (own.clone(), column)));
        Aggregator::new(Box::new(self.numbers), accumulators, true)
    }

    #[inline(always)]
    fn with_state(&self, value: Datum, take: impl FnOnce(&[u8]) -> Result) -> Result {
        self.states.with_state(
            value,
            |state| self.numbers.start(&self.states.accumulators, value, state).map(drop),
            take,
        )
    }
}

impl<const HAS_STATISTICS: bool> Component for Totals<HAS_STATISTICS> {
    const ABOUT: &str = match HAS_STATISTICS {
        true => "Exact statistics of each column of the value, without its nulls",
        false => "The exact sum of each column of the value, without its nulls",
    };
    const OPTIONS: &[Opt] = match HAS_STATISTICS {
        true => &[Opt::list(
            "of",
            r#"which, and in what order (default: ["count", "sum", "min", "max", "mean"])"#,
        )],
        false => &[],
    };
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let wanted = if HAS_STATISTICS {
            setup.option_or("of", Statistic::ALL.to_vec())?
        } else {
            vec![Statistic::Sum]
        };
        if wanted.is_empty() {
            return Err(Error::option("of", "name at least one of count, sum, min, max and mean"));
        }
        let mut accumulators = vec![Accumulator::Sum];
        let with_cell = |statistic: Statistic| {
            let index = accumulators.iter().position(|known| *known == statistic.accumulator());
            accumulators.extend(index.is_none().then(|| statistic.accumulator()));
            (statistic, index.unwrap_or(accumulators.len() - 1))
        };
        let wanted = wanted.into_iter().map(with_cell).collect();
        Ok(Self {
            wanted,
            states: States::new(accumulators),
            numbers: Numbers::new(setup)?,
            line: Vec::new(),
        })
    }

    fn declare(&self) -> Result<Declaration> {
        let columns = self.numbers.schema.columns.iter().flat_map(|column| {
            self.wanted.iter().map(|(statistic, _)| {
                let ending = if HAS_STATISTICS { format!("_{}", statistic.name()) } else { String::new() };
                statistic.column([&column.name, ending.as_bytes()].concat(), column)
            })
        });
        Ok(Declaration {
            value: Some(Schema::new(Form::Text, columns)),
            checks_values: true,
            ..Declaration::default()
        })
    }

    #[inline]
    fn accept(&self, value: Datum, _input: u32, state: &mut Vec<u8>) -> Result<u64> {
        state.push(STATE_MARK);
        self.numbers.start(&self.states.accumulators, value, state)
    }
}

impl<const HAS_STATISTICS: bool> Fold for Totals<HAS_STATISTICS> {
    const STATELESS: bool = true;

    #[inline]
    fn start(&self, state: &mut State, value: Datum) -> Result {
        self.with_state(value, |own| state.set_bytes(own))
    }

    #[inline]
    fn add(&self, earlier: &mut State, value: Datum) -> Result {
        self.with_state(value, |later| self.states.merge(earlier, later))
    }

    #[inline]
    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        self.states.merge(earlier, later)
    }

    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        let (mut rest, mut cells) = (&state[..], [Cell(&[]); 4]);
        self.line.clear();
        while !rest.is_empty() {
            cells
                .iter_mut()
                .take(self.states.accumulators.len())
                .for_each(|cell| *cell = Cell::take(&mut rest).unwrap_or(*cell));
            for (statistic, index) in &self.wanted {
                statistic.write(cells[0], cells[*index], &mut self.line)?;
                self.line.push(b'\t');
            }
        }
        self.line.pop();
        out.emit(key, &self.line)
    }
}
