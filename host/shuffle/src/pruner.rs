//! Drops the records that a reducer has said it does not need: a key's repeated values, or all but its
//! first or last few.
//!
//! Records that compete with one another make a *set*. A record is dropped only when the store holds
//! enough better ones of its set, so the records that the reducer needs always get through.

use partita_runtime::error::Result;
use partita_sdk::schema::Needed;

use super::batch::Batch;
use super::combiner::{Combiner, Progress};
use super::cpu::{BURST, prefetch, prefetch_span};
use super::index::Index;
use super::record::{ALIGN, Record};
use super::store::Store;

pub struct Pruner {
    /// How many records of a set are kept.
    keep: usize,
    keeps_last: bool,
    /// Whether a set is a key's equal values, and not all its values.
    by_value: bool,
    /// Finds a set's heap. Its offsets are indexes of `heaps`, times [`ALIGN`]. Where one record is kept, there
    /// are no heaps, and it finds that record in the store.
    index: Index,
    /// For each set, its size and then a binary heap of its records' addresses, with the worst on top. A
    /// heap has room up to the next power of two, and moves to the end to grow.
    heaps: Vec<u32>,
}

impl Pruner {
    /// A pruner, unless the reducer needs every value.
    pub fn new(needed: Needed) -> Result<Option<Self>> {
        let keep = match needed {
            Needed::All => return Ok(None),
            Needed::Different => 1,
            Needed::First(count) | Needed::Last(count) => count.max(1) as usize,
        };
        let (keeps_last, by_value) = (matches!(needed, Needed::Last(_)), needed == Needed::Different);
        Ok(Some(Self { keep, keeps_last, by_value, index: Index::new(0)?, heaps: Vec::new() }))
    }

    /// Prefetches what these hashes lead to: buckets, heaps and then records.
    fn prefetch(&self, store: &Store, hashes: &[u32]) {
        let (index, mut heaps, size) = (self.index.view(), [0; BURST], store.usual_size());
        hashes.iter().for_each(|hash| index.prefetch(*hash));
        if self.keep == 1 {
            return hashes.iter().for_each(|hash| prefetch_span(&store.arena, index.guess(*hash), size));
        }
        for (heap, hash) in heaps.iter_mut().zip(hashes) {
            *heap = index.guess(*hash) / ALIGN;
            prefetch(&self.heaps, *heap + 1);
        }
        for worst in heaps[..hashes.len()].iter().filter_map(|heap| self.heaps.get(heap + 1)) {
            prefetch_span(&store.arena, *worst as usize * ALIGN, size);
        }
    }

    #[inline(always)]
    fn is_better(&self, record: Record, other: Record) -> bool {
        record.precedes(other) != self.keeps_last
    }

    /// Keeps or drops one record. Gives `false` if the store is now full.
    #[inline(always)]
    fn offer(&mut self, store: &mut Store, record: Record, hash: u32) -> Result<bool> {
        if self.keep == 1 {
            return self.offer_alone(store, record, hash);
        }
        let worst_of = |heap: usize| stored(store, self.heaps[heap + 1]);
        let (slot, found) =
            self.index.find(hash, |offset| self.is_same_set(worst_of(offset / ALIGN), record));
        match found.map(|offset| offset / ALIGN) {
            Some(heap) if self.heaps[heap] as usize == self.keep => {
                if !self.is_better(record, worst_of(heap)) {
                    return Ok(true);
                }
                let offset = store.replace(self.heaps[heap + 1] as usize * ALIGN, record)?;
                self.heaps[heap + 1] = (offset / ALIGN) as u32;
                self.sift_down(store, heap);
            }
            Some(heap) => {
                let address = (store.push(record)? / ALIGN) as u32;
                let heap = self.push(store, heap, address);
                self.index.set(slot, hash, heap * ALIGN);
            }
            None => {
                self.index.set(slot, hash, self.heaps.len() * ALIGN);
                self.heaps.extend([1, (store.push(record)? / ALIGN) as u32]);
            }
        }
        self.index.make_room(store, size_of_val(&*self.heaps))
    }

    #[inline(always)]
    fn offer_alone(&mut self, store: &mut Store, record: Record, hash: u32) -> Result<bool> {
        let (slot, found) =
            self.index.find(hash, |offset| self.is_same_set(Record::at(&store.arena, offset), record));
        let offset = match found {
            Some(offset) if self.is_better(record, Record::at(&store.arena, offset)) => {
                store.replace(offset, record)?
            }
            Some(_) => return Ok(true),
            None => store.push(record)?,
        };
        self.index.set(slot, hash, offset);
        self.index.make_room(store, 0)
    }

    #[inline(always)]
    fn is_same_set(&self, record: Record, other: Record) -> bool {
        record.same_group(other) && (!self.by_value || record.same_value(other))
    }

    /// Adds a record to a heap that is not full, and gives where the heap now is.
    fn push(&mut self, store: &Store, mut heap: usize, address: u32) -> usize {
        let mut at = self.heaps[heap] as usize;
        if at.is_power_of_two() {
            let moved = self.heaps.len();
            self.heaps.extend_from_within(heap..=heap + at);
            self.heaps.resize(moved + 1 + (2 * at).min(self.keep), 0);
            heap = moved;
        }
        at += 1;
        (self.heaps[heap], self.heaps[heap + at]) = (at as u32, address);
        while at > 1 && self.is_better(stored(store, self.heaps[heap + at / 2]), stored(store, address)) {
            self.heaps.swap(heap + at / 2, heap + at);
            at /= 2;
        }
        heap
    }

    /// Brings the worst record back to the top of a heap whose top has been replaced.
    fn sift_down(&mut self, store: &Store, heap: usize) {
        let (len, mut at) = (self.heaps[heap] as usize, 1);
        while 2 * at <= len {
            let record = |at: usize| stored(store, self.heaps[heap + at]);
            let worse =
                2 * at + usize::from(2 * at < len && self.is_better(record(2 * at), record(2 * at + 1)));
            if self.is_better(record(worse), record(at)) {
                break;
            }
            self.heaps.swap(heap + at, heap + worse);
            at = worse;
        }
    }
}

#[inline(always)]
fn stored(store: &Store, address: u32) -> Record<'_> {
    Record::at(&store.arena, address as usize * ALIGN)
}

impl Combiner for Pruner {
    fn memory(&self) -> usize {
        self.index.bytes() + size_of_val(&*self.heaps)
    }

    fn reset(&mut self, memory: usize) -> Result<()> {
        (self.index, self.heaps) = (Index::new(memory / 2)?, Vec::new());
        Ok(())
    }

    fn combine(&mut self, store: &mut Store, batch: &Batch, progress: &mut Progress) -> Result<bool> {
        for burst in batch.hashes()[progress.record..].chunks(BURST) {
            self.prefetch(store, burst);
            for &hash in burst {
                let record = Record::at(batch.padded(), progress.offset);
                *progress =
                    Progress { record: progress.record + 1, offset: progress.offset + record.header.size() };
                if !self.offer(store, record, hash)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn groups_by_value(&self) -> bool {
        self.by_value
    }
}
