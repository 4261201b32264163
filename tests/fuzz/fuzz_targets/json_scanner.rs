//! The JSON scanner takes exactly the texts that `serde_json` takes, apart from Python's numbers, and finds the same elements in
//! an array. The type of a text's shape holds it.
#![no_main]

use partita_table::DataType;
use partita_table::json::{MAX_JSON_DEPTH, Scanner, Shape};
use serde_json::value::RawValue;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A raw value may nest to any depth, which the scanner limits.
    if text.matches(['[', '{']).count() > MAX_JSON_DEPTH {
        return;
    }
    let mut marks = Vec::new();
    let mut scanner = Scanner::new(text.as_bytes(), &mut marks);
    let is_taken = scanner.skip_value().is_some() && scanner.is_at_end();
    let has_python_numbers = text.contains("NaN") || text.contains("Infinity");
    assert!(is_taken == serde_json::from_str::<&RawValue>(text).is_ok() || is_taken && has_python_numbers);

    let mut shape = Shape::default();
    shape.add(text.as_bytes(), &mut marks);
    if let Some(data_type) = shape.data_type(&DataType::Null).filter(|_| is_taken) {
        assert!(data_type.holds(text.as_bytes(), &mut Vec::new()), "{data_type}");
    }

    let Ok(expected) = serde_json::from_str::<Vec<&RawValue>>(text) else { return };
    let mut found = Vec::new();
    Scanner::new(text.as_bytes(), &mut marks).elements(|scanner, _| {
        let start = scanner.at;
        scanner.skip_value().map(|()| found.push(&text[start..scanner.at]))
    });
    assert_eq!(found, expected.into_iter().map(RawValue::get).collect::<Vec<_>>());
});
