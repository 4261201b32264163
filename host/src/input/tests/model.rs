//! A simple model of record splitting, which reads a byte at a time.

/// A record of a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelRecord {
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

/// How a CSV text is written.
#[derive(Debug, Clone, Copy)]
pub struct CsvDialect<'a> {
    /// The bytes after which a quote opens a field.
    pub delimiters: &'a [u8],
    pub escape: Option<u8>,
}

/// The records after the first `skip_lines` lines.
pub fn records(
    text: &[u8],
    csv: Option<CsvDialect>,
    skip_lines: u64,
    longest: usize,
) -> Result<Vec<ModelRecord>, Fault> {
    let mut records = Vec::new();
    let (mut at, mut line) = (0, 1);
    while at < text.len() {
        let (start, first_line) = (at, line);
        let csv = csv.filter(|_| line > skip_lines);
        let (mut inside, mut field_is_blank, mut last_was_quote, mut escaped) = (false, true, false, false);
        while at < text.len() && (inside || !b"\r\n".contains(&text[at])) {
            let byte = text[at];
            if let Some(CsvDialect { delimiters, escape }) = csv {
                last_was_quote = byte == b'"' && !escaped && (inside || last_was_quote || field_is_blank);
                escaped = inside && !escaped && Some(byte) == escape;
                inside ^= last_was_quote;
                field_is_blank = delimiters.contains(&byte) || field_is_blank && byte == b' ';
            }
            line += u64::from(byte == b'\r' || byte == b'\n' && text[at - 1] != b'\r');
            at += 1;
        }
        if at - start > longest {
            return Err(Fault::TooLong(first_line));
        } else if inside {
            return Err(Fault::Unclosed(first_line));
        } else if first_line > skip_lines {
            records.push(ModelRecord {
                offset: start as u64,
                line: first_line,
                text: text[start..at].into(),
            });
        }
        at += if text[at..].starts_with(b"\r\n") { 2 } else { 1 };
        line += 1;
    }
    Ok(records)
}
