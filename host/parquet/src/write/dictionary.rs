//! Finds the different values of a column chunk, and the index of each of its values among them, if that pays.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use partita_sdk::scan;

use super::values::Values;

/// Whole numbers that lie within this range need no hash.
const WIDEST_RANGE: u64 = 1 << u16::BITS;
/// A dictionary of other values is given up at this many, or at this many bytes.
const MOST_VALUES: usize = 1 << 14;
const MOST_BYTES: usize = 1 << 20;
/// From this many values on, their repeats show whether it would come to that.
const TRIAL_VALUES: usize = 512;
const FIRST_SLOTS: usize = 256;
/// The head, the tail and the length tell values of up to this many bytes apart.
const SHORT: usize = 16;

#[derive(Clone, Copy, Default)]
struct Slot {
    head: u64,
    /// The last eight bytes of a short value that has more than eight, or the hash of a long one.
    tail: u64,
    len: u32,
    /// The index plus 1, or 0 if the slot is free.
    number: u32,
}

/// One thread's buffers for the dictionary of the chunk at hand. It depends on that chunk's values alone.
#[derive(Default)]
pub struct Dictionary {
    /// The index in the dictionary of each of the chunk's values.
    pub indexes: Vec<u16>,
    /// The index of each whole number of the range.
    by_offset: Vec<u16>,
    slots: Vec<Slot>,
    hasher: RandomState,
}

/// The least of some whole numbers, and by how much the greatest exceeds it, unless that is too much.
#[inline(always)]
fn narrow_range<const WIDTH: usize>(
    words: &[[u8; WIDTH]],
    number: impl Fn([u8; WIDTH]) -> i64,
) -> Option<(i64, usize)> {
    let (mut least, mut greatest) = (i64::MAX, i64::MIN);
    for some in words.chunks(256) {
        for word in some {
            (least, greatest) = (least.min(number(*word)), greatest.max(number(*word)));
        }
        (greatest.abs_diff(least) < WIDEST_RANGE.min(4 * words.len() as u64)).then_some(())?;
    }
    Some((least, greatest.abs_diff(least) as usize))
}

impl Dictionary {
    /// The dictionary of at least one value, unless they are smaller without.
    pub fn build(&mut self, values: &Values, are_whole: bool) -> Option<Values> {
        let mut different = values.empty();
        self.indexes.clear();
        let is_narrow = match values.width {
            4 if are_whole => self.by_range(values, |word| i32::from_le_bytes(word).into(), &mut different),
            8 if are_whole => self.by_range(values, i64::from_le_bytes, &mut different),
            _ => None,
        };
        is_narrow.or_else(|| match values.width {
            0 => self.by_hash(&values.bytes, values.spans(), &mut different),
            8 => {
                self.by_hash(&values.bytes, (0..values.count()).map(|at| 8 * at..8 * at + 8), &mut different)
            }
            width => self.by_hash(
                &values.bytes,
                (0..values.count()).map(|at| width * at..width * (at + 1)),
                &mut different,
            ),
        })?;
        // Compression finds the runs of equal values by itself, so of many values only other repeats count.
        let changes =
            || self.indexes.iter().zip(&self.indexes[1..]).map(|(a, b)| u32::from(a != b)).sum::<u32>();
        let uses = if different.count() < TRIAL_VALUES { values.count() } else { changes() as usize };
        (5 * different.count() <= 4 * uses).then_some(different)
    }

    #[inline(always)]
    fn by_range<const WIDTH: usize>(
        &mut self,
        values: &Values,
        number: impl Fn([u8; WIDTH]) -> i64,
        different: &mut Values,
    ) -> Option<()> {
        let words = values.bytes.as_chunks().0;
        let (least, range) = narrow_range(words, &number)?;
        self.indexes.extend(words.iter().map(|word| number(*word).wrapping_sub(least) as u16));
        self.by_offset.clear();
        self.by_offset.resize(range + 1, 0);
        let by_offset = &mut self.by_offset[..];
        self.indexes.iter().for_each(|offset| by_offset[usize::from(*offset)] = 1);
        // Every number is written, and only those that were seen are kept, since a branch here is hard to predict.
        different.bytes.resize(WIDTH * (range + 1), 0);
        let (entries, mut count) = (different.bytes.as_chunks_mut::<WIDTH>().0, 0);
        for (offset, seen) in by_offset.iter_mut().enumerate() {
            entries[count].copy_from_slice(&(least + offset as i64).to_le_bytes()[..WIDTH]);
            count += usize::from(std::mem::replace(seen, count as u16));
        }
        different.bytes.truncate(WIDTH * count);
        if count <= range {
            self.indexes.iter_mut().for_each(|index| *index = by_offset[usize::from(*index)]);
        }
        Some(())
    }

    /// The values lie at these `spans` of `bytes`. Loads may reach into the bytes around one, which spares them a branch.
    #[inline(always)]
    fn by_hash(
        &mut self,
        bytes: &[u8],
        spans: impl ExactSizeIterator<Item = Range<usize>>,
        different: &mut Values,
    ) -> Option<()> {
        let Self { indexes, slots, hasher, .. } = self;
        slots.clear();
        slots.resize(FIRST_SLOTS, Slot::default());
        indexes.resize(spans.len(), 0);
        for (seen, (span, index)) in spans.zip(indexes).enumerate() {
            let len = span.len();
            let head = scan::eight_from(bytes, span.start) & !u64::MAX.unbounded_shl(8 * len.min(8) as u32);
            let tail = match len {
                ..=SHORT => scan::eight_from(bytes, span.end.saturating_sub(8)) * u64::from(len > 8),
                _ => hasher.hash_one(&bytes[span.clone()]),
            };
            let wanted = Slot { head, tail, len: len as u32, number: 0 };
            let mut at = wanted.first_place(hasher);
            *index = loop {
                let slot = &slots[at & (slots.len() - 1)];
                let Some(known) = slot.number.checked_sub(1) else {
                    break add(wanted, &bytes[span], seen, (slots, hasher), different)?;
                };
                let is_alike = (slot.head == head) & (slot.tail == tail) & (slot.len == wanted.len);
                if is_alike && (len <= SHORT || *different.get(known as usize) == bytes[span.clone()]) {
                    break known as u16;
                }
                at = at.wrapping_add(1);
            };
        }
        Some(())
    }
}

impl Slot {
    #[inline(always)]
    fn first_place(self, hasher: &RandomState) -> usize {
        hasher.hash_one(u128::from(self.head) << 64 | u128::from(self.tail ^ u64::from(self.len))) as usize
    }

    fn place(self, slots: &mut [Self], hasher: &RandomState) {
        let (mut at, mask) = (self.first_place(hasher), slots.len() - 1);
        while slots[at & mask].number > 0 {
            at = at.wrapping_add(1);
        }
        slots[at & mask] = self;
    }
}

/// Gives the next index to a new `value`, which follows so many that were `seen`, unless the dictionary is given up.
#[inline(never)]
fn add(
    slot: Slot,
    value: &[u8],
    seen: usize,
    (slots, hasher): (&mut Vec<Slot>, &RandomState),
    different: &mut Values,
) -> Option<u16> {
    let index = different.count();
    // Of n values that are drawn evenly from k, about n² / 2k are repeats.
    let has_few_repeats = index >= TRIAL_VALUES && 2 * MOST_VALUES * (seen - index) < index * index;
    if has_few_repeats || index == MOST_VALUES || different.bytes.len() > MOST_BYTES {
        return None;
    }
    different.push_plain(value);
    // So few slots are taken that a search rarely needs a second.
    if 4 * index >= slots.len() {
        let taken = std::mem::replace(slots, vec![Slot::default(); 4 * slots.len()]);
        taken.into_iter().filter(|slot| slot.number > 0).for_each(|slot| slot.place(slots, hasher));
    }
    Slot { number: index as u32 + 1, ..slot }.place(slots, hasher);
    Some(index as u16)
}
