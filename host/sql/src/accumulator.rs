//! An accumulator keeps what an aggregate needs of some rows, as a *cell* that can be merged with that of later rows.
//!
//! A cell is one [`Small`] word. Where that cannot hold it, the word is a length and that many bytes follow. A *state* is a cell for
//! each of a reducer's accumulators. [`Cells`](crate::Cells) has one accumulator's cells for many keys, and takes a column at a time.

use std::cmp::Ordering;

use partita_sdk::Result;

use crate::kernels::is_canonical;
use crate::small::tag;
use crate::value::first;
use crate::{Small, Sum, Value};

const WORD: usize = size_of::<Small>();

/// What a cell keeps.
#[derive(Debug, Clone, PartialEq)]
pub enum Accumulator {
    /// How many values are not null.
    Count,
    /// Their exact sum.
    Sum,
    /// The least or the greatest of them.
    Extreme(Ordering),
    /// The first row's value, even if it is null.
    First,
    /// The last row's.
    Last,
    /// The texts, with this between them.
    Join(Vec<u8>),
}

/// The bytes of one cell.
#[derive(Clone, Copy)]
pub struct Cell<'a>(pub &'a [u8]);

impl<'a> Cell<'a> {
    /// Takes the first cell off a state.
    #[inline(always)]
    pub fn take(state: &mut &'a [u8]) -> Option<Self> {
        let word = Small::from_bytes(*state.first_chunk()?);
        state.split_off(..WORD + if word.tag() == tag::LENGTH { word.count() as usize } else { 0 }).map(Self)
    }

    #[inline(always)]
    fn word(self) -> Small {
        Small::from_bytes(first(self.0))
    }

    /// Whether it is one word.
    #[inline(always)]
    pub fn is_word(self) -> bool {
        self.0.len() == WORD
    }

    /// The value that it holds, unless it is a long sum.
    #[inline(always)]
    pub fn value(self) -> Value<'a> {
        if self.is_word() { self.word().value() } else { Value::unpack(&self.0[WORD..]) }
    }

    /// The count that it holds, if it is a word.
    #[inline(always)]
    pub fn count(self) -> u64 {
        self.word().count() as u64
    }

    /// The sum that it holds, unless it has had no number.
    #[inline(always)]
    pub fn sum(self) -> Option<Sum> {
        if self.is_word() { Sum::of(&self.word().value()) } else { Some(Sum::unpack(&self.0[WORD..])) }
    }
}

pub(crate) fn push_long(state: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = state.len();
    state.extend_from_slice(&[0; WORD]);
    write(state);
    set_length(&mut state[start..]);
}

fn set_length(cell: &mut [u8]) {
    let word = Small::wrapping((cell.len() - WORD) as i64, tag::LENGTH);
    cell[..WORD].copy_from_slice(&word.to_bytes());
}

impl Accumulator {
    /// Whether its result depends on the order of the rows.
    pub fn needs_order(&self) -> bool {
        matches!(self, Self::First | Self::Last | Self::Join(_))
    }

    /// The word for one row's value, unless that needs a long cell.
    #[inline(always)]
    pub(crate) fn word_of(&self, value: &Value) -> Option<Small> {
        match (self, value) {
            (Self::Count, _) => Some(if value.is_null() { Small::ZERO } else { Small::ONE }),
            (Self::Extreme(_), Value::Untyped(text)) => Small::parse(text).filter(|_| is_canonical(text)),
            // The null word stands for no row.
            (Self::First | Self::Last, Value::Null) => None,
            _ => Small::of(value),
        }
    }

    /// Appends the cell of one row, which has no value if a `FILTER` has dropped it.
    #[inline(always)]
    pub fn start(&self, value: Option<&Value>, state: &mut Vec<u8>) {
        let Some(value) = value else { return self.start_small(Small::NULL, state) };
        match self.word_of(value) {
            Some(word) => state.extend_from_slice(&word.to_bytes()),
            None => self.start_long(value, state),
        }
    }

    /// Like [`start`](Self::start), for a small value where rows have no order.
    #[inline(always)]
    pub fn start_small(&self, value: Small, state: &mut Vec<u8>) {
        state.extend_from_slice(&self.word_of_small(value).to_bytes());
    }

    #[inline(always)]
    pub(crate) fn word_of_small(&self, value: Small) -> Small {
        if matches!(self, Self::Count) { Small::wrapping((value != Small::NULL).into(), 0) } else { value }
    }

    #[inline(never)]
    fn start_long(&self, value: &Value, state: &mut Vec<u8>) {
        push_long(state, |cell| match (*self == Self::Sum).then(|| Sum::of(value)).flatten() {
            Some(sum) => sum.pack(cell),
            None => value.pack(cell),
        });
    }

    /// Merges two cells that are words, unless one of them or the result is long.
    #[inline(always)]
    pub(crate) fn merge_words(&self, earlier: Small, later: Small) -> Option<Small> {
        match self {
            Self::Count | Self::Sum if let Some(sum) = earlier.add(later) => Some(sum),
            _ if earlier.tag() == tag::LENGTH || later.tag() == tag::LENGTH => None,
            _ if later == Small::NULL => Some(earlier),
            _ if earlier == Small::NULL => Some(later),
            Self::Extreme(wanted) => {
                let order = later.compare(earlier)?.then(later.tag().cmp(&earlier.tag()));
                Some(if order == *wanted { later } else { earlier })
            }
            Self::First => Some(earlier),
            Self::Last => Some(later),
            _ => None,
        }
    }

    /// Merges a later cell into the one that ends `state`, and starts `at` this offset there.
    pub fn merge(&self, state: &mut Vec<u8>, at: usize, later: Cell) {
        let earlier = Cell(&state[at..]);
        if let Some(word) = self.merge_words(earlier.word(), later.word()) {
            return state[at..].copy_from_slice(&word.to_bytes());
        }
        let takes_later = match self {
            _ if later.word() == Small::NULL => false,
            _ if earlier.word() == Small::NULL => true,
            Self::Count | Self::Sum => {
                let (ours, theirs) = earlier.sum().zip(later.sum()).expect("neither cell is null");
                state.truncate(at);
                return push_long(state, |cell| ours.add(theirs).pack(cell));
            }
            Self::Extreme(wanted) => order_of_extremes(later.value(), earlier.value()) == *wanted,
            Self::First => false,
            Self::Last => true,
            Self::Join(separator) => {
                state.extend_from_slice(separator);
                later.value().write(state);
                return set_length(&mut state[at..]);
            }
        };
        if takes_later {
            state.truncate(at);
            state.extend_from_slice(later.0);
        }
    }

    /// Takes one more row into a lone `cell`.
    pub fn add(&self, cell: &mut Vec<u8>, value: Option<&Value>, scratch: &mut Vec<u8>) {
        scratch.clear();
        self.start(value, scratch);
        self.merge(cell, 0, Cell(scratch));
    }

    /// Makes a lone `cell` that of no rows.
    pub fn clear(&self, cell: &mut Vec<u8>) {
        cell.clear();
        self.start(None, cell);
    }

    /// The value of a cell.
    pub fn result<'a>(&self, cell: Cell<'a>) -> Result<Value<'a>> {
        match self {
            Self::Sum | Self::Count if !cell.is_word() => {
                cell.sum().map_or(Ok(Value::Null), |sum| sum.total())
            }
            _ => Ok(cell.value()),
        }
    }

    /// Merges the first cells of a `later` state into `earlier`, for as long as all are words. It gives how many it has merged.
    /// The `accumulators` repeat if the states have more cells.
    #[inline(always)]
    pub fn merge_in_place(accumulators: &[Self], earlier: &mut [u8], later: &[u8]) -> usize {
        let (mut merged, mut next) = (0, 0);
        for (ours, theirs) in earlier.as_chunks_mut().0.iter_mut().zip(later.as_chunks().0) {
            let Some(word) =
                accumulators[next].merge_words(Small::from_bytes(*ours), Small::from_bytes(*theirs))
            else {
                break;
            };
            (*ours, merged, next) =
                (word.to_bytes(), merged + 1, if next + 1 == accumulators.len() { 0 } else { next + 1 });
        }
        merged
    }

    /// Appends the cells that follow the `merged` ones to `rest`. It gives `None` if the states differ in their number of cells.
    #[inline(never)]
    pub fn merge_rest(
        accumulators: &[Self],
        merged: usize,
        states: [&[u8]; 2],
        rest: &mut Vec<u8>,
    ) -> Option<()> {
        let [mut earlier, mut later] = states.map(|state| &state[merged * WORD..]);
        for accumulator in accumulators.iter().cycle().skip(merged % accumulators.len()) {
            let Some(ours) = Cell::take(&mut earlier) else { break };
            let at = rest.len();
            rest.extend_from_slice(ours.0);
            accumulator.merge(rest, at, Cell::take(&mut later)?);
        }
        later.is_empty().then_some(())
    }
}

/// The order of two values in cells. Of equal ones, such as 1.0 and 1.00, the same must win however the rows were grouped.
fn order_of_extremes(a: Value, b: Value) -> Ordering {
    let texts = || {
        [a, b].map(|value| {
            let mut text = Vec::new();
            let is_string = value.write(&mut text);
            (is_string, text)
        })
    };
    let order = match (a.text(), b.text()) {
        (Some(ours), Some(theirs)) => return a.compare(&b).then_with(|| ours.cmp(theirs)),
        (None, None) => a.compare(&b),
        // A field of no type has become a word if it is a plain number, and compares as the field that it was.
        (None, Some(_)) => Value::Untyped(&texts()[0].1).compare(&b),
        (Some(_), None) => a.compare(&Value::Untyped(&texts()[1].1)),
    };
    order.then_with(|| {
        let [ours, theirs] = texts();
        ours.cmp(&theirs)
    })
}
