//! Records what each thread is doing, in memory that the supervisor shares with its worker process.
//!
//! A plugin that crashes says nothing, so each thread notes its call here first, and the notes outlive the
//! process. They are plain stores to a cache line of the thread's own, cheap enough to make for every
//! record. A reader may see a half-written note, so they serve only for messages and progress.

mod shared_memory;
mod thread;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

pub use shared_memory::monitor;
pub use thread::{ActiveCall, Activity, Call, CallTarget, ThreadMonitor, note_crash, thread_monitor};

use crate::limits::MAX_THREADS;

const THREADS: usize = MAX_THREADS + 8;
const LABELS: usize = 256;
/// The most frames of a backtrace.
pub const FRAMES: usize = 24;

/// The contents of the shared memory. All zeros is a valid, empty monitor.
#[repr(C)]
pub struct Monitor {
    stage: AtomicU32,
    done: AtomicU64,
    total: AtomicU64,
    label_count: AtomicU32,
    labels: [Text; LABELS],
    threads: [ThreadMonitor; THREADS],
    frame_count: AtomicU32,
    /// The stack of a thread that has crashed: an offset in a library, and that library's file.
    frames: [(AtomicU64, Text); FRAMES],
}

/// The stage that a run has reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Loading plugins and checking the job.
    Starting,
    /// Sampling keys for the partitioner.
    Sampling,
    /// Mapping; progress is in bytes of the input as stored.
    Mapping,
    /// Merging spills into fewer spills.
    Merging,
    Reducing,
    /// Writing the files of a dataset.
    Writing,
    /// Compressing and syncing.
    Finishing,
    /// Sending the files to an object store.
    Uploading,
}

/// A component's or a library's name, as an index into the monitor's labels.
#[derive(Debug, Clone, Copy)]
pub struct Label(u32);

impl Monitor {
    /// Starts a stage with `total` units of work, or 0 if that is unknown.
    pub fn begin(&self, stage: Stage, total: u64) {
        self.done.store(0, Relaxed);
        self.total.store(total, Relaxed);
        self.stage.store(stage as u32, Relaxed);
    }

    /// Counts work done in this stage.
    pub fn advance(&self, units: u64) {
        self.done.fetch_add(units, Relaxed);
    }

    /// Gives the stage, the units of work done in it, and their total.
    pub fn progress(&self) -> (Stage, u64, u64) {
        use Stage::*;
        let stages = [Starting, Sampling, Mapping, Merging, Reducing, Writing, Finishing, Uploading];
        let stage = stages[self.stage.load(Relaxed) as usize % stages.len()];
        (stage, self.done.load(Relaxed), self.total.load(Relaxed))
    }

    /// Registers a name, such as "mapper phone.traffic", for calls to refer to.
    pub fn label(&self, name: &str) -> Label {
        static REGISTERING: Mutex<()> = Mutex::new(());
        let _guard = REGISTERING.lock();
        let count = self.label_count.load(Relaxed) as usize;
        let known = self.labels[..count.min(LABELS)].iter().position(|label| label.get() == name);
        let index = known.unwrap_or_else(|| {
            self.labels[count % LABELS].set(name);
            self.label_count.store(count as u32 + 1, Relaxed);
            count % LABELS
        });
        Label(index as u32)
    }

    /// Every thread that is inside a plugin now, or was when its process died.
    pub fn active_calls(&self) -> Vec<ActiveCall> {
        self.threads.iter().enumerate().filter_map(|(i, slot)| slot.active_call(i, self)).collect()
    }

    /// Adds a frame to the backtrace. It is safe to call in a signal handler.
    pub fn note_frame(&self, library: &str, offset: u64) {
        if let Some(frame) = self.frames.get(self.frame_count.fetch_add(1, Relaxed) as usize) {
            frame.0.store(offset, Relaxed);
            frame.1.set(library);
        }
    }

    /// Each frame's library and offset, innermost first.
    pub fn backtrace(&self) -> Vec<(String, u64)> {
        let frames = self.frames.iter().take(self.frame_count.load(Relaxed) as usize);
        frames.map(|(offset, library)| (library.get(), offset.load(Relaxed))).collect()
    }

    /// Forgets an earlier worker process, before the next starts.
    pub fn reset(&self) {
        self.begin(Stage::Starting, 0);
        self.label_count.store(0, Relaxed);
        self.frame_count.store(0, Relaxed);
        self.threads.iter().for_each(ThreadMonitor::release);
    }
}

/// A short string that another process may read at any time.
#[repr(C)]
struct Text {
    len: AtomicU32,
    words: [AtomicU64; 31],
}

impl Text {
    /// A text that is too long loses its start, since the end of a path says more.
    fn set(&self, text: &str) {
        let bytes = &text.as_bytes()[text.len().saturating_sub(self.words.len() * 8)..];
        store_words(&self.words, bytes);
        self.len.store(bytes.len() as u32, Relaxed);
    }

    fn get(&self) -> String {
        crate::text::printable(load_words(&self.words, self.len.load(Relaxed) as usize))
    }
}

fn store_words(words: &[AtomicU64], bytes: &[u8]) {
    for (word, chunk) in words.iter().zip(bytes.chunks(8)) {
        let mut padded = [0; 8];
        padded[..chunk.len()].copy_from_slice(chunk);
        word.store(u64::from_ne_bytes(padded), Relaxed);
    }
}

fn load_words(words: &[AtomicU64], len: usize) -> Vec<u8> {
    words.iter().flat_map(|word| word.load(Relaxed).to_ne_bytes()).take(len).collect()
}
