//! One thread's slot in the monitor. The thread writes it, and the supervisor reads it as an
//! [`ActiveCall`].

use std::cell::Cell;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use super::{LABELS, Label, Monitor, Text, load_words, monitor, store_words};
use crate::text;

/// How many bytes of a key the monitor keeps.
pub const KEY_BYTES: usize = 32;

/// What one thread is doing. Only that thread writes to it.
#[repr(C, align(128))]
pub struct ThreadMonitor {
    activity: AtomicU32,
    key_len: AtomicU32,
    ticks: AtomicU64,
    offset: AtomicU64,
    key: [AtomicU64; KEY_BYTES / 8],
    taken: AtomicBool,
    crashed: AtomicBool,
    file: Text,
}

/// The kinds of call into a plugin.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Call {
    /// Loading the library.
    Load = 1,
    /// Creating an instance, or giving it its sample.
    Setup,
    /// Working on the record whose file and offset were last noted.
    Record,
    /// Working on the key that was last noted.
    Key,
    /// Finishing or destroying an instance.
    Finish,
    /// Working on some rows of the file that was last noted.
    Batch,
}

/// A label and a call packed into one word, so that a single store publishes both.
#[derive(Debug, Clone, Copy)]
pub struct Activity(u32);

impl Activity {
    /// The thread is in the host's own code.
    pub const HOST: Self = Self(0);

    /// The thread is in this call of this component.
    #[inline]
    pub fn new(label: Label, call: Call) -> Self {
        Self(label.0 << 8 | call as u32)
    }
}

thread_local! {
    /// This thread's slot. It has no destructor, so it can still be read in a signal handler or after
    /// `exit`.
    static CURRENT: Cell<Option<&'static ThreadMonitor>> = const { Cell::new(None) };
}

/// Gives this thread's slot, which is claimed on first use and freed when the thread ends.
pub fn thread_monitor() -> &'static ThreadMonitor {
    struct Claim(&'static ThreadMonitor);
    impl Drop for Claim {
        fn drop(&mut self) {
            // A plugin that calls `exit` gets here in mid-call, and its notes must survive.
            if self.0.activity.load(Relaxed) == Activity::HOST.0 {
                self.0.taken.store(false, Relaxed);
            }
        }
    }
    thread_local! {
        static CLAIM: Claim = {
            let threads = &monitor().threads;
            let free = threads.iter().find(|slot| !slot.taken.swap(true, Relaxed));
            // If no slot is free, the first is shared. At worst that makes a crash message less exact.
            Claim(free.unwrap_or(&threads[0]))
        };
    }
    CURRENT.get().unwrap_or_else(|| {
        let claimed = CLAIM.with(|claim| claim.0);
        CURRENT.set(Some(claimed));
        claimed
    })
}

/// Marks this thread as the one that is taking the process down, and tells whether it is the first to be in a plugin
/// as it does. Safe in a signal handler.
pub fn note_crash() -> bool {
    static HAS_CRASHED: AtomicBool = AtomicBool::new(false);
    let Some(slot) = CURRENT.get() else { return false };
    let is_first = slot.activity.load(Relaxed) != Activity::HOST.0 && !HAS_CRASHED.swap(true, Relaxed);
    slot.crashed.store(true, Relaxed);
    is_first
}

impl ThreadMonitor {
    /// Runs `work` as `activity`, and then goes back to what the thread was doing.
    #[inline(always)]
    pub fn during<T>(&self, activity: Activity, work: impl FnOnce() -> T) -> T {
        let before = self.enter(activity);
        let result = work();
        self.activity.store(before.0, Relaxed);
        result
    }

    /// Records `activity`, and gives the one that it replaces.
    #[inline(always)]
    pub fn enter(&self, activity: Activity) -> Activity {
        let before = Activity(self.activity.load(Relaxed));
        self.activity.store(activity.0, Relaxed);
        before
    }

    /// Records progress, so that the supervisor does not report the thread as stuck.
    #[inline(always)]
    pub fn tick(&self) {
        self.ticks.store(self.ticks.load(Relaxed).wrapping_add(1), Relaxed);
    }

    /// Names the file whose records follow.
    pub fn note_file(&self, name: &str) {
        self.file.set(name);
    }

    /// Notes where the next record starts.
    #[inline(always)]
    pub fn note_offset(&self, offset: u64) {
        self.offset.store(offset, Relaxed);
        self.tick();
    }

    /// Notes the next key with a fixed-size copy. Any bytes of `start` beyond `len` are ignored.
    #[inline(always)]
    pub fn note_padded_key(&self, start: &[u8; KEY_BYTES], len: usize) {
        for (word, bytes) in self.key.iter().zip(start.as_chunks().0) {
            word.store(u64::from_ne_bytes(*bytes), Relaxed);
        }
        self.key_len.store(len as u32, Relaxed);
        self.tick();
    }

    /// Notes the next key, of at most 16 bytes, which `head` holds as a little-endian number.
    #[inline(always)]
    pub fn note_short_key(&self, head: u128, len: usize) {
        self.key[0].store((head as u64).to_le(), Relaxed);
        self.key[1].store(((head >> 64) as u64).to_le(), Relaxed);
        self.key_len.store(len as u32, Relaxed);
        self.tick();
    }

    /// Notes the next key.
    pub fn note_key(&self, key: &[u8]) {
        store_words(&self.key, key);
        self.key_len.store(key.len() as u32, Relaxed);
        self.tick();
    }

    pub(super) fn release(&self) {
        self.activity.store(0, Relaxed);
        self.crashed.store(false, Relaxed);
        self.taken.store(false, Relaxed);
    }

    pub(super) fn active_call(&self, thread: usize, monitor: &Monitor) -> Option<ActiveCall> {
        let activity = self.activity.load(Relaxed);
        let calls = [Call::Load, Call::Setup, Call::Record, Call::Key, Call::Finish, Call::Batch];
        let target = match calls.into_iter().find(|call| *call as u32 == activity & 0xff)? {
            Call::Load => CallTarget::Load,
            Call::Setup => CallTarget::Setup,
            Call::Finish => CallTarget::Finish,
            Call::Batch => CallTarget::Batch(self.file.get()),
            Call::Record => CallTarget::Record { file: self.file.get(), offset: self.offset.load(Relaxed) },
            Call::Key => {
                let len = self.key_len.load(Relaxed) as usize;
                CallTarget::Key { start: load_words(&self.key, len), len }
            }
        };
        Some(ActiveCall {
            thread,
            ticks: self.ticks.load(Relaxed),
            crashed: self.crashed.load(Relaxed),
            label: monitor.labels[(activity >> 8) as usize % LABELS].get(),
            target,
        })
    }
}

/// A snapshot of a thread that is inside a plugin. If two are equal, it made no progress between them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ActiveCall {
    /// The index of the thread's slot.
    pub thread: usize,
    /// A count that grows with every record, key and value.
    pub ticks: u64,
    /// Whether [`note_crash`] marked it.
    pub crashed: bool,
    /// The component or library, such as "mapper phone.traffic".
    pub label: String,
    pub target: CallTarget,
}

/// What a plugin was working on. It displays as a phrase, such as "on the key `a`".
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CallTarget {
    Load,
    Setup,
    Finish,
    /// Some rows of this file.
    Batch(String),
    /// An input record, by its file and byte offset.
    Record {
        file: String,
        offset: u64,
    },
    /// A key of `len` bytes, of which `start` holds the first.
    Key {
        start: Vec<u8>,
        len: usize,
    },
}

impl fmt::Display for CallTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Load => f.write_str("while loading"),
            Self::Setup => f.write_str("in its setup"),
            Self::Finish => f.write_str("in its finish"),
            Self::Batch(file) if file.is_empty() => f.write_str("on a batch of rows"),
            Self::Batch(file) => write!(f, "on a batch of rows of {file}"),
            Self::Record { file, offset } => write!(f, "on the record at byte {offset} of {file}"),
            Self::Key { start, len } => {
                let rest = if *len > start.len() { "..." } else { "" };
                write!(f, "on the key `{}{rest}`", text::printable(start))
            }
        }
    }
}
