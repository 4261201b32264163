//! Presents a merge as groups: keys that each have a stream of values. Values are never gathered in memory,
//! so a group may be of any size.

use partita_loader::{Datum, Operand, Value, ValueSource};
use partita_runtime::error::Result;
use partita_runtime::monitor::{ThreadMonitor, thread_monitor};

use super::bytes::PADDING;
use super::cursor::Mark;
use super::merge::Merge;
use super::record::{Rank, Record};
use super::{Boundary, bytes};

/// Reads the groups between two boundaries.
pub struct Groups<'a> {
    walk: Walk<'a>,
    /// The open group's key, which must outlast the block that it came from.
    key: Vec<u8>,
    key_len: usize,
    /// `None` until a range has been entered.
    end: Option<Boundary>,
}

/// The progress of a merge through the open group, which [`Groups`] and [`Values`] share.
struct Walk<'a> {
    merge: Merge<'a>,
    /// The open group's rank, or `None` if all its records have been passed.
    open: Option<Rank>,
    rank: Rank,
    /// Whether the merge's next record has been handed out.
    lent: bool,
    /// Where the open group starts in each run that it has been read from.
    marks: Vec<(usize, Mark)>,
    /// For each run, the last group to have a mark in it.
    marked: Vec<u64>,
    groups: u64,
    records: u64,
    input_starts: &'a [u32],
    thread_monitor: &'static ThreadMonitor,
}

impl<'a> Groups<'a> {
    pub(super) fn new(merge: Merge<'a>, input_starts: &'a [u32]) -> Self {
        let walk = Walk {
            marked: vec![0; merge.width()],
            merge,
            open: None,
            rank: Rank::END,
            lent: false,
            marks: Vec::new(),
            groups: 0,
            records: 0,
            input_starts,
            thread_monitor: thread_monitor(),
        };
        Self { walk, key: vec![0; PADDING], key_len: 0, end: None }
    }

    /// Moves to another range of groups. The previous range must have been read to its end.
    pub fn enter(&mut self, start: &Boundary, end: Boundary) -> Result<()> {
        if self.end.replace(end).as_ref() == Some(start) { Ok(()) } else { self.walk.merge.seek(start) }
    }

    /// Returns the next key and its values, and notes the key on the monitor.
    #[inline(always)]
    pub fn next_group(&mut self) -> Result<Option<(Datum<'_>, Values<'_, 'a>)>> {
        let walk = &mut self.walk;
        while walk.step(&self.key[..self.key_len])? {}
        let rank = walk.merge.rank();
        let in_range = |first: &Record| self.end.as_ref().is_some_and(|end| end.is_after(rank, || *first));
        let Some(first) = walk.merge.record().filter(in_range) else { return Ok(None) };
        first.note(walk.thread_monitor);
        self.key_len = first.key_bytes().len();
        if self.key_len <= 32 {
            self.key[..32].copy_from_slice(&first.padded_key()[..32]);
        } else {
            self.key.resize(self.key.len().max(self.key_len), 0);
            bytes::copy(&mut self.key, first.key_bytes());
        }
        let key = &self.key[..self.key_len];
        let datum = first.key().map(|_| key);
        (walk.open, walk.rank) = (Some(rank), rank);
        walk.groups += 1;
        walk.marks.clear();
        Ok(Some((datum, Values { walk, key })))
    }

    /// How many records it has passed since the last call, counting those read again.
    pub fn take_progress(&mut self) -> u64 {
        std::mem::take(&mut self.walk.records)
    }
}

impl Walk<'_> {
    /// Moves to the open group's next record, and returns whether there is one.
    #[inline(always)]
    fn step(&mut self, key: &[u8]) -> Result<bool> {
        let Some(rank) = self.open else { return Ok(false) };
        if self.lent {
            self.merge.advance()?;
            self.records += 1;
            let same_key = || self.merge.record().is_some_and(|record| record.key_bytes() == key);
            if self.merge.rank() != rank || !(rank.is_whole() || same_key()) {
                (self.open, self.lent) = (None, false);
                return Ok(false);
            }
        }
        self.lent = true;
        Ok(true)
    }
}

/// One key's values.
pub struct Values<'g, 'a> {
    walk: &'g mut Walk<'a>,
    key: &'g [u8],
}

impl Values<'_, '_> {
    /// The next value or state, for a reader that will not rewind.
    #[inline(always)]
    pub fn next_operand(&mut self) -> Result<Option<Operand<'_>>> {
        self.walk.thread_monitor.tick();
        Ok(if self.walk.step(self.key)? { self.walk.merge.record().map(Record::operand) } else { None })
    }
}

impl ValueSource for Values<'_, '_> {
    #[inline(always)]
    fn next(&mut self) -> Result<Option<Value<'_>>> {
        let walk = &mut *self.walk;
        if !walk.step(self.key)? {
            return Ok(None);
        }
        walk.thread_monitor.tick();
        let source = walk.merge.source();
        if std::mem::replace(&mut walk.marked[source], walk.groups) != walk.groups {
            walk.marks.push((source, walk.merge.mark()));
        }
        let record = walk.merge.record().expect("a step ends at a record");
        let split = (record.header.position >> 32) as u32;
        let input = walk.input_starts[1..].partition_point(|start| *start <= split) as u32;
        Ok(Some(Value { data: record.value(), order: record.order(), input }))
    }

    fn rewind(&mut self) -> Result<()> {
        (self.walk.open, self.walk.lent) = (Some(self.walk.rank), false);
        self.walk.merge.restore(&self.walk.marks)
    }
}
