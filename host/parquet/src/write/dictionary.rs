//! Finds the index of a value in a column chunk's dictionary by the value's text or bytes, so that a repeated value
//! is never parsed.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use partita_sdk::scan;

const FIRST_SLOTS: usize = 256;
/// The head, the tail and the length tell texts of up to this many bytes apart.
const SHORT: usize = 16;

/// What is compared of a text.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Key {
    head: u64,
    /// The last eight bytes of a short text that has more than eight, or the hash of a long one.
    tail: u64,
    /// Twice the length, plus 1 for a binary field, whose bytes may be those of some text too.
    len: u32,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    key: Key,
    /// The index plus 1, or 0 if the slot is free.
    number: u32,
    /// Where a long text starts among the dictionary's.
    start: u32,
}

#[derive(Default)]
pub struct Dictionary {
    slots: Vec<Slot>,
    long_texts: Vec<u8>,
    count: u32,
    hasher: RandomState,
}

impl Dictionary {
    /// Makes it empty, and ready for up to `most_values`.
    pub fn clear(&mut self, most_values: usize) {
        self.slots.clear();
        self.slots.resize(FIRST_SLOTS.min(4 * most_values), Slot::default());
        self.long_texts.clear();
        self.count = 0;
    }

    /// The key of a field of `text`. Loads may reach into the text around it, which spares them a branch.
    #[inline(always)]
    pub fn key(&self, text: &[u8], field: Range<usize>, is_binary: bool) -> Key {
        let len = field.len();
        let head = scan::eight_from(text, field.start) & !u64::MAX.unbounded_shl(8 * len.min(8) as u32);
        let tail = match len {
            ..=SHORT => scan::eight_from(text, field.end.saturating_sub(8)) * u64::from(len > 8),
            _ => self.hasher.hash_one(&text[field]),
        };
        Key { head, tail, len: (len as u32) << 1 | u32::from(is_binary) }
    }

    #[inline(always)]
    fn first_slot(&self, key: Key) -> usize {
        self.hasher.hash_one(u128::from(key.head) << 64 | u128::from(key.tail ^ u64::from(key.len))) as usize
    }

    /// The index of `field`, which has this key.
    #[inline(always)]
    pub fn find(&self, key: Key, field: &[u8]) -> Option<u32> {
        let mut at = self.first_slot(key);
        loop {
            let slot = &self.slots[at & (self.slots.len() - 1)];
            let index = slot.number.checked_sub(1)?;
            if slot.key == key
                && (field.len() <= SHORT || self.long_texts[slot.start as usize..].starts_with(field))
            {
                return Some(index);
            }
            at = at.wrapping_add(1);
        }
    }

    /// Gives the next index to a field that it lacks.
    pub fn add(&mut self, key: Key, field: &[u8]) -> u32 {
        self.count += 1;
        // So few slots are taken that a search rarely needs a second.
        if 4 * self.count as usize > self.slots.len() {
            let slots = vec![Slot::default(); 4 * self.slots.len()];
            std::mem::replace(&mut self.slots, slots)
                .into_iter()
                .filter(|slot| slot.number > 0)
                .for_each(|slot| self.place(slot));
        }
        self.place(Slot { key, number: self.count, start: self.long_texts.len() as u32 });
        if field.len() > SHORT {
            self.long_texts.extend_from_slice(field);
        }
        self.count - 1
    }

    fn place(&mut self, slot: Slot) {
        let (mut at, mask) = (self.first_slot(slot.key), self.slots.len() - 1);
        while self.slots[at & mask].number > 0 {
            at = at.wrapping_add(1);
        }
        self.slots[at & mask] = slot;
    }
}
