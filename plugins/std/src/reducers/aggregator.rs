//! Aggregates a worker's frames by key, a column at a time, so that only states cross the shuffle.
//!
//! Its accumulators give the same whatever the grouping, and the shuffle merges the states of a key. So it may take any of a key's
//! rows and leave the others, and how many it takes changes no result.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use partita_sdk::Datum;
use partita_sql::{Accumulator, Cells, Operands};
use partita_table::{Arena, Frame, packed};

use super::states::STATE_MARK;
use crate::columns::{Picks, RowSink};

/// An identity of up to this many bytes is all in its entry.
const HEAD: usize = size_of::<u128>();
/// The group of the rows that are left to the shuffle. It is never emitted.
const LEFT: u32 = 0;
/// A full table whose keys have had fewer rows than this on average was not worth its time. So many times its rows then pass it by.
const WORTHWHILE_ROWS: u64 = 2;
const PAUSE_FACTOR: u64 = 64;

/// What a reducer's accumulators take of each row.
pub trait Arguments {
    /// The operands of all rows, for each argument. It may give `None` if any row is unusual, and must if one is bad.
    fn operands<'a>(&'a self, values: &'a Frame, arena: &'a Arena) -> Option<Vec<Operands<'a>>>;
}

/// The map side of a reducer whose states are cells.
pub struct Aggregator {
    pub(crate) arguments: Box<dyn Arguments>,
    pub(crate) groups: Groups,
}

/// Finds a group by its key's [identity](Picks::write_identity).
struct Entry {
    head: [u64; 2],
    len: u32,
    group: u32,
}

#[derive(Default)]
pub struct Groups {
    table: HashTable<Entry>,
    hasher: RandomState,
    /// For each group, its identity if that is longer than a head, and then its sort key.
    keys: Vec<u8>,
    /// Where each of those two starts, and where the next group's would.
    starts: Vec<[u32; 2]>,
    has_keys: bool,
    /// Each accumulator, with the index of its argument.
    cells: Vec<(Accumulator, usize, Cells)>,
    most_bytes: usize,
    /// How many rows the groups have, and how many more are to pass them by.
    rows: u64,
    pause: u64,
    /// How many null operands there have been, if the reducer counts them.
    nulls: Option<u64>,
    /// The identities of a frame's rows and where each ends, and their groups.
    identities: (Vec<u8>, Vec<usize>),
    found: Vec<u32>,
}

impl Aggregator {
    /// Each of the `accumulators` comes with the index of its argument.
    pub(super) fn new(
        arguments: Box<dyn Arguments>,
        accumulators: impl Iterator<Item = (Accumulator, usize)>,
        counts_nulls: bool,
    ) -> Self {
        let cells = accumulators.map(|(own, argument)| (own.clone(), argument, Cells::new(own))).collect();
        Self {
            arguments,
            groups: Groups {
                cells,
                starts: vec![[0; 2]; 2],
                nulls: counts_nulls.then_some(0),
                ..Groups::default()
            },
        }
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
        let (groups, mut state) = (&mut self.groups, Vec::new());
        for (group, [[_, start], [end, _]]) in groups.starts.array_windows().enumerate().skip(1) {
            state.clear();
            state.push(STATE_MARK);
            groups.cells.iter().for_each(|(.., cells)| cells.write(group, &mut state));
            each(groups.has_keys.then(|| &groups.keys[*start as usize..*end as usize]).into(), &state)?;
        }
        if groups.rows < WORTHWHILE_ROWS * groups.table.len() as u64 {
            groups.pause = PAUSE_FACTOR * groups.rows;
        }
        groups.table.clear();
        groups.keys.clear();
        groups.starts = vec![[0; 2]; 2];
        groups.cells.iter_mut().for_each(|(.., cells)| cells.clear());
        Ok(std::mem::take(&mut groups.rows))
    }
}

impl Groups {
    fn is_full(&self) -> bool {
        // A table that has just grown is half empty.
        let entries = self.table.len() * (2 * size_of::<Entry>() + size_of::<[u32; 2]>());
        entries + self.keys.len() + self.cells.iter().map(|(.., cells)| cells.size()).sum::<usize>()
            >= self.most_bytes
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
            *nulls += operands
                .iter()
                .map(|all| (0..rows).filter(|row| all.is_null(*row)).count() as u64)
                .sum::<u64>();
        }
        if self.pause > 0 || self.is_full() {
            self.pause = self.pause.saturating_sub(rows as u64);
            return (0..rows).collect();
        }
        let ((mut identities, mut ends), mut left, mut start) =
            (std::mem::take(&mut self.identities), Vec::new(), 0);
        identities.clear();
        ends.clear();
        ends.extend((0..rows).map(|row| {
            key.write_identity(frame, row, arena, &mut identities);
            identities.len()
        }));
        // With this after the last, every head is one load.
        identities.extend_from_slice(&[0; HEAD]);
        self.found.clear();
        for (row, &end) in ends.iter().enumerate() {
            let (identity, word) = (&identities[start..end], packed::head(&identities[start..]));
            let head = word & !u128::MAX.unbounded_shl(8 * identity.len().min(HEAD) as u32);
            let group = self.find(identity, head).unwrap_or_else(|entry| {
                let sort_key = key.extract(frame, row, arena).ok().and_then(|key| sink.sort_key(key));
                left.extend(sort_key.is_none().then_some(row));
                sort_key.map_or(LEFT, |sort_key| self.add(entry, identity, sort_key))
            });
            self.found.push(group);
            start = end;
        }
        for (_, argument, cells) in &mut self.cells {
            cells.update(&self.found, self.starts.len() - 1, &operands[*argument]);
        }
        (self.identities, self.rows) = ((identities, ends), self.rows + (rows - left.len()) as u64);
        left
    }

    #[inline(always)]
    fn hash(hasher: &RandomState, [low, high]: [u64; 2]) -> u64 {
        hasher.hash_one(u128::from(high) << 64 | u128::from(low))
    }

    /// The group with this identity, or else the entry that a new one would have.
    #[inline(always)]
    fn find(&self, identity: &[u8], head: u128) -> Result<u32, Entry> {
        let is_long = identity.len() > HEAD;
        let head = [head as u64, if is_long { self.hasher.hash_one(identity) } else { (head >> 64) as u64 }];
        let is_same = |entry: &Entry| {
            let stored = || self.starts[entry.group as usize].map(|at| at as usize);
            (entry.head, entry.len as usize) == (head, identity.len())
                && (!is_long || self.keys[stored()[0]..stored()[1]] == *identity)
        };
        let found = self.table.find(Self::hash(&self.hasher, head), is_same).map(|entry| entry.group);
        found.ok_or(Entry { head, len: identity.len() as u32, group: self.starts.len() as u32 - 1 })
    }

    #[inline(never)]
    fn add(&mut self, entry: Entry, identity: &[u8], sort_key: Datum) -> u32 {
        let (group, hasher) = (entry.group, &self.hasher);
        self.keys.extend_from_slice(if identity.len() > HEAD { identity } else { &[] });
        self.starts[group as usize][1] = self.keys.len() as u32;
        self.keys.extend_from_slice(&sort_key);
        self.starts.push([self.keys.len() as u32; 2]);
        self.has_keys = !sort_key.is_absent();
        self.table
            .insert_unique(Self::hash(hasher, entry.head), entry, |entry| Self::hash(hasher, entry.head));
        group
    }

    /// Makes `state` that of one row that it has left.
    #[inline(always)]
    pub(crate) fn start(&self, operands: &[Operands], row: usize, state: &mut Vec<u8>) {
        state.clear();
        state.push(STATE_MARK);
        self.cells
            .iter()
            .for_each(|(accumulator, argument, _)| operands[*argument].start(accumulator, row, state));
    }

    /// Takes back the nulls of a row that has been rejected.
    pub(crate) fn forget_nulls(&mut self, operands: &[Operands], row: usize) {
        self.nulls
            .iter_mut()
            .for_each(|nulls| *nulls -= operands.iter().filter(|all| all.is_null(row)).count() as u64);
    }
}
