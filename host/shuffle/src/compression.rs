//! Compresses the blocks of large spills with zstd.
//!
//! A compressed block is known by zstd's magic number, which is no length that a record's key can have.

use std::cell::RefCell;
use std::io;

use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::MAGICNUMBER;

/// The quickest level that has entropy coding, without which rows of a table shrink by less than half.
const LEVEL: i32 = 1;
/// A larger block holds a large record, which must not be copied once more.
const LARGEST_BLOCK: usize = 1 << 20;
/// After a block that has not shrunk by half, this many are left as they are.
const PAUSE_BLOCKS: u32 = 63;

thread_local! {
    /// All the cursors of a merge share one.
    static DECOMPRESSOR: RefCell<(Decompressor<'static>, Vec<u8>)> = RefCell::default();
}

#[derive(Default)]
pub struct BlockCompressor {
    zstd: Option<Compressor<'static>>,
    compressed: Vec<u8>,
    pause: u32,
}

impl BlockCompressor {
    /// Compresses the records of a block in place if that pays, and gives their length.
    pub fn compress(&mut self, records: &mut [u8]) -> usize {
        self.pause = self.pause.saturating_sub(1);
        if self.pause > 0 || records.len() > LARGEST_BLOCK {
            return records.len();
        }
        self.zstd = self.zstd.take().or_else(|| Compressor::new(LEVEL).ok());
        self.compressed.resize(records.len() / 2, 0);
        let Some(Ok(len)) =
            self.zstd.as_mut().map(|zstd| zstd.compress_to_buffer(records, &mut self.compressed[..]))
        else {
            self.pause = PAUSE_BLOCKS;
            return records.len();
        };
        records[..len].copy_from_slice(&self.compressed[..len]);
        len
    }
}

/// Restores the records that take the first `len` bytes of `room`, and gives their length.
pub fn decompress(room: &mut [u8], len: usize) -> io::Result<usize> {
    DECOMPRESSOR.with_borrow_mut(|(zstd, compressed)| {
        room[..len].clone_into(compressed);
        zstd.decompress_to_buffer(compressed, room)
    })
}

/// The length that the records of a block will have once they are restored, if they are compressed.
pub fn restored_len(records: &[u8]) -> Option<usize> {
    records.starts_with(&MAGICNUMBER.to_le_bytes()).then_some(())?;
    let len = zstd::zstd_safe::get_frame_content_size(records).ok()??;
    Some(len.min(LARGEST_BLOCK as u64) as usize)
}
