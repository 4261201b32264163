//! The text of a JSON string.

use std::borrow::Cow;
use std::fmt;

use partita_sdk::scan;
use serde::de::{Deserializer, Visitor};

/// The text of a string that has its quotes. Half of a surrogate pair, which JavaScript writes where a string was truncated inside
/// an emoji, becomes U+FFFD.
#[inline(always)]
pub fn string_text(quoted: &[u8]) -> Option<Cow<'_, [u8]>> {
    match quoted {
        [b'"', inner @ .., b'"'] if !scan::contains(inner, *b"\\") => Some(inner.into()),
        // It is read as bytes, since the parser would refuse half a surrogate pair in a `str`.
        _ => serde_json::Deserializer::from_slice(quoted).deserialize_bytes(Unescaped).ok().map(Cow::Owned),
    }
}

struct Unescaped;

impl Visitor<'_> for Unescaped {
    type Value = Vec<u8>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, text: &[u8]) -> Result<Vec<u8>, E> {
        // The parser encodes half a pair as if it were a character, in three bytes, as many as U+FFFD takes.
        let mut text = text.to_vec();
        for at in 0..if simdutf8::basic::from_utf8(&text).is_ok() { 0 } else { text.len() } {
            if let [half @ 0xed, second @ 0xa0..=0xbf, third, ..] = &mut text[at..] {
                [*half, *second, *third] = [0xef, 0xbf, 0xbd];
            }
        }
        Ok(text)
    }
}
