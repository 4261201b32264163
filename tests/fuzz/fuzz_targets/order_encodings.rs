//! The SDK's order bytes compare as their values do, and its packed values read back.
#![no_main]

use std::cmp::{Ordering, Reverse};

use arbitrary::Arbitrary;
use partita_sdk::{Datum, Desc, Field, Pack, Packed};

#[derive(Debug, Clone, Copy, Arbitrary)]
struct Values<'a> {
    flag: bool,
    small: i8,
    signed: i64,
    unsigned: u32,
    wide: i128,
    float: f64,
    text: &'a str,
    bytes: &'a [u8],
    optional: Option<&'a [u8]>,
}

fn order(value: impl Pack) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.write_order(&mut bytes);
    bytes
}

#[track_caller]
fn compare_as<T: Pack>(a: T, b: T, expected: Ordering) {
    let (first, second) = (order(&a), order(&b));
    assert_eq!(first.cmp(&second), expected);
    assert_eq!(order(Desc(&a)).cmp(&order(Desc(&b))), expected.reverse());
    let has_prefix = first.starts_with(&second) || second.starts_with(&first);
    assert_eq!(has_prefix, expected.is_eq());
}

#[track_caller]
fn compare<T: Pack + Ord>(a: T, b: T) {
    compare_as(&a, &b, a.cmp(&b));
}

fn datum(optional: Option<&[u8]>) -> Datum<'_> {
    optional.map_or(Datum::ABSENT, Datum::new)
}

fn packed(value: impl Pack) -> Vec<u8> {
    let mut bytes = Vec::new();
    Packed(value).write(&mut bytes);
    bytes
}

libfuzzer_sys::fuzz_target!(|pair: (Values, Values)| {
    let (a, b) = pair;
    compare(a.signed, b.signed);
    compare(a.wide, b.wide);
    compare(a.text, b.text);
    compare((a.flag, a.small, a.unsigned), (b.flag, b.small, b.unsigned));
    compare((a.bytes, a.text, a.small), (b.bytes, b.text, b.small));
    compare_as(datum(a.optional), datum(b.optional), a.optional.cmp(&b.optional));
    let nan_last = a.float.is_nan().cmp(&b.float.is_nan());
    compare_as(a.float, b.float, a.float.partial_cmp(&b.float).unwrap_or(nan_last));
    let mixed = (Reverse(a.bytes), a.signed).cmp(&(Reverse(b.bytes), b.signed));
    compare_as((Desc(a.bytes), a.signed), (Desc(b.bytes), b.signed), mixed);

    type Row<'a> = (&'a [u8], i64, &'a str, bool);
    let row = (a.bytes, a.signed, a.text, a.flag);
    let mut bytes = packed(row);
    assert_eq!(Packed::<Row>::read(&bytes), Some(row));
    assert_eq!(Packed::<(i64, &str)>::read(&bytes), None);
    // Damage is refused, or reads as another row: never as a panic.
    bytes.truncate(b.unsigned as usize % bytes.len());
    assert_eq!(Packed::<Row>::read(&bytes), None);
    bytes.extend(b.bytes);
    if let Some(other) = Packed::<Row>::read(&bytes) {
        assert_eq!(Packed::<Row>::read(&packed(other)), Some(other));
    }
});
