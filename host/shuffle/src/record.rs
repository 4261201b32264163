//! The layout of a record, which is the same in batches, in the store and on disk.
//!
//! A little-endian header of key length, tag, value length, order length (4 bytes each) and
//! position (8) is followed by the key, the order and the value, and padded to [`ALIGN`].

use std::cmp::Ordering;

use partita_loader::{Datum, Operand};
use partita_runtime::monitor::ThreadMonitor;

use super::bytes::{self, PADDING};

/// The size of a header.
pub const HEADER: usize = 24;
/// Records start at multiples of this, so that 32 bits address 16 GiB of them.
pub const ALIGN: usize = 4;

/// A key of up to this many bytes is handled as one number.
pub const SHORT_KEY: usize = 16;
/// A value of up to this many bytes is copied without a call.
pub const SHORT_VALUE: usize = 64;

/// The parts of a header's tag.
pub mod tag {
    /// The partition.
    pub const PARTITION: u32 = (1 << 20) - 1;
    /// The key is absent.
    pub const NO_KEY: u32 = 1 << 20;
    /// In a store: the record has moved, and this copy is to be passed over.
    pub const MOVED: u32 = 1 << 21;
    /// The value is absent.
    pub const NO_VALUE: u32 = 1 << 22;
    /// The value is a fold's state, and the order and position are its earliest record's.
    pub const STATE: u32 = 1 << 23;
    /// In a store: unless the bits from here up are 0, two to their power is the value's room.
    pub const ROOM_SHIFT: u32 = 24;
}

/// A record's fixed part.
#[derive(Debug, Clone, Copy)]
pub struct Header {
    pub key_len: u32,
    /// The partition and the [`tag`] flags.
    pub tag: u32,
    pub value_len: u32,
    pub order_len: u32,
    /// The split's number, and then the record's number in that split. It sorts in input order.
    pub position: u64,
}

impl Header {
    /// Reads the header at the start of `bytes`.
    #[inline(always)]
    pub fn read(bytes: &[u8]) -> Self {
        let words = bytes[..HEADER].as_chunks::<4>().0;
        let word = |index: usize| u32::from_le_bytes(words[index]);
        let position = u64::from(word(4)) | u64::from(word(5)) << 32;
        Self { key_len: word(0), tag: word(1), value_len: word(2), order_len: word(3), position }
    }

    /// Writes it to the start of `bytes`.
    #[inline(always)]
    pub fn write(self, bytes: &mut [u8]) {
        let words = bytes[..HEADER].as_chunks_mut::<8>().0;
        words[0] = (u64::from(self.key_len) | u64::from(self.tag) << 32).to_le_bytes();
        words[1] = (u64::from(self.value_len) | u64::from(self.order_len) << 32).to_le_bytes();
        words[2] = self.position.to_le_bytes();
    }

    /// The key's length, the partition and their flags as one number. Two records that have not moved are in
    /// one group if this and their key bytes are equal.
    #[inline(always)]
    pub fn identity(self) -> u64 {
        u64::from(self.key_len) | u64::from(self.tag & (tag::PARTITION | tag::NO_KEY | tag::MOVED)) << 32
    }

    #[inline(always)]
    pub fn partition(self) -> u32 {
        self.tag & tag::PARTITION
    }

    /// Where the value starts in the record.
    #[inline(always)]
    pub fn value_start(self) -> usize {
        HEADER + self.key_len as usize + self.order_len as usize
    }

    /// The record's size, with no spare room.
    #[inline(always)]
    pub fn size(self) -> usize {
        (self.value_start() + self.value_len as usize + ALIGN - 1) & !(ALIGN - 1)
    }

    /// How long its value may grow in a store without moving.
    #[inline(always)]
    pub fn room(self) -> usize {
        (1_usize.wrapping_shl(self.tag >> tag::ROOM_SHIFT) & !1).max(self.value_len as usize)
    }

    /// The record's size in a store.
    #[inline(always)]
    pub fn stored_size(self) -> usize {
        Self { value_len: self.room() as u32, ..self }.size()
    }
}

/// A record in a padded buffer.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub header: Header,
    /// The buffer, from the record's start.
    bytes: &'a [u8],
}

impl<'a> Record<'a> {
    /// The record that starts at `offset`.
    #[inline(always)]
    pub fn at(buffer: &'a [u8], offset: usize) -> Self {
        let bytes = &buffer[offset..];
        assert!(bytes.len() >= PADDING);
        Self { header: Header::read(bytes), bytes }
    }

    /// The whole record.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.bytes[..self.header.size()]
    }

    /// The key and the rest of the buffer, for loads that may run past the key's end.
    #[inline(always)]
    pub fn padded_key(self) -> &'a [u8] {
        &self.bytes[HEADER..]
    }

    /// The key; empty if it is absent.
    #[inline(always)]
    pub fn key_bytes(self) -> &'a [u8] {
        &self.padded_key()[..self.header.key_len as usize]
    }

    #[inline(always)]
    pub fn key(self) -> Datum<'a> {
        (self.header.tag & tag::NO_KEY == 0).then_some(self.key_bytes())
    }

    /// The order bytes and the rest of the buffer.
    #[inline(always)]
    pub fn padded_order(self) -> &'a [u8] {
        &self.padded_key()[self.header.key_len as usize..]
    }

    #[inline(always)]
    pub fn order(self) -> &'a [u8] {
        &self.padded_order()[..self.header.order_len as usize]
    }

    /// The value or the state; empty if it is absent.
    #[inline(always)]
    pub fn value_bytes(self) -> &'a [u8] {
        &self.bytes[self.header.value_start()..][..self.header.value_len as usize]
    }

    #[inline(always)]
    pub fn value(self) -> Datum<'a> {
        (self.header.tag & tag::NO_VALUE == 0).then_some(self.value_bytes())
    }

    /// Whether its value is a fold's state.
    #[inline(always)]
    pub fn is_state(self) -> bool {
        self.header.tag & tag::STATE != 0
    }

    /// Its value or its state, as a fold takes it.
    #[inline(always)]
    pub fn operand(self) -> Operand<'a> {
        if self.is_state() { Operand::State(self.value_bytes()) } else { Operand::Value(self.value()) }
    }

    /// Notes its key on the monitor.
    #[inline(always)]
    pub fn note(self, thread_monitor: &ThreadMonitor) {
        let start = self.padded_key().first_chunk().expect("buffers are padded");
        thread_monitor.note_padded_key(start, self.header.key_len as usize);
    }

    #[inline(always)]
    pub fn group(self) -> Group<'a> {
        (self.header.partition(), self.key())
    }

    #[inline(always)]
    pub fn rank(self) -> Rank {
        Rank::of(
            self.header.partition(),
            self.header.tag & tag::NO_KEY == 0,
            self.padded_key(),
            self.header.key_len as usize,
        )
    }

    /// Whether the two records have the same partition and the same key.
    #[inline(always)]
    pub fn same_group(self, other: Record) -> bool {
        let len = self.header.key_len as usize;
        self.header.identity() == other.header.identity()
            && bytes::head(self.padded_key(), len) == bytes::head(other.padded_key(), len)
            && (len <= SHORT_KEY || self.key_bytes() == other.key_bytes())
    }

    /// Whether both have equal values, or both have none.
    #[inline(always)]
    pub fn same_value(self, other: Record) -> bool {
        let len = self.header.value_len as usize;
        let head = |record: Record| bytes::head(&record.bytes[record.header.value_start()..], len);
        (self.header.value_len, self.header.tag & tag::NO_VALUE)
            == (other.header.value_len, other.header.tag & tag::NO_VALUE)
            && head(self) == head(other)
            && (len <= SHORT_KEY || self.value_bytes() == other.value_bytes())
    }

    /// Whether it comes before `other` among a key's values.
    #[inline(always)]
    pub fn precedes(self, other: Record) -> bool {
        if self.header.order_len | other.header.order_len == 0 {
            return self.header.position < other.header.position;
        }
        let head = |record: Record| {
            bytes::head(record.padded_order(), record.header.order_len as usize).swap_bytes()
        };
        if head(self) != head(other) {
            return head(self) < head(other);
        }
        (self.order(), self.header.position) < (other.order(), other.header.position)
    }

    /// The order in which reducers see records. No two records are equal in it.
    pub fn compare(self, other: Record) -> Ordering {
        let among_values =
            || if self.precedes(other) { Ordering::Less } else { other.precedes(self).cmp(&false) };
        self.group().cmp(&other.group()).then_with(among_values)
    }
}

/// A partition and a key. Groups are reduced in this type's order.
pub type Group<'a> = (u32, Datum<'a>);

/// The partition and the first key bytes of a [`Group`], as one number that is quick to compare. Unequal
/// ranks are in the order of their groups.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u128);

impl Rank {
    /// After every group.
    pub const END: Self = Self(u128::MAX);
    const KEY_BYTES: usize = 12;

    #[inline(always)]
    fn of(partition: u32, has_key: bool, padded_key: &[u8], len: usize) -> Self {
        let start = bytes::head(padded_key, len.min(Self::KEY_BYTES)).swap_bytes();
        let length = usize::from(has_key) + len.min(Self::KEY_BYTES + 1);
        Self(u128::from(partition) << 104 | start >> 24 | length as u128)
    }

    /// The rank of any group.
    pub fn of_group((partition, key): Group) -> Self {
        let bytes = key.unwrap_or_default();
        Self::of(partition, key.is_some(), &bytes::head_near(bytes, &[]).to_le_bytes(), bytes.len())
    }

    /// Whether it holds the whole key, so that an equal rank means the same group.
    #[inline(always)]
    pub fn is_whole(self) -> bool {
        usize::from(self.0 as u8) <= Self::KEY_BYTES + 1
    }
}
