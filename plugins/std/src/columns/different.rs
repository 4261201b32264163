//! The different values that an aggregator's groups have had, for `count(DISTINCT ...)`.
//!
//! They follow the cells of a state. Each has the index of its argument, and is then the cell that `first` would keep.

use partita_sql::{Accumulator, Cell, Operands, Value};
use partita_table::{Arena, Array, GroupIndex, NO_GROUP};

/// A state ends soon after this many bytes of them. Its group then has more states.
const STATE_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Different {
    /// The index of each such argument, and the pairs of a group and a value that it has had.
    arguments: Vec<(usize, GroupIndex)>,
    /// The values of each group, as a state has them.
    values: Vec<Vec<u8>>,
    value_bytes: usize,
    found: Vec<u32>,
}

fn write(argument: usize, value: &Value, state: &mut Vec<u8>) {
    state.extend_from_slice(&(argument as u32).to_le_bytes());
    Accumulator::First.start(Some(value), state);
}

/// Takes the first of them off the end of a state, with the index of its argument.
pub fn take_different<'a>(state: &mut &'a [u8]) -> Option<(usize, Cell<'a>)> {
    let argument = u32::from_le_bytes(*state.split_off(..size_of::<u32>())?.first_chunk()?);
    Some((argument as usize, Cell::take(state)?))
}

impl Different {
    pub fn new(arguments: impl Iterator<Item = usize>) -> Self {
        Self { arguments: arguments.map(|index| (index, GroupIndex::default())).collect(), ..Self::default() }
    }

    /// The most that one argument has.
    pub fn count(&self) -> usize {
        self.arguments.iter().map(|(_, pairs)| pairs.count()).max().unwrap_or(0)
    }

    /// About how much memory they take.
    pub fn size(&self) -> usize {
        self.arguments.iter().map(|(_, pairs)| pairs.size()).sum::<usize>()
            + size_of_val(&*self.values)
            + self.value_bytes
    }

    pub fn clear(&mut self) {
        self.arguments.iter_mut().for_each(|(_, pairs)| pairs.clear());
        (self.values, self.value_bytes) = (Vec::new(), 0);
    }

    /// Takes some rows, each into the one of `count` groups that `groups` has for it.
    pub fn update(
        &mut self,
        groups: &[u32],
        count: usize,
        operands: &[Operands],
        (arena, source): (&Arena, &[u8]),
    ) {
        for (argument, pairs) in &mut self.arguments {
            self.values.resize(count, Vec::new());
            let operands = &operands[*argument];
            let columns = [Array::of_numbers(groups), operands.identities(arena)];
            pairs.find_all((&columns, groups.len(), source), &mut self.found, |row| {
                if groups[row] != NO_GROUP && !operands.is_null(row) {
                    let values = &mut self.values[groups[row] as usize];
                    self.value_bytes -= values.capacity();
                    write(*argument, &operands.value(row), values);
                    self.value_bytes += values.capacity();
                }
                true
            });
        }
    }

    /// Appends the values of one row to its state.
    #[inline(always)]
    pub fn start(&self, operands: &[Operands], row: usize, state: &mut Vec<u8>) {
        for (argument, _) in self.arguments.iter().filter(|(argument, _)| !operands[*argument].is_null(row)) {
            write(*argument, &operands[*argument].value(row), state);
        }
    }

    /// The different values of a group, in a piece for each of its states. There is at least one.
    pub fn pieces(&self, group: usize) -> impl Iterator<Item = &[u8]> {
        let mut rest = Some(self.values.get(group).map_or(&[][..], Vec::as_slice));
        std::iter::from_fn(move || {
            let (all, mut later) = (rest?, rest?);
            while all.len() - later.len() < STATE_BYTES && take_different(&mut later).is_some() {}
            rest = Some(later).filter(|later| !later.is_empty());
            Some(&all[..all.len() - later.len()])
        })
    }
}
