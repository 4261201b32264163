//! Whatever a fixed layout reads is the time that jiff reads by the same format.
#![no_main]

#[path = "../../../plugins/std/src/columns/time/fixed.rs"]
mod fixed;

use arbitrary::Arbitrary;
use fixed::FixedLayout;
use jiff::civil::DateTime;

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "%F", "%T", "%Y", "%m", "%d", "%H", "%M", "%S", "%Y%m%d", "%d/%m/%Y",
    "-", "/", ":", ".", " ", "\t", "T", "Z", "0", "7", "年", "%%", "%",
];

#[derive(Debug, Arbitrary)]
struct Case {
    format: Vec<u8>,
    /// Bytes to overwrite in a time that fits the format, each with its place.
    edits: Vec<(u8, u8)>,
}

fn edited(text: &str, edits: &[(u8, u8)]) -> Vec<u8> {
    let mut bytes = Vec::from(text);
    edits.iter().for_each(|&(at, byte)| bytes[usize::from(at) % text.len()] = byte);
    bytes
}

libfuzzer_sys::fuzz_target!(|case: Case| {
    let day = edited("2024-02-29", &case.edits);
    assert!(!partita_table::time::is_modern_date(&day) || FixedLayout::of("%F").unwrap().read(&day).is_some());

    let format: String = case.format.iter().map(|word| WORDS[usize::from(*word) % WORDS.len()]).collect();
    let Some(layout) = FixedLayout::of(&format) else { return };
    let example = DateTime::constant(2024, 2, 29, 23, 59, 59, 0).strftime(&format).to_string();
    assert!(layout.read(example.as_bytes()).is_some(), "{format:?}");
    let text = edited(&example, &case.edits);
    if let Some(found) = layout.read(&text) {
        assert_eq!(
            Some(found),
            DateTime::strptime(&format, &text).ok(),
            "{format:?}: {}",
            text.escape_ascii()
        );
    }
});
