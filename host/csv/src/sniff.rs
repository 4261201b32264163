//! Guesses a CSV file's dialect from its first lines.

use std::cmp::Reverse;
use std::collections::HashSet;

use partita_sdk::Column;

use crate::{CsvFile, Splitter};

/// The delimiters that a file may have when the job names none. Ties go to the earliest.
pub const USUAL_DELIMITERS: [u8; 4] = *b",;\t|";

/// The delimiter that a first line such as `sep=;` names, as Excel reads it.
pub fn named_delimiter(line: &[u8]) -> Option<u8> {
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    let (word, [delimiter, padding @ ..]) = line.split_at_checked(4)? else { return None };
    // A spreadsheet that saves the file again pads the line to the width of the table.
    let is_named = word.eq_ignore_ascii_case(b"sep=") && padding.iter().all(|byte| byte == delimiter);
    (is_named && delimiter.is_ascii() && !b"\0\"".contains(delimiter)).then_some(*delimiter)
}

/// The usual delimiter under which `header` has the most of the wanted `names`, and then the most
/// fields. `None` means that it is one field under all of them.
pub fn header_delimiter(header: &[u8], names: &[Vec<u8>], file: CsvFile) -> Option<u8> {
    let score = |delimiter: &u8| {
        let fields = Splitter::new(CsvFile { delimiter: *delimiter, ..file }, true).values(header).ok()?;
        let folded: HashSet<_> = fields.iter().map(|field| Column::fold_name(field)).collect();
        let found = names.iter().filter(|name| folded.contains(&Column::fold_name(name))).count();
        // A bar is often part of a name, so more fields alone are no evidence for it.
        let is_likely = fields.len() > 1 && *delimiter != b'|';
        Some((found, is_likely, fields.len()))
    };
    let scores = USUAL_DELIMITERS.map(|delimiter| (delimiter, score(&delimiter)));
    let is_divided = scores.iter().any(|(_, score)| score.is_some_and(|(.., fields)| fields > 1));
    scores
        .into_iter()
        .min_by_key(|(_, score)| Reverse(*score))
        .map(|(delimiter, _)| delimiter)
        .filter(|_| is_divided)
}

/// Whether a space stands beside every delimiter of a header, as in `id, city`.
pub fn is_padded(header: &[u8], file: CsvFile) -> bool {
    let mut splitter = Splitter::new(file, false);
    let count = splitter.split(header).map_or(0, |()| splitter.count());
    let written = |index| &header[splitter.written(index)];
    count > 1
        && (1..count).all(|index| written(index - 1).ends_with(b" ") || written(index).starts_with(b" "))
}

/// Returns `file` with `certain_quotes` and `trailing_delimiter` set from its header and first `rows`.
pub fn with_habits<'a>(
    mut file: CsvFile,
    header: Option<&[u8]>,
    rows: impl Iterator<Item = &'a [u8]>,
) -> CsvFile {
    let mut splitter = Splitter::new(file, true);
    let mut width = usize::MAX;
    if let Some(header) = header.filter(|header| splitter.split(header).is_ok()) {
        width = splitter.count();
        file.certain_quotes |= (0..width).any(|index| splitter.field(header, index).quoted);
    }
    let (mut seen, mut trailing) = (0, 0);
    for row in rows {
        if splitter.split(row).is_err() || splitter.is_empty_from(row, 0) {
            continue;
        }
        seen += 1;
        trailing += usize::from(splitter.count() > width && splitter.is_empty_from(row, width));
        let needs_quotes = |index| {
            let field = splitter.field(row, index);
            field.has_escapes
                || row[field.text].iter().any(|byte| [file.delimiter, b'\n', b'\r'].contains(byte))
        };
        file.certain_quotes = file.certain_quotes
            || (0..splitter.count()).any(needs_quotes) && !splitter.may_be_several_rows(row);
    }
    // A majority is needed, since a few wide rows more likely have an unquoted delimiter, as in `1,200`.
    file.trailing_delimiter = 2 * trailing > seen;
    file
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wanted_names_decide_before_the_number_of_fields() {
        let found =
            |header: &str, name: &str| header_delimiter(header.as_bytes(), &[name.into()], CsvFile::STANDARD);
        assert_eq!(found("a, b, c;K", "k"), Some(b';'));
        assert_eq!(found("a;b;c,d", "x"), Some(b';'));
        assert_eq!(found("a|b|c,d", "x"), Some(b','));
        assert_eq!(found("a|k", "k"), Some(b'|'));
        assert_eq!(found("\"a;b\"", "a;b"), None);
    }

    #[test]
    fn a_first_line_may_name_the_delimiter() {
        let named = ["sep=;", "\"SEP=\t\"", "sep=,,,", "sep=", "sep=a,b"]
            .map(|line| named_delimiter(line.as_bytes()));
        assert_eq!(named, [Some(b';'), Some(b'\t'), Some(b','), None, None]);
    }
}
