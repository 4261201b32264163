//! The ways in which spreadsheets and locales write numbers and dates, such as `1.340,25` and `13/02/2024`.
//!
//! Everything else reads only the *standard* notation, `1340.25` and `2024-02-13`. [`NotationInference`] judges which [`Notation`] a
//! column has, and that then writes its fields in the standard one.

mod date;
mod inference;
mod number;

use std::fmt;
use std::str::FromStr;

use partita_sdk::Type;
use serde::{Deserialize, Serialize};

pub use self::date::DateOrder;
pub use self::inference::{NotationInference, Place, Verdict};
pub use self::number::NumberStyle;
use crate::{Written, time};

/// How a column writes its values. It displays as `input.types` names it, and is parsed from that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Notation {
    /// Numbers.
    Number(NumberStyle),
    /// Dates, each perhaps with a time.
    Date(DateOrder),
}

impl Notation {
    /// Appends the standard notation of a field, unless this notation has no such value. It may then have appended anything.
    pub fn write_standard(self, field: &[u8], text: &mut Vec<u8>) -> Option<()> {
        match self {
            Self::Number(style) => style.write_standard(field, text),
            Self::Date(order) => order.write_standard(field, text),
        }
    }

    /// Whether it has had to guess the century, in writing a `field` as this `standard` text.
    pub fn guesses_century(self, field: &[u8], standard: &[u8]) -> bool {
        matches!(self, Self::Date(_)) && date::guesses_century(field, standard)
    }

    /// Whether a name in `input.types` is meant as that of a notation, and not of a type.
    pub fn is_named(name: &str) -> bool {
        ["number(", "date("].iter().any(|start| name.trim_start_matches(':').starts_with(start))
    }

    /// Every notation that may read `field`.
    fn candidates(field: &[u8]) -> impl Iterator<Item = Self> {
        let numbers = NumberStyle::candidates(number::currency_in(field)).map(Self::Number);
        numbers.into_iter().chain(DateOrder::ALL.map(Self::Date))
    }
}

impl fmt::Display for Notation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(style) => write!(f, "number({style})"),
            Self::Date(order) => write!(f, "date({})", order.name()),
        }
    }
}

impl FromStr for Notation {
    /// What was expected.
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let inner = |start| name.trim_start_matches(':').strip_prefix(start)?.strip_suffix(')');
        let number = || NumberStyle::from_example(inner("number(")?).ok().map(Self::Number);
        let date = || DateOrder::ALL.into_iter().find(|order| inner("date(") == Some(order.name()));
        number().or_else(|| date().map(Self::Date)).ok_or(
            "date(dmy), date(mdy), date(ymd), or 1234.5 as the file would write it, as in number(1.234,5)",
        )
    }
}

/// Whether a field is a number or a date in the standard notation.
fn is_standard(field: &[u8]) -> bool {
    // The typographic minus is read as one, but only a notation makes its column one of numbers.
    field.is_ascii() && Written::parse(field).is_some() || time::parse_timestamp(field).is_some()
}

/// [`Type::Number`] or [`Type::Date`], if a field is one in any notation.
pub fn kind_of(field: &[u8]) -> Option<Type> {
    if Written::parse(field).is_some() {
        return Some(Type::Number);
    }
    let reads = |notation: &Notation| notation.write_standard(field, &mut Vec::new()).is_some();
    let notation =
        field.iter().any(u8::is_ascii_digit).then(|| Notation::candidates(field).find(reads))??;
    Some(if let Notation::Number(_) = notation { Type::Number } else { Type::Date })
}

/// Whether a field is a number or a date only in another notation than the standard one.
pub fn is_other_value(field: &[u8]) -> bool {
    !is_standard(field) && kind_of(field).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn standard(notation: &str, field: &str) -> Option<String> {
        let mut text = Vec::new();
        notation.parse::<Notation>().unwrap().write_standard(field.as_bytes(), &mut text)?;
        String::from_utf8(text).ok()
    }

    #[test]
    fn a_notation_is_parsed_from_its_name() {
        for name in ["number(1234,5)", "number(1 234,5)", "number($1,234.5)", "date(dmy)", "date(ymd)"] {
            assert_eq!(name.parse::<Notation>().unwrap().to_string(), name);
        }
        assert!(
            ["number(1,234,5)", "number()", "date(dym)"].iter().all(|name| name.parse::<Notation>().is_err())
        );
    }
}
