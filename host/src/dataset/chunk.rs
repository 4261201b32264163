//! A *chunk* is one record of a dataset's shuffle that holds several rows of one file sequence, in order. Rows that need no sort
//! travel so, which leaves the shuffle far fewer records to sort and merge. Where chunks end changes no file.

use std::collections::HashMap;

use partita_runtime::error::Result;

/// Starts a chunk, in which each row follows its length. No packed row starts so, and a row of text has no line feed.
const MARK: &[u8; 2] = &[partita_table::packed::NO_TAG, b'\n'];
/// A chunk ends at this many bytes, which suits the shuffle's batches and the blocks of its spills.
const CHUNK_BYTES: usize = 24 << 10;
/// Only the first keys of a split get chunks. With many more, each would have too few rows to repay the copy.
const MOST_KEYS: usize = 256;

/// Makes one worker's chunks.
#[derive(Default)]
pub struct Chunker {
    /// The keys that have chunks, each with its rows that wait, and then spare ones.
    waiting: Vec<(Vec<u8>, Vec<u8>)>,
    indexes: HashMap<Vec<u8>, usize, foldhash::fast::RandomState>,
    most_keys: usize,
}

impl Chunker {
    /// One that takes about this many `bytes` at most.
    pub fn new(bytes: usize) -> Self {
        Self { most_keys: (bytes / (2 * CHUNK_BYTES)).clamp(1, MOST_KEYS), ..Self::default() }
    }

    /// Has a row wait for the others of its key, if that has a chunk. `send` gets each record that is ready, with its key.
    #[inline(always)]
    pub fn push(
        &mut self,
        key: &[u8],
        row: &[u8],
        mut send: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        // Comparing no bytes is slow on some processors, and a job with no folders has just the empty key.
        let is_only = key.is_empty() && self.indexes.len() == 1 && self.waiting[0].0.is_empty();
        let known = if is_only { Some(0) } else { self.indexes.get(key).copied() };
        let Some(index) = known.or_else(|| self.add(key)) else { return send(key, row) };
        let chunk = &mut self.waiting[index].1;
        if chunk.len() + row.len() > CHUNK_BYTES && chunk.len() > MARK.len() {
            send(key, chunk)?;
            chunk.truncate(MARK.len());
        }
        if row.len() > CHUNK_BYTES {
            return send(key, row);
        }
        chunk.extend_from_slice(&(row.len() as u32).to_le_bytes());
        chunk.extend_from_slice(row);
        Ok(())
    }

    fn add(&mut self, key: &[u8]) -> Option<usize> {
        let index = Some(self.indexes.len()).filter(|index| *index < self.most_keys)?;
        self.waiting.resize_with(self.waiting.len().max(index + 1), || (Vec::new(), MARK.into()));
        key.clone_into(&mut self.waiting[index].0);
        self.indexes.insert(key.into(), index);
        Some(index)
    }

    /// Sends all the rows that wait.
    pub fn flush(&mut self, mut send: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        self.indexes.clear();
        for (key, chunk) in self.waiting.iter_mut().filter(|(_, chunk)| chunk.len() > MARK.len()) {
            send(key, chunk)?;
            chunk.truncate(MARK.len());
        }
        Ok(())
    }
}

/// The rows of a record: those of a chunk, or else the record itself.
#[inline(always)]
pub fn rows_of(record: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (mut alone, mut chunk) =
        record.strip_prefix(MARK).map_or((Some(record), &[][..]), |chunk| (None, chunk));
    std::iter::from_fn(move || {
        alone.take().or_else(|| {
            let len = u32::from_le_bytes(*chunk.split_off(..size_of::<u32>())?.first_chunk()?);
            chunk.split_off(..len as usize)
        })
    })
}
