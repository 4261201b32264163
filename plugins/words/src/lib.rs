//! Word counts, split into two files by each word's first character.

#![forbid(unsafe_code)]

use partita_sdk::prelude::*;

export!(
    Entry::mapper::<Split>("split"),
    Entry::partitioner::<Parity>("parity"),
    Entry::fold::<Count>("count")
);

struct Split;

impl Component for Split {
    const ABOUT: &str = "Key: each word between ASCII white space; value: 1";

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self)
    }
}

impl Mapper for Split {
    #[inline]
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        for word in scan::words(&record) {
            out.emit(word, "1")?;
        }
        Ok(())
    }
}

struct Parity;

impl Component for Parity {
    const ABOUT: &str = "0 if the key's first UTF-16 code unit is even, 1 if it is odd";

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self)
    }
}

impl Partitioner for Parity {
    const IGNORES_VALUE: bool = true;

    #[inline]
    fn partition(&self, key: Datum, _value: Datum, _reducers: u32) -> Result<i64> {
        Ok(i64::from(first_code_unit(&key) & 1))
    }

    fn partitions(&self) -> Option<u32> {
        Some(2)
    }
}

/// What Java's `charAt(0)` gives for the decoded key, or 0 if it is empty.
#[inline]
fn first_code_unit(key: &[u8]) -> u16 {
    match key.first() {
        None => 0,
        Some(&byte) if byte.is_ascii() => byte.into(),
        Some(_) => {
            let start = key[..key.len().min(4)].utf8_chunks().next();
            start.and_then(|start| start.valid().encode_utf16().next()).unwrap_or(0xfffd)
        }
    }
}

struct Count;

impl Component for Count {
    const ABOUT: &str = "The key, then the sum of its counts";

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self)
    }
}

impl Fold for Count {
    const STATELESS: bool = true;

    #[inline]
    fn start(&self, state: &mut State, value: Datum) -> Result {
        state.set(count(value)?)
    }

    #[inline]
    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        add_count(earlier, later.get()?)
    }

    #[inline]
    fn add(&self, earlier: &mut State, value: Datum) -> Result {
        add_count(earlier, count(value)?)
    }

    #[inline]
    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        out.emit(key, state.get::<u64>()?)
    }
}

#[inline(always)]
fn count(value: Datum) -> Result<u64> {
    if *value == *b"1" { Ok(1) } else { other_count(value) }
}

#[cold]
fn other_count(value: Datum) -> Result<u64> {
    scan::parse_u64(&value).ok_or_else(|| Error::new(format_args!("the value {value} is not a count")))
}

#[inline(always)]
fn add_count(state: &mut State, more: u64) -> Result {
    let sum = state.get::<u64>()?.checked_add(more);
    state.set(sum.ok_or_else(|| Error::new("the count overflows 64 bits"))?)
}

#[cfg(test)]
mod tests;
