//! Lists of numbered values that wait on disk. They share one nameless file, so any number of them takes
//! one file descriptor.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use partita_sdk::{Datum, Error, Result};

/// A list's values are written, and read back, about this many bytes at a time.
const BLOCK_BYTES: usize = 16 << 10;

/// The file. It is made when the first block is written.
pub struct Spool {
    folder: PathBuf,
    file: Option<File>,
    len: u64,
}

/// Values with their numbers, in the order in which they were added.
#[derive(Clone, Default)]
pub struct List {
    /// The offset, length and checksum of each block in the file.
    blocks: Vec<(u64, usize, u32)>,
    /// The entries after those: a number, the value's length plus 1 or else 0 if it is absent, and the value.
    tail: Vec<u8>,
}

impl Spool {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: None, len: 0 }
    }

    /// Frees the disk. No list may be read afterwards.
    pub fn clear(&mut self) {
        (self.file, self.len) = (None, 0);
    }

    pub fn push(&mut self, list: &mut List, number: u64, value: Datum) -> Result {
        list.tail.extend(number.to_le_bytes());
        list.tail.extend(value.optional().map_or(0, |bytes| bytes.len() as u32 + 1).to_le_bytes());
        list.tail.extend_from_slice(&value);
        if list.tail.len() >= BLOCK_BYTES {
            self.write(&list.tail).map_err(|cause| self.error("write", cause))?;
            list.blocks.push((self.len, list.tail.len(), crc32fast::hash(&list.tail)));
            self.len += list.tail.len() as u64;
            list.tail.clear();
            list.tail.shrink_to(2 * BLOCK_BYTES);
        }
        Ok(())
    }

    fn write(&mut self, block: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.write_all_at(block, self.len)
    }

    fn read(&self, (offset, len, checksum): (u64, usize, u32)) -> io::Result<Vec<u8>> {
        let mut block = vec![0; len];
        self.file.as_ref().expect("a block has been written").read_exact_at(&mut block, offset)?;
        if crc32fast::hash(&block) == checksum { Ok(block) } else { Err(io::Error::other("it is damaged")) }
    }

    fn error(&self, action: &str, cause: io::Error) -> Error {
        Error::new(format_args!("cannot {action} a temporary file in {}: {cause}", self.folder.display()))
    }
}

/// Reads a list once, from its start.
pub struct ListReader {
    blocks: std::vec::IntoIter<(u64, usize, u32)>,
    tail: Vec<u8>,
    block: Vec<u8>,
    at: usize,
}

impl ListReader {
    pub fn new(List { blocks, tail }: List) -> Self {
        Self { blocks: blocks.into_iter(), tail, block: Vec::new(), at: 0 }
    }

    /// The number of the next value, which [`take`](Self::take) then gives, or `None` at the end.
    pub fn peek(&mut self, spool: &Spool) -> Result<Option<u64>> {
        if self.at == self.block.len() {
            self.at = 0;
            self.block = match self.blocks.next() {
                Some(block) => spool.read(block).map_err(|cause| spool.error("read", cause))?,
                None => std::mem::take(&mut self.tail),
            };
        }
        Ok(self.block[self.at..].first_chunk().copied().map(u64::from_le_bytes))
    }

    pub fn take(&mut self) -> Datum<'_> {
        let (len, rest) = self.block[self.at + 8..].split_first_chunk().expect("`peek` has found an entry");
        let value = (u32::from_le_bytes(*len) as usize).checked_sub(1).map(|len| &rest[..len]);
        self.at += 12 + value.map_or(0, <[u8]>::len);
        value.into()
    }
}
