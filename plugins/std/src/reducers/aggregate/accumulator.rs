//! An accumulator sums up one argument over some rows, as bytes that can be merged with those of later rows.

use std::cmp::Ordering;

use partita_expr::{Sum, Value};
use partita_sdk::Result;

/// What an accumulator keeps.
#[derive(Debug, Clone, PartialEq)]
pub enum Accumulator {
    Count,
    Sum,
    /// The value that has this order to all others.
    Extreme(Ordering),
    /// The first row's value, even if it is null.
    First,
    Last,
    /// The texts, with this between them.
    Join(Vec<u8>),
}

/// How to merge a later accumulator's bytes into an earlier one's.
pub enum Merge {
    Done,
    /// The earlier bytes are to be replaced by those in the scratch vector.
    Replace,
    Append,
}

impl Accumulator {
    /// Appends the bytes for one row, which has no value if a `FILTER` has dropped it.
    #[inline(always)]
    pub fn start(&self, value: Option<&Value>, bytes: &mut Vec<u8>) {
        let present = value.filter(|value| !value.is_null());
        match self {
            Self::Sum => Sum::start(value.unwrap_or(&Value::Null), bytes),
            Self::Count => bytes.extend_from_slice(&u64::from(present.is_some()).to_le_bytes()),
            Self::Extreme(_) | Self::Join(_) => present.into_iter().for_each(|value| value.pack(bytes)),
            Self::First | Self::Last => value.into_iter().for_each(|value| value.pack(bytes)),
        }
    }

    #[inline(always)]
    pub fn merge(&self, earlier: &mut [u8], later: &[u8], scratch: &mut Vec<u8>) -> Merge {
        match self {
            Self::Sum if Sum(later).add_in_place(earlier) => Merge::Done,
            Self::Count => {
                earlier.copy_from_slice(&(count(earlier) + count(later)).to_le_bytes());
                Merge::Done
            }
            _ => self.merge_others(earlier, later, scratch),
        }
    }

    #[inline(never)]
    fn merge_others(&self, earlier: &[u8], later: &[u8], scratch: &mut Vec<u8>) -> Merge {
        // Of equal values, such as 1.0 and 1.00, the same must win however the rows were grouped.
        let order = || Value::unpack(later).compare(&Value::unpack(earlier)).then_with(|| later.cmp(earlier));
        scratch.clear();
        match self {
            Self::Sum => Sum(earlier).add(Sum(later), scratch),
            _ if later.is_empty() => return Merge::Done,
            _ if earlier.is_empty() => scratch.extend_from_slice(later),
            Self::Last => scratch.extend_from_slice(later),
            Self::Extreme(wanted) if order() == *wanted => scratch.extend_from_slice(later),
            Self::Join(separator) => {
                scratch.extend_from_slice(separator);
                Value::unpack(later).write(scratch);
                return Merge::Append;
            }
            _ => return Merge::Done,
        }
        Merge::Replace
    }

    /// Takes one more row into the bytes of earlier ones.
    pub fn add(&self, earlier: &mut Vec<u8>, value: Option<&Value>, [later, scratch]: &mut [Vec<u8>; 2]) {
        later.clear();
        self.start(value, later);
        match self.merge(earlier, later, scratch) {
            Merge::Done => {}
            Merge::Replace => earlier.clone_from(scratch),
            Merge::Append => earlier.extend_from_slice(scratch),
        }
    }

    /// Makes `bytes` those of no rows.
    pub fn clear(&self, bytes: &mut Vec<u8>) {
        bytes.clear();
        self.start(None, bytes);
    }

    /// The value of these bytes.
    pub fn result<'a>(&self, bytes: &'a [u8]) -> Result<Value<'a>> {
        match self {
            Self::Count => Ok((count(bytes) as i64).into()),
            Self::Sum => Sum(bytes).total(),
            _ => Ok(Value::unpack(bytes)),
        }
    }
}

#[inline(always)]
fn count(bytes: &[u8]) -> u64 {
    bytes.first_chunk().copied().map_or(0, u64::from_le_bytes)
}
