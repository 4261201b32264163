//! Iterators over the pieces of a record.

use super::mask::{first_bits, positions, positions_in_long};

/// The fields between runs of blanks: spaces and tabs. None is empty.
#[inline(always)]
pub fn fields(text: &[u8]) -> Runs<'_, 2> {
    Runs::new(text, *b" \t")
}

/// The words between ASCII white space: space, tab, line feed, form feed and carriage return.
#[inline(always)]
pub fn words(text: &[u8]) -> Runs<'_, 5> {
    Runs::new(text, *b" \t\n\x0c\r")
}

/// The fields on either side of each `delimiter`, empty ones too. There is always at least one.
#[inline(always)]
pub fn delimited(text: &[u8], delimiter: u8) -> Delimited<'_> {
    Delimited { text, delimiter, start: 0, window: 0, found: positions(text, 0, [delimiter]) }
}

/// The runs of bytes between any of `N` separators.
#[derive(Debug, Clone)]
pub struct Runs<'a, const N: usize> {
    text: &'a [u8],
    separators: [u8; N],
    /// Where the 64 bytes that the masks describe begin.
    window: usize,
    /// The first bytes of the runs still to come.
    starts: u64,
    /// The bytes just after those runs.
    ends: u64,
}

impl<'a, const N: usize> Runs<'a, N> {
    /// Iterates over the runs of `text` that hold none of `separators`.
    #[inline(always)]
    pub fn new(text: &'a [u8], separators: [u8; N]) -> Self {
        let mut runs = Self { text, separators, window: 0, starts: 0, ends: 0 };
        if !text.is_empty() {
            runs.find_edges(positions(text, 0, separators), false);
        }
        runs
    }

    #[inline(always)]
    fn find_edges(&mut self, separators: u64, in_run: bool) {
        let inside = !separators & first_bits(self.text.len() - self.window);
        let after_inside = inside << 1 | u64::from(in_run);
        self.starts = inside & !after_inside;
        self.ends = !inside & after_inside;
    }

    /// Moves to the next window, if there is one.
    #[inline(always)]
    fn advance(&mut self, in_run: bool) -> bool {
        let more = self.text.len() - self.window > 64;
        if more {
            self.window += 64;
            self.find_edges(positions_in_long(self.text, self.window, self.separators), in_run);
        }
        more
    }
}

#[inline(always)]
fn take_lowest(mask: &mut u64) -> usize {
    let lowest = mask.trailing_zeros() as usize;
    *mask &= *mask - 1;
    lowest
}

impl<'a, const N: usize> Iterator for Runs<'a, N> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        while self.starts == 0 {
            if !self.advance(false) {
                return None;
            }
        }
        let start = self.window + take_lowest(&mut self.starts);
        while self.ends == 0 {
            if !self.advance(true) {
                return Some(&self.text[start..]);
            }
        }
        Some(&self.text[start..self.window + take_lowest(&mut self.ends)])
    }
}

/// The fields that [`delimited`] finds.
#[derive(Debug, Clone)]
pub struct Delimited<'a> {
    text: &'a [u8],
    delimiter: u8,
    /// Where the next field begins: past the end once the last has been given.
    start: usize,
    window: usize,
    /// The delimiters still to come in the 64 bytes from `window`.
    found: u64,
}

impl<'a> Iterator for Delimited<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let len = self.text.len();
        while self.found == 0 && len - self.window > 64 {
            self.window += 64;
            self.found = positions_in_long(self.text, self.window, [self.delimiter]);
        }
        let end = if self.found == 0 { len } else { self.window + take_lowest(&mut self.found) };
        let field = self.text.get(self.start..end)?;
        self.start = end + 1;
        Some(field)
    }
}
