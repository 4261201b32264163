//! Combining: making a key's records fewer as they arrive, so that less is sorted and spilled.

use partita_runtime::error::Result;

use super::batch::Batch;
use super::store::Store;

/// Whether combining pays is judged once in this many records.
const WINDOW: usize = 1 << 17;
/// Combining pauses if fewer than one record in this many was absorbed. The threshold is low because an
/// input with millions of keys repeats few at first, however often it does later.
const PAYS: usize = 100;
/// The longest pause, in windows.
const LONGEST_PAUSE: usize = 32;

/// One way to combine. A collector calls it on its own thread. The job's result must be the same whichever
/// records it has seen, since any of them may bypass it.
pub trait Combiner {
    /// The bytes that it uses beside the store. They count towards the store's budget.
    fn memory(&self) -> usize;

    /// Forgets every record, and starts again with about this much memory. It is called before the first
    /// batch, and whenever the store is sorted.
    fn reset(&mut self, memory: usize) -> Result<()>;

    /// Takes the rest of `batch` into `store`. After `false`, the store is full: the collector spills it,
    /// and calls again with the same `progress`.
    fn combine(&mut self, store: &mut Store, batch: &Batch, progress: &mut Progress) -> Result<bool>;

    /// Whether it has been seen to make records larger, so that the rest should bypass it.
    fn is_wasteful(&self, _store: &Store) -> bool {
        false
    }

    /// Whether it combines only records with equal values, which must then meet on one worker.
    fn groups_by_value(&self) -> bool {
        false
    }
}

/// How far a batch has been combined.
#[derive(Default, Clone, Copy)]
pub struct Progress {
    pub record: usize,
    pub offset: usize,
}

/// Pauses combining while too few records are absorbed for it to pay.
#[derive(Default)]
pub struct Pacing {
    /// How many records have been combined in the current window.
    tried: usize,
    /// How many of those were added to the store.
    pub kept: usize,
    /// How many more records skip combining.
    pause_left: usize,
    /// The length of the last pause, in windows, or 0 if the last window paid.
    last_pause: usize,
}

impl Pacing {
    /// Whether the next `records` are worth combining.
    pub fn wants(&mut self, records: usize) -> bool {
        if self.tried >= WINDOW {
            let pays = self.tried.saturating_sub(self.kept) * PAYS >= self.tried;
            self.last_pause = if pays { 0 } else { (self.last_pause * 4).clamp(1, LONGEST_PAUSE) };
            (self.tried, self.kept, self.pause_left) = (0, 0, self.last_pause * WINDOW);
        }
        if self.pause_left > 0 {
            self.pause_left = self.pause_left.saturating_sub(records);
            return false;
        }
        self.tried += records;
        true
    }
}

/// Keeps combining from costing more bytes than it saves, as it would where a state is far larger than a record and
/// keys seldom repeat. A state costs first and saves later, so some debt is allowed.
#[derive(Default)]
pub struct Ledger {
    /// The bytes of all records that have come.
    pub offered: usize,
    /// The bytes that the store has grown by for them.
    pub stored: usize,
}

impl Ledger {
    /// Whether the store has grown by more than the records themselves, and `times` the debt that is allowed.
    #[inline]
    pub fn is_overdrawn(&self, store: &Store, times: usize) -> bool {
        const FIRST_DEBT: usize = 4 << 20;
        let allowed = (store.budget() / 16).min(FIRST_DEBT + 2 * self.offered);
        self.stored > self.offered + times * allowed
    }
}
