//! Checks JSON text and steps through it, building nothing. It also takes `NaN` and the infinities, as Python writes them.
//!
//! One SIMD pass marks the quotes and backslashes, so a string is skipped in a single step. A method gives
//! `None` where the text is not JSON, and `serde_json` is then asked why. The benchmark's JSON job runs
//! about twice as fast with this scanner as with that crate alone.

use partita_sdk::scan::simd::{self, CHUNK, Kernel, Lanes, Window};

/// The most arrays and objects that JSON may have inside one another.
pub const MAX_JSON_DEPTH: usize = 1000;

/// A place in a text. Between values, it is never on white space.
pub struct Scanner<'a> {
    text: &'a [u8],
    /// A bit for each quote and backslash of the text.
    marks: &'a [u64],
    /// Whether the text has control characters, which no string may hold.
    has_controls: bool,
    depth: usize,
    /// The offset of the next byte.
    pub at: usize,
}

/// A member's name.
pub struct Name<'a> {
    /// Its text, with its quotes.
    pub quoted: &'a [u8],
    /// Whether that has a backslash.
    pub has_escapes: bool,
}

struct Marking<'a>(&'a [u8], &'a mut Vec<u64>);

impl Kernel for Marking<'_> {
    /// The text's least byte.
    type Output = u8;

    #[inline(always)]
    fn run(self, lanes: impl Lanes) -> u8 {
        let (Self(text, marks), mut spare) = (self, [0; CHUNK]);
        marks.resize(text.len().div_ceil(CHUNK), 0);
        for (index, mark) in marks.iter_mut().enumerate() {
            *mark = Window::new(text, index * CHUNK, &mut spare).matches(lanes, *b"\"\\");
        }
        let Some(last) = text.last_chunk::<32>() else { return text.iter().copied().fold(u8::MAX, u8::min) };
        let mut least = *last;
        for chunk in text.as_chunks::<32>().0 {
            least = std::array::from_fn(|lane| least[lane].min(chunk[lane]));
        }
        least.into_iter().fold(u8::MAX, u8::min)
    }
}

impl<'a> Scanner<'a> {
    /// At the first value of `text`. `marks` is memory to reuse.
    #[inline]
    pub fn new(text: &'a [u8], marks: &'a mut Vec<u64>) -> Self {
        let has_controls = simd::dispatch(Marking(text, marks)) < b' ';
        let mut scanner = Self { text, marks, has_controls, depth: 0, at: 0 };
        scanner.skip_spaces();
        scanner
    }

    /// Whether nothing but white space is left.
    #[inline]
    pub fn is_at_end(&mut self) -> bool {
        self.skip_spaces();
        self.at == self.text.len()
    }

    /// The next byte, or 0 at the end.
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.text.get(self.at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn skip_spaces(&mut self) {
        while self.peek() <= b' ' && matches!(self.peek(), b' ' | b'\t' | b'\n' | b'\r') {
            self.at += 1;
        }
    }

    /// Goes past `byte` and the white space around it, if it is next.
    #[inline(always)]
    fn take(&mut self, byte: u8) -> bool {
        if self.peek() != byte {
            self.skip_spaces();
            if self.peek() != byte {
                return false;
            }
        }
        self.at += 1;
        self.skip_spaces();
        true
    }

    /// Goes to the end of the next value.
    #[inline(always)]
    pub fn skip_value(&mut self) -> Option<()> {
        match self.peek() {
            b'"' => self.skip_string().map(drop),
            b'-' | b'0'..=b'9' => self.skip_number(),
            _ => self.skip_other(),
        }
    }

    fn skip_other(&mut self) -> Option<()> {
        match self.peek() {
            b'{' => self.members(|scanner, _| scanner.skip_value()),
            b'[' => self.elements(|scanner, _| scanner.skip_value()),
            _ => self.skip_word(&[b"true", b"false", b"null", b"NaN", b"Infinity"]),
        }
    }

    fn skip_word(&mut self, words: &[&[u8]]) -> Option<()> {
        self.at += words.iter().find(|word| self.text[self.at..].starts_with(word))?.len();
        Some(())
    }

    /// Goes to the end of the next value, and gives its text.
    #[inline]
    pub fn take_value(&mut self) -> Option<&'a [u8]> {
        let start = self.at;
        self.skip_value().map(|()| &self.text[start..self.at])
    }

    /// Goes through the object that is next. `each` gets every member's name, and must go past its value.
    #[inline(always)]
    pub fn members(&mut self, mut each: impl FnMut(&mut Self, Name<'a>) -> Option<()>) -> Option<()> {
        self.items(
            b'}',
            #[inline(always)]
            |scanner, _| {
                let start = (scanner.peek() == b'"').then_some(scanner.at)?;
                let has_escapes = scanner.skip_string()?;
                let name = Name { quoted: &scanner.text[start..scanner.at], has_escapes };
                scanner.take(b':').then_some(())?;
                each(scanner, name)
            },
        )
    }

    /// Goes through the array that is next. `each` gets every element's index, and must go past it.
    #[inline(always)]
    pub fn elements(&mut self, each: impl FnMut(&mut Self, usize) -> Option<()>) -> Option<()> {
        self.items(b']', each)
    }

    #[inline(always)]
    fn items(&mut self, close: u8, mut each: impl FnMut(&mut Self, usize) -> Option<()>) -> Option<()> {
        (self.at, self.depth) = (self.at + 1, Some(self.depth + 1).filter(|depth| *depth <= MAX_JSON_DEPTH)?);
        self.skip_spaces();
        if self.peek() != close {
            for index in 0.. {
                each(self, index)?;
                if !self.take(b',') {
                    break;
                }
            }
        }
        (self.peek() == close).then(|| (self.at, self.depth) = (self.at + 1, self.depth - 1))
    }

    /// Gives whether the string has escapes.
    #[inline(always)]
    fn skip_string(&mut self) -> Option<bool> {
        let (start, mut has_escapes) = (self.at, false);
        let mut at = self.next_mark(start + 1)?;
        while self.text[at] == b'\\' {
            has_escapes = true;
            let len = match *self.text.get(at + 1)? {
                b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => 2,
                b'u' if self.text.get(at + 2..at + 6)?.iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return None,
            };
            at = self.next_mark(at + len)?;
        }
        if self.has_controls && self.text[start..at].iter().any(|byte| *byte < b' ') {
            return None;
        }
        self.at = at + 1;
        Some(has_escapes)
    }

    /// The first quote or backslash at or after `from`.
    #[inline(always)]
    fn next_mark(&self, mut from: usize) -> Option<usize> {
        loop {
            let marks = self.marks.get(from / CHUNK)? >> (from % CHUNK);
            if marks != 0 {
                return Some(from + marks.trailing_zeros() as usize);
            }
            from = (from / CHUNK + 1) * CHUNK;
        }
    }

    #[inline(always)]
    fn skip_number(&mut self) -> Option<()> {
        self.at += usize::from(self.peek() == b'-');
        let starts_with_zero = self.peek() == b'0';
        match self.skip_digits() {
            None => return self.skip_word(&[b"Infinity"]),
            Some(2..) if starts_with_zero => return None,
            Some(_) => {}
        }
        if self.peek() == b'.' {
            self.at += 1;
            self.skip_digits()?;
        }
        if self.peek() | 0x20 == b'e' {
            self.at += 1;
            self.at += usize::from(matches!(self.peek(), b'+' | b'-'));
            self.skip_digits()?;
        }
        Some(())
    }

    /// Goes past at least one digit, and counts them. Eight are tested at once, since a loop over a
    /// number's digits ends where the processor cannot predict it.
    #[inline(always)]
    fn skip_digits(&mut self) -> Option<usize> {
        const ONES: u64 = u64::MAX / 0xff;
        let start = self.at;
        while let Some(eight) = self.text.get(self.at..).and_then(<[u8]>::first_chunk) {
            let values = u64::from_le_bytes(*eight) ^ (ONES * 0x30);
            let others = (values.wrapping_add(ONES * 0x76) | values) & (ONES * 0x80);
            self.at += others.trailing_zeros() as usize / 8;
            if others != 0 {
                return Some(self.at - start).filter(|digits| *digits > 0);
            }
        }
        while self.peek().is_ascii_digit() {
            self.at += 1;
        }
        Some(self.at - start).filter(|digits| *digits > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_takes_the_numbers_that_python_adds() {
        let takes =
            |text: &str| Scanner::new(text.as_bytes(), &mut Vec::new()).take_value() == Some(text.as_bytes());
        assert!(takes("[NaN,Infinity,-Infinity]"));
        assert!(!["[-NaN]", "[nan]", "[Inf]", "[1Infinity]"].into_iter().any(takes));
    }

    #[test]
    fn it_otherwise_takes_exactly_what_serde_json_takes() {
        let whole = r#" {"a":[1,-0.5e+3,0,true,false,null,{},[ ]], "b\u00e9\n" : {"long name, past a window: é\"\\":"x"},"c":123456789012.5E7}"#;
        let pieces =
            ["\"", "\\", "{", "}", "[", "]", ",", ":", " ", "\t", "\u{1}", "0", "-", ".", "e", "u", "n", ""];
        let (mut random, mut marks, mut valid) = (fastrand::Rng::with_seed(1), Vec::new(), 0);
        for _ in 0..20_000 {
            let mut text = whole.as_bytes().to_vec();
            for _ in 0..random.usize(..3) {
                let at = random.usize(..text.len());
                text.splice(at..at + random.usize(..2), pieces[random.usize(..pieces.len())].bytes());
            }
            let mut scanner = Scanner::new(&text, &mut marks);
            let is_taken = scanner.skip_value().is_some() && scanner.is_at_end();
            let expected = serde_json::from_slice::<serde::de::IgnoredAny>(&text).is_ok();
            assert_eq!(is_taken, expected, "{}", text.escape_ascii());
            valid += usize::from(expected);
        }
        assert!((5000..15_000).contains(&valid), "{valid}");
    }
}
