//! Call records, split into files by the start of the phone number.
//!
//! A record is blank-separated fields: the number, an address, bytes up, bytes down, and any others.

#![forbid(unsafe_code)]

use partita_sdk::prelude::*;

export!(
    Entry::mapper::<ByNumber>("by-number"),
    Entry::mapper::<Traffic>("traffic"),
    Entry::partitioner::<Prefix>("prefix"),
    Entry::fold::<NumberedFirst>("numbered-first"),
    Entry::fold::<Totals>("totals"),
);

const BLANK_RECORDS: &str = "blank_records";

/// Bytes up and bytes down.
type Usage = (u64, u64);

struct ByNumber;

impl Component for ByNumber {
    const ABOUT: &str = "Key: the first blank-separated field; value: the whole line";

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self)
    }
}

impl Mapper for ByNumber {
    #[inline]
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        match scan::fields(&record).next() {
            Some(number) => out.emit(number, record),
            None => out.count(BLANK_RECORDS, 1),
        }
    }
}

struct Traffic;

impl Component for Traffic {
    const ABOUT: &str =
        "Key: the first field; value: bytes up and down from fields 3 and 4, packed for totals";

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self)
    }
}

impl Mapper for Traffic {
    #[inline]
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        let mut fields = scan::fields(&record);
        let Some(number) = fields.next() else { return out.count(BLANK_RECORDS, 1) };
        let (Some(_address), Some(up), Some(down)) = (fields.next(), fields.next(), fields.next()) else {
            let missing = scan::fields(&record).count().max(2) + 1;
            return Err(Error::reject(format_args!("the record has no field {missing}")));
        };
        out.emit(number, Packed((byte_count(up, 3)?, byte_count(down, 4)?)))
    }
}

#[inline(always)]
fn byte_count(field: &[u8], position: u32) -> Result<u64> {
    scan::parse_u64(field).ok_or_else(|| {
        Error::reject(format!("field {position} is {}, which is not a number of bytes", Datum::new(field)))
    })
}

struct Prefix(scan::Prefixes);

impl Component for Prefix {
    const ABOUT: &str = "The index of the first prefix that the key starts with, else one more partition";
    const OPTIONS: &[Opt] = &[Opt::list("prefixes", "a string for each partition but the last").required()];

    fn new(setup: &Setup) -> Result<Self> {
        setup.option("prefixes").map(Self)
    }
}

impl Partitioner for Prefix {
    const IGNORES_VALUE: bool = true;

    #[inline]
    fn partition(&self, key: Datum, _value: Datum, _reducers: u32) -> Result<i64> {
        Ok(self.0.position(&key) as i64)
    }

    fn partitions(&self) -> Option<u32> {
        u32::try_from(self.0.len() + 1).ok()
    }
}

struct NumberedFirst {
    row: u64,
}

impl Component for NumberedFirst {
    const ABOUT: &str = "A row number from 1 in each partition, then the key's first value";

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self { row: 0 })
    }
}

impl Fold for NumberedFirst {
    #[inline]
    fn start(&self, state: &mut State, value: Datum) -> Result {
        state.set(value)
    }

    fn merge(&self, _earlier: &mut State, _later: &State) -> Result {
        Ok(())
    }

    fn add(&self, _earlier: &mut State, _value: Datum) -> Result {
        Ok(())
    }

    #[inline]
    fn output(&mut self, _key: Datum, state: &State, out: &mut Output) -> Result {
        self.row += 1;
        out.emit(self.row, state.get::<Datum>()?)
    }
}

struct Totals;

impl Component for Totals {
    const ABOUT: &str = "The key, then the sums of bytes up and of bytes down, and their total";

    fn new(_: &Setup) -> Result<Self> {
        Ok(Self)
    }
}

impl Fold for Totals {
    const STATELESS: bool = true;

    #[inline]
    fn start(&self, state: &mut State, value: Datum) -> Result {
        state.set(usage(value)?)
    }

    #[inline]
    fn merge(&self, earlier: &mut State, later: &State) -> Result {
        add_usage(earlier, later.get()?)
    }

    #[inline]
    fn add(&self, earlier: &mut State, value: Datum) -> Result {
        add_usage(earlier, usage(value)?)
    }

    #[inline]
    fn output(&mut self, key: Datum, state: &State, out: &mut Output) -> Result {
        let (up, down): Usage = state.get()?;
        out.emit(key, (up, down, sum(up, down)?))
    }
}

/// Reads what `traffic` packs, or the two numbers as text from any other mapper.
#[inline(always)]
fn usage(value: Datum) -> Result<Usage> {
    Packed::read(&value).map_or_else(|| usage_from_text(value), Ok)
}

#[cold]
fn usage_from_text(value: Datum) -> Result<Usage> {
    let mut numbers = scan::fields(&value).map(scan::parse_u64);
    match (numbers.next(), numbers.next(), numbers.next()) {
        (Some(Some(up)), Some(Some(down)), None) => Ok((up, down)),
        _ => Err(Error::new(format_args!(
            "the value {value} is not bytes up and bytes down: map with phone.traffic, or emit two numbers"
        ))),
    }
}

#[inline(always)]
fn add_usage(state: &mut State, (more_up, more_down): Usage) -> Result {
    let (up, down): Usage = state.get()?;
    state.set((sum(up, more_up)?, sum(down, more_down)?))
}

#[inline(always)]
fn sum(some: u64, more: u64) -> Result<u64> {
    some.checked_add(more).ok_or_else(|| Error::new("the sum of bytes overflows 64 bits"))
}

#[cfg(test)]
mod tests;
