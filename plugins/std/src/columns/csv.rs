//! Dividing a CSV record into fields.

use std::fmt;
use std::ops::Range;

use partita_sdk::scan;

use super::Row;

/// How a file writes its fields.
#[derive(Debug, Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    /// Whether spaces around a field without quotes are dropped.
    pub trim: bool,
}

/// What a record holds, chosen or not.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub fields: usize,
    pub all_empty: bool,
}

/// Quotes that leave it open where the field with this number ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Malformed {
    Unclosed(usize),
    TextAfterQuote(usize),
    LineEndOutside(usize),
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unclosed(field) => write!(f, "the quote that opens field {field} is never closed"),
            Self::TextAfterQuote(field) => write!(
                f,
                "field {field} goes on after its closing quote: a quote inside quotes is written twice, and \
                 another delimiter needs `delimiter`"
            ),
            Self::LineEndOutside(field) => {
                write!(f, "a stray quote in or before field {field} joins this line to the next")
            }
        }
    }
}

/// The places of the bytes that mean something, and then the record's end for ever.
struct Marks<'a> {
    record: &'a [u8],
    wanted: [u8; 6],
    window: usize,
    found: u64,
}

impl<'a> Marks<'a> {
    #[inline(always)]
    fn new(record: &'a [u8], delimiter: u8) -> Self {
        let wanted = [delimiter, b'"', b'\t', b'\n', b'\r', b'\\'];
        Self { record, wanted, window: 0, found: scan::positions(record, 0, wanted) }
    }

    #[inline(always)]
    fn next(&mut self) -> usize {
        while self.found == 0 {
            if self.window + 64 >= self.record.len() {
                return self.record.len();
            }
            self.window += 64;
            self.found = scan::positions(self.record, self.window, self.wanted);
        }
        let at = self.window + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        at
    }
}

struct Field {
    /// Without its quotes.
    text: Range<usize>,
    quoted: bool,
    /// Whether it has no doubled quote and nothing to escape.
    plain: bool,
    /// Where its delimiter is, or the record's end.
    end: usize,
}

#[inline(always)]
fn only_spaces(text: &[u8]) -> bool {
    text.iter().all(|&byte| byte == b' ')
}

impl Dialect {
    /// Puts the fields whose index is in `wanted`, which rises, into those slots of `row`.
    ///
    /// It walks the whole record, since a stray quote or delimiter further on casts doubt on them.
    #[inline(always)]
    pub fn split(
        self,
        record: &[u8],
        mut wanted: impl Iterator<Item = usize>,
        row: &mut Row,
    ) -> Result<Shape, Malformed> {
        row.clear();
        let mut marks = Marks::new(record, self.delimiter);
        let (mut shape, mut start, mut next_wanted) =
            (Shape { fields: 0, all_empty: true }, 0, wanted.next());
        while start <= record.len() {
            let field = self.field(&mut marks, start, shape.fields + 1)?;
            if next_wanted == Some(shape.fields) {
                push(record, &field, row);
                next_wanted = wanted.next();
            } else if next_wanted.is_some() {
                row.push_missing();
            }
            shape = Shape { fields: shape.fields + 1, all_empty: shape.all_empty & field.text.is_empty() };
            start = field.end + 1;
        }
        Ok(shape)
    }

    #[inline(always)]
    fn field(self, marks: &mut Marks, start: usize, number: usize) -> Result<Field, Malformed> {
        let record = marks.record;
        let (mut end, mut plain) = (marks.next(), true);
        if record.get(end) == Some(&b'"') && only_spaces(&record[start..end]) {
            return self.quoted_field(marks, end + 1, number);
        }
        while let Some(&byte) = record.get(end).filter(|&&byte| byte != self.delimiter) {
            match byte {
                b'\n' | b'\r' => return Err(Malformed::LineEndOutside(number)),
                // As in `5" nail`.
                b'"' => {}
                _ => plain = false,
            }
            end = marks.next();
        }
        let mut text = start..end;
        while self.trim && !text.is_empty() && record[text.start] == b' ' {
            text.start += 1;
        }
        while self.trim && !text.is_empty() && record[text.end - 1] == b' ' {
            text.end -= 1;
        }
        Ok(Field { text, quoted: false, plain, end })
    }

    #[inline(always)]
    fn quoted_field(self, marks: &mut Marks, start: usize, number: usize) -> Result<Field, Malformed> {
        let (record, mut plain) = (marks.record, true);
        let close = loop {
            let at = marks.next();
            match record[at..] {
                [] => return Err(Malformed::Unclosed(number)),
                [b'"', b'"', ..] => {
                    marks.next();
                    plain = false;
                }
                [b'"', ..] => break at,
                [byte, ..] => plain &= byte == self.delimiter && byte != b'\t',
            }
        };
        let end = marks.next();
        if record.get(end).is_some_and(|&byte| byte != self.delimiter)
            || !only_spaces(&record[close + 1..end])
        {
            return Err(Malformed::TextAfterQuote(number));
        }
        Ok(Field { text: start..close, quoted: true, plain, end })
    }
}

#[inline(always)]
fn push(record: &[u8], field: &Field, row: &mut Row) {
    if field.plain {
        return row.push(field.text.clone());
    }
    let mut is_second = false;
    row.push_rewritten(record[field.text.clone()].iter().copied().filter(|&byte| {
        is_second = field.quoted && byte == b'"' && !is_second;
        !is_second
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(record: &str, delimiter: u8, trim: bool) -> Result<Vec<String>, Malformed> {
        let mut row = Row::default();
        let shape = Dialect { delimiter, trim }.split(record.as_bytes(), 0.., &mut row)?;
        let field = |slot| String::from_utf8(row.get(record.as_bytes(), slot).unwrap().into()).unwrap();
        Ok((0..shape.fields).map(field).collect())
    }

    #[test]
    fn written_fields_are_read_back() {
        let mut random = fastrand::Rng::with_seed(2);
        let letters: Vec<char> = "aaaaé ,;\"\t\n\r\\".chars().collect();
        for _ in 0..3000 {
            let delimiter = [",", ";", "\t"][random.usize(..3)];
            let (mut written, mut expected) = (Vec::new(), Vec::new());
            for _ in 0..random.usize(1..8) {
                let longest = [4, 90][random.usize(..2)];
                let text: String =
                    (0..random.usize(..longest)).map(|_| letters[random.usize(..13)]).collect();
                let escapes = [("\\", "\\\\"), ("\t", "\\t"), ("\n", "\\n"), ("\r", "\\r")];
                expected.push(escapes.iter().fold(text.clone(), |text, (from, to)| text.replace(from, to)));
                let quoted = text.contains(['"', '\n', '\r']) || text.contains(delimiter) || random.bool();
                written.push(if quoted { format!("\"{}\"", text.replace('"', "\"\"")) } else { text });
            }
            assert_eq!(fields(&written.join(delimiter), delimiter.as_bytes()[0], false), Ok(expected));
        }
    }

    #[test]
    fn spaces_count_only_inside_quotes() {
        assert_eq!(fields(r#" a b , " c, " ,  ,5"" x"#, b',', true).unwrap(), ["a b", " c, ", "", "5\"\" x"]);
    }

    #[test]
    fn doubtful_quotes_name_their_field() {
        assert_eq!(fields(r#"a,"b"#, b',', true), Err(Malformed::Unclosed(2)));
        assert_eq!(fields(r#""a\"b",c"#, b',', true), Err(Malformed::TextAfterQuote(1)));
        assert_eq!(fields("a,b;\"\nc,d", b',', true), Err(Malformed::LineEndOutside(2)));
    }
}
