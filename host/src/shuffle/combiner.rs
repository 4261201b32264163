//! Folds each arriving record into its key's state.

use super::batch::Batch;
use super::cpu::prefetch;
use super::index::Index;
use super::record::{Header, Record};
use super::store::Store;
use crate::board::{Slot, slot};
use crate::error::{Error, Result};
use crate::plugin::{Fault, Operand, Reducer, StateBuffer};

/// How many records ahead a state is prefetched. Its bucket is prefetched twice as far ahead.
const AHEAD: usize = 16;
/// Combining is judged after each this many records.
const WINDOW: usize = 1 << 17;
/// It pauses if fewer than one record in this many found its key. The bar is low because an input
/// with millions of keys repeats few at first, however often it does later.
const PAYS: usize = 100;
/// The longest pause, in windows.
const LONGEST_PAUSE: usize = 32;

/// How far a batch has been combined.
#[derive(Default)]
pub struct Progress {
    record: usize,
    offset: usize,
}

/// Keeps one state in a store for each group.
pub struct Combiner {
    reducer: Reducer,
    index: Index,
    scratch: StateBuffer,
    slot: &'static Slot,
    tried: usize,
    new_keys: usize,
    pause_left: usize,
    next_pause: usize,
}

impl Combiner {
    /// A combiner with an index of this many bytes to begin with.
    pub fn new(reducer: Reducer, index_bytes: usize) -> Result<Self> {
        let (index, scratch) = (Index::new(index_bytes)?, StateBuffer::default());
        Ok(Self {
            reducer,
            index,
            scratch,
            slot: slot(),
            tried: 0,
            new_keys: 0,
            pause_left: 0,
            next_pause: 1,
        })
    }

    /// The size of its index.
    pub fn index_bytes(&self) -> usize {
        self.index.bytes()
    }

    /// Forgets every state, and starts again with an index of this size.
    pub fn reset(&mut self, index_bytes: usize) -> Result<()> {
        self.index = Index::new(index_bytes)?;
        Ok(())
    }

    /// Whether the next `records` are worth combining.
    pub fn wants(&mut self, records: usize) -> bool {
        if self.tried >= WINDOW {
            let pays = self.tried.saturating_sub(self.new_keys) * PAYS >= self.tried;
            self.pause_left = if pays { 0 } else { self.next_pause * WINDOW };
            self.next_pause = if pays { 1 } else { (self.next_pause * 4).min(LONGEST_PAUSE) };
            (self.tried, self.new_keys) = (0, 0);
        }
        if self.pause_left > 0 {
            self.pause_left = self.pause_left.saturating_sub(records);
            return false;
        }
        self.tried += records;
        true
    }

    /// Combines the rest of `batch`. Gives `false` if it stopped because the store is full.
    pub fn combine(&mut self, store: &mut Store, batch: &Batch, progress: &mut Progress) -> Result<bool> {
        let (hashes, records) = (&batch.hashes()[progress.record..], batch.padded());
        let mut guesses = [0; AHEAD];
        hashes.iter().take(2 * AHEAD).for_each(|hash| self.index.prefetch(*hash));
        for (guess, hash) in guesses.iter_mut().zip(hashes) {
            *guess = self.guess(store, *hash);
        }
        let mut offset = progress.offset;
        for (number, hash) in hashes.iter().enumerate() {
            let guess = guesses[number % AHEAD];
            if let Some(hash) = hashes.get(number + 2 * AHEAD) {
                self.index.prefetch(*hash);
            }
            if let Some(hash) = hashes.get(number + AHEAD) {
                guesses[number % AHEAD] = self.guess(store, *hash);
            }
            let record = Record::at(records, offset);
            let start = offset;
            offset += record.header.size();
            record.note(self.slot);

            let state = Record::at(&store.arena, guess);
            // An empty store still holds the bytes of records that have been spilled.
            let step = if store.count() > 0
                && state.is_state()
                && state.same_group(record)
                && state.precedes(record)
            {
                let header = state.header;
                if self.fold_in_place(store, guess, header, record)? {
                    continue;
                }
                Step::Move
            } else {
                Step::Find
            };
            if !self.combine_slowly(store, Record::at(records, start), *hash, step)? {
                *progress = Progress { record: progress.record + number + 1, offset };
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline(always)]
    fn guess(&self, store: &Store, hash: u32) -> usize {
        let offset = self.index.guess(hash);
        prefetch(&store.arena, offset);
        prefetch(&store.arena, offset + 48);
        offset
    }

    /// Gives `false` if the new state no longer suits its place, and is in `scratch`.
    #[inline(always)]
    fn fold_in_place(
        &mut self,
        store: &mut Store,
        offset: usize,
        header: Header,
        later: Record,
    ) -> Result<bool> {
        let stored = &mut store.arena[offset..offset + header.stored_size()];
        let state = (&mut stored[header.value_start()..], header.value_len as usize);
        let len = match self.reducer.fold_in_place(state, later.operand(), &mut self.scratch) {
            Ok(Some(len)) if len == header.value_len as usize => return Ok(true),
            Ok(Some(len)) => len,
            Ok(None) => return Ok(false),
            Err(fault) => return Err(self.explain(fault, later)),
        };
        let resized = Header { value_len: len as u32, ..header };
        if resized.stored_size() != stored.len() {
            self.scratch.set(&stored[header.value_start()..][..len]);
            return Ok(false);
        }
        resized.write(stored);
        Ok(true)
    }

    /// The rare cases: a wrong guess, a new key, a record from before its state's earliest, or a
    /// state that must move. Gives `false` if the store is now full.
    #[inline(never)]
    fn combine_slowly(&mut self, store: &mut Store, record: Record, hash: u32, step: Step) -> Result<bool> {
        let (spot, found) =
            self.index.find(hash, |offset| Record::at(&store.arena, offset).same_group(record));
        let placed = match found {
            None => {
                self.new_keys += 1;
                self.start(record)?;
                store.push_state(record, self.scratch.bytes())?
            }
            Some(offset) => match self.update(store, offset, record, step)? {
                Some(moved) => moved,
                None => return Ok(true),
            },
        };
        self.index.set(spot, hash, placed);
        // The old index and the new one are both alive while it grows.
        let index_bytes = self.index.bytes() * if self.index.is_full() { 3 } else { 1 };
        let fits = store.fits(0, 0, index_bytes);
        if fits && self.index.is_full() {
            store.make_way(index_bytes);
            self.index.grow()?;
        }
        Ok(fits)
    }

    /// Folds `record` into the state at `offset`, and gives the state's new offset if it moved.
    fn update(
        &mut self,
        store: &mut Store,
        offset: usize,
        record: Record,
        step: Step,
    ) -> Result<Option<usize>> {
        let state = Record::at(&store.arena, offset);
        let header = state.header;
        if step == Step::Find && record.precedes(state) {
            self.start(record)?;
            let merged = self.reducer.fold(&mut self.scratch, Operand::State(state.value_bytes()));
            merged.map_err(|fault| self.explain(fault, record))?;
            return store.replace_state(offset, record, self.scratch.bytes());
        }
        if step == Step::Find && self.fold_in_place(store, offset, header, record)? {
            return Ok(None);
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

/// What is left to do for a record.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// Everything.
    Find,
    /// It is folded in; the state must move from `scratch` to a new place.
    Move,
}
