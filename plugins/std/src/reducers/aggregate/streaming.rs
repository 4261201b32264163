//! Aggregates one key's values in their order, where some call is no fold.

use partita_sdk::{Error, Result, Setup, Values};
use partita_sql::Value;
use partita_table::Arena;

use super::calls::{Outcome, Running};
use super::plan::Plan;
use crate::columns::{STATE_MARK, take_different};
use crate::reducers::sorter::Sorter;
use crate::reducers::spool::Spool;

/// What all of an instance's sorters may hold, and the least for each.
const SORT_BYTES: usize = 8 << 20;
const LEAST_SORT_BYTES: usize = 1 << 20;
/// The host takes no longer value, so `string_agg` stops there.
const MOST_BYTES: usize = 1 << 30;

pub struct Streaming {
    /// Each argument's cells, and its sorter.
    cells: Vec<(Running, Sorter)>,
    spool: Spool,
}

fn sort(value: &Value, sorter: &mut Sorter, spool: &mut Spool, arena: &Arena) -> Result {
    sorter.push(|bytes| value.write_identity(arena, bytes), |bytes| value.pack(bytes), spool)
}

impl Streaming {
    pub fn new(plan: &Plan, setup: &Setup) -> Self {
        let share = SORT_BYTES / plan.arguments.iter().filter(|argument| argument.sorts).count().max(1);
        let sorter = |is_distinct| Sorter::new(share.max(LEAST_SORT_BYTES), is_distinct);
        let cells = plan
            .arguments
            .iter()
            .map(|argument| (Running::new(argument), sorter(argument.is_distinct)))
            .collect();
        Self { cells, spool: Spool::new(setup.temp_folder()) }
    }

    /// Takes all the values of the next key.
    pub fn read(&mut self, plan: &Plan, values: &mut Values, arena: &mut Arena) -> Result {
        self.spool.clear();
        for (argument, (cell, sorter)) in plan.arguments.iter().zip(&mut self.cells) {
            cell.clear(argument);
            sorter.clear();
        }
        while let Some(value) = values.next()? {
            arena.reset();
            if let [STATE_MARK, state @ ..] = value.data.bytes() {
                self.merge(plan, state, arena)?;
                continue;
            }
            let row = plan.row(value.data, arena);
            for (argument, (cell, sorter)) in plan.arguments.iter().zip(&mut self.cells) {
                let value = argument.value(row, arena)?;
                if argument.sorts {
                    value
                        .iter()
                        .filter(|value| !value.is_null())
                        .try_for_each(|value| sort(value, sorter, &mut self.spool, arena))?;
                }
                if !argument.is_distinct && cell.add(argument, value.as_ref()) > MOST_BYTES {
                    return Err(argument.formula.blame(Error::new("the text would have more than 1 GiB")));
                }
            }
        }
        for (argument, (cell, sorter)) in
            plan.arguments.iter().zip(&mut self.cells).filter(|(argument, _)| argument.is_distinct)
        {
            sorter.each(&mut self.spool, |_, packed| _ = cell.add(argument, Some(&Value::unpack(packed))))?;
        }
        Ok(())
    }

    /// Takes what an aggregator has made of some rows.
    fn merge(&mut self, plan: &Plan, mut state: &[u8], arena: &Arena) -> Result {
        for (argument, (cell, _)) in
            plan.arguments.iter().zip(&mut self.cells).filter(|(argument, _)| !argument.sorts)
        {
            cell.merge(argument, &mut state);
        }
        while let Some((argument, cell)) = take_different(&mut state) {
            sort(&cell.value(), &mut self.cells[argument].1, &mut self.spool, arena)?;
        }
        Ok(())
    }

    /// The result of the call with this index.
    pub fn result<'a>(&mut self, plan: &Plan, call: usize, arena: &'a Arena) -> Result<Value<'a>> {
        let (index, outcome, _) = &plan.calls[call];
        let (argument, (cell, sorter)) = (&plan.arguments[*index], &mut self.cells[*index]);
        let total = cell.result(argument, outcome, arena)?;
        let Outcome::Quantile(share) = outcome else { return Ok(total) };
        // The accumulator of a quantile counts its values.
        let Some(last) = (total.whole()? as u64).checked_sub(1) else { return Ok(Value::Null) };
        let (below, fraction) = Value::unpack(share).share_of(last)?;
        let (mut neighbours, mut place) = ([Value::Null; 2], 0);
        sorter.each(&mut self.spool, |_, packed| {
            if place == below {
                neighbours = [Value::unpack(arena.copy(packed)); 2];
            } else if place == below + 1 && fraction.double() > 0.0 {
                neighbours[1] = Value::unpack(arena.copy(packed));
            }
            place += 1;
        })?;
        let between = neighbours[0].interpolate(&neighbours[1], &fraction);
        between.map_err(|error| argument.formula.blame(error))
    }
}
