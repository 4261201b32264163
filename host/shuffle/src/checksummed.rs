//! The checksummed block, in which records go to disk or to another process. A block is a length and a CRC-32
//! (4 bytes each, little-endian), and then that many bytes of whole records.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::record::{HEADER, Header, tag};

/// The size of a block's length and checksum.
pub const FRAME: usize = 8;

/// The length that the block at the start of `bytes` claims, with its frame.
pub fn claimed_len(bytes: &[u8]) -> Option<usize> {
    Some(FRAME + u32::from_le_bytes(*bytes.first_chunk()?) as usize)
}

/// Whether `block` is one whole block that matches its checksum.
pub fn is_intact(block: &[u8]) -> bool {
    claimed_len(block) == Some(block.len())
        && block.len() > FRAME
        && block[4..FRAME] == crc32fast::hash(&block[FRAME..]).to_le_bytes()
}

/// The error for the block at this offset of a file, which is not intact.
pub fn damage(offset: u64) -> io::Error {
    io::Error::other(format!("the block at byte {offset} is damaged: its checksum is wrong"))
}

/// Fills in the frame at the start of `block`.
pub fn seal(block: &mut [u8]) {
    let (frame, records) = block.split_at_mut(FRAME);
    frame[..4].copy_from_slice(&(records.len() as u32).to_le_bytes());
    frame[4..].copy_from_slice(&crc32fast::hash(records).to_le_bytes());
}

/// Whether `records` is nothing but whole records, as a run holds them.
pub(super) fn holds_whole_records(mut records: &[u8]) -> bool {
    while records.len() >= HEADER {
        let header = Header::read(records);
        match records.get(header.size()..) {
            Some(rest) if header.tag & tag::MOVED == 0 && header.tag >> tag::ROOM_SHIFT == 0 => {
                records = rest
            }
            _ => return false,
        }
    }
    records.is_empty()
}

/// Reads a block of `len` bytes with its frame, and checks it.
pub fn read(file: &File, offset: u64, len: usize) -> io::Result<Vec<u8>> {
    let mut block = vec![0; len];
    file.read_exact_at(&mut block, offset)?;
    if is_intact(&block) { Ok(block) } else { Err(damage(offset)) }
}
