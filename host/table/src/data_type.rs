//! The full type of a column. Every type of Parquet has one, so that it passes through a job unchanged.

use partita_sdk::{Column, Type};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::time::Unit;
use crate::{json, number, scalar};

/// The most lists, maps and structs inside one another.
pub const MAX_NESTING: usize = 64;
/// The most digits of a decimal.
pub const MAX_PRECISION: u8 = 76;

/// What a column holds. It displays as its name, such as `decimal(12,2)`, and is parsed from that.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum DataType {
    /// Nothing but nulls.
    Null,
    /// `true` or `false`.
    Boolean,
    /// A signed whole number of 8, 16, 32 or 64 bits.
    Signed(u8),
    /// An unsigned whole number of 8, 16, 32 or 64 bits.
    Unsigned(u8),
    /// A binary floating-point number of 16, 32 or 64 bits.
    Float(u8),
    /// An exact number: how many digits it has, and how many of them follow the point.
    Decimal(u8, u8),
    /// A day.
    Date,
    /// A time of day, and whether it is in UTC.
    Time(Unit, bool),
    /// A day and a time, and whether they are in UTC.
    Timestamp(Unit, bool),
    /// The timestamp of Hive, Impala and Spark, which does not say whether it is in UTC.
    Int96,
    /// A length of time, as a count of units. A second has 10 to the power of this many: 0, 3, 6 or 9.
    Duration(u8),
    /// Months, days and milliseconds.
    Interval,
    /// UTF-8 text.
    String,
    /// Text that is one of a few names.
    Enum,
    /// Any JSON value.
    Json,
    /// Sixteen bytes, spelled as a UUID.
    Uuid,
    /// Any bytes.
    Binary,
    /// This many bytes.
    Fixed(u32),
    /// The bytes of a BSON document.
    Bson,
    /// The bytes of a shape, with the name of its reference system.
    Geometry(Option<String>),
    /// The bytes of a shape on a spheroid, with its reference system and Parquet's number for how its edges run.
    Geography(Option<String>, Option<u8>),
    /// Any number of elements. A field spells it as a JSON array.
    List(Box<Member>),
    /// Keys with values. A field spells it as a JSON object.
    Map(Box<DataType>, Box<Member>),
    /// Named members. A field spells it as a JSON object.
    Struct(Vec<(String, Member)>),
    /// The struct in which Parquet stores a variant.
    Variant(Vec<(String, Member)>),
}

/// A part of a nested type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    /// What it holds.
    pub data_type: DataType,
    /// Whether it may be null.
    pub nullable: bool,
}

impl DataType {
    /// The exact type of a column, if it has one that is known here.
    pub fn of(column: &Column) -> Option<Self> {
        column.exact.as_deref()?.parse().ok()
    }

    /// The type in which a column's [binary](crate::Encoding::Binary) fields are. One with no exact type has none.
    pub fn of_fields(column: &Column) -> Self {
        Self::of(column).unwrap_or(Self::Null)
    }

    /// The type of a column of this kind that has had no values.
    pub fn of_nulls(kind: Type) -> Self {
        match kind {
            Type::Number => Self::Signed(64),
            Type::Date => Self::Date,
            Type::Time => Self::Timestamp(Unit::Micros, false),
            _ => Self::String,
        }
    }

    /// A column of this type, from a source that has real nulls.
    pub fn column(&self, name: impl Into<Vec<u8>>) -> Column {
        Column { exact: Some(self.to_string()), no_markers: true, ..Column::new(name, self.kind()) }
    }

    /// What the text of its fields spells.
    pub fn kind(&self) -> Type {
        match self {
            Self::Boolean => Type::Boolean,
            Self::Signed(_) | Self::Unsigned(_) | Self::Float(_) | Self::Decimal(..) | Self::Duration(_) => {
                Type::Number
            }
            Self::Date => Type::Date,
            Self::Time(..) | Self::Timestamp(..) | Self::Int96 => Type::Time,
            _ if *self == Self::Json || self.is_nested() => Type::Json,
            _ => Type::Text,
        }
    }

    /// Whether it has members.
    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Map(..) | Self::Struct(_) | Self::Variant(_))
    }

    /// Whether its fields are bytes that need not be text.
    #[inline(always)]
    pub fn is_binary(&self) -> bool {
        matches!(self, Self::Binary | Self::Fixed(_) | Self::Bson | Self::Geometry(_) | Self::Geography(..))
    }

    /// Whether the bytes of its values are their text.
    #[inline(always)]
    pub fn is_verbatim(&self) -> bool {
        matches!(self, Self::String | Self::Enum | Self::Json) || self.is_binary()
    }

    /// Whether it holds numbers or times, among which a marker such as `NA` is null.
    pub fn takes_markers(&self) -> bool {
        matches!(self.kind(), Type::Number | Type::Date | Type::Time)
    }

    /// The whole number that `text` spells, if this type of integers has room for it.
    #[inline(always)]
    pub fn integer(&self, text: &[u8]) -> Option<i128> {
        let number = number::unscaled(text, 0)?;
        match *self {
            Self::Signed(bits) => matches!(number >> (bits - 1), 0 | -1),
            Self::Duration(_) => i64::try_from(number).is_ok(),
            Self::Unsigned(bits) => number >> bits == 0,
            _ => false,
        }
        .then_some(number)
    }

    /// Appends the bytes of the value that `text` spells, unless it has no such value or would lose a digit of it.
    #[inline]
    pub fn parse_value(&self, text: &[u8], value: &mut Vec<u8>) -> Option<()> {
        match self.is_nested() {
            true => json::parse(self, str::from_utf8(text).ok()?, value),
            false => scalar::parse(self, text, value),
        }
    }

    /// Whether `text` spells a value of this type. `scratch` is overwritten.
    pub fn holds(&self, text: &[u8], scratch: &mut Vec<u8>) -> bool {
        scratch.clear();
        match self {
            Self::Json => serde_json::from_slice::<IgnoredAny>(text).is_ok(),
            Self::String => true,
            _ => self.parse_value(text, scratch).is_some(),
        }
    }
}

/// Reads `true` or `false`, in any letter case and with any spaces around it.
pub fn parse_boolean(text: &[u8]) -> Option<bool> {
    let text = text.trim_ascii();
    (text.eq_ignore_ascii_case(b"true"))
        .then_some(true)
        .or(text.eq_ignore_ascii_case(b"false").then_some(false))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_holds_only_what_it_keeps_whole() {
        let cases = [
            ("int8", ["-128", "127", "007", "1.0", "1e2"], ["128", "-129", "1.5"]),
            ("uint64", ["0", "18446744073709551615", "+1", " 2 ", "-0"], ["-1", "18446744073709551616", "x"]),
            ("decimal(4,2)", ["99.99", "-0.5", "1.230", "1e1", "0"], ["100", "1.234", "1e2"]),
            ("float", ["1.5", "NaN", "-Infinity", "1e38", ".5"], ["1e39", "1,5", "0x1"]),
            (
                "timestamp(ms)",
                ["2024-02-29", "2024-02-29 09:15", "2024-02-29T09:15:02.125", "0001-01-01", "9999-12-31"],
                ["2023-02-29", "2024-02-29T09:15:02.1251", "2024-02-29T24:00:00"],
            ),
        ];
        for (name, held, others) in cases {
            let data_type: DataType = name.parse().unwrap();
            assert_eq!(
                held.map(|text| data_type.holds(text.as_bytes(), &mut Vec::new())),
                [true; 5],
                "{name}"
            );
            assert_eq!(
                others.map(|text| data_type.holds(text.as_bytes(), &mut Vec::new())),
                [false; 3],
                "{name}"
            );
        }
    }
}
