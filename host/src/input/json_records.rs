//! Makes JSON Lines of an array of records, or of objects that are indented. Each byte keeps its offset: a line end takes the place
//! of the comma or the space after each record, and a space that of every other line end and of the array's brackets.

use std::io::{self, Read};

/// Whether a text that has this start needs it. It is the `whole` text if no more follows.
pub fn needs_dividing(start: &[u8], is_whole: bool) -> bool {
    let is_last_on_line =
        |rest: &[u8]| matches!(rest.iter().find(|byte| !b" \t".contains(byte)), Some(b'\n' | b'\r'));
    match start.trim_ascii_start() {
        [b'{', rest @ ..] => is_last_on_line(rest),
        [b'[', rest @ ..] => {
            is_last_on_line(rest)
                || rest.trim_ascii().starts_with(b"{")
                || is_whole && rest.trim_ascii() == b"]"
        }
        _ => false,
    }
}

/// Reads a text as lines of one record each. It checks no more than that the text is whole, and leaves the rest to the mapper.
pub struct JsonRecords<R> {
    text: R,
    /// How many arrays and objects are open within the record at hand.
    depth: u64,
    in_array: bool,
    in_string: bool,
    follows_backslash: bool,
    /// Whether the line at hand has anything but spaces.
    has_record: bool,
}

impl<R> JsonRecords<R> {
    /// At the start of a text.
    pub fn new(text: R) -> Self {
        Self {
            text,
            depth: 0,
            in_array: false,
            in_string: false,
            follows_backslash: false,
            has_record: false,
        }
    }

    fn end_line(&mut self) -> u8 {
        if std::mem::take(&mut self.has_record) { b'\n' } else { b' ' }
    }

    fn rewrite(&mut self, bytes: &mut [u8]) {
        let mut at = 0;
        while let Some(&byte) = bytes.get(at) {
            if self.in_string {
                let is_escaped = std::mem::take(&mut self.follows_backslash);
                (self.in_string, self.follows_backslash) =
                    (is_escaped || byte != b'"', !is_escaped && byte == b'\\');
            } else {
                bytes[at] = self.outside_strings(byte);
            }
            at += 1;
            if self.in_string && !self.follows_backslash {
                at += bytes[at..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\')).count();
            }
        }
    }

    #[inline(always)]
    fn outside_strings(&mut self, byte: u8) -> u8 {
        match (byte, self.depth, self.in_array) {
            (b'\n' | b'\r' | b' ' | b'\t', 0, false) | (b',', 0, true) => return self.end_line(),
            (b'\n' | b'\r' | b' ' | b'\t', ..) => return b' ',
            (b'[', 0, false) | (b']', 0, true) => {
                self.in_array = byte == b'[';
                return self.end_line();
            }
            (b'[' | b'{', ..) => self.depth += 1,
            (b']' | b'}', 1.., _) => self.depth -= 1,
            (b'"', ..) => self.in_string = true,
            _ => {}
        }
        self.has_record = true;
        byte
    }
}

impl<R: Read> Read for JsonRecords<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(into)?;
        if count == 0 && !into.is_empty() && (self.in_array || self.in_string || self.depth > 0) {
            return Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "a bracket, a brace or a quote of its JSON is never closed",
            ));
        }
        self.rewrite(&mut into[..count]);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_record_gets_a_line_however_the_text_is_read() {
        let text = b"[\n {\"a\": \"],\\\"\\\\\",\r\n \"b\": [1,\n2]},\n {} ]\n{\n\"c\": 1\n}\n";
        let mut whole = String::new();
        JsonRecords::new(&text[..]).read_to_string(&mut whole).unwrap();
        let lines = Vec::from_iter(whole.lines().map(str::trim).filter(|line| !line.is_empty()));
        assert_eq!(lines, [r#"{"a": "],\"\\",   "b": [1, 2]}"#, "{}", r#"{ "c": 1 }"#]);
        let bytewise = io::BufReader::with_capacity(1, JsonRecords::new(&text[..])).bytes();
        assert_eq!(bytewise.collect::<io::Result<Vec<_>>>().unwrap(), whole.as_bytes());
        assert!(JsonRecords::new(&text[..30]).read_to_end(&mut Vec::new()).is_err());
    }

    #[test]
    fn lines_are_left_alone() {
        assert!(
            ["[{", " [ {\"a\"", "[\r\n", "{\n", "[ ]\n"]
                .iter()
                .all(|start| needs_dividing(start.as_bytes(), true))
        );
        assert!(
            !["{\"a\":\n", "[1,2]\n", "[]\n[1]", ""]
                .iter()
                .any(|start| needs_dividing(start.as_bytes(), true))
        );
    }
}
