//! The sort keys of a table's columns of text. They sort as the column does in Parquet, and keep every spelling apart.
//!
//! Text is its own bytes, with escapes that keep its order and leave the tab free to end it. A timestamp has its instant before
//! that. In a column of numbers, so has a number its value.

use partita_sdk::row::{self, TAB};
use partita_sdk::{Column, Form, Type};
use partita_table::{Written, time};

use super::key_format::KeyFormat;

/// Stands before [`SPELLING`], or before a byte that is at most this one, with [`ESCAPED`] added.
const ESCAPE: u8 = TAB + 1;
const SPELLING: u8 = b' ';
const ESCAPED: u8 = b'0';
/// These start a field in a column of numbers.
const NUMBER: u8 = 1;
const OTHER: u8 = 2;

/// What the fields of a column of text may be. Where inputs differ, the earlier variant holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TextKey {
    Strings,
    /// They have no type, so some may be timestamps.
    Untyped,
    /// They have no type, and the first rows have been numbers or times.
    Values,
}

/// Whether a number has the one spelling that its value gives back.
fn is_plain_integer(field: &[u8]) -> bool {
    let digits = field.strip_prefix(b"-").unwrap_or(field);
    field == b"0"
        || matches!(digits, [b'1'..=b'9', ..]) && digits.len() < 40 && digits.iter().all(u8::is_ascii_digit)
}

/// Appends the instant of a timestamp, or of the start of one, as text that sorts. It gives whether the field is such.
#[inline]
fn write_instant(field: &[u8], sorted: &mut Vec<u8>) -> bool {
    if field.get(10) != Some(&b' ') && field.get(13) != Some(&b':') {
        return false;
    } else if let Some(moment) = time::parse_timestamp(field) {
        KeyFormat::Time(Some(false)).write_moment(moment, sorted);
    } else if time::parse_date(&field[..10]).is_some() {
        let clock = field[11..].iter().take_while(|byte| byte.is_ascii_digit() || **byte == b':');
        sorted.extend(field[..10].iter().chain(b"T").chain(clock));
    } else {
        return false;
    }
    sorted.extend([ESCAPE, SPELLING]);
    true
}

impl TextKey {
    pub fn of(column: &Column) -> Self {
        match column.exact {
            Some(_) => Self::Strings,
            None if column.null_markers || column.kind == Type::Number => Self::Values,
            None => Self::Untyped,
        }
    }

    /// Whether these fields, with tabs between them, are the same in a row and in a sort key. The column is not of `Values`.
    #[inline(always)]
    pub fn are_unchanged(fields: &[u8], may_be_times: bool) -> bool {
        let [colon, space] = if may_be_times { *b": " } else { [0; 2] };
        !fields.iter().fold(false, |is_changed, &byte| {
            is_changed
                | (byte <= b'\r') & (byte != TAB)
                | (byte == b'\\')
                | (byte == 0xff)
                | (byte == colon)
                | (byte == space)
        })
    }

    /// Appends a field that is not null. A tab ends it if it `has_end`.
    #[inline]
    pub fn write(self, field: &[u8], has_end: bool, sorted: &mut Vec<u8>) {
        let start = sorted.len();
        let is_time = self != Self::Strings && write_instant(field, sorted);
        if self == Self::Values {
            // A time counts as its year, so that the bounds `2024` and `2024-03` lie where they do among text.
            let year = match if is_time { &sorted[start..] } else { field } {
                &[a, b, c, d @ b'0'..=b'9', b'-', ..] => Some([a, b, c, d]),
                _ => None,
            };
            let instant_len = sorted.len() - start;
            sorted.push(NUMBER);
            if Written::write_order_of(year.as_ref().map_or(field, |year| year), sorted).is_none() {
                sorted.pop();
                sorted.push(OTHER);
            } else if is_plain_integer(field) {
                return sorted.push(0);
            } else {
                sorted.push(1);
            }
            sorted[start..].rotate_left(instant_len);
        }
        for run in field.split_inclusive(|byte| *byte <= ESCAPE || *byte == 0xff) {
            match *run {
                [ref start @ .., low @ ..=ESCAPE] => {
                    sorted.extend(start.iter().chain(&[ESCAPE, ESCAPED + low]))
                }
                // Two of these start a null.
                [.., 0xff] => sorted.extend(run.iter().chain(b"0")),
                _ => sorted.extend_from_slice(run),
            }
        }
        sorted.extend(has_end.then_some(TAB));
    }

    /// Takes such a field off `rest`, and appends it to a `key` of this form. `flip` is 0xff if its bytes were inverted.
    #[inline]
    pub fn read(self, rest: &mut &[u8], flip: u8, form: Form, key: &mut Vec<u8>) -> Option<()> {
        let start = key.len();
        if self == Self::Values && rest.split_off_first()? ^ flip == NUMBER {
            Written::decode_order(rest, flip, key)?;
            if rest.split_off_first()? ^ flip == 0 {
                return Some(());
            }
            key.truncate(start);
        }
        let mut next = || rest.split_off_first().map(|byte| byte ^ flip);
        while let Some(byte) = next().filter(|byte| *byte != TAB) {
            match byte {
                ESCAPE => match next()? {
                    SPELLING => key.truncate(start),
                    escaped => key.push(escaped - ESCAPED),
                },
                0xff => key.push(next().and(Some(byte))?),
                _ => key.push(byte),
            }
        }
        if form != Form::Text
            && (key.len() == start || partita_sdk::scan::contains(&key[start..], row::SPECIAL))
        {
            let field = key.split_off(start);
            row::write_field(&field, key);
        }
        Some(())
    }
}
