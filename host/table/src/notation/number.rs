//! Numbers with a decimal comma, thousands separators, a currency's symbol, or an accountant's minus.

use std::fmt;

use partita_sdk::Datum;
use serde::{Deserialize, Serialize};

use crate::Written;

/// Spreadsheets write no-break and thin spaces between thousands.
const SPACES: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\u{2009}'];
const APOSTROPHES: [char; 2] = ['\'', '\u{2019}'];
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// What stands between thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Thousands {
    Nothing,
    Mark(char),
    /// Any usual mark. No job has said that the column holds numbers, so a field must not look like a code either.
    Guessed,
}

/// How a column writes its numbers. It displays as the number 1234.5 in that style.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct NumberStyle {
    thousands: Thousands,
    decimal: char,
    currency: Option<char>,
}

/// The symbol of a currency, if a field has one.
pub(super) fn currency_in(field: &[u8]) -> Option<char> {
    str::from_utf8(field).ok()?.chars().find(|c| CURRENCIES.contains(c))
}

/// Whether a field that some style reads may as well be a footnote, a grade or a phone number: `(1)`, `2-`, `612 345 678`.
pub(super) fn may_be_label(field: &[u8]) -> bool {
    match field {
        [b'(', digits @ .., b')'] | [digits @ .., b'-'] => digits.iter().all(u8::is_ascii_digit),
        [_, _, _, mark @ (b' ' | b'.'), _, _, _, again, _, _, _] => mark == again,
        _ => false,
    }
}

impl NumberStyle {
    /// The standard one.
    pub const PLAIN: Self = Self { thousands: Thousands::Nothing, decimal: '.', currency: None };

    /// The styles that a column may have if the job names none: with a decimal point, and with a decimal comma.
    pub(super) fn candidates(currency: Option<char>) -> [Self; 2] {
        ['.', ','].map(|decimal| Self { thousands: Thousands::Guessed, decimal, currency })
    }

    /// Whether it has a decimal comma.
    pub fn has_comma(self) -> bool {
        self.decimal == ','
    }

    /// The style of `example`, which is the number 1234.5 as the column would write it.
    pub fn from_example(example: &str) -> Result<Self, String> {
        let currency = currency_in(example.as_bytes());
        let (thousands, decimal) = match *example.trim_matches(CURRENCIES).trim().as_bytes() {
            [b'1', b'2', b'3', b'4', decimal @ (b'.' | b','), b'5'] => (Thousands::Nothing, decimal),
            [b'1', mark @ (b'.' | b',' | b' ' | b'\''), b'2', b'3', b'4', decimal @ (b'.' | b','), b'5']
                if mark != decimal =>
            {
                (Thousands::Mark(mark.into()), decimal)
            }
            _ => return Err("write 1234.5 in the brackets as the file would, as in :number(1.234,5)".into()),
        };
        Ok(Self { thousands, decimal: decimal.into(), currency })
    }

    /// Appends the number in `field` in the standard notation, or says what is wrong with it.
    pub fn read<'a>(self, field: &[u8], text: &'a mut Vec<u8>) -> Result<Written<'a>, String> {
        let start = text.len();
        if self == Self::PLAIN {
            text.extend_from_slice(field.trim_ascii());
            return Written::parse(&text[start..]).ok_or_else(|| Written::complaint(field));
        }
        let number = self.write_standard(field, text).and_then(|()| Written::parse(&text[start..]));
        number.ok_or_else(|| format!("{} is not a number such as -{self}", Datum::new(field)))
    }

    pub(super) fn write_standard(self, field: &[u8], text: &mut Vec<u8>) -> Option<()> {
        let (start, signed) = (text.len(), self.without_currency(str::from_utf8(field).ok()?.trim()));
        let negated = (signed.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')))
            .or_else(|| signed.strip_prefix(['-', '\u{2212}']).or(signed.strip_suffix('-')));
        let mut number = negated.map_or(signed, |rest| self.without_currency(rest));
        match (negated, number.strip_prefix('+')) {
            (Some(_), _) => text.push(b'-'),
            (None, Some(rest)) if self.thousands != Thousands::Guessed => {
                text.push(b'+');
                number = rest;
            }
            // Without a fraction, it may be a phone number.
            (None, Some(rest)) if rest.contains(self.decimal) => number = rest,
            _ => {}
        }
        let (whole, rest) = number.split_at(number.find([self.decimal, 'e', 'E']).unwrap_or(number.len()));
        self.write_whole(whole, text)?;
        let fraction = rest.strip_prefix(self.decimal).inspect(|_| text.push(b'.'));
        text.extend_from_slice(fraction.unwrap_or(rest).as_bytes());
        let is_cut = self.thousands == Thousands::Guessed && self.has_comma() && fraction == Some("");
        Written::parse(&text[start..]).filter(|_| !is_cut).map(drop)
    }

    fn without_currency(self, text: &str) -> &str {
        let rest = self.currency.and_then(|symbol| text.strip_prefix(symbol).or(text.strip_suffix(symbol)));
        rest.map_or(text, str::trim)
    }

    /// Appends the digits before the decimal mark.
    fn write_whole(self, whole: &str, text: &mut Vec<u8>) -> Option<()> {
        let is_guessed = self.thousands == Thousands::Guessed;
        if is_guessed && whole.len() > 1 && whole.starts_with('0') {
            return None;
        }
        let Some(found) = whole.chars().find(|c| !c.is_ascii_digit()) else {
            text.extend_from_slice(whole.as_bytes());
            return Some(());
        };
        let marks =
            [&SPACES[..], &APOSTROPHES, &['.'], &[',']].into_iter().find(|marks| marks.contains(&found))?;
        if !is_guessed && self.thousands != Thousands::Mark(marks[0]) {
            return None;
        }
        let (groups, last) = (whole.split(marks), whole.split(marks).count() - 1);
        for (index, group) in groups.clone().enumerate() {
            let lengths = match index {
                0 => 1..=if is_guessed { 3 } else { usize::MAX },
                // India groups the higher digits in twos. Three must come last, or else 1,5 would pass for 15.
                _ if index < last && found == ',' => 2..=3,
                _ => 3..=3,
            };
            (lengths.contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit()))
                .then_some(())?;
            text.extend_from_slice(group.as_bytes());
        }
        let is_address = found == '.' && last == 3 && { groups }.all(|group| group.parse::<u8>().is_ok());
        (!(is_guessed && is_address)).then_some(())
    }
}

impl fmt::Display for NumberStyle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = match self.thousands {
            Thousands::Nothing => None,
            Thousands::Mark(mark) => Some(mark),
            Thousands::Guessed => Some(if self.has_comma() { '.' } else { ',' }),
        };
        write!(f, "{}1{}234{}5", String::from_iter(self.currency), String::from_iter(mark), self.decimal)
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::standard;

    #[test]
    fn each_style_becomes_standard() {
        for (example, field) in [
            ("1234,5", "-1234567,50"),
            ("1,234.5", "-1,234,567.50"),
            ("1,234.5", "(12,34,567.50)"),
            ("1.234,5", " 1.234.567,50-"),
            ("1 234,5", "-1\u{a0}234\u{202f}567,50"),
            ("1'234.5", "-1234'567.50"),
            ("$1,234.5", "-$1,234,567.50"),
            ("$1,234.5", "$(1,234,567.50)"),
            ("1.234,5 €", "-1.234.567,50\u{a0}€"),
        ] {
            assert_eq!(standard(&format!("number({example})"), field).unwrap(), "-1234567.50");
        }
    }

    #[test]
    fn a_number_in_another_style_is_refused() {
        for (example, field) in [
            ("1234,5", "1.234"),
            ("1,234.5", "1,5"),
            ("1,234.5", ",123"),
            ("1.234,5", "1,234.567"),
            ("1,234.5", "$5"),
            ("1,234.5", "(-5)"),
            ("1,234.5", "-"),
        ] {
            assert_eq!(standard(&format!("number({example})"), field), None, "{field}");
        }
    }
}
