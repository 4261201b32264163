//! The row form, in which a key or a value keeps any fields and tells a null from an empty string.
//!
//! Fields stand between tabs. In a field, `\\`, `\t`, `\n` and `\r` stand for a backslash, tab, LF and
//! CR. An empty field is null, and a zero byte at a field's start marks it as a string. So a row of
//! ordinary text is its own text form, and usually needs neither a copy nor decoding.
//!
//! ```
//! use partita_sdk::row;
//!
//! let mut written = Vec::new();
//! row::write([Some("C:\\tmp"), None, Some("")], &mut written);
//! assert_eq!(written, b"C:\\\\tmp\t\t\0");
//! ```

use std::borrow::Cow;

use crate::scan;

/// The byte that separates two fields.
pub const TAB: u8 = b'\t';
/// The byte that, at a field's start, marks it as a string.
pub const STRING_MARK: u8 = 0;
/// A field that is not empty and has none of these bytes is written as it is.
pub const SPECIAL: [u8; 5] = [b'\t', b'\n', b'\r', b'\\', STRING_MARK];

/// Appends a row of these fields, where `None` is null.
pub fn write(fields: impl IntoIterator<Item = Option<impl AsRef<[u8]>>>, row: &mut Vec<u8>) {
    for (index, field) in fields.into_iter().enumerate() {
        row.extend((index > 0).then_some(TAB));
        if let Some(field) = field {
            write_field(field.as_ref(), row);
        }
    }
}

/// Appends one field that is not null.
#[inline]
pub fn write_field(field: &[u8], row: &mut Vec<u8>) {
    if field.first().is_none_or(|&first| first == STRING_MARK) {
        row.push(STRING_MARK);
    }
    escape(field, row);
}

/// Appends one field, marked as a string for a column of [`Type::Json`](crate::Type::Json).
pub fn write_string(field: &[u8], row: &mut Vec<u8>) {
    row.push(STRING_MARK);
    escape(field, row);
}

#[inline]
fn escape(field: &[u8], row: &mut Vec<u8>) {
    let mut written = 0;
    for window in (0..field.len()).step_by(64) {
        let mut found = scan::positions(field, window, *b"\t\n\r\\");
        while found != 0 {
            let at = window + found.trailing_zeros() as usize;
            row.extend_from_slice(&field[written..at]);
            row.extend_from_slice(match field[at] {
                b'\t' => br"\t",
                b'\n' => br"\n",
                b'\r' => br"\r",
                _ => br"\\",
            });
            (written, found) = (at + 1, found & (found - 1));
        }
    }
    row.extend_from_slice(&field[written..]);
}

/// Whether a row, or one field of it, has no escape and no mark, and so means just what it shows.
#[inline(always)]
pub fn is_plain(written: &[u8]) -> bool {
    !scan::contains(written, [b'\\', STRING_MARK])
}

/// The value of one field as a row holds it, or `None` if it is null.
#[inline]
pub fn read_field(written: &[u8]) -> Option<Cow<'_, [u8]>> {
    let text = without_mark(written);
    if !scan::contains(text, *b"\\") {
        return (!written.is_empty()).then_some(Cow::Borrowed(text));
    }
    let mut value = Vec::with_capacity(text.len());
    append_value(written, &mut value);
    Some(Cow::Owned(value))
}

/// Appends the value of one field as a row holds it. A null appends nothing.
pub fn append_value(written: &[u8], value: &mut Vec<u8>) {
    let mut bytes = without_mark(written).iter().copied();
    while let Some(byte) = bytes.next() {
        value.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            Some(b't') => b'\t',
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            escaped => escaped.unwrap_or(byte),
        });
    }
}

/// One field as a row holds it, without its mark if it has one.
#[inline(always)]
pub fn without_mark(written: &[u8]) -> &[u8] {
    written.strip_prefix(&[STRING_MARK]).unwrap_or(written)
}

/// Whether a field is one of the ways in which text files write a missing number or time: blank, or
/// `NA`, `N/A`, `NULL`, `NaN` or `\N` in any letter case. Among other text, these are ordinary values.
pub fn is_null_marker(field: &[u8]) -> bool {
    const MARKERS: [&[u8]; 6] = [b"", b"NA", b"N/A", b"NULL", b"NaN", br"\N"];
    MARKERS.iter().any(|marker| field.trim_ascii().eq_ignore_ascii_case(marker))
}
