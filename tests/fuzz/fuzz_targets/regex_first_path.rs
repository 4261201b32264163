//! Wherever a pattern's first path matches, its groups are those that the `regex` crate finds.
#![no_main]

#[path = "../../../plugins/std/src/mappers/pattern/first_path.rs"]
mod first_path;

use arbitrary::Arbitrary;
use first_path::{FirstPath, UNSET};
use regex::RegexBuilder;

/// Most patterns and texts are built from a few words, so that they often match.
#[derive(Debug, Arbitrary)]
enum Word<'a> {
    Known(u8),
    Any(&'a str),
}

#[rustfmt::skip]
const PATTERN_WORDS: &[&str] = &[
    "a", "b", " ", "é", "ab", ".", r"\S", r"\w", r"\d", "[ab]", "[^a]", "[^ ]", "^", "$",
    "(", "(?:", ")", "|", "*", "+", "?", "*?", "+?", "??", "{0}", "{2}", "{1,2}", "{2,}", "(?i)", "(?s)", "(?U)",
    "(a)", "(.*)", "(.*?)", "(.+?)", r"(\S+)", "(a|ab)", "(b)?", "()",
];
const TEXT_WORDS: &[&str] = &["a", "b", " ", "é", "A", "1", "\n", "\u{a0}", "北"];

fn joined<'a>(words: &[Word<'a>], known: &[&'a str]) -> String {
    let text = |word: &Word<'a>| match *word {
        Word::Known(index) => known[usize::from(index) % known.len()],
        Word::Any(text) => text,
    };
    words.iter().map(text).collect()
}

libfuzzer_sys::fuzz_target!(|case: (Vec<Word>, Vec<Vec<Word>>)| {
    let pattern = joined(&case.0, PATTERN_WORDS);
    let Some(path) = FirstPath::new(&pattern) else { return };
    let Ok(regex) = RegexBuilder::new(&pattern).size_limit(1 << 20).build() else { return };
    // As in the mapper, each text finds the positions that the one before it left.
    let mut positions = vec![UNSET; 2 * regex.captures_len()];
    for text in case.1.iter().map(|words| joined(words, TEXT_WORDS)) {
        if path.find(text.as_bytes(), &mut positions) {
            let groups = regex.captures(&text).unwrap_or_else(|| panic!("{pattern:?} in {text:?}"));
            let spans = groups
                .iter()
                .skip(1)
                .map(|group| group.map_or([UNSET; 2], |group| [group.start(), group.end()]));
            assert_eq!(positions[2..], spans.flatten().collect::<Vec<_>>(), "{pattern:?} in {text:?}");
        }
    }
});
