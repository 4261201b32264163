//! Numbers the different values that some columns have together, a frame at a time.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::{Array, Encoding, Field, Physical, Values, packed};

/// No row has this group.
pub const NO_GROUP: u32 = 0;
/// The bytes of a short identity, which is one word.
const SHORT: u32 = u128::BITS / 8;
/// The tag of a missing field. No packed field has it.
const MISSING: u8 = 1;

/// Rows share a group only if their fields have the same bytes and encodings. Together, those are a row's *identity*.
#[derive(Default)]
pub struct GroupIndex {
    /// The groups whose identities are short.
    short: HashTable<([u8; SHORT as usize], u32)>,
    /// The others, each after the start and the end of its identity in `long_bytes`.
    long: HashTable<[u32; 3]>,
    long_bytes: Vec<u8>,
    hasher: RandomState,
    /// Each row's identity if that is short, and its length.
    words: Vec<u128>,
    lens: Vec<u32>,
}

/// Adds to each identity the tagged field that `field_of` gives for its row, with that field's length.
#[inline(always)]
fn append(words: &mut [u128], lens: &mut [u32], field_of: impl Fn(usize) -> (u128, u32)) {
    for (row, (word, len)) in words.iter_mut().zip(lens).enumerate() {
        let (field, added) = field_of(row);
        *word |= field.wrapping_shl(8 * *len);
        *len += added;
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

/// The same for a value of a fixed width, less the zeros that end it.
#[inline(always)]
fn trimmed(value: u64) -> (u128, u32) {
    let len = 8 - value.leading_zeros() / 8;
    (u128::from(value) << 8 | u128::from(packed::tag(Encoding::Binary, len as usize)), len + 1)
}

impl GroupIndex {
    /// How many groups it has.
    pub fn count(&self) -> usize {
        self.short.len() + self.long.len()
    }

    /// About how much memory it needs for them.
    pub fn size(&self) -> usize {
        self.short.len() * 40 + self.long.len() * 24 + self.long_bytes.len()
    }

    /// Forgets all groups.
    pub fn clear(&mut self) {
        self.short.clear();
        self.long.clear();
        self.long_bytes.clear();
    }

    fn identify(&mut self, columns: &[Array], rows: usize, source: &[u8]) {
        let Self { words, lens, .. } = self;
        words.clear();
        words.resize(rows, 0);
        lens.clear();
        lens.resize(rows, 0);
        for column in columns {
            let or_null = |values: &Physical, row, field| if values.is_null(row) { (0, 1) } else { field };
            match column {
                Array::Arrow(_, values @ Physical { values: Values::Fixed(bytes, 8), .. }) => {
                    let all = bytes.as_chunks().0;
                    append(words, lens, |row| or_null(values, row, trimmed(u64::from_le_bytes(all[row]))));
                }
                Array::Arrow(_, values @ Physical { values: Values::Fixed(bytes, 4), .. }) => {
                    let all = bytes.as_chunks().0;
                    append(words, lens, |row| {
                        or_null(values, row, trimmed(u32::from_le_bytes(all[row]).into()))
                    });
                }
                Array::Arrow(_, values @ Physical { values: Values::Views(views), .. }) => {
                    let all = &views.views()[..];
                    append(words, lens, |row| match all[row] as u32 {
                        _ if values.is_null(row) => (0, 1),
                        len if len as usize <= packed::INLINE => (
                            all[row] >> 32 << 8 | u128::from(packed::tag(Encoding::Binary, len as usize)),
                            len + 1,
                        ),
                        _ => tagged(column.field(row), source),
                    });
                }
                Array::Fields(fields) => append(words, lens, |row| tagged(fields[row], source)),
                _ => append(words, lens, |row| tagged(column.field(row), source)),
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
        self.identify(columns, rows, source);
        found.clear();
        found.resize(rows, NO_GROUP);
        let mut row = 0;
        while let Some(other) = self.find_known(row, found) {
            found[other] = self.find_or_add((columns, other, source), || admit(other));
            row = other + 1;
        }
    }

    /// Finds the groups of the rows from the `first` on, up to one whose identity is new or long. It gives the index of that.
    #[inline(always)]
    fn find_known(&self, first: usize, found: &mut [u32]) -> Option<usize> {
        let rows = self.words[first..].iter().zip(&self.lens[first..]).zip(&mut found[first..]);
        for (row, ((word, len), found)) in (first..).zip(rows) {
            let is_same = |(known, _): &(_, _)| u128::from_le_bytes(*known) == *word;
            match (*len <= SHORT).then(|| self.short.find(self.hasher.hash_one(word), is_same)) {
                Some(Some((_, group))) => *found = *group,
                _ => return Some(row),
            }
        }
        None
    }

    #[inline(always)]
    fn find_or_add(
        &mut self,
        (columns, row, source): (&[Array], usize, &[u8]),
        admit: impl FnOnce() -> bool,
    ) -> u32 {
        let next = self.count() as u32 + 1;
        let Self { short, long, long_bytes, hasher, words, lens } = self;
        if lens[row] <= SHORT {
            if !admit() {
                return NO_GROUP;
            }
            let rehash = |(known, _): &(_, _)| hasher.hash_one(u128::from_le_bytes(*known));
            short.insert_unique(hasher.hash_one(words[row]), (words[row].to_le_bytes(), next), rehash);
            return next;
        }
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

    use arrow_array::{BinaryViewArray, Int64Array};

    use super::*;
    use crate::Arena;

    #[test]
    fn rows_share_a_group_just_if_their_fields_are_the_same() {
        let (mut random, arena) = (fastrand::Rng::with_seed(1), Arena::default());
        let (mut index, mut groups, mut found) = (GroupIndex::default(), HashMap::new(), Vec::new());
        let source = [&[0; 20][..], &[1; 20], &[0; 20]].concat();
        for _ in 0..40 {
            let mut bytes =
                || &source[random.usize(18..22)..][..random.choice([0, 1, 2, 12, 13, 15, 16, 17]).unwrap()];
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
