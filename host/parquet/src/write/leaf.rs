//! Gathers the values and levels of one leaf for a row group. It keeps a dictionary for as long as that pays.

use std::ops::Range;

use parquet::schema::types::ColumnDescPtr;
use partita_table::DataType;

use super::dictionary::{Dictionary, Key};
use super::values::Values;

/// A dictionary is given up once it has this many values, unless they have been repeated.
const TRIAL_VALUES: usize = 512;
/// It is given up at this many values or bytes in any case, or at its share of the values of all a table's
/// dictionaries. That bounds their memory.
const MOST_VALUES: usize = 1 << 14;
const MOST_VALUES_OF_TABLE: usize = 1 << 18;
const MOST_BYTES: usize = 1 << 20;

pub struct Leaf {
    pub column: ColumnDescPtr,
    pub definitions: Vec<u8>,
    /// It stays empty outside lists and maps.
    pub repetitions: Vec<u8>,
    /// Every value, or with a dictionary each different one.
    pub values: Values,
    /// With a dictionary, the index there of each value.
    pub indexes: Vec<u32>,
    pub has_dictionary: bool,
    dictionary: Dictionary,
    most_values: usize,
}

impl Leaf {
    /// One of a table's `leaf_count` leaves.
    pub fn new(column: ColumnDescPtr, data_type: DataType, leaf_count: usize) -> Self {
        let (values, (definitions, repetitions, indexes, dictionary)) =
            (Values::new(&column, data_type), Default::default());
        // A dictionary grows fourfold, so it is fullest at a power of four.
        let most_values = 4_usize.pow((MOST_VALUES_OF_TABLE / leaf_count).clamp(4, MOST_VALUES).ilog(4));
        Self {
            column,
            definitions,
            repetitions,
            values,
            indexes,
            has_dictionary: false,
            dictionary,
            most_values,
        }
    }

    /// Starts a row group.
    pub fn clear(&mut self) {
        self.definitions.clear();
        self.repetitions.clear();
        self.values.clear();
        self.indexes.clear();
        self.dictionary.clear(self.most_values);
        self.has_dictionary = self.values.data_type != DataType::Boolean;
    }

    pub fn push_levels(&mut self, definition: i16, repetition: i16) {
        self.definitions.push(definition as u8);
        self.repetitions.extend((self.column.max_rep_level() > 0).then_some(repetition as u8));
    }

    /// As [`push_levels`](Self::push_levels), so many times.
    pub fn repeat_levels(&mut self, definition: i16, repetition: i16, count: usize) {
        self.definitions.resize(self.definitions.len() + count, definition as u8);
        if self.column.max_rep_level() > 0 {
            self.repetitions.resize(self.repetitions.len() + count, repetition as u8);
        }
    }

    /// Adds the value that `field` of `text` spells, but not its levels. It adds nothing if its type has no such
    /// value.
    #[inline(always)]
    pub fn push(&mut self, text: &[u8], field: Range<usize>) -> Option<()> {
        self.push_with(text, field, false, Values::push)
    }

    /// The same for a value that has these bytes in an array.
    #[inline(always)]
    pub fn push_binary(&mut self, bytes: &[u8], field: Range<usize>) -> Option<()> {
        self.push_with(bytes, field, true, Values::push_arrow)
    }

    /// The same for many values of one `width`, end to end.
    pub fn push_all_binary(&mut self, values: &[u8], width: usize) -> Option<()> {
        let mut start = 0;
        while start < values.len() && (self.has_dictionary || !self.values.takes_as_they_are(width)) {
            self.push_binary(values, start..start + width)?;
            start += width;
        }
        self.values.bytes.extend_from_slice(&values[start..]);
        Some(())
    }

    /// Adds the value that `add` makes of `field` of `bytes`.
    #[inline(always)]
    fn push_with(
        &mut self,
        bytes: &[u8],
        field: Range<usize>,
        is_binary: bool,
        add: impl Fn(&mut Values, &[u8]) -> Option<()>,
    ) -> Option<()> {
        if !self.has_dictionary {
            return add(&mut self.values, &bytes[field]);
        }
        let (key, field) = (self.dictionary.key(bytes, field.clone(), is_binary), &bytes[field]);
        match self.dictionary.find(key, field) {
            Some(index) => self.indexes.push(index),
            None => self.push_new(key, field, add)?,
        }
        Some(())
    }

    /// As [`push`](Self::push), for all of `text`.
    #[inline(never)]
    pub fn push_text(&mut self, text: &[u8]) -> Option<()> {
        self.push(text, 0..text.len())
    }

    #[inline(never)]
    fn push_new(
        &mut self,
        key: Key,
        field: &[u8],
        add: impl Fn(&mut Values, &[u8]) -> Option<()>,
    ) -> Option<()> {
        add(&mut self.values, field)?;
        let index = self.dictionary.add(key, field);
        self.indexes.push(index);
        let different = index as usize + 1;
        if different == TRIAL_VALUES && self.has_few_repeats()
            || different == self.most_values
            || self.values.bytes.len() > MOST_BYTES
        {
            self.drop_dictionary();
        }
        Some(())
    }

    fn has_few_repeats(&self) -> bool {
        5 * self.values.count() > 4 * self.indexes.len()
    }

    fn drop_dictionary(&mut self) {
        self.values.expand(&self.indexes);
        self.dictionary = Dictionary::default();
        self.has_dictionary = false;
    }

    /// Ends the row group.
    pub fn finish(&mut self) {
        if self.has_dictionary && (self.indexes.is_empty() || self.has_few_repeats()) {
            self.drop_dictionary();
        }
    }
}
