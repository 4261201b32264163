//! What record splitting means, a byte at a time.

/// A record of a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    pub offset: u64,
    pub line: u64,
    pub text: Vec<u8>,
}

/// Why a text is refused, and at which line.
#[derive(Debug, PartialEq, Eq)]
pub enum Fault {
    TooLong(u64),
    Unclosed(u64),
}

/// The records after the first `skip_lines` lines.
pub fn records(text: &[u8], csv: bool, skip_lines: u64, longest: usize) -> Result<Vec<Record>, Fault> {
    let mut records = Vec::new();
    let (mut at, mut line) = (0, 1);
    while at < text.len() {
        let (start, first_line) = (at, line);
        let has_quotes = csv && line > skip_lines;
        let (mut inside, mut field_is_blank, mut toggled) = (false, true, false);
        while at < text.len() && (inside || !b"\r\n".contains(&text[at])) {
            let byte = text[at];
            toggled = has_quotes && byte == b'"' && (inside || toggled || field_is_blank);
            inside ^= toggled;
            field_is_blank = b",;\t|".contains(&byte) || field_is_blank && byte == b' ';
            line += u64::from(byte == b'\r' || byte == b'\n' && text[at - 1] != b'\r');
            at += 1;
        }
        if at - start > longest {
            return Err(Fault::TooLong(first_line));
        } else if inside {
            return Err(Fault::Unclosed(first_line));
        } else if first_line > skip_lines {
            records.push(Record { offset: start as u64, line: first_line, text: text[start..at].into() });
        }
        at += if text[at..].starts_with(b"\r\n") { 2 } else { 1 };
        line += 1;
    }
    Ok(records)
}
