//! Writes rows that need no sort while the input is still being read, so that they pass the shuffle by.
//!
//! ```text
//! workers -> parcels -> backlog -> in input order, each folder's Cutter -> blocks -> any worker encodes -> files
//! ```
//!
//! Once the rows that wait outgrow its memory, the bypass *closes*. What it has taken is then the start of each folder's rows. The
//! rest cross the shuffle, and the writers go on from where it has stopped. So it changes no byte of the files.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use partita_runtime::error::Result;
use partita_runtime::threads::ThreadGroup;
use partita_shuffle::{checksummed, spill_error};

use super::block::RowBlock;
use super::cutter::{BlockQueue, Cutter};
use super::file_format::{BlockEncoder, Encoded};
use super::file_sequence::{FileRows, FileSequence};
use super::parcel::Parcel;
use super::{FileFormat, Layout, rows_of};
use crate::output::Folder;

/// What a folder takes besides its rows and its key.
const FOLDER_BYTES: usize = 1 << 10;
/// A block that reaches the first size gets the second at once. The allocator maps so much by itself, and can then let it grow with no copy.
const GROWING_BYTES: usize = 128 << 10;
const MAPPED_BYTES: usize = 4 << 20;
/// A worker that waits looks this often whether another has failed.
const PATIENCE: Duration = Duration::from_millis(50);
/// The split of a worker that has no more.
const DONE: u64 = u64::MAX;

/// What the bypass works with.
#[derive(Clone, Copy)]
pub struct Setting<'f> {
    pub layout: &'f Layout,
    pub format: &'f FileFormat,
    pub result: &'f Folder,
    pub thread_group: &'f ThreadGroup<'f>,
    pub temp: &'f Path,
    /// The bytes of the rows that may wait.
    pub memory: usize,
    /// How many threads map, and how many of them may encode at once.
    pub workers: usize,
    pub writers: usize,
}

/// All workers share one.
pub struct Bypass<'f> {
    setting: Setting<'f>,
    state: Mutex<BypassState<'f>>,
    changed: Condvar,
}

#[derive(Default)]
struct BypassState<'f> {
    /// For each worker, the first split that it may still have rows of.
    splits: Vec<u64>,
    /// The parcels that wait for their turn, by position, and empty ones.
    backlog: BTreeMap<u64, Parcel>,
    backlog_bytes: usize,
    spare_parcels: Vec<Parcel>,
    folders: HashMap<Vec<u8>, Started<'f>, foldhash::fast::RandomState>,
    folder_bytes: usize,
    /// The address space that blocks have been given ahead of their need.
    mapped_bytes: usize,
    blocks: BlockQueue,
    /// The blocks that wait for an encoder, each with its number in its folder.
    ready: VecDeque<(RowBlock, u64, Arc<Mutex<FolderFiles<'f>>>)>,
    /// How many blocks are cut and not yet written.
    unwritten: usize,
    encoders: Vec<BlockEncoder<'f>>,
    /// How many workers wait for something to do.
    idle: usize,
    is_closed: bool,
    /// The rows that waited when it closed, and their size.
    spill: Option<(Arc<File>, u64)>,
}

/// The start of one folder's rows.
struct Started<'f> {
    cutter: Cutter,
    /// The most bytes that its cutter has held, and how many blocks that has cut.
    held: usize,
    cut: u64,
    files: Arc<Mutex<FolderFiles<'f>>>,
    /// The offset and the length in the spill of the cutter's rows, if they are there.
    spilled: Option<(u64, usize)>,
}

/// The files of one folder.
struct FolderFiles<'f> {
    key: Vec<u8>,
    sequence: Option<FileSequence<'f>>,
    /// How many blocks they have, and those that wait for an earlier one.
    written: u64,
    early: BTreeMap<u64, (RowBlock, Encoded)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    // A panic fails the run, which each worker learns at its next check.
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'f> BypassState<'f> {
    /// The earliest split that a worker has reached.
    fn first_split(&self) -> u64 {
        self.splits.iter().copied().min().unwrap_or(DONE)
    }

    /// Whether there is a first parcel, and no earlier one can come.
    fn has_turn(&self) -> bool {
        self.backlog.first_key_value().is_some_and(|(first, _)| first >> 32 <= self.first_split())
    }

    /// The first parcel, if it has its turn.
    fn take_turn(&mut self) -> Option<Parcel> {
        let (_, parcel) = self.has_turn().then(|| self.backlog.pop_first())??;
        self.backlog_bytes -= parcel.len();
        Some(parcel)
    }

    /// Adds the rows of a parcel to their folders.
    fn deal(&mut self, mut parcel: Parcel, Setting { layout, format, workers, memory, .. }: &Setting) {
        let files = FileRows { roll: layout.output.roll, count: 0 };
        for (_, key, record) in parcel.records() {
            if !self.folders.contains_key(key) {
                let files =
                    FolderFiles { key: key.into(), sequence: None, written: 0, early: BTreeMap::new() };
                let (cutter, files) = (Cutter::default(), Arc::new(files.into()));
                self.folders.insert(key.into(), Started { cutter, held: 0, cut: 0, files, spilled: None });
                self.folder_bytes += FOLDER_BYTES + 2 * key.len();
            }
            let folder = self.folders.get_mut(key).expect("it has just been added");
            rows_of(record).for_each(|rows| folder.cutter.push(rows, format, files, &mut self.blocks));
            let bytes = &mut folder.cutter.block.bytes;
            if layout.output.format.is_columnar()
                && bytes.len() >= GROWING_BYTES
                && bytes.capacity() < MAPPED_BYTES
                && self.mapped_bytes < memory / 8
            {
                bytes.reserve_exact(MAPPED_BYTES - bytes.len());
                self.mapped_bytes += MAPPED_BYTES;
            }
            let sizes = self.blocks.cut.iter().chain([&folder.cutter.block]).map(|block| block.bytes.len());
            let held = sizes.fold(folder.held, usize::max);
            self.folder_bytes += held - std::mem::replace(&mut folder.held, held);
            for block in self.blocks.cut.drain(..) {
                self.ready.push_back((block, folder.cut, folder.files.clone()));
                (folder.cut, self.unwritten) = (folder.cut + 1, self.unwritten + 1);
            }
        }
        parcel.clear();
        self.spare_parcels.extend((self.spare_parcels.len() < 2 * workers).then_some(parcel));
    }

    /// Takes no more rows, and leaves its memory to the shuffle.
    fn close(&mut self, Setting { memory, temp, .. }: &Setting) -> Result<()> {
        if std::mem::replace(&mut self.is_closed, true) || self.folder_bytes <= memory / 8 {
            return Ok(());
        }
        let fail = |cause| spill_error("write", temp, cause);
        let (mut file, mut size) = (tempfile::tempfile_in(temp).map_err(fail)?, 0);
        for folder in self.folders.values_mut().filter(|folder| folder.cutter.block.count > 0) {
            let mut bytes = std::mem::take(&mut folder.cutter.block.bytes);
            bytes.splice(..0, [0; checksummed::FRAME]);
            checksummed::seal(&mut bytes);
            file.write_all(&bytes).map_err(fail)?;
            (folder.spilled, size) = (Some((size, bytes.len())), size + bytes.len() as u64);
        }
        self.spill = Some((file.into(), size));
        partita_runtime::memory::release_free();
        Ok(())
    }
}

impl<'f> Bypass<'f> {
    pub fn new(setting: Setting<'f>) -> Self {
        let encoders = (0..setting.writers).map(|_| setting.format.encoder()).collect();
        let state =
            BypassState { splits: vec![0; setting.workers], encoders, ..BypassState::default() }.into();
        Self { setting, state, changed: Condvar::new() }
    }

    /// Notes that a worker has no more rows of the splits before this one.
    pub fn reach(&self, worker: usize, split: u64) {
        lock(&self.state).splits[worker] = split;
        self.changed.notify_all();
    }

    /// Closes it.
    pub fn close(&self) -> Result<()> {
        let closed = lock(&self.state).close(&self.setting);
        self.changed.notify_all();
        closed
    }

    /// Takes a worker's parcel, leaves an empty one, and has the worker do its share. It tells whether it is still open.
    ///
    /// A worker that is ahead of the others waits here if it `may_wait`, which is false while one of them may be waiting for it.
    pub fn hand_over(&self, worker: usize, parcel: &mut Parcel, may_wait: bool) -> Result<bool> {
        let mut state = lock(&self.state);
        if let Some(position) = parcel.position() {
            state.backlog_bytes += parcel.len();
            let spare = state.spare_parcels.pop().unwrap_or_else(|| parcel.like());
            state.backlog.insert(position, std::mem::replace(parcel, spare));
        }
        self.work(state, worker, may_wait)
    }

    /// Has a worker that has mapped its last split help the others, until they have too or it closes.
    pub fn finish(&self, worker: usize) -> Result<()> {
        self.reach(worker, DONE);
        self.work(lock(&self.state), worker, true).map(drop)
    }

    fn work<'s>(
        &'s self,
        mut state: MutexGuard<'s, BypassState<'f>>,
        worker: usize,
        may_wait: bool,
    ) -> Result<bool> {
        let Setting { memory, writers, thread_group, .. } = self.setting;
        loop {
            let unwritten = state.unwritten;
            while !state.is_closed
                && state.unwritten <= writers
                && let Some(parcel) = state.take_turn()
            {
                state.deal(parcel, &self.setting);
            }
            if state.folder_bytes + state.backlog_bytes > memory {
                state.close(&self.setting)?;
            }
            if state.idle > 0
                && (state.unwritten > unwritten
                    || state.is_closed
                    || state.backlog.is_empty() && state.splits[worker] == DONE)
            {
                self.changed.notify_all();
            }
            // All wait for the first worker's rows, so it leaves the blocks to those that are idle.
            let (split, first_split) = (state.splits[worker], state.first_split());
            let left = if split == first_split && split != DONE && !state.is_closed { state.idle } else { 0 };
            if state.ready.len() > left
                && let Some(mut encoder) = state.encoders.pop()
            {
                let next = state.ready.pop_front().expect("one is ready");
                drop(state);
                let written = self.write(next, &mut encoder)?;
                state = lock(&self.state);
                state.unwritten -= written.len();
                state.encoders.push(encoder);
                state.blocks.spare.extend(written);
                state.blocks.spare.truncate(writers);
                self.changed.notify_all();
                continue;
            }
            let must_wait = match split {
                _ if state.is_closed => false,
                DONE => first_split != DONE || state.has_turn(),
                _ => state.backlog_bytes > memory / 4 && (split > first_split || state.has_turn()),
            };
            if !must_wait || !may_wait {
                return Ok(!state.is_closed);
            }
            state.idle += 1;
            state = self.changed.wait_timeout(state, PATIENCE).unwrap_or_else(PoisonError::into_inner).0;
            state.idle -= 1;
            thread_group.check()?;
        }
    }

    /// Encodes a block, and writes those of its folder whose turn has come. It gives them back empty.
    fn write(
        &self,
        (block, number, files): (RowBlock, u64, Arc<Mutex<FolderFiles<'f>>>),
        encoder: &mut BlockEncoder,
    ) -> Result<Vec<RowBlock>> {
        let (Setting { layout, format, result, .. }, encoded) = (self.setting, encoder.encode_all(&block)?);
        let (FolderFiles { key, sequence, written, early }, mut emptied) = (&mut *lock(&files), Vec::new());
        early.insert(number, (block, encoded));
        let sequence = match sequence {
            Some(sequence) => sequence,
            none => none.insert(layout.begin(format, result, key, 0)?),
        };
        while let Some((block, encoded)) = early.remove(written) {
            sequence.write(&block, encoded, encoder)?;
            emptied.push_mut(block).clear();
            *written += 1;
        }
        sequence.rest().map(|()| emptied)
    }

    /// A parcel that must cross the shuffle after all, since the bypass has closed.
    pub fn take_back(&self) -> Option<Parcel> {
        let mut state = lock(&self.state);
        state.is_closed.then(|| state.backlog.pop_first())?.map(|(_, parcel)| parcel)
    }

    /// Ends the map phase, and gives the size of its spill if it has one.
    pub fn end(&self) -> Option<u64> {
        let mut state = lock(&self.state);
        (state.encoders, state.blocks, state.spare_parcels) = Default::default();
        state.spill.as_ref().map(|(_, size)| *size)
    }

    /// The keys of the folders that it has started.
    pub fn keys(&self) -> Vec<Vec<u8>> {
        lock(&self.state).folders.keys().cloned().collect()
    }

    /// Gives a writer the rows that wait under this key, and the files that have the earlier ones.
    pub fn resume(&self, key: &[u8]) -> Result<Option<(Cutter, Option<FileSequence<'f>>)>> {
        let mut state = lock(&self.state);
        let (Some(Started { mut cutter, files, spilled, .. }), spill) =
            (state.folders.remove(key), state.spill.clone())
        else {
            return Ok(None);
        };
        drop(state);
        if let Some(((offset, len), (file, _))) = spilled.zip(spill) {
            let bytes = &mut cutter.block.bytes;
            *bytes = checksummed::read(&file, offset, len)
                .map_err(|cause| spill_error("read", self.setting.temp, cause))?;
            bytes.drain(..checksummed::FRAME);
        }
        Ok(Some((cutter, lock(&files).sequence.take())))
    }
}
