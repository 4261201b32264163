//! The types that are known before any row is read, and how two of them meet.

use std::fmt;

use partita_sdk::{Column, Type as Kind};
use partita_table::DataType;

/// What an expression gives, apart from nulls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    /// Nothing else.
    Null,
    /// True or false.
    Boolean,
    /// A number, which is exact unless its field has too many digits for that.
    Number,
    /// A binary floating-point number.
    Double,
    /// A day.
    Date,
    /// A day and a time.
    Timestamp,
    /// Text, which compares by its bytes.
    Text,
    /// A constant in quotes, which takes the type of what it meets.
    Literal,
    /// A field of a file with no types, which takes the type that its use asks for.
    Untyped,
    /// Like `Untyped`, and known to be a string or else JSON.
    Json,
    /// Texts, which only `unnest` takes.
    List,
}

impl Type {
    /// The type of a column's fields.
    pub fn of(column: &Column) -> Self {
        match (DataType::of(column), column.kind) {
            (Some(DataType::Null), _) => Self::Null,
            (Some(DataType::Float(_)), _) => Self::Double,
            (Some(DataType::Time(..)), _) | (Some(_), Kind::Text) => Self::Text,
            (_, Kind::Boolean) => Self::Boolean,
            (_, Kind::Number) => Self::Number,
            (_, Kind::Date) => Self::Date,
            (_, Kind::Time) => Self::Timestamp,
            (_, Kind::Json) => Self::Json,
            _ => Self::Untyped,
        }
    }

    /// A column of this type.
    pub fn column(self, name: &[u8]) -> Column {
        let inferred = |kind| Column { no_markers: true, ..Column::new(name, kind) };
        match self {
            Self::Null | Self::Untyped => Column::new(name, Kind::Text),
            Self::Boolean => DataType::Boolean.column(name),
            Self::Number => inferred(Kind::Number),
            Self::Double => DataType::Float(64).column(name),
            Self::Date => DataType::Date.column(name),
            Self::Timestamp => inferred(Kind::Time),
            Self::Text | Self::Literal | Self::List => DataType::String.column(name),
            Self::Json => inferred(Kind::Json),
        }
    }

    /// Whether it is text that can be read as any type.
    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Literal | Self::Untyped | Self::Json)
    }

    /// The type that values of both can take.
    pub fn meet(self, other: Self) -> Option<Self> {
        /// Each of these gives way to any later one, and to every other type.
        const YIELDING: [Type; 5] = [Type::Null, Type::Literal, Type::Json, Type::Untyped, Type::Text];
        let rank = |own| YIELDING.iter().position(|yielding| *yielding == own).unwrap_or(YIELDING.len());
        match (self, other) {
            (Self::List, _) | (_, Self::List) => None,
            (Self::Number, Self::Double) | (Self::Double, Self::Number) => Some(Self::Double),
            (Self::Date, Self::Timestamp) | (Self::Timestamp, Self::Date) => Some(Self::Timestamp),
            _ if rank(self) < rank(other) => Some(other),
            _ => (self == other || rank(other) < rank(self)).then_some(self),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "a null",
            Self::Boolean => "true or false",
            Self::Number | Self::Double => "a number",
            Self::Date => "a date",
            Self::Timestamp => "a timestamp",
            Self::Text | Self::Literal | Self::Untyped => "text",
            Self::Json => "JSON",
            Self::List => "a list",
        })
    }
}
