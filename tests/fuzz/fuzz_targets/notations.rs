//! Whatever a notation writes is a standard number or date, and a clear verdict reads every field that is no stray.
#![no_main]

use partita_sdk::row::is_null_marker;
use partita_table::notation::{Notation, NotationInference, Verdict};
use partita_table::{Written, number, time};

fn reads(notation: Notation, field: &[u8]) -> bool {
    let mut text = Vec::new();
    let is_read = notation.write_standard(field, &mut text).is_some();
    assert!(!is_read || Written::parse(&text).is_some() || time::parse_timestamp(&text).is_some());
    is_read
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let (fields, mut inference) = (text.split(|byte| *byte == b'|'), NotationInference::default());
    let stated = fields.clone().filter_map(|name| str::from_utf8(name).ok()?.parse::<Notation>().ok());
    for notation in stated.take(1) {
        assert_eq!(notation.to_string().parse(), Ok(notation));
        fields.clone().for_each(|field| _ = reads(notation, field));
    }
    fields.clone().for_each(|field| inference.add(field, (0, 0)));
    if let Some(Verdict::Clear { notation, has_strays, .. }) = inference.verdict(text.len() % 2 == 0, true) {
        let is_no_number = |field| is_null_marker(field) || number::parse_infinity(field).is_some();
        assert!({ fields }.all(|field| reads(notation, field) || has_strays || is_no_number(field)));
    }
});
