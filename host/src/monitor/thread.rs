//! One thread's place on the monitor.

use std::cell::Cell;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

use super::{LABELS, Label, Monitor, Text, load_words, monitor, store_words};
use crate::text;

/// How much of a key a thread_monitor keeps.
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
    /// Work on the record at the thread_monitor's file and offset.
    Record,
    /// Work on the thread_monitor's key.
    Key,
    /// Finishing or destroying an instance.
    Finish,
}

/// A label and a call, ready to be stored.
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
    /// It has no destructor, so it can still be read in a signal handler or after `exit`.
    static MINE: Cell<Option<&'static ThreadMonitor>> = const { Cell::new(None) };
}

/// This thread's thread_monitor.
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
            let free = threads.iter().find(|thread_monitor| !thread_monitor.taken.swap(true, Relaxed));
            // Sharing a thread_monitor can only blur a crash message.
            Claim(free.unwrap_or(&threads[0]))
        };
    }
    MINE.get().unwrap_or_else(|| {
        let claimed = CLAIM.with(|claim| claim.0);
        MINE.set(Some(claimed));
        claimed
    })
}

/// Marks this thread as the one that is taking the process down. Safe in a signal handler.
pub fn note_crash() {
    if let Some(thread_monitor) = MINE.get() {
        thread_monitor.crashed.store(true, Relaxed);
    }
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

    /// Shows `activity`, and gives the one that it replaces.
    #[inline(always)]
    pub fn enter(&self, activity: Activity) -> Activity {
        let before = Activity(self.activity.load(Relaxed));
        self.activity.store(activity.0, Relaxed);
        before
    }

    /// Shows that the thread is getting somewhere.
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

    /// Notes the next key, from its length and its first bytes with whatever follows them.
    #[inline(always)]
    pub fn note_padded_key(&self, start: &[u8; KEY_BYTES], len: usize) {
        for (word, bytes) in self.key.iter().zip(start.as_chunks().0) {
            word.store(u64::from_ne_bytes(*bytes), Relaxed);
        }
        self.key_len.store(len as u32, Relaxed);
        self.tick();
    }

    /// Notes the next key, of at most 16 bytes, from those bytes as a little-endian number.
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
        let calls = [Call::Load, Call::Setup, Call::Record, Call::Key, Call::Finish];
        let target = match calls.into_iter().find(|call| *call as u32 == activity & 0xff)? {
            Call::Load => CallTarget::Load,
            Call::Setup => CallTarget::Setup,
            Call::Finish => CallTarget::Finish,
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

/// A thread seen inside a plugin. Two equal active_calls mean that it got nowhere between them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ActiveCall {
    /// The thread's thread_monitor.
    pub thread: usize,
    /// Grows with every record, key and value.
    pub ticks: u64,
    /// Whether [`note_crash`] marked it.
    pub crashed: bool,
    /// The component or library, such as "mapper phone.traffic".
    pub label: String,
    /// What it was working on.
    pub target: CallTarget,
}

/// What a plugin was working on. It displays as a phrase, such as "on the key `a`".
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CallTarget {
    /// Being loaded.
    Load,
    /// Its setup.
    Setup,
    /// Its finish.
    Finish,
    /// An input record.
    Record {
        /// The record's file.
        file: String,
        /// Its byte offset.
        offset: u64,
    },
    /// A key.
    Key {
        /// Up to [`KEY_BYTES`] of it.
        start: Vec<u8>,
        /// Its whole length.
        len: usize,
    },
}

impl fmt::Display for CallTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Load => f.write_str("while loading"),
            Self::Setup => f.write_str("in its setup"),
            Self::Finish => f.write_str("in its finish"),
            Self::Record { file, offset } => write!(f, "on the record at byte {offset} of {file}"),
            Self::Key { start, len } => {
                let rest = if *len > start.len() { "..." } else { "" };
                write!(f, "on the key `{}{rest}`", text::printable(start))
            }
        }
    }
}
