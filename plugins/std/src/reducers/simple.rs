//! `std.identity` emits every record unchanged, and `std.count` counts each key's records.

use partita_sdk::prelude::*;
use partita_sdk::schema::ValueUse;
use partita_sdk::{Column, Form, Type};
use partita_sql::{Accumulator, Cell, Operands};
use partita_table::{Arena, Frame};

use crate::columns::{Aggregator, Arguments, STATE_MARK};

pub struct Identity(Declaration);

impl Component for Identity {
    const ABOUT: &str = "Every record as it came, sorted by key";
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self(Declaration { copies: true, ..super::declare_unchanged_values(setup)? }))
    }

    fn declare(&self) -> Result<Declaration> {
        Ok(self.0.clone())
    }
}

impl Reducer for Identity {
    const STATELESS: bool = true;

    #[inline]
    fn reduce(&mut self, key: Datum, values: &mut Values, out: &mut Output) -> Result {
        while let Some(value) = values.next()? {
            out.emit(key, value.data)?;
        }
        Ok(())
    }
}

pub struct Count;

impl Component for Count {
    const ABOUT: &str = "Each key and how many records have it";
    const USES_SCHEMA: bool = true;

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self)
    }

    fn declare(&self) -> Result<Declaration> {
        let value = Some(Schema::new(Form::Text, [Column::new("count", Type::Number)]));
        Ok(Declaration { value, value_use: ValueUse::Drops, ..Declaration::default() })
    }
}

impl Count {
    pub fn into_aggregator(self) -> Aggregator {
        Aggregator::new(Box::new(self), [(Accumulator::Count, 0)].into_iter(), false)
    }

    /// How many records a value stands for. The host has emptied all but those of an aggregator.
    #[inline(always)]
    fn rows_of(value: Datum) -> u64 {
        if let [STATE_MARK, cell @ ..] = value.bytes()
            && cell.len() == size_of::<u64>()
        {
            Cell(cell).count()
        } else {
            1
        }
    }
}

impl Arguments for Count {
    fn operands<'a>(&'a self, values: &'a Frame, _arena: &'a Arena) -> Option<Vec<Operands<'a>>> {
        Some(vec![Operands::of_rows(values.rows())])
    }

    fn is_quick_alone(&self) -> bool {
        true
    }
}

impl Fold for Count {
    const STATELESS: bool = true;

    #[inline]
    fn start(&self, state: &mut State, value: Datum) -> Result {
        state.set(Self::rows_of(value))
    }

    #[inline]
    fn add(&self, earlier: &mut State, value: Datum) -> Result {
        earlier.set(earlier.get::<u64>()? + Self::rows_of(value))
    }

    #[inline]
    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        earlier.set(earlier.get::<u64>()? + later.get::<u64>()?)
    }

    #[inline]
    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(key, state.get::<u64>()?)
    }
}
