//! A *chunk* is one record of a dataset's shuffle: some rows of one file sequence, in order, each after its length. Rows that need no
//! sort travel so, which leaves the shuffle far fewer records to sort and merge. Where chunks end changes no file.

use std::collections::HashMap;

use crate::error::Result;

/// A chunk ends at this many bytes, which suits the shuffle's batches and the blocks of its spills.
const CHUNK_BYTES: usize = 24 << 10;
/// What a key takes beside its bytes and its rows.
const KEY_BYTES: usize = 128;

/// Makes one worker's chunks.
#[derive(Default)]
pub struct Chunker {
    /// Each key that has had a row, and the rows of it that wait.
    waiting: Vec<(Vec<u8>, Vec<u8>)>,
    indexes: HashMap<Vec<u8>, usize, foldhash::fast::RandomState>,
    /// The index in `waiting` of the latest row's key.
    latest: usize,
    /// How much memory all that takes, and may take.
    bytes: usize,
    most_bytes: usize,
}

impl Chunker {
    pub fn new(most_bytes: usize) -> Self {
        Self { most_bytes, ..Self::default() }
    }

    /// Has a row wait for the others of its key. `send` gets each chunk that is ready, with its key.
    #[inline(always)]
    pub fn push(
        &mut self,
        key: &[u8],
        row: &[u8],
        mut send: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        if self.waiting.get(self.latest).is_none_or(|(latest, _)| latest != key) {
            self.latest = self.indexes.get(key).copied().unwrap_or_else(|| {
                self.bytes += KEY_BYTES + 2 * key.len();
                self.waiting.push((key.into(), Vec::new()));
                *self.indexes.entry(key.into()).or_insert(self.waiting.len() - 1)
            });
        }
        let chunk = &mut self.waiting[self.latest].1;
        self.bytes -= chunk.capacity();
        chunk.extend_from_slice(&(row.len() as u32).to_le_bytes());
        chunk.extend_from_slice(row);
        self.bytes += chunk.capacity();
        if chunk.len() >= CHUNK_BYTES {
            send(key, chunk)?;
            chunk.clear();
        }
        if self.bytes > self.most_bytes { self.flush(send) } else { Ok(()) }
    }

    /// Sends all the rows that wait.
    #[inline(never)]
    pub fn flush(&mut self, mut send: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        self.indexes.clear();
        self.bytes = 0;
        self.waiting
            .drain(..)
            .filter(|(_, chunk)| !chunk.is_empty())
            .try_for_each(|(key, chunk)| send(&key, &chunk))
    }
}

/// The rows of a chunk.
#[inline(always)]
pub fn rows_of(mut chunk: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let len = u32::from_le_bytes(*chunk.split_off(..size_of::<u32>())?.first_chunk()?);
        chunk.split_off(..len as usize)
    })
}
