//! Any text can be translated from RE2's syntax, and one that has every mark escaped then matches just itself.
#![no_main]

use partita_sql::from_re2;

libfuzzer_sys::fuzz_target!(|text: &str| {
    drop(from_re2(text));
    let escaped: String =
        text.chars().flat_map(|c| c.is_ascii_punctuation().then_some('\\').into_iter().chain([c])).collect();
    let Ok(regex) = regex::Regex::new(&format!("^(?:{})$", from_re2(&escaped))) else {
        return assert!(text.len() > 1000);
    };
    assert!(regex.is_match(text));
});
