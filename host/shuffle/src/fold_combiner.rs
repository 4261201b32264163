//! Folds each arriving record into its key's state.

use std::ops::Range;

use partita_loader::{Adder, Fault, Operand, Reducer, StateBuffer};
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{ThreadMonitor, thread_monitor};

use super::batch::Batch;
use super::bytes::{self, PADDING};
use super::combiner::{Combiner, Ledger, Progress};
use super::cpu::{BURST, prefetch_close, prefetch_span};
use super::index::Index;
use super::record::{HEADER, Header, Record, SHORT_KEY, tag};
use super::store::Store;

/// How many bytes ahead a batch is prefetched.
const BATCH_LEAD: usize = 1024;

/// Keeps one state in a store for each group.
pub struct FoldCombiner {
    reducer: Reducer,
    index: Index,
    scratch: StateBuffer,
    ledger: Ledger,
    thread_monitor: &'static ThreadMonitor,
}

impl Combiner for FoldCombiner {
    fn memory(&self) -> usize {
        self.index.bytes()
    }

    /// New keys get no states by then, so a debt this deep comes from states that grow faster than their records.
    fn is_wasteful(&self, store: &Store) -> bool {
        self.ledger.is_overdrawn(store, 2)
    }

    fn reset(&mut self, memory: usize) -> Result<()> {
        self.index = Index::new(memory)?;
        Ok(())
    }

    fn combine(&mut self, store: &mut Store, batch: &Batch, progress: &mut Progress) -> Result<bool> {
        self.ledger.offered += if progress.record == 0 { batch.records().len() } else { 0 };
        while progress.record < batch.count() {
            let guesses = self.guess(store, batch, progress.record);
            if !self.combine_burst(store, batch, progress, &guesses)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl FoldCombiner {
    pub fn new(reducer: Reducer) -> Result<Self> {
        Ok(Self {
            reducer,
            index: Index::new(0)?,
            scratch: StateBuffer::default(),
            ledger: Ledger::default(),
            thread_monitor: thread_monitor(),
        })
    }

    /// Finds and prefetches the likely states of a burst of records, and prefetches the next burst's buckets.
    #[inline(never)]
    fn guess(&self, store: &Store, batch: &Batch, first: usize) -> Guesses {
        let (index, hashes) = (self.index.view(), &batch.hashes()[first..]);
        let (hashes, next) = hashes.split_at(hashes.len().min(BURST));
        if first == 0 {
            hashes.iter().for_each(|hash| index.prefetch(*hash));
        }
        let (mut offsets, usual_size) = ([0; BURST], store.usual_size());
        for (offset, hash) in offsets.iter_mut().zip(hashes) {
            *offset = index.guess(*hash);
            prefetch_span(&store.arena, *offset, usual_size);
        }
        next.iter().take(BURST).for_each(|hash| index.prefetch(*hash));
        Guesses { offsets, records: first..first + hashes.len() }
    }

    fn combine_burst(
        &mut self,
        store: &mut Store,
        batch: &Batch,
        progress: &mut Progress,
        guesses: &Guesses,
    ) -> Result<bool> {
        while let Some((offset, stop)) = self.add_while_usual(store, batch, progress, guesses) {
            let (record, hash) = (Record::at(batch.padded(), offset), batch.hashes()[progress.record - 1]);
            let folded = match stop {
                Stop::Unusual => None,
                Stop::Changed(folded) => Some(folded.map_err(|fault| self.explain(fault, record))?),
            };
            if !self.combine_any(store, record, hash, folded)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The hot loop. It stops after the first record that it cannot finish, and returns that record's offset.
    #[inline(always)]
    fn add_while_usual(
        &mut self,
        store: &mut Store,
        batch: &Batch,
        progress: &mut Progress,
        guesses: &Guesses,
    ) -> Option<(usize, Stop)> {
        // Only the used part of the arena is searched: the rest may hold states that have been spilled.
        let (records, states, thread_monitor) = (batch.padded(), store.padded_mut(), self.thread_monitor);
        let mut adder = self.reducer.adder(&mut self.scratch);
        let Progress { mut record, mut offset } = *progress;
        while record < guesses.records.end {
            let guessed = guesses.offsets[(record - guesses.records.start) % BURST];
            let soon = guesses.offsets[(record + 4 - guesses.records.start) % BURST];
            prefetch_close(states, soon);
            prefetch_close(states, soon + HEADER + 24);
            // A batch that came over a channel is still in the sender's cache.
            prefetch_close(records, offset + BATCH_LEAD);
            prefetch_close(records, offset + BATCH_LEAD + 64);
            let (start, later) = (offset, Record::at(records, offset));
            (record, offset) = (record + 1, offset + later.header.size());
            let stop = match adder
                .as_mut()
                .and_then(|adder| add_if_usual(adder, thread_monitor, states, guessed, later))
            {
                Some(Ok(())) => continue,
                Some(Err(status)) => Stop::Changed(adder?.end_call(status)),
                None => Stop::Unusual,
            };
            *progress = Progress { record, offset };
            return Some((start, stop));
        }
        *progress = Progress { record, offset };
        None
    }

    /// The slow path, which combines any record. `folded` is set if the hot loop has folded the record
    /// already, and only the state's new length or address is left to store. Returns `false` if the store is
    /// now full.
    #[inline(never)]
    fn combine_any(
        &mut self,
        store: &mut Store,
        record: Record,
        hash: u32,
        folded: Option<Option<usize>>,
    ) -> Result<bool> {
        record.note(self.thread_monitor);
        let (slot, found) =
            self.index.find(hash, |offset| Record::at(&store.arena, offset).same_group(record));
        let before = store.bytes();
        let placed = match found {
            None if self.ledger.is_overdrawn(store, 1) => store.push(record).map(|_| None)?,
            None => {
                self.start(record)?;
                Some(store.push_state(record, self.scratch.bytes())?)
            }
            Some(offset) => self.update(store, offset, record, folded)?,
        };
        if store.bytes() == before {
            return Ok(true);
        }
        self.ledger.stored += store.bytes() - before;
        placed.into_iter().for_each(|placed| self.index.set(slot, hash, placed));
        self.index.make_room(store, 0)
    }

    /// Updates the state at `offset`, and gives its new offset if it moved.
    #[inline(always)]
    fn update(
        &mut self,
        store: &mut Store,
        offset: usize,
        record: Record,
        folded: Option<Option<usize>>,
    ) -> Result<Option<usize>> {
        let state = Record::at(&store.arena, offset);
        let header = state.header;
        if record.precedes(state) {
            self.start(record)?;
            let merged = self.reducer.fold(&mut self.scratch, Operand::State(state.value_bytes()));
            merged.map_err(|fault| self.explain(fault, record))?;
            return store.replace_state(offset, record, self.scratch.bytes());
        }
        let stored = &mut store.arena[offset..offset + header.stored_size()];
        let room = (&mut stored[header.value_start()..], header.value_len as usize);
        let folded =
            folded.map_or_else(|| self.reducer.fold_in_place(room, record.operand(), &mut self.scratch), Ok);
        if let Some(len) = folded.map_err(|fault| self.explain(fault, record))? {
            let resized = Header { value_len: len as u32, ..header };
            if resized.stored_size() == stored.len() {
                resized.write(stored);
                return Ok(None);
            }
            self.scratch.set(&stored[header.value_start()..][..len]);
        }
        store.move_state(offset, self.scratch.bytes()).map(Some)
    }

    fn start(&mut self, record: Record) -> Result<()> {
        self.reducer.start(&mut self.scratch, record.operand()).map_err(|fault| self.explain(fault, record))
    }

    #[cold]
    fn explain(&self, fault: Fault, record: Record) -> Error {
        fault.on_key(&self.reducer.instance().component, record.key())
    }
}

/// Why the hot loop stopped at a record.
enum Stop {
    /// The record has not been folded.
    Unusual,
    /// The record was folded, but the call failed or changed the state's length or address. This holds what
    /// [`Reducer::fold_in_place`] would have returned.
    Changed(Result<Option<usize>, Fault>),
}

/// Where the states of some of a batch's records probably are.
struct Guesses {
    offsets: [usize; BURST],
    records: Range<usize>,
}

/// Adds `later` to the state at `offset` in the usual case: the state has the same key and an earlier
/// position, and neither has order bytes. Otherwise it returns `None`.
#[inline(always)]
fn add_if_usual(
    adder: &mut Adder,
    thread_monitor: &ThreadMonitor,
    states: &mut [u8],
    offset: usize,
    later: Record,
) -> Option<Result<(), i32>> {
    let stored = states.get_mut(offset..).filter(|stored| stored.len() > PADDING)?;
    let (earlier, header) = (Header::read(stored), later.header);
    let key_len = header.key_len as usize;
    let head = bytes::head(later.padded_key(), key_len);
    let differences = (earlier.tag & !(u32::MAX << tag::ROOM_SHIFT) ^ tag::STATE ^ header.tag)
        | (earlier.key_len ^ header.key_len)
        | earlier.order_len
        | header.order_len
        | header.tag & tag::STATE;
    if differences != 0
        || bytes::head(&stored[HEADER..], key_len) != head
        || header.position < earlier.position
    {
        return None;
    }
    if key_len <= SHORT_KEY {
        thread_monitor.note_short_key(head, key_len);
    } else if stored[HEADER..][..key_len] == *later.key_bytes() {
        later.note(thread_monitor);
    } else {
        return None;
    }
    let (len, start) = (earlier.value_len as usize, HEADER + key_len);
    let room = &mut stored[start..start + earlier.room()];
    Some(adder.add(room, len, &later.padded_key()[key_len..key_len + header.value_len as usize]))
}
