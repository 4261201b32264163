//! A batch holds emitted records end to end, on their way to the worker that will collect them.

use super::bytes::{self, PADDING};
use super::record::{HEADER, Header, SHORT_KEY, SHORT_VALUE};

/// A recycled buffer of records.
// `len` and `count` stay apart, or they are updated as one slow vector.
#[repr(C, align(64))]
pub struct Batch {
    bytes: Box<[u8]>,
    len: usize,
    /// The hash of each record's group, or 0 where the job does not combine.
    hashes: Box<[u32]>,
    count: usize,
}

impl Batch {
    /// An empty batch for `capacity` bytes of records.
    pub fn new(capacity: usize) -> Self {
        Self::with_room(capacity, capacity / HEADER)
    }

    /// An empty batch for one record of this size.
    pub fn for_one(size: usize) -> Self {
        Self::with_room(size, 1)
    }

    fn with_room(bytes: usize, records: usize) -> Self {
        let (bytes, hashes) = (vec![0; bytes + PADDING].into(), vec![0; records].into());
        Self { bytes, len: 0, hashes, count: 0 }
    }

    /// Whether a record of this size fits.
    #[inline(always)]
    pub fn fits(&self, size: usize) -> bool {
        self.len + size + PADDING <= self.bytes.len()
    }

    /// Adds a record that [`fits`](Self::fits). `head` is its key's [`bytes::head`].
    #[inline(always)]
    pub fn push(&mut self, header: Header, hash: u32, head: u128, [key, order, value]: [&[u8]; 3]) {
        let room = &mut self.bytes[self.len..];
        header.write(room);
        room[HEADER..HEADER + SHORT_KEY].copy_from_slice(&head.to_le_bytes());
        if key.len() > SHORT_KEY {
            bytes::copy(&mut room[HEADER..], key);
        }
        if !order.is_empty() {
            bytes::copy(&mut room[HEADER + key.len()..], order);
        }
        bytes::copy(&mut room[header.value_start()..], value);
        self.hashes[self.count] = hash;
        (self.len, self.count) = (self.len + header.size(), self.count + 1);
    }

    /// Adds a record with a short key, a short value and no order, or returns `None` if the batch is full. It
    /// makes no call and cannot panic, so that its caller need save no registers.
    #[inline(always)]
    pub fn push_short(&mut self, header: Header, hash: u32, head: u128, value: &[u8]) -> Option<()> {
        const WINDOW: usize = HEADER + SHORT_KEY + SHORT_VALUE;
        let window = self.bytes.get_mut(self.len..self.len.checked_add(WINDOW + PADDING)?)?;
        *self.hashes.get_mut(self.count)? = hash;
        header.write(window);
        window[HEADER..HEADER + SHORT_KEY].copy_from_slice(&head.to_le_bytes());
        bytes::copy(&mut window[header.value_start()..], value);
        (self.len, self.count) = (self.len + header.size(), self.count + 1);
        Some(())
    }

    pub fn count(&self) -> usize {
        self.count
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
        &self.hashes[..self.count]
    }

    pub fn clear(&mut self) {
        (self.len, self.count) = (0, 0);
    }
}
