//! The values of an aggregate's argument in a frame.

use std::rc::Rc;

use partita_table::{Arena, Array, Field};

use crate::{Accumulator, Small, Value};

/// What an accumulator takes of each of some rows.
pub enum Operands<'a> {
    /// Values that are all small.
    Small(Vec<Small>),
    /// Any values.
    Any(Vec<Value<'a>>),
}

impl Operands<'_> {
    /// The operands of `count(*)` for `count` rows.
    pub fn of_rows(count: usize) -> Self {
        Self::Small(vec![Small::TRUE; count])
    }

    /// The one with this index.
    #[inline(always)]
    pub fn value(&self, row: usize) -> Value<'_> {
        match self {
            Self::Small(all) => all[row].value(),
            Self::Any(all) => all[row],
        }
    }

    /// A field for each. Two are the same only if their values are.
    pub fn identities<'a>(&'a self, arena: &'a Arena) -> Array<'a> {
        Array::Fields(match self {
            Self::Small(all) => {
                let words = arena.list(all.len(), |row| all[row].to_bytes());
                words.iter().map(|word| Field::binary(word)).collect()
            }
            Self::Any(all) => Rc::from_iter(all.iter().map(|value| match *value {
                Value::Untyped(text) => Field::text(text),
                Value::Text(text) => Field::string(text),
                // No packed value has the length of a word.
                _ => Field::binary(arena.text(|bytes| value.pack(bytes))),
            })),
        })
    }

    /// Makes those null whose indexes are not among the `kept`, which rise.
    pub fn keep_only(&mut self, kept: &[u32]) {
        let mut kept = kept.iter().peekable();
        let mut is_dropped = |row| kept.next_if(|next| **next as usize == row).is_none();
        match self {
            Self::Small(all) => {
                (0..all.len()).filter(|row| is_dropped(*row)).for_each(|row| all[row] = Small::NULL)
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
            Self::Any(all) => all.iter().filter(|value| value.is_null()).count(),
        }) as u64
    }

    /// Whether the one with this index is null.
    #[inline(always)]
    pub fn is_null(&self, row: usize) -> bool {
        match self {
            Self::Small(all) => all[row] == Small::NULL,
            Self::Any(all) => all[row].is_null(),
        }
    }

    /// Appends the cell of the one with this index.
    #[inline(always)]
    pub fn start(&self, accumulator: &Accumulator, row: usize, state: &mut Vec<u8>) {
        match self {
            Self::Small(all) => accumulator.start_small(all[row], state),
            Self::Any(all) => accumulator.start(Some(&all[row]), state),
        }
    }
}
