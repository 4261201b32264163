//! Divides a CSV record into fields without copying it, and refuses one whose quoting is ambiguous.

use std::fmt;
use std::ops::Range;

use partita_sdk::scan::simd::{self, Baseline, CHUNK, Kernel, Lanes, Window};
use partita_sdk::{row, scan};

use crate::{CsvFile, Marks, Quotes};

/// A quoting error that hides where a field ends. Each variant holds the field's number, from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Malformed {
    /// The field's quote is never closed.
    Unclosed(usize),
    /// The field goes on after its closing quote.
    TextAfterQuote(usize),
    /// The field goes on after a closing quote that follows a backslash, so the file may need an `escape`.
    TextAfterBackslashQuote(usize),
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unclosed(field) => write!(f, "the quote that opens field {field} is never closed"),
            Self::TextAfterQuote(field) => write!(
                f,
                "field {field} goes on after its closing quote: a quote inside quotes is written twice, another \
                 delimiter needs --delimiter or `delimiter`, and quotes that are ordinary text need \
                 --set input.quote= or `quote = \"\"` in [input]"
            ),
            Self::TextAfterBackslashQuote(field) => write!(
                f,
                r#"field {field} goes on after its closing quote: if \" stands for a quote, set `escape = "\\"` in [input], or pass --set 'input.escape=\'"#
            ),
        }
    }
}

/// Where a field's text is in its record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    /// The range of the field's bytes, without its quotes.
    pub text: Range<usize>,
    /// Whether the field is in quotes.
    pub quoted: bool,
    /// Whether those bytes hold a doubled quote or an escape, and so need [`Splitter::unquote`].
    pub has_escapes: bool,
}

/// Divides the records of one file, in memory that is reused from each to the next.
#[derive(Debug, Clone)]
pub struct Splitter {
    file: CsvFile,
    trim: bool,
    /// Where each field of the latest record starts, and where one more would.
    starts: Vec<u32>,
    count: usize,
    has_quotes: bool,
    may_have_escapes: bool,
    has_special: bool,
}

struct Splitting<'a> {
    splitter: &'a mut Splitter,
    record: &'a [u8],
    fields: usize,
}

impl Kernel for Splitting<'_> {
    type Output = bool;

    #[inline(always)]
    fn run(self, lanes: impl Lanes) -> Self::Output {
        self.splitter.split_regular(lanes, self.record, self.fields)
    }
}

impl Splitter {
    /// Makes a splitter for `file`. With `trim`, spaces around a field without quotes are dropped.
    pub fn new(file: CsvFile, trim: bool) -> Self {
        Self {
            file,
            trim,
            starts: vec![0; 2],
            may_have_escapes: false,
            count: 0,
            has_quotes: false,
            has_special: false,
        }
    }

    /// The dialect that the splitter was made for.
    pub fn file(&self) -> CsvFile {
        self.file
    }

    /// Whether it drops the spaces around a field without quotes.
    pub fn trims(&self) -> bool {
        self.trim
    }

    /// Finds the fields of `record`, which the other methods then describe.
    ///
    /// It looks at the whole record, since a stray quote or delimiter anywhere casts doubt on all of it.
    #[inline(always)]
    pub fn split(&mut self, record: &[u8]) -> Result<(), Malformed> {
        self.split_first(record, usize::MAX)
    }

    /// As [`split`](Self::split), but only the first `fields` may then be looked at. It still checks and
    /// counts them all.
    #[inline(always)]
    pub fn split_first(&mut self, record: &[u8], fields: usize) -> Result<(), Malformed> {
        match simd::dispatch(Splitting { splitter: self, record, fields }) {
            true => Ok(()),
            false => self.split_any(record, fields),
        }
    }

    /// Splits a record whose quotes all stand right at the ends of fields. It gives `false` for any other.
    #[inline(always)]
    fn split_regular(&mut self, lanes: impl Lanes, record: &[u8], fields: usize) -> bool {
        let CsvFile { delimiter, quote, escape, .. } = self.file;
        let [tab, lf, cr, backslash, mark] = row::SPECIAL;
        let controls = [tab, lf, cr, mark];
        let (mut spare, has_quote) = ([0; CHUNK], if quote.is_some() { u64::MAX } else { 0 });
        let (mut count, mut start, mut special, mut strays, mut doubled, mut all_quotes) = (0, 0, 0, 0, 0, 0);
        // What the last byte of the window before was. A record starts as if after a delimiter.
        let (mut inside, mut after_boundary, mut after_closing) = (0, 1, 0);
        while start < record.len() {
            let window = Window::new(record, start, &mut spare);
            let delimiters = window.matches(lanes, [delimiter]);
            let quotes = window.matches(lanes, [quote.unwrap_or_default()]) & has_quote;
            let quoted = lanes.running_parity(quotes) ^ inside;
            let (boundaries, closing, ends) = (delimiters | quotes, quotes & !quoted, delimiters & !quoted);
            let follows_closing = closing << 1 | after_closing;
            strays |= quotes & quoted & !(boundaries << 1 | after_boundary)
                | follows_closing & !boundaries & window.bytes();
            (doubled, all_quotes) = (doubled | follows_closing & quotes, all_quotes | quotes);
            special |= window.matches_or_controls(lanes, backslash, controls) & !ends;
            (inside, after_boundary, after_closing) =
                ((quoted >> 63).wrapping_neg(), boundaries >> 63, closing >> 63);
            count = self.note_ends(count, start, ends, fields);
            start += CHUNK;
        }
        self.note_last_end(count, record, fields);
        (self.has_quotes, self.has_special, self.may_have_escapes) =
            (all_quotes != 0, special != 0, doubled != 0);
        strays | inside == 0 && !escape.is_some_and(|escape| scan::contains(record, [escape]))
    }

    #[inline(never)]
    fn split_any(&mut self, record: &[u8], fields: usize) -> Result<(), Malformed> {
        let (mut quotes, mut count) = (Quotes::of(self.file), 0);
        (self.has_quotes, self.has_special, self.may_have_escapes) = (false, false, true);
        for start in (0..record.len()).step_by(CHUNK) {
            let mut ends = scan::positions(record, start, [self.file.delimiter]);
            if let Some(quotes) = &mut quotes {
                let escapes = quotes.escape.map_or(0, |escape| scan::positions(record, start, [escape]));
                let marks = Marks {
                    separators: ends,
                    quotes: scan::positions(record, start, [quotes.quote]),
                    escapes,
                };
                ends = self.split_quoted(quotes, marks, record, start, count)?;
            }
            self.has_special |= scan::positions(record, start, row::SPECIAL) & !ends != 0;
            count = self.note_ends(count, start, ends, fields);
        }
        self.note_last_end(count, record, fields);
        if quotes.is_some_and(|quotes| quotes.is_inside()) {
            Err(Malformed::Unclosed(self.count))
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn note_last_end(&mut self, count: usize, record: &[u8], fields: usize) {
        if count < fields {
            self.starts[count + 1] = record.len() as u32 + 1;
        }
        self.count = count + 1;
    }

    /// Notes a window's `ends` after the first `count`, at least until there are `fields`, and counts them all.
    #[inline(always)]
    fn note_ends(&mut self, count: usize, start: usize, mut ends: u64, fields: usize) -> usize {
        let (mut noted, total) = (count, count + ends.count_ones() as usize);
        // Four are stored at a time, wanted or not, so that most records take the same path.
        while noted < total.min(fields) {
            if self.starts.len() < noted + 6 {
                self.starts.resize(2 * (noted + 6), 0);
            }
            for slot in &mut self.starts[noted + 1..noted + 5] {
                *slot = start as u32 + 1 + ends.trailing_zeros();
                ends &= ends.wrapping_sub(1);
            }
            noted += 4;
        }
        total
    }

    /// Gives those of the delimiters in the window at `window` that end a field. `count` fields ended before it.
    #[inline(always)]
    fn split_quoted(
        &mut self,
        quotes: &mut Quotes,
        mut marks: Marks,
        record: &[u8],
        window: usize,
        count: usize,
    ) -> Result<u64, Malformed> {
        let delimiters = marks.separators;
        let quoted = quotes.pass(Baseline, &mut marks, record, window);
        let ends = delimiters & !quoted;
        self.has_quotes |= marks.quotes != 0;
        // A closing quote that no delimiter or quote follows may have only spaces after it.
        let mut unchecked = marks.quotes & !quoted & !((delimiters | marks.quotes) >> 1);
        while unchecked != 0 {
            let closing = unchecked.trailing_zeros();
            let (before, after) = record.split_at(window + closing as usize + 1);
            let next = after.iter().find(|&&byte| byte != b' ' || byte == self.file.delimiter);
            if next.is_some_and(|&byte| byte != self.file.delimiter) && after[0] != quotes.quote {
                let field = count + (ends & !(u64::MAX << closing)).count_ones() as usize + 1;
                return Err(match before {
                    [.., b'\\', _] if quotes.escape.is_none() => Malformed::TextAfterBackslashQuote(field),
                    _ => Malformed::TextAfterQuote(field),
                });
            }
            unchecked &= unchecked - 1;
        }
        Ok(ends)
    }

    /// How many fields the record has. It has at least one.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether any of its fields has a byte that a [row](partita_sdk::row::SPECIAL) writes differently.
    #[inline(always)]
    pub fn has_special(&self) -> bool {
        self.has_special
    }

    /// The range of the field at `index` as the record writes it, quotes and spaces included.
    #[inline(always)]
    pub fn written(&self, index: usize) -> Range<usize> {
        self.starts[index] as usize..self.starts[index + 1] as usize - 1
    }

    /// Locates the text of the field at `index`, from 0. `record` must be the one that was last split.
    #[inline(always)]
    pub fn field(&self, record: &[u8], index: usize) -> Field {
        let (written, quote) = (self.written(index), self.file.quote.unwrap_or(b' '));
        match record[written.clone()] {
            [first, .., last] | [first @ last] if first != b' ' && last != b' ' && first != quote => {
                Field { text: written, quoted: false, has_escapes: false }
            }
            _ => self.trimmed_field(record, written),
        }
    }

    #[inline(always)]
    fn trimmed_field(&self, record: &[u8], written: Range<usize>) -> Field {
        let mut text = written.clone();
        while !text.is_empty() && record[text.start] == b' ' {
            text.start += 1;
        }
        while !text.is_empty() && record[text.end - 1] == b' ' {
            text.end -= 1;
        }
        match self.file.quote {
            Some(quote) if self.has_quotes && text.len() > 1 && record[text.start] == quote => {
                let text = text.start + 1..text.end - 1;
                let has_escapes = self.may_have_escapes
                    && scan::contains(&record[text.clone()], [quote, self.file.escape.unwrap_or(quote)]);
                Field { text, quoted: true, has_escapes }
            }
            _ => Field { text: if self.trim { text } else { written }, quoted: false, has_escapes: false },
        }
    }

    /// Appends the value of a field that [has escapes](Field::has_escapes). An escape before anything
    /// but a quote or another escape is text, as in `C:\tmp`.
    pub fn unquote(&self, text: &[u8], value: &mut Vec<u8>) {
        let (quote, escape) = (self.file.quote, self.file.escape);
        let mut bytes = text.iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            let escapes = |next: &u8| match Some(byte) {
                this if this == escape => [quote, escape].contains(&Some(*next)),
                this => this == quote && *next == byte,
            };
            value.push(bytes.next_if(escapes).unwrap_or(byte));
        }
    }

    /// Appends all the fields of the latest record as a [row], with their spaces. In those that have
    /// `empty_strings`, `""` is one.
    #[inline(always)]
    pub fn append_row(&self, record: &[u8], empty_strings: &[bool], row: &mut Vec<u8>) {
        let delimiter = self.file.delimiter;
        let append_plain = |fields: &[u8], row: &mut Vec<u8>| {
            row.extend(fields.iter().map(|&byte| if byte == delimiter { row::TAB } else { byte }));
        };
        let mut copied = 0;
        for index in 0..if self.has_quotes || self.has_special { self.count } else { 0 } {
            let written = self.written(index);
            let may_be_quoted = record[written.clone()]
                .first()
                .is_some_and(|&first| first == b' ' || Some(first) == self.file.quote);
            if !may_be_quoted && !self.has_special {
                continue;
            }
            append_plain(&record[copied..written.start], row);
            copied = written.end;
            match self.field(record, index) {
                field if field.has_escapes => {
                    let mut value = Vec::new();
                    self.unquote(&record[field.text], &mut value);
                    row::write_field(&value, row);
                }
                field if self.has_special && !field.text.is_empty() => {
                    row::write_field(&record[field.text], row)
                }
                field if field.quoted && field.text.is_empty() && empty_strings.get(index) == Some(&true) => {
                    row::write_field(&[], row)
                }
                field => row.extend_from_slice(&record[field.text]),
            }
        }
        append_plain(&record[copied..], row);
    }

    /// The values of all of a record's fields, for a header or another record that is read once.
    pub fn values(&mut self, record: &[u8]) -> Result<Vec<Vec<u8>>, Malformed> {
        self.split(record)?;
        let value = |field: Field| {
            let mut value = Vec::new();
            if field.has_escapes {
                self.unquote(&record[field.text], &mut value);
            } else {
                value.extend_from_slice(&record[field.text]);
            }
            value
        };
        Ok((0..self.count()).map(|index| value(self.field(record, index))).collect())
    }

    /// Whether the fields from this index on are all empty.
    #[inline(always)]
    pub fn is_empty_from(&self, record: &[u8], first: usize) -> bool {
        (first..self.count()).all(|index| self.field(record, index).text.is_empty())
    }

    /// Whether the record has several lines, each of which would be a whole row if quotes were text.
    /// A ditto mark and an inch mark some rows later make such a record.
    pub fn may_be_several_rows(&self, record: &[u8]) -> bool {
        let is_line_end = |byte: &u8| b"\n\r".contains(byte);
        let is_row = |line: &[u8]| {
            line.iter().filter(|&&byte| byte == self.file.delimiter).count() + 1 == self.count()
        };
        self.count() > 1
            && record.iter().any(is_line_end)
            && record.split(is_line_end).all(|line| line.is_empty() || is_row(line))
            && !(0..self.count()).any(|index| self.field(record, index).has_escapes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::write_field;

    fn fields(record: &str, file: CsvFile, trim: bool) -> Result<Vec<String>, Malformed> {
        let values = Splitter::new(file, trim).values(record.as_bytes())?;
        Ok(values.into_iter().map(|value| String::from_utf8(value).unwrap()).collect())
    }

    #[test]
    fn written_fields_are_read_back() {
        let mut random = fastrand::Rng::with_seed(2);
        let letters: Vec<char> = "aaaaé ,;:'\"\t\n\r\\\0".chars().collect();
        for _ in 0..5000 {
            let (delimiter, quote) = (random.choice(*b",;\t: ").unwrap(), random.choice(*b"\"'").unwrap());
            let escape = random.bool().then_some(b'\\');
            let (mut written, mut expected) = (Vec::new(), Vec::new());
            for _ in 0..random.usize(1..8) {
                let longest = [4, 90][random.usize(..2)];
                let text: String =
                    (0..random.usize(..longest)).map(|_| letters[random.usize(..letters.len())]).collect();
                if escape.is_some() {
                    let quote = char::from(quote);
                    let escaped = text.replace('\\', r"\\").replace(quote, &format!(r"\{quote}"));
                    written.extend(format!("{quote}{escaped}{quote}").bytes());
                } else {
                    write_field(text.as_bytes(), delimiter, quote, &mut written);
                }
                written.push(delimiter);
                expected.push(text);
            }
            written.pop();
            let file = CsvFile { delimiter, quote: Some(quote), escape, ..CsvFile::STANDARD };
            let mut splitter = Splitter::new(file, true);
            let values = splitter.values(&written).unwrap();
            assert!(values.iter().eq(expected.iter().map(String::as_bytes)), "{values:?} {expected:?}");
            let special = expected.concat().bytes().any(|byte| partita_sdk::row::SPECIAL.contains(&byte));
            assert!(splitter.has_special() || !special);
        }
    }

    #[test]
    fn spaces_count_only_inside_quotes() {
        let found = fields(r#" a b , " c, " ,  ,5"" x"#, CsvFile::STANDARD, true);
        assert_eq!(found.unwrap(), ["a b", " c, ", "", "5\"\" x"]);
    }

    #[test]
    fn an_escape_counts_only_inside_quotes_and_before_a_quote_or_itself() {
        let file = CsvFile { escape: Some(b'\\'), ..CsvFile::STANDARD };
        assert_eq!(fields(r#"a\,"C:\tmp\\","\"""""#, file, true).unwrap(), [r"a\", r"C:\tmp\", "\"\""]);
    }

    #[test]
    fn a_quoting_error_names_its_field() {
        let refusal = |record| fields(record, CsvFile::STANDARD, true).unwrap_err();
        assert_eq!(refusal(r#"a,"b"#), Malformed::Unclosed(2));
        assert_eq!(refusal(r#"a,b,"c" d"#), Malformed::TextAfterQuote(3));
        assert_eq!(refusal(r#""a\"b",c"#), Malformed::TextAfterBackslashQuote(1));
    }
}
