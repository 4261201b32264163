//! Keeps out of the shuffle the rows of a join's large input whose keys its small input lacks.
//!
//! The small input is mapped first. The reducer would only count such rows, so it changes nothing which of them still reach it.

use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use foldhash::fast::RandomState;
use partita_loader::Component;
use partita_runtime::error::Result;
use partita_runtime::threads::ThreadGroup;
use partita_sdk::scan;
use partita_table::kept_rows;

use super::Execution;

/// The large input has at least this many times the bytes of the small one.
const LEAST_RATIO: u64 = 2;
/// A worker that waits for the whole filter looks this often whether it is ready.
const PATIENCE: Duration = Duration::from_micros(200);
/// A split stops looking if it has dropped less than a quarter of this many rows.
const TRIAL_ROWS: u64 = 4096;
/// A filter of up to this size stays in a core's cache, so it may as well be ample.
const CACHED_BYTES: usize = 512 << 10;
const WAITING_HASHES: usize = 512;

/// A Bloom filter of the small input's keys. All workers share one.
pub struct JoinFilter {
    /// The index of the small input.
    pub small: usize,
    /// The reducer's counter of the other's rows that have no match.
    pub counter: &'static str,
    words: Vec<AtomicU64>,
    hasher: RandomState,
    /// Whether all keys are whole numbers, and the large input has types. It then has them by their value too.
    are_whole: AtomicBool,
    /// How many workers may still add keys.
    adders: AtomicUsize,
    /// Whether the small input has no stream, so that the others finish it within the time of one split.
    is_worth_waiting: bool,
}

impl JoinFilter {
    /// Makes the filter, if the job has a use for one.
    pub fn new(Execution { program, plan, budget, settings, .. }: &Execution) -> Option<Self> {
        let size = |input| plan.files_of(input).iter().map(|file| file.stored_len).sum::<Option<u64>>();
        let (left, right) = (size(0)?, size(1)?);
        let (small, bytes) = (usize::from(right < left), left.min(right));
        let counter = program.reducer.unmatched_counter(&program.job.reducer, 1 - small)?;
        // Another partitioner may refuse a key, which must not depend on when the filter is ready.
        let refuses_no_key =
            program.reducers == 1 || program.reducers > 1 && program.partitioner.place().is_none();
        let is_wanted = settings.combine
            && left.max(right) >= LEAST_RATIO * bytes
            && program.mappers.iter().all(Component::is_table_mapper);
        // A row takes far fewer bytes in Parquet than in text.
        let share = if plan.columnar_format(small as u32).is_some() { 8 } else { 32 };
        let bytes = (bytes as usize / share).max(CACHED_BYTES.min(bytes as usize / 4));
        let words = bytes.min(budget.waiting_output).div_ceil(size_of::<u64>()).max(1);
        (refuses_no_key && is_wanted).then(|| Self {
            small,
            counter,
            words: (0..words).map(|_| AtomicU64::new(0)).collect(),
            hasher: RandomState::default(),
            are_whole: plan.columnar_format(1 - small as u32).is_some().into(),
            adders: budget.workers.into(),
            is_worth_waiting: plan.columnar_format(small as u32).is_some()
                || !plan.files_of(small as u32).iter().any(|file| file.is_stream()),
        })
    }

    /// The word that a hash is in, and its bits there.
    #[inline(always)]
    fn place(&self, hash: u64) -> (&AtomicU64, u64) {
        let word = &self.words[((u128::from(hash) * self.words.len() as u128) >> 64) as usize];
        (word, 1 << (hash & 63) | 1 << (hash >> 6 & 63) | 1 << (hash >> 12 & 63))
    }

    #[inline(always)]
    fn has(&self, key: impl std::hash::Hash) -> bool {
        let (word, bits) = self.place(self.hasher.hash_one(key));
        word.load(Relaxed) & bits == bits
    }

    /// Notes that one worker has added all its keys, and may have it wait for the others.
    pub fn end_adding(&self, workers: &ThreadGroup) -> Result<()> {
        self.adders.fetch_sub(1, Release);
        while self.is_worth_waiting && self.adders.load(Acquire) > 0 {
            workers.check()?;
            std::thread::sleep(PATIENCE);
        }
        Ok(())
    }
}

/// The filter, as one split of the small input fills it.
pub struct Adder<'a> {
    filter: &'a JoinFilter,
    /// The hashes that wait. Adding each at once would stall on its miss.
    hashes: Vec<u64>,
}

impl<'a> Adder<'a> {
    pub fn new(filter: &'a JoinFilter) -> Self {
        Self { filter, hashes: Vec::new() }
    }

    /// Adds a key, as a sort key and as the whole `number` that it may be.
    #[inline]
    pub fn add(&mut self, sort_key: &[u8], number: impl FnOnce() -> Option<i64>) {
        let JoinFilter { hasher, are_whole, .. } = self.filter;
        self.hashes.push(hasher.hash_one(sort_key));
        match are_whole.load(Relaxed).then(number) {
            Some(Some(whole)) => self.hashes.push(hasher.hash_one(whole)),
            Some(None) => are_whole.store(false, Relaxed),
            None => {}
        }
        if self.hashes.len() >= WAITING_HASHES {
            self.flush();
        }
    }

    /// Puts the keys that wait into the filter.
    #[inline(never)]
    pub fn flush(&mut self) {
        let places = || self.hashes.iter().map(|hash| self.filter.place(*hash));
        // Plain loads overlap their misses, which atomic changes do not.
        let lacking = places().fold(0, |lacking, (word, bits)| lacking | bits & !word.load(Relaxed));
        places().filter(|_| lacking != 0).for_each(|(word, bits)| _ = word.fetch_or(bits, Relaxed));
        self.hashes.clear();
    }
}

/// The whole number that a key's text spells. A null matches nothing, so any number will do for it.
pub fn whole_number(key: Option<&[u8]>) -> Option<i64> {
    key.filter(|key| !key.is_empty()).map_or(Some(0), scan::parse_i64)
}

/// The filter, as one split of the large input uses it.
pub struct Probe<'a> {
    pub filter: &'a JoinFilter,
    seen: u64,
    /// How many rows it has dropped.
    pub dropped: u64,
}

impl<'a> Probe<'a> {
    pub fn new(filter: &'a JoinFilter) -> Self {
        Self { filter, seen: 0, dropped: 0 }
    }

    #[inline(always)]
    fn is_useful(&self) -> bool {
        (self.seen < TRIAL_ROWS || 4 * self.dropped >= self.seen) && self.filter.adders.load(Acquire) == 0
    }

    /// Whether it drops a row with this sort key.
    #[inline(always)]
    pub fn drops(&mut self, sort_key: &[u8]) -> bool {
        let drops = self.is_useful() && {
            self.seen += 1;
            !self.filter.has(sort_key)
        };
        self.dropped += u64::from(drops);
        drops
    }

    /// The indexes of the rows that it keeps of some with these keys, if it can tell from those.
    pub fn keep(&mut self, keys: &[i64]) -> Option<Vec<u32>> {
        (self.is_useful() && self.filter.are_whole.load(Relaxed)).then_some(())?;
        let kept = kept_rows(keys.iter().map(|key| self.filter.has(*key)));
        let dropped = (keys.len() - kept.len()) as u64;
        (self.seen, self.dropped) = (self.seen + dropped, self.dropped + dropped);
        Some(kept)
    }
}
