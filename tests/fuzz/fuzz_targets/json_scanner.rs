//! The JSON scanner takes exactly the texts that `serde_json` takes, and finds the same elements in an array.
#![no_main]

#[allow(dead_code)]
#[path = "../../../plugins/std/src/limits.rs"]
mod limits;
#[allow(dead_code)]
#[path = "../../../plugins/std/src/mappers/json/scanner.rs"]
mod scanner;

use scanner::Scanner;
use serde_json::value::RawValue;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A raw value may nest to any depth, which the scanner limits.
    if text.matches(['[', '{']).count() > limits::MAX_JSON_DEPTH {
        return;
    }
    let mut marks = Vec::new();
    let mut scanner = Scanner::new(text.as_bytes(), &mut marks);
    let is_taken = scanner.skip_value().is_some() && scanner.is_at_end();
    assert_eq!(is_taken, serde_json::from_str::<&RawValue>(text).is_ok());

    let Ok(expected) = serde_json::from_str::<Vec<&RawValue>>(text) else { return };
    let mut found = Vec::new();
    Scanner::new(text.as_bytes(), &mut marks).elements(|scanner, _| {
        let start = scanner.at;
        scanner.skip_value().map(|()| found.push(&text[start..scanner.at]))
    });
    assert_eq!(found, expected.into_iter().map(RawValue::get).collect::<Vec<_>>());
});
