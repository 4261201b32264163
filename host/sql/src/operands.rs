//! The values of an aggregate's argument in a frame.

use partita_table::{Arena, Array, DataType, Field};

use crate::kernels::{doubles_of, value_of};
use crate::{Accumulator, Small, Value};

/// What an accumulator takes of each of some rows.
pub enum Operands<'a> {
    /// Values that are all small.
    Small(Vec<Small>),
    /// Doubles, none of which is `NaN`. That stands for a null.
    Doubles(Vec<f64>),
    /// Any values.
    Any(Vec<Value<'a>>),
}

impl Operands<'_> {
    /// The operands of `count(*)` for `count` rows.
    pub fn of_rows(count: usize) -> Self {
        Self::Small(vec![Small::TRUE; count])
    }

    /// The values of an Arrow array of doubles, unless one is `NaN`.
    pub fn of_doubles(array: &Array) -> Option<Self> {
        doubles_of(array).map(Self::Doubles)
    }

    /// The one with this index.
    #[inline(always)]
    pub fn value(&self, row: usize) -> Value<'_> {
        match self {
            Self::Small(all) => all[row].value(),
            Self::Doubles(all) => value_of(all[row]),
            Self::Any(all) => all[row],
        }
    }

    /// A field for each. Two are the same only if their values are.
    pub fn identities<'a>(&'a self, arena: &'a Arena) -> Array<'a> {
        let identity = |row| match self.value(row) {
            Value::Untyped(text) => Field::text(text),
            Value::Text(text) => Field::string(text),
            Value::Null => Field::NULL,
            // No packed value is a word of its type, even without that word's high zeros.
            value => Field::binary(arena.text(|bytes| value.pack(bytes))),
        };
        let fields = |count| Array::Fields((0..count).map(identity).collect());
        match self {
            Self::Small(all) => {
                let words = all.iter().map(|own| i64::from_le_bytes(own.to_bytes())).collect();
                Array::of_words(words, |_| true, &DataType::Signed(64))
            }
            Self::Doubles(all) => fields(all.len()),
            Self::Any(all) => fields(all.len()),
        }
    }

    /// Makes those null whose indexes are not among the `kept`, which rise.
    pub fn keep_only(&mut self, kept: &[u32]) {
        let mut kept = kept.iter().peekable();
        let mut is_dropped = |row| kept.next_if(|next| **next as usize == row).is_none();
        match self {
            Self::Small(all) => {
                (0..all.len()).filter(|row| is_dropped(*row)).for_each(|row| all[row] = Small::NULL)
            }
            Self::Doubles(all) => {
                (0..all.len()).filter(|row| is_dropped(*row)).for_each(|row| all[row] = f64::NAN)
            }
            Self::Any(all) => {
                (0..all.len()).filter(|row| is_dropped(*row)).for_each(|row| all[row] = Value::Null)
            }
        }
    }

    /// How many are null.
    pub fn null_count(&self) -> u64 {
        (match self {
            Self::Small(all) => all.iter().filter(|small| **small == Small::NULL).count(),
            Self::Doubles(all) => all.iter().filter(|double| double.is_nan()).count(),
            Self::Any(all) => all.iter().filter(|value| value.is_null()).count(),
        }) as u64
    }

    /// Whether the one with this index is null.
    #[inline(always)]
    pub fn is_null(&self, row: usize) -> bool {
        match self {
            Self::Small(all) => all[row] == Small::NULL,
            Self::Doubles(all) => all[row].is_nan(),
            Self::Any(all) => all[row].is_null(),
        }
    }

    /// Appends the cell of the one with this index.
    #[inline(always)]
    pub fn start(&self, accumulator: &Accumulator, row: usize, state: &mut Vec<u8>) {
        match self {
            Self::Small(all) => accumulator.start_small(all[row], state),
            _ => accumulator.start(Some(&self.value(row)), state),
        }
    }
}

#[cfg(test)]
mod tests {
    use partita_table::GroupIndex;

    use super::*;

    #[test]
    fn no_small_number_has_the_identity_of_a_null_among_other_values() {
        let (arena, mut index, mut found) = (Arena::default(), GroupIndex::default(), Vec::new());
        let numbers = Vec::from_iter(
            (0..8).flat_map(|count| (0..=17).map(move |places| Small::wrapping(count, places))),
        );
        for (rows, operands) in
            [(1, Operands::Any(vec![Value::Null])), (numbers.len(), Operands::Small(numbers.clone()))]
        {
            index.find_all((&[operands.identities(&arena)], rows, &[]), &mut found, |_| true);
        }
        assert_eq!(index.count(), 1 + numbers.len());
    }
}
