//! Divides what a script writes into lines, and a line into its key and its value.

use partita_sdk::{Output, Result};

/// Finds the lines in text that arrives in pieces. LF, CRLF and CR each end one.
#[derive(Default)]
pub struct LineEnds {
    /// The start of a line whose end has not come.
    unfinished: Vec<u8>,
    is_after_cr: bool,
}

impl LineEnds {
    /// Gives `each` the lines that end in `piece`. An empty piece ends the text, and with it the last line.
    #[inline]
    pub fn add(&mut self, piece: &[u8], mut each: impl FnMut(&[u8]) -> Result) -> Result {
        if piece.is_empty() && !self.unfinished.is_empty() {
            return each(&std::mem::take(&mut self.unfinished));
        }
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', piece) {
            let ends_crlf = self.is_after_cr && start == end && piece[end] == b'\n';
            if !self.unfinished.is_empty() {
                self.unfinished.extend_from_slice(&piece[start..end]);
                each(&std::mem::take(&mut self.unfinished))?;
            } else if !ends_crlf {
                each(&piece[start..end])?;
            }
            (start, self.is_after_cr) = (end + 1, piece[end] == b'\r');
        }
        self.unfinished.extend_from_slice(&piece[start..]);
        Ok(())
    }

    /// How many bytes wait for the end of their line.
    pub fn unfinished_len(&self) -> usize {
        self.unfinished.len()
    }
}

/// Knows where the key of a line ends.
pub struct Splitter {
    separator: Vec<u8>,
    key_fields: u32,
}

impl Splitter {
    pub fn new(separator: String, key_fields: u32) -> Self {
        Self { separator: separator.into(), key_fields }
    }

    /// The key and the value. A line with too few separators is all key. As in Hadoop, 0 key fields count as 1.
    #[inline]
    pub fn split<'l>(&self, line: &'l [u8]) -> (&'l [u8], &'l [u8]) {
        let mut value = 0;
        for _ in 0..self.key_fields.max(1) {
            let found = match *self.separator {
                [] => return (&[], line),
                [byte] => memchr::memchr(byte, &line[value..]),
                _ => memchr::memmem::find(&line[value..], &self.separator),
            };
            let Some(len) = found else { return (line, &[]) };
            value += len + self.separator.len();
        }
        (&line[..value - self.separator.len()], &line[value..])
    }

    #[inline]
    pub fn emit(&self, line: &[u8], out: &mut Output) -> Result {
        let (key, value) = self.split(line);
        out.emit(key, value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_do_not_depend_on_the_pieces() {
        for size in 1..8 {
            let (mut ends, mut lines) = (LineEnds::default(), Vec::new());
            for piece in b"a\r\n\nbc\r\rd\n\r\nef".chunks(size).chain([&[][..]]) {
                let each = |line: &[u8]| {
                    lines.push(String::from_utf8(line.into())?);
                    Ok(())
                };
                ends.add(piece, each).unwrap();
            }
            assert_eq!(lines, ["a", "", "bc", "", "d", "", "ef"], "{size}");
        }
    }
}
