//! Numbers the different values that some columns have together, a frame at a time.

use std::hash::BuildHasher;
use std::hint::{black_box, select_unpredictable};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{Array, Encoding, Field, Physical, Values, packed};

/// No row has this group.
pub const NO_GROUP: u32 = 0;
/// The bytes of a short identity, which is one word.
const SHORT: u32 = u128::BITS / 8;
/// A table of this many slots has few keys that must look beyond their first.
const FIRST_SLOTS: usize = 1 << 10;
/// A table of up to this many bytes stays in a core's cache.
const CACHED_BYTES: usize = 256 << 10;
/// The most by which numbers may differ that are found with no hash.
const DENSE_RANGE: usize = 1 << 22;
/// It is added to the length of an identity that holds only in its frame. No frame has fields enough to reach it otherwise.
const LOCAL: u32 = 1 << 24;
const RECENT_SLOTS: usize = 1 << 10;
/// The tag of a missing field. No packed field has it.
const MISSING: u8 = 1;

/// Rows share a group only if their fields have the same bytes and encodings. Together, those are a row's *identity*.
#[derive(Default)]
pub struct GroupIndex {
    /// The groups whose identities are short, by linear probing, and how many they are. Unlike hashbrown's table, this one can be
    /// fetched for many rows at once. From 200,000 groups on, making and finding identities takes three quarters of the time in which
    /// hashbrown finds ready ones. With few groups it takes twice that time, which is 3 ns more for a row.
    short: Vec<Slot>,
    short_count: usize,
    /// The others, each after the start and the end of its identity in `long_bytes`.
    long: HashTable<[u32; 3]>,
    long_bytes: Vec<u8>,
    /// The groups that are known of one column of whole numbers, by their distance from the `base`. That needs no hash.
    dense: Vec<u32>,
    base: Option<u64>,
    hasher: RandomState,
    /// Each row's identity if that is short, and its length.
    words: Vec<u128>,
    lens: Vec<u32>,
    hashes: Vec<u32>,
    /// The groups of some local identities of the frame at hand. Strings from a dictionary then need no hash and no comparison.
    recent: Vec<Slot>,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    identity: [u8; SHORT as usize],
    group: u32,
}

impl Slot {
    /// Reads both its ends, which may lie in two lines of the cache.
    #[inline(always)]
    fn ends(&self) -> u64 {
        u64::from(self.identity[0]) ^ u64::from(self.group)
    }
}

/// Brings the entries with these `indexes` into the cache, by reading a `word` of each. The loads have no branch between them, so their
/// misses overlap.
#[inline(always)]
pub fn fetch<T>(entries: &[T], indexes: impl Iterator<Item = usize>, word: impl Fn(&T) -> u64) {
    if size_of_val(entries) > CACHED_BYTES {
        black_box(indexes.fold(0, |all, index| all ^ word(&entries[index])));
    }
}

/// Whether an identity of this length is local, and whole in its word.
#[inline(always)]
fn is_local(len: u32) -> bool {
    len >= LOCAL && len % LOCAL <= SHORT
}

/// The slot that has this identity, or else the free one for it.
#[inline(always)]
fn probe(slots: &[Slot], identity: u128, hash: u32) -> usize {
    let mut at = hash as usize & (slots.len() - 1);
    while u128::from_le_bytes(slots[at].identity) != identity && slots[at].group != NO_GROUP {
        at = (at + 1) & (slots.len() - 1);
    }
    at
}

/// Adds to each of so many identities the tagged field that `field_of` gives for its row, with that field's length.
#[inline(always)]
fn append(
    (words, lens, rows): (&mut Vec<u128>, &mut Vec<u32>, usize),
    is_first: bool,
    field_of: impl Fn(usize) -> (u128, u32),
) {
    let all = words[..rows].iter_mut().zip(&mut lens[..rows]).enumerate();
    if is_first {
        return all.for_each(|(row, (word, len))| (*word, *len) = field_of(row));
    }
    for (row, (word, len)) in all {
        let (field, added) = field_of(row);
        *word |= field.wrapping_shl(len.wrapping_mul(8));
        *len = len.saturating_add(added);
    }
}

/// Like [`append`], for an array that may have nulls.
#[inline(always)]
fn append_values(
    identities: (&mut Vec<u128>, &mut Vec<u32>, usize),
    (values, is_first): (&Physical, bool),
    field_of: impl Fn(usize) -> (u128, u32),
) {
    match &values.nulls {
        Some(nulls) => append(
            identities,
            is_first,
            #[inline(always)]
            |row| select_unpredictable(nulls.is_null(row), (0, 1), field_of(row)),
        ),
        None => append(identities, is_first, field_of),
    }
}

/// Like [`tagged`], for a view. A long value is known by its place in the array, which marks the identity as local.
#[inline(always)]
fn viewed(view: u128, long_value: impl FnOnce() -> (u128, u32)) -> (u128, u32) {
    let (len, buffer, offset) = (view as u32, (view >> 64) as u32, (view >> 96) as u32);
    if len as usize <= packed::INLINE {
        (view >> 32 << 8 | u128::from(packed::tag(Encoding::Binary, len as usize)), len + 1)
    } else if len >= SHORT && len <= u16::MAX.into() && buffer <= u8::MAX.into() {
        let place = u64::from(offset) << 24 | u64::from(len) << 8 | u64::from(buffer);
        (u128::from(place << 8 | u64::from(packed::NO_TAG)), LOCAL + 8)
    } else {
        long_value()
    }
}

/// A field as it is packed, and its length. Both mean nothing if that is more than `SHORT`.
#[inline(always)]
fn tagged(Field { bytes, encoding }: Field, source: &[u8]) -> (u128, u32) {
    let len = bytes.len().min(SHORT as usize);
    let own = packed::padded(bytes, source) & !u128::MAX.wrapping_shl(8 * len as u32);
    let tag = if encoding == Encoding::Missing { MISSING } else { packed::tag(encoding, len) };
    (own << 8 | u128::from(tag), len as u32 + 1)
}

#[cold]
#[inline(never)]
fn tagged_slowly(column: &Array, row: usize) -> (u128, u32) {
    tagged(column.field(row), &[])
}

/// Like [`tagged`]. A long field that was computed, and so may be shared by many rows, is known by its address.
#[inline(always)]
fn tagged_or_local(field @ Field { bytes, encoding }: Field, source: &[u8]) -> (u128, u32) {
    let address = bytes.as_ptr().addr() as u64;
    if (SHORT as usize..256).contains(&bytes.len())
        && !source.as_ptr_range().contains(&bytes.as_ptr())
        && address < 1 << 48
    {
        let place = address << 16 | (bytes.len() as u64) << 8 | encoding as u64;
        return (u128::from(place) << 8 | u128::from(packed::NO_TAG), LOCAL + 9);
    }
    tagged(field, source)
}

/// Like [`tagged`], for a value of a fixed width, without its trailing zero bytes.
#[inline(always)]
fn trimmed(value: u64) -> (u128, u32) {
    let len = 8 - value.leading_zeros() / 8;
    (u128::from(value) << 8 | u128::from(packed::tag(Encoding::Binary, len as usize)), len + 1)
}

#[inline(always)]
fn number_at(numbers: &Physical, row: usize) -> u64 {
    packed::head(numbers.bytes(row)) as u64
}

impl GroupIndex {
    /// How many groups it has.
    pub fn count(&self) -> usize {
        self.short_count + self.long.len()
    }

    /// About how much memory it needs for them.
    pub fn size(&self) -> usize {
        self.short_count * 4 * size_of::<Slot>()
            + self.long.len() * 24
            + self.long_bytes.len()
            + size_of_val(&*self.dense)
    }

    /// Forgets all groups.
    pub fn clear(&mut self) {
        self.short.fill(Slot::default());
        self.short_count = 0;
        self.long.clear();
        self.long_bytes.clear();
        (self.dense, self.base) = (Vec::new(), None);
    }

    fn identify(&mut self, columns: &[Array], rows: usize, source: &[u8]) {
        let Self { words, lens, .. } = self;
        if columns.is_empty() {
            words.clear();
            lens.clear();
        }
        words.resize(rows, 0);
        lens.resize(rows, 0);
        for (index, column) in columns.iter().enumerate() {
            let (identities, is_first) = ((&mut *words, &mut *lens, rows), index == 0);
            match column {
                Array::Arrow(_, values @ Physical { values: Values::Fixed(bytes, 8), .. }) => {
                    let all = &bytes.as_chunks().0[..rows];
                    append_values(identities, (values, is_first), |row| {
                        trimmed(u64::from_le_bytes(all[row]))
                    });
                }
                Array::Arrow(_, values @ Physical { values: Values::Fixed(bytes, 4), .. }) => {
                    let all = &bytes.as_chunks().0[..rows];
                    append_values(identities, (values, is_first), |row| {
                        trimmed(u32::from_le_bytes(all[row]).into())
                    });
                }
                Array::Arrow(_, values @ Physical { values: Values::Views(views), .. }) => {
                    let all = &views.views()[..rows];
                    append_values(
                        identities,
                        (values, is_first),
                        #[inline(always)]
                        |row| viewed(all[row], || tagged_slowly(column, row)),
                    );
                }
                Array::Fields(fields) => append(
                    identities,
                    is_first,
                    #[inline(always)]
                    |row| tagged_or_local(fields[row], source),
                ),
                _ => append(identities, is_first, |row| tagged(column.field(row), source)),
            }
        }
    }

    /// Gives each of so many `rows` its group, from 1 in the order in which they first come. A new group is made only if `admit`
    /// agrees for its row, which otherwise gets `NO_GROUP`. Most fields of text lie in `source`.
    #[inline(always)]
    pub fn find_all(
        &mut self,
        (columns, rows, source): (&[Array], usize, &[u8]),
        found: &mut Vec<u32>,
        mut admit: impl FnMut(usize) -> bool,
    ) {
        self.make_room();
        if let [Array::Arrow(_, numbers)] = columns
            && self.find_dense(numbers, found)
        {
            let uncached = Vec::from_iter((0..rows).filter(|row| found[*row] == NO_GROUP));
            let hash = |row: &usize| self.hasher.hash_one(trimmed(number_at(numbers, *row)).0) as u32;
            fetch(
                &self.short,
                uncached.iter().map(|row| hash(row) as usize & (self.short.len() - 1)),
                Slot::ends,
            );
            uncached.into_iter().for_each(|row| found[row] = self.find_uncached(numbers, row, || admit(row)));
            return;
        }
        self.identify(columns, rows, source);
        let Self { short, hasher, words, hashes, recent, .. } = self;
        recent.clear();
        hashes.clear();
        hashes.extend(words.iter().map(|word| hasher.hash_one(word) as u32));
        fetch(short, hashes.iter().map(|hash| *hash as usize & (short.len() - 1)), Slot::ends);
        found.resize(rows, NO_GROUP);
        let mut row = 0;
        while let Some(other) = self.find_known(row, found) {
            found[other] = match self.lens[other] {
                ..=SHORT => self.add_short(self.words[other], self.hashes[other], || admit(other)),
                _ => self.find_long((columns, other, source), || admit(other)),
            };
            row = other + 1;
        }
    }

    /// The index in `dense` of a number. That of the null is 0.
    #[inline(always)]
    fn offset(number: u64, base: u64) -> usize {
        number.wrapping_sub(base).saturating_add(1) as usize
    }

    /// Gives each row the group that `dense` has for it, unless the values are no numbers or are too far apart for that.
    fn find_dense(&mut self, numbers: &Physical, found: &mut Vec<u32>) -> bool {
        let Values::Fixed(bytes, width @ (4 | 8)) = &numbers.values else { return false };
        let Some(first) = (0..bytes.len() / width).find(|row| !numbers.is_null(*row)) else { return false };
        let base = *self.base.get_or_insert(number_at(numbers, first) & !(DENSE_RANGE as u64 - 1));
        let offset = |number: u64| Self::offset(number, base).min(DENSE_RANGE + 1) as u32;
        found.clear();
        match width {
            4 => {
                found.extend(bytes.as_chunks().0.iter().map(|word| offset(u32::from_le_bytes(*word).into())))
            }
            _ => found.extend(bytes.as_chunks().0.iter().map(|word| offset(u64::from_le_bytes(*word)))),
        }
        numbers.nulls.iter().for_each(|nulls| (!nulls.inner()).set_indices().for_each(|row| found[row] = 0));
        let greatest = found.iter().fold(0, |greatest, offset| greatest.max(*offset)) as usize;
        // It may take about as much memory as the slots.
        if greatest > DENSE_RANGE.min(16 * self.short_count + FIRST_SLOTS) {
            return false;
        }
        self.dense.resize(self.dense.len().max(greatest + 1), NO_GROUP);
        let dense = &self.dense[..];
        found.iter_mut().for_each(|entry| *entry = dense[*entry as usize]);
        true
    }

    /// Finds the group of a row that is not cached in `dense` yet, and caches it.
    #[inline(always)]
    fn find_uncached(&mut self, numbers: &Physical, row: usize, admit: impl FnOnce() -> bool) -> u32 {
        let number = (!numbers.is_null(row)).then(|| number_at(numbers, row));
        let word = number.map_or(0, |number| trimmed(number).0);
        let hash = self.hasher.hash_one(word) as u32;
        let group = match self.short[probe(&self.short, word, hash)].group {
            NO_GROUP => self.add_short(word, hash, admit),
            known => known,
        };
        self.dense[number.map_or(0, |number| Self::offset(number, self.base.unwrap_or(0)))] = group;
        group
    }

    /// Finds the groups of the rows from the `first` on, up to one whose identity is new or long. It gives the index of that.
    #[inline(always)]
    fn find_known(&self, first: usize, found: &mut [u32]) -> Option<usize> {
        let rows = self.words[first..]
            .iter()
            .zip(&self.lens[first..])
            .zip(&self.hashes[first..])
            .zip(&mut found[first..]);
        for (row, (((word, len), hash), found)) in (first..).zip(rows) {
            *found = match *len {
                ..=SHORT => self.short[probe(&self.short, *word, *hash)].group,
                _ => match self.recent.get(*hash as usize % RECENT_SLOTS) {
                    Some(slot) if is_local(*len) && u128::from_le_bytes(slot.identity) == *word => slot.group,
                    _ => NO_GROUP,
                },
            };
            if *found == NO_GROUP {
                return Some(row);
            }
        }
        None
    }

    /// Keeps at least three of five slots free.
    #[inline(always)]
    fn make_room(&mut self) {
        if 5 * self.short_count >= 2 * self.short.len() {
            let slots = vec![Slot::default(); FIRST_SLOTS.max(2 * self.short.len())];
            for slot in
                std::mem::replace(&mut self.short, slots).into_iter().filter(|slot| slot.group != NO_GROUP)
            {
                let identity = u128::from_le_bytes(slot.identity);
                let at = probe(&self.short, identity, self.hasher.hash_one(identity) as u32);
                self.short[at] = slot;
            }
        }
    }

    #[inline(always)]
    fn add_short(&mut self, identity: u128, hash: u32, admit: impl FnOnce() -> bool) -> u32 {
        if !admit() {
            return NO_GROUP;
        }
        let (at, group) = (probe(&self.short, identity, hash), self.count() as u32 + 1);
        (self.short[at], self.short_count) =
            (Slot { identity: identity.to_le_bytes(), group }, self.short_count + 1);
        self.make_room();
        group
    }

    #[inline(always)]
    fn find_long(&mut self, at @ (_, row, _): (&[Array], usize, &[u8]), admit: impl FnOnce() -> bool) -> u32 {
        let group = self.find_by_bytes(at, admit);
        if is_local(self.lens[row]) {
            self.recent.resize(RECENT_SLOTS, Slot::default());
            self.recent[self.hashes[row] as usize % RECENT_SLOTS] =
                Slot { identity: self.words[row].to_le_bytes(), group };
        }
        group
    }

    #[inline(always)]
    fn find_by_bytes(
        &mut self,
        (columns, row, source): (&[Array], usize, &[u8]),
        admit: impl FnOnce() -> bool,
    ) -> u32 {
        let next = self.count() as u32 + 1;
        let Self { long, long_bytes, hasher, .. } = self;
        let start = long_bytes.len();
        for column in columns {
            match column.field(row) {
                Field { encoding: Encoding::Missing, .. } => long_bytes.push(MISSING),
                field => packed::push_near(field, source, long_bytes),
            }
        }
        let (identity, of) =
            (&long_bytes[start..], |[start, end, _]: &[u32; 3]| &long_bytes[*start as usize..*end as usize]);
        let hash = hasher.hash_one(identity);
        let known = long.find(hash, |known| of(known) == identity).map(|[.., group]| *group);
        if known.is_some() || !admit() {
            long_bytes.truncate(start);
            return known.unwrap_or(NO_GROUP);
        }
        long.insert_unique(hash, [start as u32, long_bytes.len() as u32, next], |known| {
            hasher.hash_one(of(known))
        });
        next
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::Arc;

    use arrow_array::{BinaryViewArray, Int64Array, UInt32Array};

    use super::*;
    use crate::Arena;

    #[test]
    fn whole_numbers_keep_their_groups_however_far_apart_they_are() {
        let (mut random, arena) = (fastrand::Rng::with_seed(1), Arena::default());
        let (mut index, mut groups, mut found) = (GroupIndex::default(), HashMap::new(), Vec::new());
        for range in [0..9, 0..5000, -3..3, 0..20_000, 0..i64::MAX, 0..20_000] {
            let numbers =
                Vec::from_iter((0..3000).map(|_| (random.u8(..) > 9).then(|| random.i64(range.clone()))));
            let column = Array::of_arrow(Arc::new(Int64Array::from(numbers.clone())), &arena);
            index.find_all((&[column], numbers.len(), &[]), &mut found, |_| true);
            for (number, group) in numbers.into_iter().zip(&found) {
                let next = groups.len() as u32 + 1;
                assert_eq!(group, groups.entry(number).or_insert(next));
            }
        }
    }

    #[test]
    fn long_strings_keep_their_groups_when_the_same_places_hold_others() {
        let (mut random, arena) = (fastrand::Rng::with_seed(1), Arena::default());
        let (mut index, mut groups, mut found) = (GroupIndex::default(), HashMap::new(), Vec::new());
        for _ in 0..20 {
            let dictionary =
                BinaryViewArray::from_iter_values((0..30).map(|_| format!("{:020}", random.u8(..60))));
            let rows = UInt32Array::from_iter_values((0..500).map(|_| random.u32(..30)));
            let column = Array::of_arrow(arrow_select::take::take(&dictionary, &rows, None).unwrap(), &arena);
            index.find_all((std::slice::from_ref(&column), 500, &[]), &mut found, |_| true);
            for (row, group) in found.iter().enumerate() {
                let next = groups.len() as u32 + 1;
                assert_eq!(group, groups.entry(column.field(row).bytes.to_vec()).or_insert(next));
            }
        }
    }

    #[test]
    fn rows_share_a_group_just_if_their_fields_are_the_same() {
        let (mut random, arena) = (fastrand::Rng::with_seed(1), Arena::default());
        let (mut index, mut groups, mut found) = (GroupIndex::default(), HashMap::new(), Vec::new());
        let source = [&[0; 20][..], &[1; 20], &[0; 20]].concat();
        for _ in 0..40 {
            let mut bytes = || {
                &source[random.usize(18..22)..][..random.choice([0, 1, 2, 12, 13, 15, 16, 17, 18]).unwrap()]
            };
            let (views, texts): (Vec<_>, Vec<_>) = (0..500).map(|_| (bytes(), bytes())).unzip();
            let kinds = [Field::text, Field::string, |_| Field::MISSING];
            let numbers =
                (0..500).map(|_| random.choice([None, Some(0), Some(1), Some(256), Some(-1)]).unwrap());
            let columns = [
                Array::of_arrow(Arc::new(Int64Array::from_iter(numbers)), &arena),
                Array::of_arrow(
                    Arc::new(BinaryViewArray::from_iter(
                        views.iter().map(|view| random.bool().then_some(view)),
                    )),
                    &arena,
                ),
                Array::Fields(texts.iter().map(|text| random.choice(kinds).unwrap()(text)).collect()),
            ];
            index.find_all((&columns, 500, &source), &mut found, |_| true);
            for (row, group) in found.iter().enumerate() {
                let (fields, next) = (
                    columns.each_ref().map(|column| format!("{:?}", column.field(row))),
                    groups.len() as u32 + 1,
                );
                assert_eq!(group, groups.entry(fields).or_insert(next));
            }
        }
    }
}
