//! An array of JSON becomes a line for each element, in pieces of any size, and every byte keeps its offset.
#![no_main]

use std::io::{BufReader, Read};

use partita::fuzzing::JsonRecords;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut lines = Vec::new();
    let is_whole = JsonRecords::new(text).read_to_end(&mut lines).is_ok();
    let pieces = BufReader::with_capacity(1 + text.len() % 7, JsonRecords::new(text)).bytes();
    assert_eq!(Vec::from_iter(pieces.map_while(Result::ok)), lines);
    assert_eq!(lines.len(), text.len());

    let Ok(expected) = serde_json::from_slice::<Vec<Value>>(text) else { return };
    let records = lines.split(|byte| *byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    assert!(is_whole && records.map(|line| serde_json::from_slice::<Value>(line).unwrap()).eq(expected));
});
