//! Turns a value into one of another type.

use partita_sdk::{Error, Result, row};
use partita_table::time::{self, parse_timestamp};
use partita_table::{DataType, Written, bytes, number, parse_boolean};

use crate::value::Timestamp;
use crate::{Arena, Exact, Small, Type, Value};

/// What a value is turned into.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Target {
    /// A number with the places that it is written with.
    Number,
    /// A timestamp, which is in UTC if it is written with an offset.
    Timestamp,
    Exactly(DataType),
}

impl Target {
    /// The target that gives this type, unless any value has it already.
    pub fn of(wanted: Type) -> Option<Self> {
        Some(match wanted {
            Type::Boolean => Self::Exactly(DataType::Boolean),
            Type::Number => Self::Number,
            Type::Double => Self::Exactly(DataType::Float(64)),
            Type::Date => Self::Exactly(DataType::Date),
            Type::Timestamp => Self::Timestamp,
            Type::Text => Self::Exactly(DataType::String),
            Type::Null | Type::Literal | Type::Untyped | Type::Json | Type::List => return None,
        })
    }

    #[inline(always)]
    pub fn apply<'a>(&self, value: Value<'a>, arena: &'a Arena) -> Result<Value<'a>> {
        match (self, value) {
            (Self::Number, Value::Untyped(text)) if let Some(number) = Small::parse(text) => {
                Ok(number.value())
            }
            (Self::Timestamp, Value::Untyped(text)) if let Some(days) = time::parse_date(text) => {
                Ok(Value::Timestamp(Timestamp::midnight(days)))
            }
            _ => self.try_apply(value, arena).ok_or_else(|| self.refusal(&value)),
        }
    }

    #[inline(never)]
    pub fn try_apply<'a>(&self, value: Value<'a>, arena: &'a Arena) -> Option<Value<'a>> {
        let converted = match self {
            _ if value.is_null() => Some(value),
            Self::Exactly(DataType::String) => {
                Some(Value::Text(value.text().unwrap_or_else(|| spelled(value, arena))))
            }
            Self::Number => to_number(value),
            Self::Timestamp => to_timestamp(value).map(Value::Timestamp),
            // A string gives the day that it names, whatever its offset. A field with one is an instant.
            Self::Exactly(DataType::Date) if let Value::Text(text) = value => {
                parse_timestamp(text).and_then(|moment| moment.days.try_into().ok()).map(Value::Date)
            }
            Self::Exactly(DataType::Date) => to_timestamp(value).map(|timestamp| Value::Date(timestamp.days)),
            Self::Exactly(DataType::Timestamp(_, is_utc)) => {
                to_timestamp(value).map(|Timestamp { days, nanos, .. }| {
                    Value::Timestamp(Timestamp { days, nanos: nanos - nanos % 1000, is_utc: *is_utc })
                })
            }
            Self::Exactly(DataType::Boolean) => to_boolean(value).map(Value::Boolean),
            Self::Exactly(DataType::Signed(bits)) => {
                let fits = |exact: &Exact| matches!(exact.units >> (bits - 1), 0 | -1);
                to_scale(value, 0).filter(fits).map(Value::Exact)
            }
            Self::Exactly(DataType::Decimal(precision, scale)) => {
                to_scale(value, *scale).filter(|exact| exact.fits(*precision)).map(Value::Exact)
            }
            Self::Exactly(DataType::Time(..)) => {
                let nanos = value.text().and_then(time::parse_time);
                nanos.map(|nanos| Value::Text(arena.text(|text| time::write_time(nanos, false, text))))
            }
            Self::Exactly(DataType::Uuid) => {
                let uuid = value.text().and_then(bytes::parse_uuid);
                uuid.map(|uuid| Value::Text(arena.text(|text| bytes::write_uuid(&uuid, text))))
            }
            Self::Exactly(_) => match value {
                Value::Untyped(text) if row::is_null_marker(text) => None,
                Value::Text(text) | Value::Untyped(text) => number::parse_double(text).map(Value::Double),
                _ => to_number(value).map(|number| Value::Double(number.double())),
            },
        };
        converted.or_else(|| {
            matches!(value, Value::Untyped(text) if row::is_null_marker(text)).then_some(Value::Null)
        })
    }

    #[cold]
    pub fn refusal(&self, value: &Value) -> Error {
        let is_text = value.text().is_some();
        Error::reject(match self {
            Self::Number if value.text().and_then(time::parse_date).is_some() => {
                format!("{value} is not a number; for arithmetic on a date in text, cast it, as in day::DATE")
            }
            Self::Number if let Some(text) = value.text() => Written::complaint(text),
            Self::Timestamp | Self::Exactly(DataType::Date | DataType::Timestamp(..)) if is_text => {
                format!(
                    "{value} is not a date or a time as in 2024-03-01 09:15:02; strptime() reads other forms"
                )
            }
            Self::Exactly(data_type) => format!("{value} cannot be cast to {data_type}"),
            _ => format!("{value} is of another type"),
        })
    }
}

/// As text, SQL has a space where a field has `T`.
fn spelled<'a>(value: Value, arena: &'a Arena) -> &'a [u8] {
    arena.text(|text| match value {
        Value::Timestamp(Timestamp { days, nanos, is_utc }) => {
            time::write_date(days.into(), text);
            text.push(b' ');
            time::write_time(nanos, false, text);
            text.extend_from_slice(if is_utc { b"+00" } else { b"" });
        }
        _ => _ = value.write(text),
    })
}

/// Reads a number. A whole one that is too long stays unread, since it is more likely an identifier than a measure.
pub fn read_number(text: &[u8]) -> Option<Value<'static>> {
    let double = || text.iter().any(|byte| b".eE".contains(byte)).then(|| number::parse_double(text))?;
    let Some(number) = Written::parse(text) else { return number::parse_infinity(text).map(Value::Double) };
    Exact::of(number).map(Value::Exact).or_else(|| double().map(Value::Double))
}

fn to_number(value: Value) -> Option<Value<'static>> {
    match value {
        Value::Exact(exact) => Some(Value::Exact(exact)),
        Value::Double(double) => Some(Value::Double(double)),
        Value::Boolean(boolean) => Some(i64::from(boolean).into()),
        Value::Text(text) | Value::Untyped(text) => read_number(text),
        _ => None,
    }
}

fn to_scale(value: Value, scale: u8) -> Option<Exact> {
    if let Some(text) = value.text() {
        return Exact::rounded_from(Written::parse(text)?, scale);
    }
    match to_number(value)? {
        Value::Exact(exact) => exact.with_scale(scale),
        double => {
            let scaled = double.double() * 10_f64.powi(scale.into());
            let units = if scale == 0 { scaled.round_ties_even() } else { scaled.round() };
            Exact::new(units as i128, scale).filter(|_| units.is_finite())
        }
    }
}

fn to_timestamp(value: Value) -> Option<Timestamp> {
    match value {
        Value::Timestamp(timestamp) => Some(timestamp),
        Value::Date(days) => Some(Timestamp::midnight(days)),
        _ => Timestamp::of(parse_timestamp(value.text()?)?),
    }
}

fn to_boolean(value: Value) -> Option<bool> {
    let Some(text) = value.text() else { return to_number(value).map(|number| number.double() != 0.0) };
    let is_among =
        |words: [&str; 4]| words.iter().any(|word| text.trim_ascii().eq_ignore_ascii_case(word.as_bytes()));
    let short = || {
        is_among(["t", "y", "yes", "1"]).then_some(true).or(is_among(["f", "n", "no", "0"]).then_some(false))
    };
    parse_boolean(text).or_else(short)
}
