//! Sorts one key's values in bounded memory. Each is the bytes that it sorts by, its identity, and bytes that go with those.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use partita_sdk::{Datum, Result};

use super::spool::{List, ListReader, Spool};

/// Values in memory, and sorted runs of earlier ones on disk.
pub struct Sorter {
    /// Each value's identity, and then the value itself, packed.
    bytes: Vec<u8>,
    entries: Vec<SortEntry>,
    runs: Vec<List>,
    budget: usize,
    is_distinct: bool,
}

#[derive(Clone, Copy)]
struct SortEntry {
    /// The first bytes of its identity, which settle most comparisons.
    head: u64,
    start: u32,
    identity_len: u32,
    end: u32,
}

impl SortEntry {
    fn parts(self, bytes: &[u8]) -> (&[u8], &[u8]) {
        bytes[self.start as usize..self.end as usize].split_at(self.identity_len as usize)
    }
}

impl Sorter {
    /// If it `is_distinct`, it keeps one of equal values.
    pub fn new(budget: usize, is_distinct: bool) -> Self {
        Self { bytes: Vec::new(), entries: Vec::new(), runs: Vec::new(), budget, is_distinct }
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
        self.runs.clear();
    }

    #[inline]
    pub fn push(
        &mut self,
        write_identity: impl FnOnce(&mut Vec<u8>),
        pack: impl FnOnce(&mut Vec<u8>),
        spool: &mut Spool,
    ) -> Result {
        let (start, mut head) = (self.bytes.len(), [0; 8]);
        write_identity(&mut self.bytes);
        head.iter_mut().zip(&self.bytes[start..]).for_each(|(to, from)| *to = *from);
        let identity_len = (self.bytes.len() - start) as u32;
        pack(&mut self.bytes);
        // A budget and twice the host's largest value are together below 4 GiB.
        self.entries.push(SortEntry {
            head: u64::from_be_bytes(head),
            start: start as u32,
            identity_len,
            end: self.bytes.len() as u32,
        });
        if self.bytes.len() + size_of_val(&*self.entries) >= self.budget { self.spill(spool) } else { Ok(()) }
    }

    fn sort(&mut self) {
        let bytes = &self.bytes;
        self.entries
            .sort_unstable_by(|a, b| a.head.cmp(&b.head).then_with(|| a.parts(bytes).cmp(&b.parts(bytes))));
        if self.is_distinct {
            self.entries.dedup_by_key(|entry| entry.parts(bytes).0);
        }
    }

    #[cold]
    fn spill(&mut self, spool: &mut Spool) -> Result {
        self.sort();
        let mut run = List::default();
        for SortEntry { start, identity_len, end, .. } in self.entries.drain(..) {
            spool.push(
                &mut run,
                identity_len.into(),
                Datum::new(&self.bytes[start as usize..end as usize]),
            )?;
        }
        self.bytes.clear();
        self.runs.push(run);
        Ok(())
    }

    /// Shows `each` the values in order: each identity, and the value packed. It may be called again.
    pub fn each(&mut self, spool: &mut Spool, mut each: impl FnMut(&[u8], &[u8])) -> Result {
        if self.runs.is_empty() {
            self.sort();
            self.entries
                .iter()
                .map(|entry| entry.parts(&self.bytes))
                .for_each(|(identity, packed)| each(identity, packed));
            return Ok(());
        } else if !self.entries.is_empty() {
            self.spill(spool)?;
        }
        let mut readers = Vec::from_iter(self.runs.iter().cloned().map(ListReader::new));
        let mut read = |run: usize| -> Result<_> {
            let Some(identity_len) = readers[run].peek(spool)? else { return Ok(None) };
            let (identity, packed) = readers[run].take().bytes().split_at(identity_len as usize);
            Ok(Some(Reverse((identity.to_vec(), packed.to_vec(), run))))
        };
        let (mut heads, mut previous) = (BinaryHeap::new(), None);
        for run in 0..self.runs.len() {
            heads.extend(read(run)?);
        }
        while let Some(Reverse((identity, packed, run))) = heads.pop() {
            if !self.is_distinct || previous.as_ref() != Some(&identity) {
                each(&identity, &packed);
            }
            previous = Some(identity);
            heads.extend(read(run)?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use partita_sql::Value;
    use partita_table::Arena;

    use super::*;

    #[test]
    fn numbers_come_in_order_whatever_the_memory() {
        let (mut random, arena) = (fastrand::Rng::with_seed(1), Arena::default());
        for _ in 0..40 {
            let (is_distinct, mut spool) = (random.bool(), Spool::new(std::env::temp_dir()));
            let (mut sorter, mut found) = (Sorter::new(random.usize(1..60_000), is_distinct), Vec::new());
            let mut numbers = Vec::from_iter((0..random.usize(..2000)).map(|_| random.i64(-700..700)));
            for value in numbers.iter().map(|number| Value::from(*number)) {
                sorter
                    .push(|bytes| value.write_identity(&arena, bytes), |bytes| value.pack(bytes), &mut spool)
                    .unwrap();
            }
            sorter.each(&mut spool, |_, packed| found.push(Value::unpack(packed).whole().unwrap())).unwrap();
            numbers.sort();
            numbers.dedup_by(|a, b| is_distinct && a == b);
            assert_eq!(found, numbers);
        }
    }
}
