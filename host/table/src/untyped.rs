//! Finds the value that a field of no type spells, so that two spellings of one value can meet.

use serde::{Deserialize, Serialize};

use crate::{Written, time};

/// These bytes start an [identity](write_identity), so that numbers sort before times.
const NUMBER: u8 = 1;
const TIME: u8 = 2;

/// Whether a number starts with what its value would drop: the plus of a phone number, or the zeros of a postal code.
pub(crate) fn starts_as_code(number: &[u8]) -> bool {
    let unsigned = number.strip_prefix(b"-").unwrap_or(number);
    !matches!(unsigned, [b'1'..=b'9' | b'.', ..] | [b'0'] | [b'0', b'.', ..])
}

/// Whether a number is spelled as a code may be: `007`, `+47` or `1E5`.
pub fn is_code(number: &[u8]) -> bool {
    let number = number.trim_ascii();
    let unsigned = number.strip_prefix(b"-").unwrap_or(number);
    starts_as_code(number)
        || unsigned.iter().any(u8::is_ascii_alphabetic) && !unsigned.iter().any(|byte| b".+-".contains(byte))
}

/// Whether a field is `-inf`, which comes before every number. `inf` may be a word, and as one it comes after them anyway.
#[inline]
pub fn is_least(field: &[u8]) -> bool {
    field.starts_with(b"-") && crate::number::parse_infinity(field).is_some()
}

/// Appends bytes that sort as these nanoseconds do.
pub fn write_time_order(nanos: i128, order: &mut Vec<u8>) {
    // The first four bytes are the same for every time that Parquet can hold.
    order.extend_from_slice(&(nanos + (1 << 95)).to_be_bytes()[4..]);
}

/// Appends bytes that are the same for all spellings of a number or a time. Other text has none, and nor has a code.
pub fn write_identity(field: &[u8], identity: &mut Vec<u8>) -> Option<()> {
    if let Some(number) = Written::parse(field).filter(|_| !is_code(field)) {
        identity.push(NUMBER);
        number.write_order(identity);
    } else {
        let nanos = time::parse_timestamp(field)?.nanos();
        identity.push(TIME);
        write_time_order(nanos, identity);
    }
    Some(())
}

/// The formats seen among a column's numbers or times. If there is only one, no value can be written in two ways.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FormatsSeen {
    /// The fewest and the most places.
    places: Option<(usize, usize)>,
    /// What has stood between a time's day and hour, how long its clock has been, and its offset.
    form_of_time: Option<(u8, u8, [u8; 8])>,
    /// Whether a fraction has ended in a zero, as those of `2.0` and `2.50` do.
    has_zero_at_end: bool,
    /// Whether a number has differed from how programs print a double, as `2` and `2.50` do.
    is_unlike_double: bool,
    /// Whether a number has been written as `.5`, `5.`, `-0` or `5e0`, or times have had two forms.
    is_odd: bool,
}

impl FormatsSeen {
    /// Adds a field. One that is no number or time changes nothing.
    pub fn add(&mut self, field: &[u8]) {
        if field.iter().all(u8::is_ascii_digit) && self.places.is_some_and(|(fewest, _)| fewest == 0) {
            return;
        }
        let own = if time::is_modern_date(field) {
            Self { form_of_time: Some(Default::default()), ..Self::default() }
        } else if let Some(number) = Written::parse(field) {
            let unsigned = field.strip_prefix(b"-").unwrap_or(field);
            let is_odd = unsigned.iter().any(|byte| !byte.is_ascii_digit() && *byte != b'.')
                || unsigned.starts_with(b".")
                || unsigned.ends_with(b".")
                || number.negative && number.significant_powers().is_none();
            Self { is_odd, ..Self::of_fraction(number.places(), field) }
        } else if time::parse_timestamp(field).is_some() {
            Self::of_time(field)
        } else {
            return;
        };
        *self = self.join(own);
    }

    /// The format of a number whose `digits` end in this many places.
    fn of_fraction(places: usize, digits: &[u8]) -> Self {
        let ends_in_zero = digits.ends_with(b"0");
        Self {
            places: Some((places, places)),
            has_zero_at_end: places > 0 && ends_in_zero,
            is_unlike_double: places == 0 || places > 1 && ends_in_zero,
            ..Self::default()
        }
    }

    fn of_time(field: &[u8]) -> Self {
        let (mark, rest) = field[10..].split_first().unwrap_or((&0, &[]));
        let len = rest.iter().take_while(|byte| byte.is_ascii_digit() || b":.".contains(byte)).count();
        let clock_len = rest[..len].iter().position(|byte| *byte == b'.').unwrap_or(len);
        let offset = std::array::from_fn(|index| rest.get(len + index).copied().unwrap_or(0));
        Self {
            form_of_time: Some((*mark, clock_len as u8, offset)),
            is_odd: !field[0].is_ascii_digit(),
            ..Self::of_fraction((len - clock_len).saturating_sub(1), &rest[..len])
        }
    }

    /// The formats that either has seen.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        let both = self.places.zip(other.places).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        Self {
            places: both.or(self.places).or(other.places),
            has_zero_at_end: self.has_zero_at_end || other.has_zero_at_end,
            is_unlike_double: self.is_unlike_double || other.is_unlike_double,
            form_of_time: self.form_of_time.max(other.form_of_time),
            is_odd: self.is_odd
                || other.is_odd
                || self.form_of_time.zip(other.form_of_time).is_some_and(|(a, b)| a != b),
        }
    }

    /// Whether two fields that differ may be the same value.
    pub fn may_merge(self) -> bool {
        let differ_in_places = self.places.is_some_and(|(fewest, most)| fewest < most);
        self.is_odd || differ_in_places && self.has_zero_at_end && self.is_unlike_double
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn identity(field: &str) -> Option<Vec<u8>> {
        let mut identity = Vec::new();
        write_identity(field.as_bytes(), &mut identity).map(|()| identity)
    }

    #[test]
    fn spellings_of_one_value_have_one_identity() {
        for [one, other] in [["2", "2.0"], ["0.001", "1e-3"], ["2024-03-01", "2024-03-01T01:00+01"]] {
            assert!(identity(one).is_some() && identity(one) == identity(other), "{one}");
        }
        assert_ne!(identity("2"), identity("20"));
        assert!(["007", "+47", "0E8", "1E5", "soon"].into_iter().all(|field| identity(field).is_none()));
    }

    #[test]
    fn fields_that_follow_one_habit_cannot_merge() {
        let cases = [
            ("1|20|-3|NA", false),
            ("1.50|2.25|3.00", false),
            ("1.5|2.25|30", false),
            ("1.5|2.25|3.0", false),
            ("1|1.0", true),
            ("3.1|3.10", true),
            ("0|-0", true),
            ("0.5|.5", true),
            ("0.5|5e-1", true),
            ("2024-03-01|1824-03-01", false),
            ("2024-03-01T09:00:00Z|2024-03-01T09:00:00.25Z", false),
            ("2024-03-01T09:00:00Z|2024-03-01T09:00:00.0Z", true),
            ("2024-03-01|2024-03-01 00:00", true),
            ("2024-03-01T09:00Z|2024-03-01T10:00+01", true),
        ];
        for (fields, may_merge) in cases {
            let mut formats = FormatsSeen::default();
            fields.split('|').for_each(|field| formats.add(field.as_bytes()));
            assert_eq!(formats.may_merge(), may_merge, "{fields}");
        }
    }
}
