//! Infers the narrowest type that loses nothing of a column of text. What is inferred from any parts of the column
//! can be joined in any order, so the type does not depend on threads, tasks or batches.

use partita_sdk::{Type, row, scan};
use serde::{Deserialize, Serialize};

use crate::number::{self, Short};
use crate::time::{self, Unit};
use crate::untyped::starts_as_code;
use crate::{DataType, Encoding, Field, Written, parse_boolean};

/// What a field can be. Manifests store these bits, so none may change its meaning.
mod seen {
    /// `NA` or its like.
    pub const MARKER: u16 = 1;
    pub const BOOLEAN: u16 = 1 << 1;
    /// A whole number that fits in 64 bits.
    pub const INTEGER: u16 = 1 << 2;
    /// Any other number, unless it is `CODE_LIKE`.
    pub const NUMBER: u16 = 1 << 3;
    /// A number such as `1E5`, which may as well be a code.
    pub const CODE_LIKE: u16 = 1 << 4;
    /// A number of more digits, or a wider range, than a double always keeps.
    pub const BEYOND_DOUBLE: u16 = 1 << 5;
    pub const DATE: u16 = 1 << 6;
    pub const LOCAL_TIMESTAMP: u16 = 1 << 7;
    pub const UTC_TIMESTAMP: u16 = 1 << 8;
    /// A timestamp with more than six places.
    pub const NANOS: u16 = 1 << 9;
    /// A day that 64 bits of nanoseconds do not reach.
    pub const BEYOND_NANOS: u16 = 1 << 10;
    pub const TEXT: u16 = 1 << 11;
    /// An array or an object.
    pub const NESTED: u16 = 1 << 12;
    /// A number or a boolean of JSON, which a string would not keep apart from text.
    pub const JSON_SCALAR: u16 = 1 << 13;
    /// A number that is `BEYOND_DOUBLE`, and not how a program prints a double either.
    pub const NO_DOUBLE: u16 = 1 << 14;
    /// An infinity, or JSON's `NaN`.
    pub const NOT_FINITE: u16 = 1 << 15;

    pub const NUMBERS: u16 = INTEGER | NUMBER | CODE_LIKE;
    pub const TIMES: u16 = DATE | LOCAL_TIMESTAMP | UTC_TIMESTAMP;
    pub const VALUES: u16 = BOOLEAN | NUMBERS | NOT_FINITE | TIMES | TEXT | NESTED;
}

/// A double keeps any number of this many significant digits.
const DOUBLE_DIGITS: i64 = 15;
/// Every reader takes a decimal of this many digits.
pub const DECIMAL_DIGITS: u8 = 38;
/// The days since 1970 whose every nanosecond fits in 64 bits.
const DAYS_IN_NANOS: i64 = i64::MAX / time::DAY - 1;

/// Whether the double that is nearest to `field` is printed with the digits of its `number`.
fn is_printed_double(field: &[u8], number: Written) -> bool {
    let Some(double) = number::parse_double(field) else { return false };
    let mut printer = zmij::Buffer::new();
    let is_significant = |(_, digit): &(i64, u8)| *digit != 0;
    Written::parse(printer.format(double).as_bytes()).is_some_and(|printed| {
        printed.digits().filter(is_significant).eq(number.digits().filter(is_significant))
    })
}

/// What the fields of a column have been so far, nulls aside.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InferredType {
    seen: u16,
    /// The most digits before the point.
    whole: u8,
    /// The most digits after the point.
    scale: u8,
}

impl InferredType {
    /// The type of a column whose fields must stay text.
    pub const TEXT: Self = Self { seen: seen::TEXT, whole: 0, scale: 0 };

    /// Adds a field of text.
    #[inline]
    pub fn add_text(&mut self, field: &[u8]) {
        if !self.add_usual(field, field) {
            self.add_other_text(field.trim_ascii());
        }
    }

    /// Adds a field if it is a short number or a date, or can change nothing. It gives whether it has. That is quicker if the
    /// field lies in `row`.
    #[inline(always)]
    pub fn add_usual(&mut self, field: &[u8], row: &[u8]) -> bool {
        if self.seen & seen::TEXT != 0 {
        } else if let Some(short) = Short::parse_near(field, row).filter(|short| !short.is_padded()) {
            self.seen |= if short.scale == 0 { seen::INTEGER } else { seen::NUMBER };
            (self.whole, self.scale) = (self.whole.max(short.whole), self.scale.max(short.scale));
        } else if time::is_modern_date(field) {
            self.seen |= seen::DATE;
        } else {
            return false;
        }
        true
    }

    /// Adds any field of a column of this kind.
    #[inline]
    pub fn add_field(&mut self, field: Field, kind: Type) {
        match (field.encoding, kind) {
            (Encoding::String, Type::Json) => self.add_string_or_marker(field.bytes),
            (Encoding::String, _) => self.add_string(field.bytes),
            (Encoding::Text, Type::Json) => self.add_json(field.bytes, &[]),
            (Encoding::Text, Type::Number) => self.add_number(field.bytes),
            (Encoding::Text, _) => self.add_text(field.bytes),
            (Encoding::Null | Encoding::Missing | Encoding::Binary, _) => {}
        }
    }

    #[inline(never)]
    fn add_other_text(&mut self, field: &[u8]) {
        match Written::parse(field) {
            Some(_) if starts_as_code(field) => self.seen |= seen::TEXT,
            Some(number) => self.add_written(field, number, !field.iter().any(|byte| b".+-".contains(byte))),
            None if row::is_null_marker(field) => self.seen |= seen::MARKER,
            None if parse_boolean(field).is_some() => self.seen |= seen::BOOLEAN,
            None if number::parse_infinity(field).is_some() => self.seen |= seen::NOT_FINITE,
            None => self.add_string(field),
        }
    }

    /// Adds a field that is known to be a number, however it is spelled.
    pub fn add_number(&mut self, field: &[u8]) {
        match Written::parse(field) {
            Some(number) => self.add_written(field.trim_ascii(), number, false),
            None => self.add_text(field),
        }
    }

    /// Adds a JSON value other than a string. That is quicker if it lies in `row`.
    #[inline(always)]
    pub fn add_json(&mut self, field: &[u8], row: &[u8]) {
        match field.first() {
            Some(b'[' | b'{' | b'"' | b'n') => self.seen |= seen::NESTED,
            Some(b'N') => self.seen |= seen::JSON_SCALAR | seen::NOT_FINITE,
            _ => {
                self.seen |= seen::JSON_SCALAR;
                if !self.add_usual(field, row) {
                    self.add_number(field);
                }
            }
        }
    }

    /// Adds a field that its source calls a string. It may still be a time, since JSON has no such type.
    #[inline(always)]
    pub fn add_string(&mut self, field: &[u8]) {
        if self.seen & seen::TEXT != 0 {
        } else if time::is_modern_date(field) {
            self.seen |= seen::DATE;
        } else {
            self.add_other_string(field);
        }
    }

    /// Like [`add_string`](Self::add_string), but a string such as `"n/a"` stands for a null among numbers or times.
    #[inline(always)]
    pub fn add_string_or_marker(&mut self, field: &[u8]) {
        if self.seen & seen::TEXT == 0
            && !field.last().is_some_and(u8::is_ascii_digit)
            && row::is_null_marker(field)
        {
            self.seen |= seen::MARKER;
        } else {
            self.add_string(field);
        }
    }

    #[inline(never)]
    fn add_other_string(&mut self, field: &[u8]) {
        let moment =
            (field.first().is_some_and(u8::is_ascii_digit)).then(|| time::parse_timestamp(field)).flatten();
        let Some(moment) = moment else { return self.seen |= seen::TEXT };
        let kind = match (moment.time, moment.offset) {
            (None, _) => seen::DATE,
            (Some(_), None) => seen::LOCAL_TIMESTAMP,
            (Some(_), Some(_)) => seen::UTC_TIMESTAMP,
        };
        self.seen |= kind
            | if moment.time.unwrap_or(0) % 1000 == 0 { 0 } else { seen::NANOS }
            | if moment.days.abs() > DAYS_IN_NANOS { seen::BEYOND_NANOS } else { 0 };
    }

    fn add_written(&mut self, field: &[u8], number: Written, may_be_code: bool) {
        let (highest, lowest) = number.significant_powers().unwrap_or((-1, -1));
        let is_whole = field.iter().skip(1).all(u8::is_ascii_digit) && field[0] != b'.';
        self.seen |= match scan::parse_i64(field) {
            Some(0) if number.negative => seen::NUMBER,
            Some(_) => seen::INTEGER,
            // Whole numbers are often identifiers, which no one expects to become doubles.
            None if is_whole => seen::NUMBER | seen::BEYOND_DOUBLE | seen::NO_DOUBLE,
            None if may_be_code => seen::CODE_LIKE,
            None => seen::NUMBER,
        };
        if highest - lowest >= DOUBLE_DIGITS || highest.abs() > i64::from(f64::MAX_10_EXP) - 1 {
            self.seen |= seen::BEYOND_DOUBLE;
            if self.seen & seen::NO_DOUBLE == 0 && !is_printed_double(field, number) {
                self.seen |= seen::NO_DOUBLE;
            }
        }
        let count = |digits: i64| digits.clamp(0, u8::MAX.into()) as u8;
        self.whole = self.whole.max(count(highest + 1)).max(1);
        self.scale = self.scale.max(count(number.places() as i64));
    }

    /// The type that holds the fields of both.
    #[must_use]
    pub fn join(self, other: Self) -> Self {
        let joined = Self {
            seen: self.seen | other.seen,
            whole: self.whole.max(other.whole),
            scale: self.scale.max(other.scale),
        };
        // What follows text is not looked at, so the rest would depend on the order of the fields.
        match joined.seen & seen::TEXT {
            0 => joined,
            _ => Self {
                seen: joined.seen & (seen::TEXT | seen::NESTED | seen::JSON_SCALAR),
                ..Self::default()
            },
        }
    }

    /// Whether some field was a marker such as `NA`. That is forgotten once there is other text.
    pub fn has_markers(self) -> bool {
        self.seen & seen::MARKER != 0
    }

    /// Whether some field was no number, time, boolean or marker.
    pub fn has_text(self) -> bool {
        self.seen & seen::TEXT != 0
    }

    /// Whether some field was neither null nor a marker.
    pub fn has_values(self) -> bool {
        self.seen & seen::VALUES != 0
    }

    /// Whether every field was an array or an object.
    pub fn is_nested(self) -> bool {
        self.seen == seen::NESTED
    }

    fn is_only(self, kinds: u16) -> bool {
        self.seen & seen::VALUES & !kinds == 0
    }

    /// The narrowest type that holds every field.
    pub fn data_type(self) -> DataType {
        let has = |kinds| self.seen & kinds != 0;
        let digits = self.whole.saturating_add(self.scale);
        let unit = if has(seen::NANOS) { Unit::Nanos } else { Unit::Micros };
        let narrowest = if !self.has_values() {
            None
        } else if self.is_only(seen::BOOLEAN) {
            (!self.has_markers()).then_some(DataType::Boolean)
        } else if self.is_only(seen::INTEGER) {
            Some(DataType::Signed(64))
        } else if self.is_only(seen::NUMBERS | seen::NOT_FINITE) && has(seen::NOT_FINITE) {
            // `INF` alone may be a word.
            (has(seen::INTEGER | seen::NUMBER | seen::JSON_SCALAR) && !has(seen::NO_DOUBLE))
                .then_some(DataType::Float(64))
        } else if self.is_only(seen::NUMBERS) && has(seen::NUMBER) {
            let decimal = (digits <= DECIMAL_DIGITS).then_some(DataType::Decimal(digits, self.scale));
            let double = (!has(seen::NO_DOUBLE)).then_some(DataType::Float(64));
            decimal.filter(|_| has(seen::BEYOND_DOUBLE)).or(double)
        } else if self.is_only(seen::DATE) {
            Some(DataType::Date)
        } else if self.is_only(seen::DATE | seen::LOCAL_TIMESTAMP) || self.is_only(seen::UTC_TIMESTAMP) {
            let fits = !(has(seen::NANOS) && has(seen::BEYOND_NANOS));
            fits.then(|| DataType::Timestamp(unit, has(seen::UTC_TIMESTAMP)))
        } else {
            None
        };
        narrowest.unwrap_or(if has(seen::NESTED | seen::JSON_SCALAR) {
            DataType::Json
        } else {
            DataType::String
        })
    }

    /// The narrowest type that holds every field, and every value of `known` too.
    pub fn beside(self, known: &DataType) -> Option<DataType> {
        let own = self.data_type();
        let is_number = self.is_only(seen::NUMBERS);
        let fits = match *known {
            DataType::Null => false,
            DataType::String | DataType::Json => true,
            _ if !self.has_values() => known.takes_markers() || !self.has_markers(),
            DataType::Float(64) => self.is_only(seen::NUMBERS | seen::NOT_FINITE),
            DataType::Duration(_) => self.is_only(seen::INTEGER),
            DataType::Signed(bits) if self.is_only(seen::INTEGER) => {
                bits == 64 || self.whole < known.digits()?.0
            }
            DataType::Decimal(precision, scale) => {
                is_number && self.whole <= precision - scale && self.scale <= scale
            }
            DataType::Timestamp(Unit::Micros | Unit::Nanos, false) | DataType::Int96
                if own == DataType::Date =>
            {
                true
            }
            DataType::Int96 => matches!(own, DataType::Timestamp(..)),
            _ => known.is_nested() && self.is_only(seen::NESTED),
        };
        if fits {
            return Some(known.clone());
        }
        let exact = DataType::Decimal(self.whole.saturating_add(self.scale).min(DECIMAL_DIGITS), self.scale);
        let is_exact = own.kind() == Type::Number
            && is_number
            && self.whole.saturating_add(self.scale) <= DECIMAL_DIGITS;
        let is_later_time =
            *known == DataType::Date && matches!(own, DataType::Timestamp(Unit::Micros, false));
        let widened_exactly = is_exact.then(|| known.widen(&exact)).flatten();
        (widened_exactly.clone().filter(|_| matches!(known, DataType::Decimal(..))))
            .or(known.widen(&own))
            .or(widened_exactly)
            .or(is_later_time.then_some(own))
            .or((known.kind() != Type::Json && !known.is_binary()).then_some(DataType::String))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inferred(fields: &str) -> InferredType {
        let mut inferred = InferredType::default();
        fields.split('|').for_each(|field| inferred.add_text(field.as_bytes()));
        inferred
    }

    #[test]
    fn text_gets_the_narrowest_type_that_loses_nothing() {
        let cases = [
            ("true|FALSE", "boolean"),
            ("true|1", "string"),
            ("0|-12| 9223372036854775807 |NA", "int64"),
            ("1|9223372036854775808", "decimal(19,0)"),
            ("0|0.06|-1.5e-3|1E5|.5|-0", "double"),
            ("123456789012345|0.5", "double"),
            ("1234567890123456|0.5", "decimal(17,1)"),
            ("0.30000000000000004", "decimal(18,17)"),
            ("1e400|0.5", "string"),
            ("7|inf|-Infinity", "double"),
            ("INF|inf", "string"),
            ("7|007", "string"),
            ("7|+47", "string"),
            ("0.5|0E8", "string"),
            ("12|1E5", "string"),
            ("NA|null", "string"),
            ("NA|NO", "string"),
            ("2024-02-29|N/A", "date"),
            ("2023-02-29", "string"),
            ("2024-02-29|2024-02-29 09:15", "timestamp"),
            ("2024-02-29T09:15:02.123456789Z", "timestamptz(ns)"),
            ("2024-02-29T09:15:02.123456789|9999-12-31", "string"),
            ("2024-02-29T09:15:02Z|2024-02-29T09:15:02", "string"),
            ("2024-02-29T09:15:02+01:00", "timestamptz"),
            ("2024-02-29|12", "string"),
        ];
        for (fields, expected) in cases {
            let data_type = inferred(fields).data_type();
            assert_eq!(data_type.to_string(), expected, "{fields}");
            let is_kept = |field: &str| {
                data_type.holds(field.as_bytes(), &mut Vec::new()) || row::is_null_marker(field.as_bytes())
            };
            assert!(fields.split('|').all(is_kept), "{fields}");
            let joined = fields.rsplit('|').map(inferred).fold(InferredType::default(), InferredType::join);
            assert_eq!(joined, inferred(fields).join(InferredType::default()), "{fields}");
        }
    }

    #[test]
    fn a_known_type_stays_unless_the_text_needs_a_wider_one() {
        let cases = [
            ("int32", "12|NA", "int32"),
            ("int32", "3000000000", "int64"),
            ("int32", "0.06", "double"),
            ("int64", "0.06", "decimal(21,2)"),
            ("decimal(12,2)", "1.5", "decimal(12,2)"),
            ("decimal(18,2)", "1.125", "decimal(19,3)"),
            ("string", "12", "string"),
            ("date", "2024-02-29 09:15", "timestamp"),
            ("date", "soon", "string"),
            ("null", "12", "int64"),
        ];
        for (known, fields, expected) in cases {
            assert_eq!(inferred(fields).beside(&known.parse().unwrap()).unwrap().to_string(), expected);
        }
        assert_eq!(inferred("12").beside(&"list<int8>".parse().unwrap()), None);
    }
}
