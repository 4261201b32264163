//! Keeps the hashes of keys in a temporary file, in parts that each fit in memory.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use partita_runtime::error::{IoContext, Result};

use crate::engine::Position;

/// A key's hash, and the position of its row.
const ENTRY_BYTES: usize = 32;
const CHUNK_BYTES: usize = 16 << 10;

pub struct KeyParts {
    file: File,
    temp: PathBuf,
    len: AtomicU64,
    pub count: usize,
}

/// What one thread has for each part: the entries that wait, and the offsets of the chunks that it has written.
#[derive(Default)]
pub struct PartBuffers(Vec<(Vec<u8>, Vec<u64>)>);

impl PartBuffers {
    /// How many entries it has.
    pub fn count(&self) -> u64 {
        self.0
            .iter()
            .map(|(waiting, chunks)| ((waiting.len() + chunks.len() * CHUNK_BYTES) / ENTRY_BYTES) as u64)
            .sum()
    }
}

impl KeyParts {
    pub fn new(count: usize, temp: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(temp).cannot("make a temporary file in", temp)?;
        Ok(Self { file, temp: temp.into(), len: 0.into(), count })
    }

    pub fn push(
        &self,
        PartBuffers(parts): &mut PartBuffers,
        hash: u128,
        (file, position): Position,
    ) -> Result<()> {
        parts.resize_with(self.count, Default::default);
        let (waiting, chunks) = &mut parts[(((hash >> 64) * self.count as u128) >> 64) as usize];
        waiting.extend(
            [hash, (file as u128) << 64 | u128::from(position)].map(u128::to_le_bytes).as_flattened(),
        );
        if waiting.len() == CHUNK_BYTES {
            let offset = *chunks.push_mut(self.len.fetch_add(CHUNK_BYTES as u64, Relaxed));
            self.file.write_all_at(waiting, offset).cannot("write a temporary file in", &self.temp)?;
            waiting.clear();
        }
        Ok(())
    }

    /// Gives `each` the entries that any thread has `written` to one part.
    pub fn read(
        &self,
        written: &[PartBuffers],
        part: usize,
        mut each: impl FnMut(u128, Position),
    ) -> Result<()> {
        let mut give = |entries: &[u8]| {
            for entry in entries.as_chunks::<ENTRY_BYTES>().0 {
                let [hash, place] = [0, 1].map(|half| u128::from_le_bytes(entry.as_chunks().0[half]));
                each(hash, ((place >> 64) as usize, place as u64));
            }
        };
        let mut chunk = vec![0; CHUNK_BYTES];
        for (waiting, chunks) in written.iter().filter_map(|own| own.0.get(part)) {
            for offset in chunks {
                self.file
                    .read_exact_at(&mut chunk, *offset)
                    .cannot("read a temporary file in", &self.temp)?;
                give(&chunk);
            }
            give(waiting);
        }
        Ok(())
    }
}
