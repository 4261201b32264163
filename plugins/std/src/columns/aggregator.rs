//! Aggregates a worker's frames by key, a column at a time, so that only states cross the shuffle.
//!
//! Its accumulators give the same whatever the grouping, and the shuffle merges the states of a key. So it may take any of a key's
//! rows and leave the others, and how many it takes changes no result.

use partita_sdk::Datum;
use partita_sql::{Accumulator, Cells, Operands};
use partita_table::{Arena, Frame, GroupIndex};

use super::different::Different;
use super::pick::Picks;
use super::sink::RowSink;

/// Starts a value that has been turned into the state of its rows. No packed row starts so, and no text of a number.
pub const STATE_MARK: u8 = partita_table::packed::NO_TAG;

/// A full table whose keys have had fewer rows than this on average was not worth its time. So many times its rows then pass it by.
const WORTHWHILE_ROWS: u64 = 2;
const PAUSE_FACTOR: u64 = 64;

/// A table grows beyond this only if it may come to hold all keys. Otherwise it had better stay in the processor's cache.
const TRIAL_BYTES: usize = 4 << 20;

/// What a reducer's accumulators take of each row.
pub trait Arguments {
    /// The operands of all rows, for each argument. It may give `None` if any row is unusual, and must if one is bad.
    fn operands<'a>(&'a self, values: &'a Frame, arena: &'a Arena) -> Option<Vec<Operands<'a>>>;

    /// Whether the reducer is as quick by itself where a key is one field of text, which needs no making.
    fn is_quick_alone(&self) -> bool {
        false
    }
}

/// The map side of a reducer whose states are cells.
pub struct Aggregator {
    pub(crate) arguments: Box<dyn Arguments>,
    pub(crate) groups: Groups,
}

/// The keys that it has, with their cells. Those of `NO_GROUP` take the rows that are left, and are never emitted.
#[derive(Default)]
pub struct Groups {
    index: GroupIndex,
    /// The sort key of each group, and where it ends.
    keys: Vec<u8>,
    key_ends: Vec<u32>,
    has_keys: bool,
    /// Each accumulator, with the index of its argument.
    cells: Vec<(Accumulator, usize, Cells)>,
    different: Different,
    most_bytes: usize,
    /// How many rows the groups have, and how many more are to pass them by.
    rows: u64,
    pause: u64,
    /// Whether a row that passes it by is dear, since the text of its key must be made or the reducer is no fold.
    may_grow: bool,
    /// How many null operands there have been, if the reducer counts them.
    nulls: Option<u64>,
    /// The groups of a frame's rows.
    found: Vec<u32>,
}

impl Aggregator {
    /// Each of the `accumulators` comes with the index of its argument.
    pub(crate) fn new(
        arguments: Box<dyn Arguments>,
        accumulators: impl Iterator<Item = (Accumulator, usize)>,
        counts_nulls: bool,
    ) -> Self {
        let cells = accumulators.map(|(own, argument)| (own.clone(), argument, Cells::new(own))).collect();
        Self { arguments, groups: Groups { cells, nulls: counts_nulls.then_some(0), ..Groups::default() } }
    }

    /// Has it keep the different values of these arguments too.
    pub(crate) fn with_different(mut self, arguments: impl Iterator<Item = usize>) -> Self {
        self.groups.different = Different::new(arguments);
        self
    }

    /// Lets its groups take about this much memory.
    pub fn set_memory(&mut self, bytes: usize) {
        self.groups.most_bytes = bytes;
    }

    /// Whether it takes no new keys until it is drained.
    pub fn is_full(&self) -> bool {
        self.groups.is_full()
    }

    /// How many nulls the reducer skips in the rows that it has seen since the last call.
    pub fn take_nulls(&mut self) -> u64 {
        self.groups.nulls.as_mut().map_or(0, std::mem::take)
    }

    /// Shows `each` the sort key and the state of every group, and forgets them. It gives how many rows they have had.
    pub fn drain<E>(&mut self, mut each: impl FnMut(Datum, &[u8]) -> Result<(), E>) -> Result<u64, E> {
        let (groups, mut state, mut start) = (&mut self.groups, Vec::new(), 0);
        for (group, end) in (1..).zip(groups.key_ends.iter().map(|end| *end as usize)) {
            for (index, different) in groups.different.pieces(group).enumerate() {
                state.clear();
                state.push(STATE_MARK);
                for (accumulator, _, cells) in &groups.cells {
                    if index == 0 {
                        cells.write(group, &mut state)
                    } else {
                        accumulator.start(None, &mut state)
                    }
                }
                state.extend_from_slice(different);
                each(groups.has_keys.then(|| &groups.keys[start..end]).into(), &state)?;
            }
            start = end;
        }
        if groups.rows < WORTHWHILE_ROWS * groups.count() as u64 {
            groups.pause = PAUSE_FACTOR * groups.rows;
        }
        groups.index.clear();
        groups.different.clear();
        groups.keys.clear();
        groups.key_ends.clear();
        groups.cells.iter_mut().for_each(|(.., cells)| cells.clear());
        Ok(std::mem::take(&mut groups.rows))
    }
}

impl Groups {
    /// How many of its rows have brought something new.
    fn count(&self) -> usize {
        self.index.count().max(self.different.count())
    }

    fn is_full(&self) -> bool {
        let cells = self.cells.iter().map(|(.., cells)| cells.size()).sum::<usize>();
        let size = self.index.size()
            + self.keys.len()
            + size_of_val(&*self.key_ends)
            + cells
            + self.different.size();
        // Of n rows whose keys are drawn evenly from k, about n² / 2k repeat one. So the repeats tell whether all keys would fit.
        let (groups, rows) = (self.count() as f64, self.rows as f64);
        let may_fit = || groups * size as f64 <= 2.0 * (rows - groups) * self.most_bytes as f64;
        size >= self.most_bytes || size >= TRIAL_BYTES && !(self.may_grow && may_fit())
    }

    /// Takes the rows of a frame into the groups of their `key`. It gives the indexes of those that it leaves.
    pub(crate) fn update(
        &mut self,
        key: &mut Picks,
        (frame, arena): (&Frame, &Arena),
        operands: &[Operands],
        sink: &mut dyn RowSink,
    ) -> Vec<usize> {
        let rows = frame.rows();
        if let Some(nulls) = &mut self.nulls {
            *nulls += operands.iter().map(Operands::null_count).sum::<u64>();
        }
        if self.pause > 0 || self.is_full() {
            self.pause = self.pause.saturating_sub(rows as u64);
            return (0..rows).collect();
        }
        self.may_grow = key.is_sure(frame) || self.different.count() > 0;
        let Self { index, keys, key_ends, has_keys, found, .. } = self;
        let (identities, mut left) = (key.identities(frame, arena), Vec::new());
        index.find_all((&identities, rows, frame.source), found, |row| {
            match key.extract(frame, row, arena).ok().and_then(|key| sink.sort_key(key)) {
                Some(sort_key) => {
                    keys.extend_from_slice(&sort_key);
                    key_ends.push(keys.len() as u32);
                    *has_keys = !sort_key.is_absent();
                }
                None => left.push(row),
            }
            left.last() != Some(&row)
        });
        for (_, argument, cells) in &mut self.cells {
            cells.update(found, index.count() + 1, &operands[*argument]);
        }
        self.different.update(found, index.count() + 1, operands, (arena, frame.source));
        self.rows += (rows - left.len()) as u64;
        left
    }

    /// Appends the state of one row that it has left.
    #[inline(always)]
    pub(crate) fn start(&self, operands: &[Operands], row: usize, state: &mut Vec<u8>) {
        state.push(STATE_MARK);
        self.cells
            .iter()
            .for_each(|(accumulator, argument, _)| operands[*argument].start(accumulator, row, state));
        self.different.start(operands, row, state);
    }

    /// Takes back the nulls of a row that has been rejected.
    pub(crate) fn forget_nulls(&mut self, operands: &[Operands], row: usize) {
        self.nulls
            .iter_mut()
            .for_each(|nulls| *nulls -= operands.iter().filter(|all| all.is_null(row)).count() as u64);
    }
}
