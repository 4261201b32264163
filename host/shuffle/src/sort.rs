//! Sorts small entries that stand for records, which stay where they are.
//!
//! An entry is a 96-bit digest of the next bytes to compare, above the record's 32-bit address. Entries with
//! equal digests get new digests from further on, past whatever they all share: first from the rest of the
//! key, then from the order bytes, then from the position.

use super::bytes;
use super::cpu::{BURST, prefetch, prefetch_close, prefetch_span};
use super::record::{ALIGN, HEADER, Header, Record, tag};

/// Up to this many tied records are compared outright.
const FEW: usize = 4;
/// Keys that tie round after round are compared outright too, which bounds the recursion.
const MAX_ROUNDS: u32 = 24;

/// The memory that sorting this many records takes.
pub fn memory(records: usize) -> usize {
    records * size_of::<u128>()
}

/// A store's records, in the order that reducers see them.
#[derive(Clone, Copy)]
pub struct Sorted<'a> {
    pub arena: &'a [u8],
    /// The store's sorted entries.
    pub entries: &'a [u128],
    /// The mean size of a record.
    pub usual_size: usize,
}

impl<'a> Sorted<'a> {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Record<'a>> {
        Some(record(self.arena, *self.entries.get(index)?))
    }

    /// Prefetches for a reader that has reached `index`.
    #[inline(always)]
    pub fn look_ahead(&self, index: usize) {
        prefetch_next_burst(self.entries, index, self.arena, self.usual_size);
        if let Some(entry) = self.entries.get(index + 3) {
            prefetch_close(self.arena, offset(*entry));
            prefetch_close(self.arena, offset(*entry) + HEADER + 12);
        }
    }

    /// The index of the first record for which `before` is false.
    pub fn partition_point(&self, before: impl Fn(Record) -> bool) -> usize {
        self.entries.partition_point(|entry| before(record(self.arena, *entry)))
    }
}

#[inline(always)]
fn offset(entry: u128) -> usize {
    entry as u32 as usize * ALIGN
}

#[inline(always)]
fn record(arena: &[u8], entry: u128) -> Record<'_> {
    Record::at(arena, offset(entry))
}

/// How a digest is divided: the partition, then `width` bytes, then 4 bits of length.
#[derive(Clone, Copy)]
pub struct DigestFormat {
    partition_bits: u32,
    width: usize,
}

impl DigestFormat {
    const BYTES_ALONE: Self = Self { partition_bits: 0, width: 11 };

    /// The format of the first round, whose digests start with the partition.
    pub fn new(partitions: u32) -> Self {
        let partition_bits = partitions.next_power_of_two().ilog2();
        Self { partition_bits, width: (92 - partition_bits as usize) / 8 }
    }

    /// The first round's entry for the record at `address`.
    #[inline(always)]
    pub fn entry(self, header: Header, padded_key: &[u8], address: u32) -> u128 {
        let digest = self.digest(padded_key, header.key_len as usize, header.tag & tag::NO_KEY == 0);
        u128::from(header.partition()).rotate_right(self.partition_bits) | digest | u128::from(address)
    }

    #[inline(always)]
    fn digest(self, padded: &[u8], len: usize, present: bool) -> u128 {
        let length = usize::from(present) + len.min(self.width + 1);
        bytes::head(padded, len.min(self.width)).swap_bytes() >> self.partition_bits | (length as u128) << 32
    }

    /// Whether the entry's field goes on beyond its digest.
    fn is_truncated(self, entry: u128) -> bool {
        (entry >> 32) as usize & 15 > self.width + 1
    }

    /// Sorts entries that [`entry`](Self::entry) made.
    pub fn sort(self, entries: &mut [u128], arena: &[u8]) {
        Round { field: SortPart::Key, depth: 0, digest_format: self, number: 0 }.sort(entries, arena);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum SortPart {
    Key,
    Order,
}

impl SortPart {
    /// The field with all that follows it, and its length.
    #[inline(always)]
    fn of(self, record: Record<'_>) -> (&[u8], usize) {
        match self {
            Self::Key => (record.padded_key(), record.header.key_len as usize),
            Self::Order => (record.padded_order(), record.header.order_len as usize),
        }
    }
}

/// One round of sorting, in which the digests are of `field` from byte `depth` on.
#[derive(Clone, Copy)]
struct Round {
    field: SortPart,
    depth: usize,
    digest_format: DigestFormat,
    number: u32,
}

impl Round {
    fn sort(self, entries: &mut [u128], arena: &[u8]) {
        entries.sort_unstable();
        let tied = |entries: &[u128], index: usize| entries[index] >> 32 == entries[index + 1] >> 32;
        let (mut start, mut prefetched) = (0, 0);
        while start + 1 < entries.len() {
            if !tied(entries, start) {
                start += 1;
                continue;
            }
            let len = 1 + (start..entries.len() - 1).take_while(|index| tied(entries, *index)).count();
            // A small tie is too short to prefetch within, so the ties after it are prefetched too.
            if prefetched < start + len.min(BURST) {
                let horizon = (start + 2 * BURST).min(entries.len() - 1);
                for index in (prefetched.max(start)..horizon).filter(|index| tied(entries, *index)) {
                    prefetch(arena, offset(entries[index]) + HEADER / 2);
                    prefetch(arena, offset(entries[index + 1]) + HEADER / 2);
                }
                prefetched = horizon;
            }
            self.break_tie(&mut entries[start..start + len], arena);
            start += len;
        }
    }

    fn break_tie(self, tie: &mut [u128], arena: &[u8]) {
        if tie.len() <= FEW || self.number == MAX_ROUNDS {
            return tie.sort_unstable_by(|a, b| record(arena, *a).compare(record(arena, *b)));
        }
        let (field, depth) = if self.digest_format.is_truncated(tie[0]) {
            (self.field, self.depth + self.digest_format.width)
        } else {
            let mut has_order = false;
            redigest(tie, arena, HEADER, |record| {
                has_order |= record.header.order_len > 0;
                u128::from(record.header.position) << 64
            });
            if self.field == SortPart::Order || !has_order {
                return tie.sort_unstable();
            }
            (SortPart::Order, 0)
        };
        let (digest_format, depth) =
            (DigestFormat::BYTES_ALONE, depth + shared_len(tie, arena, field, depth));
        redigest(tie, arena, HEADER + depth + 16, |record| {
            let (padded, len) = field.of(record);
            digest_format.digest(&padded[depth..], len - depth, true)
        });
        Self { field, depth, digest_format, number: self.number + 1 }.sort(tie, arena);
    }
}

/// Prefetches the first `span` bytes of the records that are half a burst to a whole burst after `index`.
#[inline(always)]
fn prefetch_next_burst(entries: &[u128], index: usize, arena: &[u8], span: usize) {
    const STEP: usize = BURST / 2;
    if index.is_multiple_of(STEP) {
        for entry in entries.iter().skip(index + STEP).take(STEP) {
            prefetch_span(arena, offset(*entry), span);
        }
    }
}

#[inline(always)]
fn visit<'a>(entries: &[u128], index: usize, arena: &'a [u8], span: usize) -> Record<'a> {
    prefetch_next_burst(entries, index, arena, span);
    record(arena, entries[index])
}

#[inline(always)]
fn redigest(entries: &mut [u128], arena: &[u8], span: usize, mut digest: impl FnMut(Record) -> u128) {
    for index in 0..entries.len() {
        entries[index] = digest(visit(entries, index, arena, span)) | u128::from(entries[index] as u32);
    }
}

/// How many bytes of `field`, from `depth` on, all the records share.
fn shared_len(entries: &[u128], arena: &[u8], field: SortPart, depth: usize) -> usize {
    let rest = |index| {
        let (padded, len) = field.of(visit(entries, index, arena, HEADER + depth + 64));
        &padded[depth..len]
    };
    let mut shared = rest(0);
    for index in 1..entries.len() {
        if shared.is_empty() {
            break;
        }
        shared = &shared[..bytes::common_prefix(shared, rest(index))];
    }
    shared.len()
}
