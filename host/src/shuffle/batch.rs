//! Records side by side, as they cross a channel.

use super::bytes::{self, PADDING};
use super::record::{HEADER, Header};

/// A recycled buffer of records.
pub struct Batch {
    bytes: Vec<u8>,
    len: usize,
    /// The hash of each record's group, or 0 where the job does not combine.
    hashes: Vec<u32>,
}

/// A record on its way into a [`Batch`].
#[derive(Clone, Copy)]
pub struct Emission<'a> {
    pub header: Header,
    /// The key's [`bytes::head`].
    pub head: u128,
    pub key: &'a [u8],
    pub order: &'a [u8],
    pub value: &'a [u8],
    pub hash: u32,
}

impl Batch {
    /// An empty batch for `capacity` bytes of records.
    pub fn new(capacity: usize) -> Self {
        Self { bytes: vec![0; capacity + PADDING], len: 0, hashes: Vec::new() }
    }

    /// Whether a record of this size fits.
    #[inline(always)]
    pub fn fits(&self, size: usize) -> bool {
        self.len + size + PADDING <= self.bytes.len()
    }

    /// Adds a record that [`fits`](Self::fits).
    #[inline(always)]
    pub fn push(&mut self, record: Emission) {
        let room = &mut self.bytes[self.len..];
        record.header.write(room);
        room[HEADER..HEADER + 16].copy_from_slice(&record.head.to_le_bytes());
        if record.key.len() > 16 {
            bytes::copy(&mut room[HEADER..], record.key);
        }
        if !record.order.is_empty() {
            bytes::copy(&mut room[HEADER + record.key.len()..], record.order);
        }
        bytes::copy(&mut room[record.header.value_start()..], record.value);
        self.len += record.header.size();
        self.hashes.push(record.hash);
    }

    /// The records' bytes.
    pub fn records(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    /// The records' bytes and their padding.
    pub fn padded(&self) -> &[u8] {
        &self.bytes
    }

    /// One hash for each record.
    pub fn hashes(&self) -> &[u32] {
        &self.hashes
    }

    /// Empties it.
    pub fn clear(&mut self) {
        self.len = 0;
        self.hashes.clear();
    }
}
