//! How the fields of one column become values.

use partita_sdk::{Column, Datum, Error, Result, Type as Kind, row};
use partita_table::{DataType, Encoding, number, scalar, time};

use crate::cast::Target;
use crate::value::{Timestamp, starts_as_date};
use crate::{Arena, Exact, Field, Small, Type, Value};

#[derive(Debug, Clone)]
pub(crate) struct Reading {
    name: Vec<u8>,
    pub own_type: Type,
    /// The type of the column's binary fields.
    pub data_type: DataType,
    /// Whether a field says if it is a string.
    marks_strings: bool,
    null_markers: bool,
}

impl Reading {
    pub fn of(column: &Column) -> Self {
        Self {
            name: column.name.clone(),
            own_type: Type::of(column),
            data_type: DataType::of_fields(column),
            marks_strings: column.kind == Kind::Json || column.no_markers,
            null_markers: column.null_markers,
        }
    }

    /// Whether a field that is not null equals a text just if their bytes are the same.
    pub fn compares_as_text(&self) -> bool {
        matches!(self.own_type, Type::Text | Type::Untyped | Type::Json)
            && !self.null_markers
            && (self.data_type == DataType::Null || self.data_type.is_verbatim())
    }

    #[inline(always)]
    pub fn read<'a>(&self, field: Field<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        match field.encoding {
            Encoding::Null | Encoding::Missing => Ok(Value::Null),
            Encoding::Binary => self.read_binary(field.bytes, arena),
            Encoding::Text | Encoding::String => self.read_text(field, arena),
        }
    }

    #[inline(always)]
    fn read_binary<'a>(&self, bytes: &'a [u8], arena: &'a Arena) -> Result<Value<'a>> {
        Ok(match self.data_type {
            DataType::String => Value::Text(bytes),
            DataType::Signed(_) | DataType::Duration(_) => scalar::signed(bytes).into(),
            DataType::Decimal(..=18, scale) => {
                Value::Exact(Exact { units: scalar::signed(bytes).into(), scale })
            }
            DataType::Float(64) => Value::Double(f64::from_bits(scalar::word(bytes))),
            DataType::Date => Value::Date(scalar::signed(bytes) as i32),
            _ => return self.read_other_binary(bytes, arena),
        })
    }

    /// A rare type has its text as its value. That is what makes the `float` 0.1 the double 0.1.
    #[inline(never)]
    fn read_other_binary<'a>(&self, bytes: &'a [u8], arena: &'a Arena) -> Result<Value<'a>> {
        let value = match self.data_type {
            DataType::Boolean => Some(Value::Boolean(bytes != [0])),
            DataType::Decimal(_, scale) if let Ok(units) = bytes.try_into() => {
                Exact::new(i128::from_le_bytes(units), scale).map(Value::Exact)
            }
            DataType::Timestamp(unit, is_utc) => {
                Timestamp::of_count(scalar::signed(bytes), unit.nanos(), is_utc).map(Value::Timestamp)
            }
            _ => None,
        };
        value.map_or_else(|| self.read_text(Field::binary(bytes).to_text(&self.data_type, arena), arena), Ok)
    }

    #[inline(always)]
    fn read_text<'a>(&self, field: Field<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        let (text, Some(last)) = (field.bytes, field.bytes.last()) else { return Ok(Value::Text(&[])) };
        Ok(match self.own_type {
            Type::Text => Value::Text(text),
            Type::Untyped | Type::Json
                if field.is_string() && self.marks_strings && !starts_as_date(text) =>
            {
                Value::Text(text)
            }
            Type::Untyped if self.null_markers && !last.is_ascii_digit() && row::is_null_marker(text) => {
                Value::Null
            }
            Type::Json if *last == b'N' && text == b"NaN" && self.data_type == DataType::Null => {
                Value::Double(f64::NAN)
            }
            Type::Untyped | Type::Json => Value::Untyped(text),
            Type::Number if let Some(number) = Small::parse(text) => number.value(),
            Type::Date if let Some(days) = time::parse_date(text) => Value::Date(days),
            Type::Double if let Some(double) = number::parse_double(text) => Value::Double(double),
            _ => self.read_rare_text(text, arena)?,
        })
    }

    #[inline(never)]
    fn read_rare_text<'a>(&self, text: &'a [u8], arena: &'a Arena) -> Result<Value<'a>> {
        let read = match Target::of(self.own_type) {
            // A computed number may be an infinity.
            Some(Target::Number)
                if let Some(double) = number::parse_double(text).filter(|double| !double.is_finite()) =>
            {
                Ok(Value::Double(double))
            }
            Some(target) => target.apply(Value::Untyped(text), arena),
            None => Ok(Value::Null),
        };
        Ok(match read.map_err(|error| self.blame(error))? {
            // Spark stores instants as INT96, and would read a derived time that has no zone as local time.
            Value::Timestamp(own) if self.data_type == DataType::Int96 => {
                Value::Timestamp(Timestamp { is_utc: true, ..own })
            }
            value => value,
        })
    }

    /// What becomes of a field that could not be cast. In JSON, a string such as `"n/a"` stands for a missing value.
    #[cold]
    pub fn recover(&self, field: Field, error: Error) -> Result<Value<'static>> {
        match self.own_type == Type::Json && row::is_null_marker(field.bytes) {
            true => Ok(Value::Null),
            false => Err(self.blame(error)),
        }
    }

    #[cold]
    fn blame(&self, error: Error) -> Error {
        Error::reject(format_args!("in the column {}, {error}", Datum::new(&self.name)))
    }
}
