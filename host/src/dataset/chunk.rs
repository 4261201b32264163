//! A *chunk* is one record of a dataset's shuffle that holds several rows of one file sequence, in order. Rows that need no sort
//! travel so, which leaves the shuffle far fewer records to sort and merge. Where chunks end changes no file.

use std::collections::HashMap;

use partita_runtime::error::Result;
use partita_table::{Rows, Stripe};

/// A chunk of no rows. Each row or stripe that is added follows its length. No packed row starts so, and a row of text has no line
/// feed.
pub const EMPTY_CHUNK: &[u8; 2] = &[partita_table::packed::NO_TAG, b'\n'];
/// It is set in the length of a stripe.
const STRIPE_FLAG: u32 = 1 << 31;
/// A chunk ends at this many bytes, which suits the shuffle's batches and the blocks of its spills.
pub const CHUNK_BYTES: usize = 24 << 10;
/// Only the first keys of a split get chunks. With many more, each would have too few rows to repay the copy.
const MOST_KEYS: usize = 256;

/// Makes one worker's chunks.
#[derive(Default)]
pub struct Chunker {
    /// The keys that have chunks, each with its rows that wait, and then spare ones.
    waiting: Vec<(Vec<u8>, Vec<u8>)>,
    indexes: HashMap<Vec<u8>, usize, foldhash::fast::RandomState>,
    most_keys: usize,
    /// Whether some split has had more keys than that.
    pub has_many_keys: bool,
    /// The chunk of a stripe that does not wait.
    alone: Vec<u8>,
}

impl Chunker {
    /// One that takes about this many `bytes` at most.
    pub fn new(bytes: usize) -> Self {
        Self { most_keys: (bytes / (2 * CHUNK_BYTES)).clamp(1, MOST_KEYS), ..Self::default() }
    }

    /// Has rows wait for the others of their key, if that has a chunk. `send` gets each record that is ready, with its key.
    #[inline(always)]
    pub fn push(
        &mut self,
        key: &[u8],
        rows: Rows,
        mut send: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        // Comparing no bytes is slow on some processors, and a job with no folders has just the empty key.
        let is_only = key.is_empty() && self.indexes.len() == 1 && self.waiting[0].0.is_empty();
        let known = if is_only { Some(0) } else { self.indexes.get(key).copied() };
        if let Some(index) = known.or_else(|| self.add(key)) {
            let (chunk, len) = (&mut self.waiting[index].1, bytes_of(rows).len());
            if chunk.len() + len > CHUNK_BYTES && chunk.len() > EMPTY_CHUNK.len() {
                send(key, chunk)?;
                chunk.truncate(EMPTY_CHUNK.len());
            }
            if len <= CHUNK_BYTES {
                append(rows, chunk);
                return Ok(());
            }
        }
        if let Rows::One(row) = rows {
            return send(key, row);
        }
        EMPTY_CHUNK[..].clone_into(&mut self.alone);
        append(rows, &mut self.alone);
        send(key, &self.alone)
    }

    fn add(&mut self, key: &[u8]) -> Option<usize> {
        self.has_many_keys |= self.indexes.len() == self.most_keys;
        let index = Some(self.indexes.len()).filter(|index| *index < self.most_keys)?;
        self.waiting.resize_with(self.waiting.len().max(index + 1), || (Vec::new(), EMPTY_CHUNK.into()));
        key.clone_into(&mut self.waiting[index].0);
        self.indexes.insert(key.into(), index);
        Some(index)
    }

    /// Sends all the rows that wait.
    pub fn flush(&mut self, mut send: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        self.indexes.clear();
        for (key, chunk) in self.waiting.iter_mut().filter(|(_, chunk)| chunk.len() > EMPTY_CHUNK.len()) {
            send(key, chunk)?;
            chunk.truncate(EMPTY_CHUNK.len());
        }
        Ok(())
    }
}

#[inline(always)]
fn bytes_of(rows: Rows<'_>) -> &[u8] {
    match rows {
        Rows::One(bytes) | Rows::Stripe(Stripe { bytes, .. }) => bytes,
    }
}

/// Appends a row or a whole stripe as a chunk holds it.
#[inline(always)]
pub(super) fn append(rows: Rows, chunk: &mut Vec<u8>) {
    let (bytes, flag) = (bytes_of(rows), if let Rows::Stripe(_) = rows { STRIPE_FLAG } else { 0 });
    chunk.extend_from_slice(&(bytes.len() as u32 | flag).to_le_bytes());
    chunk.extend_from_slice(bytes);
}

/// Takes off what [`append`] has appended first.
#[inline(always)]
pub(super) fn take<'a>(chunk: &mut &'a [u8]) -> Option<Rows<'a>> {
    let word = u32::from_le_bytes(*chunk.split_off(..size_of::<u32>())?.first_chunk()?);
    let bytes = chunk.split_off(..(word & !STRIPE_FLAG) as usize)?;
    Some(if word & STRIPE_FLAG == 0 { Rows::One(bytes) } else { Rows::Stripe(Stripe::of(bytes)) })
}

/// The rows of a record: those of a chunk, or else the record itself.
#[inline(always)]
pub fn rows_of(record: &[u8]) -> impl Iterator<Item = Rows<'_>> {
    let (mut alone, mut chunk) =
        record.strip_prefix(EMPTY_CHUNK).map_or((Some(Rows::One(record)), &[][..]), |chunk| (None, chunk));
    std::iter::from_fn(move || alone.take().or_else(|| take(&mut chunk)))
}
