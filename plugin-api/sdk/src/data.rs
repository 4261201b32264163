//! What a component reads: records, keys and values.

use std::fmt::{self, Write};
use std::ops::Deref;

use crate::{Error, Result};

/// How much of a key or a value a message shows.
const SHOWN_BYTES: usize = 80;

/// A key or a value: any bytes, or *absent*, which differs from empty.
///
/// It derefs to its bytes, and to none if absent. In a message, `{}` shows its start in quotes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Datum<'a>(Option<&'a [u8]>);

impl<'a> Datum<'a> {
    /// The absent key or value, which sorts before the empty one.
    pub const ABSENT: Self = Self(None);

    /// Wraps bytes as a datum that is present, even if they are empty.
    #[inline]
    pub const fn new(bytes: &'a [u8]) -> Self {
        Self(Some(bytes))
    }

    /// The bytes, or `None` if absent.
    #[inline]
    pub const fn optional(self) -> Option<&'a [u8]> {
        self.0
    }

    /// The bytes, which are empty if absent.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.0.unwrap_or_default()
    }

    /// Whether it is absent. An empty datum is not.
    #[inline]
    pub const fn is_absent(self) -> bool {
        self.0.is_none()
    }

    /// The bytes as text, or an error that shows them.
    #[inline]
    pub fn text(self) -> Result<&'a str> {
        str::from_utf8(self.bytes()).map_err(|_| Error::new(format_args!("{self} is not UTF-8 text")))
    }
}

impl Deref for Datum<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

impl<'a> From<Option<&'a [u8]>> for Datum<'a> {
    #[inline]
    fn from(bytes: Option<&'a [u8]>) -> Self {
        Self(bytes)
    }
}

impl fmt::Display for Datum<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(bytes) = self.0 else { return f.write_str("(absent)") };
        f.write_char('"')?;
        for chunk in bytes[..bytes.len().min(SHOWN_BYTES)].utf8_chunks() {
            write!(f, "{}{}", chunk.valid().escape_debug(), chunk.invalid().escape_ascii())?;
        }
        f.write_str(if bytes.len() > SHOWN_BYTES { "\"..." } else { "\"" })
    }
}

impl fmt::Debug for Datum<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One input record, without its line end. It derefs to its bytes.
#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) offset: u64,
}

impl<'a> Record<'a> {
    /// A record that starts at this offset in its file's text.
    #[inline]
    pub const fn new(bytes: &'a [u8], offset: u64) -> Self {
        Self { bytes, offset }
    }

    /// The record's bytes, borrowed for the whole call and not just from `self`.
    #[inline]
    pub const fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// The record as text. If it is not UTF-8, the error rejects it.
    #[inline]
    pub fn text(self) -> Result<&'a str> {
        str::from_utf8(self.bytes).map_err(|_| {
            Error::reject("the record is not UTF-8 text; set input.encoding if the file is in another one")
        })
    }

    /// Where it starts in its file's decompressed, decoded text.
    #[inline]
    pub const fn offset(self) -> u64 {
        self.offset
    }
}

impl Deref for Record<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes
    }
}

/// One of a key's values.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Value<'a> {
    /// The value as the mapper emitted it.
    pub data: Datum<'a>,
    /// The order bytes that came with it; empty if none did.
    pub order: &'a [u8],
    /// Which `[[input]]` table it came from, from 0.
    pub input: u32,
}

/// One key of a partitioner's sample.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct WeightedKey<'a> {
    /// The whole key. An absent one is empty here.
    pub key: Datum<'a>,
    /// How many of the sample's records have it.
    pub records: u64,
    /// The size of those records' keys and values.
    pub bytes: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_shows_a_short_quoted_start() {
        assert_eq!(Datum::new(b"\xe5\x8c\x97\t\xff").to_string(), r#""北\t\xff""#);
        assert_eq!(Datum::new(&[b'x'; 81]).to_string(), format!("\"{}\"...", "x".repeat(80)));
        assert_eq!(Datum::ABSENT.to_string(), "(absent)");
    }
}
