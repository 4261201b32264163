//! The values of expressions: how they compare, and how they are written.

use std::cmp::Ordering;
use std::fmt;

use partita_sdk::{Datum, Error, Result};
use partita_table::time::{self, DAY, Moment};
use partita_table::untyped::{self, is_code};
use partita_table::{DataType, Written, number};

use crate::{Arena, Exact, Field};

/// A day and a time.
#[derive(Debug, Clone, Copy)]
pub struct Timestamp {
    pub(crate) days: i32,
    /// The nanoseconds since midnight.
    pub(crate) nanos: i64,
    pub(crate) is_utc: bool,
}

impl Timestamp {
    #[inline(always)]
    pub(crate) fn midnight(days: i32) -> Self {
        Self { days, nanos: 0, is_utc: false }
    }

    /// The time that lies this many units after 1970 began.
    #[inline(always)]
    pub(crate) fn of_count(count: i64, unit_nanos: i64, is_utc: bool) -> Option<Self> {
        let in_a_day = DAY / unit_nanos;
        let days = count.div_euclid(in_a_day).try_into().ok()?;
        Some(Self { days, nanos: count.rem_euclid(in_a_day) * unit_nanos, is_utc })
    }

    /// A moment with an offset becomes UTC.
    pub(crate) fn of(moment: Moment) -> Option<Self> {
        let nanos = Moment { days: 0, ..moment }.nanos() as i64;
        let days = (moment.days + nanos.div_euclid(DAY)).try_into().ok()?;
        Some(Self { days, nanos: nanos.rem_euclid(DAY), is_utc: moment.offset.is_some() })
    }
}

/// What an expression gives for one row.
#[derive(Debug, Clone, Copy)]
pub enum Value<'a> {
    /// No value.
    Null,
    /// True or false.
    Boolean(bool),
    /// An exact number.
    Exact(Exact),
    /// A binary floating-point number.
    Double(f64),
    /// The days since 1970.
    Date(i32),
    /// A day and a time.
    Timestamp(Timestamp),
    /// A string.
    Text(&'a [u8]),
    /// A field of no known type, or JSON other than a string that is no time.
    Untyped(&'a [u8]),
    /// Texts.
    List(&'a [Value<'a>]),
}

impl From<i64> for Value<'_> {
    #[inline(always)]
    fn from(whole: i64) -> Self {
        Self::Exact(whole.into())
    }
}

impl<'a> Value<'a> {
    /// Whether it is null.
    #[inline(always)]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether a condition holds. A null does not.
    #[inline(always)]
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Boolean(true))
    }

    /// The bytes of text.
    #[inline(always)]
    pub fn text(&self) -> Option<&'a [u8]> {
        if let Self::Text(text) | Self::Untyped(text) = self { Some(text) } else { None }
    }

    /// The nearest double to a number.
    #[inline(always)]
    pub fn double(&self) -> f64 {
        match self {
            Self::Exact(exact) => exact.double(),
            Self::Double(double) => *double,
            _ => f64::NAN,
        }
    }

    /// A number as a whole one of 64 bits, or an error if it is none.
    pub fn whole(&self) -> Result<i64> {
        let whole = match *self {
            Self::Exact(exact) => {
                Some(exact.trimmed(0)).filter(|exact| exact.scale == 0).map(|exact| exact.units)
            }
            Self::Double(double) if double.fract() == 0.0 => Some(double as i128),
            _ => None,
        };
        let whole = whole.and_then(|whole| whole.try_into().ok());
        whole.ok_or_else(|| Error::reject(format_args!("{self} is not a whole number of 64 bits")))
    }

    /// Appends it as a field spells it, and gives whether it is a string.
    #[inline]
    pub fn write(&self, text: &mut Vec<u8>) -> bool {
        match *self {
            Self::Null | Self::List(_) => {}
            Self::Boolean(boolean) => text.extend_from_slice(if boolean { b"true" } else { b"false" }),
            Self::Exact(exact) => exact.write(text),
            Self::Double(double) => number::write_float(double, text),
            Self::Date(days) => time::write_date(days.into(), text),
            Self::Timestamp(Timestamp { days, nanos, is_utc }) => {
                time::write_date(days.into(), text);
                text.push(b'T');
                time::write_time(nanos, is_utc, text);
            }
            Self::Text(own) | Self::Untyped(own) => text.extend_from_slice(own),
        }
        self.is_string()
    }

    #[inline(always)]
    fn is_string(&self) -> bool {
        matches!(self, Self::Text(_)) || matches!(self, Self::Untyped(text) if starts_as_date(text))
    }

    /// It as a field of text.
    #[inline]
    pub fn field(self, arena: &'a Arena) -> Field<'a> {
        let text = self.text().unwrap_or_else(|| arena.text(|text| _ = self.write(text)));
        if self.is_string() { Field::string(text) } else { Field::text(text) }
    }

    /// It as a field of a column of this type, in `arena`. It is binary where that loses nothing of its text.
    #[inline]
    pub fn field_of<'f>(self, data_type: &DataType, arena: &'f Arena) -> Field<'f> {
        let binary = |bytes: &[u8]| Field::binary(arena.copy(bytes));
        match (self, data_type) {
            (Self::Exact(exact), DataType::Signed(64))
                if let (Ok(whole), 0) = (i64::try_from(exact.units), exact.scale) =>
            {
                binary(&whole.to_le_bytes())
            }
            (Self::Exact(exact), &DataType::Decimal(precision @ ..=38, scale))
                if exact.scale == scale && exact.fits(precision) =>
            {
                binary(&{ exact.units }.to_le_bytes()[..if precision <= 18 { 8 } else { 16 }])
            }
            (Self::Double(double), DataType::Float(64)) if !double.is_nan() => binary(&double.to_le_bytes()),
            (Self::Date(days), DataType::Date) => binary(&days.to_le_bytes()),
            _ => {
                let text = arena.text(|text| _ = self.write(text));
                if self.is_string() { Field::string(text) } else { Field::text(text) }
            }
        }
    }

    /// Whether two values of one type, neither of them null, are equal. Texts are if their bytes are, and two untyped
    /// fields also if they spell one number or time.
    #[inline(always)]
    pub(crate) fn equals(&self, other: &Self) -> bool {
        match (self, other, self.text().zip(other.text())) {
            (Self::Untyped([..=b'9', ..]), Self::Untyped([..=b'9', ..]), _) | (_, _, None) => {
                self.compare(other).is_eq()
            }
            (_, _, Some((ours, theirs))) => ours == theirs,
        }
    }

    /// The order of two values of one type, neither of them null. `NaN` is the greatest number. Among untyped
    /// fields, numbers and then times compare by value, and come before all other text.
    #[inline(always)]
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Exact(a), Self::Exact(b)) => a.compare(*b),
            (Self::Timestamp(a), Self::Timestamp(b)) => (a.days, a.nanos).cmp(&(b.days, b.nanos)),
            (Self::Date(a), Self::Date(b)) => a.cmp(b),
            _ => self.compare_others(other),
        }
    }

    #[inline(never)]
    fn compare_others(&self, other: &Self) -> Ordering {
        if let (Self::Boolean(a), Self::Boolean(b)) = (self, other) {
            return a.cmp(b);
        }
        let (Some(ours), Some(theirs)) = (self.text(), other.text()) else {
            let (a, b) = (self.double(), other.double());
            return a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()));
        };
        let is_untyped = |value: &Self| matches!(value, Self::Untyped(_));
        let number = |value, text| is_untyped(value).then(|| Written::parse(text))?;
        let nanos = |value, text| is_untyped(value).then(|| time::parse_timestamp(text))?.map(Moment::nanos);
        // A code such as `007` stays apart from the number that it looks like.
        let code = |text| is_code(text).then_some(text);
        let is_least = |value, text| is_untyped(value) && untyped::is_least(text);
        match (number(self, ours), number(other, theirs)) {
            _ if is_least(self, ours) || is_least(other, theirs) => {
                is_least(other, theirs).cmp(&is_least(self, ours))
            }
            (Some(a), Some(b)) => compare_written(a, b).then_with(|| code(ours).cmp(&code(theirs))),
            (None, None) => match (nanos(self, ours), nanos(other, theirs)) {
                (Some(a), Some(b)) => a.cmp(&b),
                (a, b) => a.is_none().cmp(&b.is_none()).then_with(|| ours.cmp(theirs)),
            },
            (a, b) => a.is_none().cmp(&b.is_none()),
        }
    }

    /// Appends bytes from which [`unpack`](Self::unpack) makes it again. A list becomes null.
    #[inline]
    pub fn pack(&self, bytes: &mut Vec<u8>) {
        let mut write = |parts: &[&[u8]]| parts.iter().for_each(|part| bytes.extend_from_slice(part));
        match *self {
            Self::Null | Self::List(_) => write(&[b"0"]),
            Self::Boolean(boolean) => write(&[b"b", &[boolean.into()]]),
            Self::Exact(Exact { units, scale }) => write(&[b"e", &[scale], &units.to_le_bytes()]),
            Self::Double(double) => write(&[b"f", &double.to_le_bytes()]),
            Self::Date(days) => write(&[b"d", &days.to_le_bytes()]),
            Self::Timestamp(Timestamp { days, nanos, is_utc }) => {
                write(&[b"t", &[is_utc.into()], &days.to_le_bytes(), &nanos.to_le_bytes()]);
            }
            Self::Text(text) => write(&[b"s", text]),
            Self::Untyped(text) => write(&[b"u", text]),
        }
    }

    /// Reads all that [`pack`](Self::pack) has written.
    #[inline]
    pub fn unpack(bytes: &'a [u8]) -> Self {
        match bytes {
            [b'b', boolean] => Self::Boolean(*boolean != 0),
            [b'e', scale, units @ ..] => {
                Self::Exact(Exact { units: i128::from_le_bytes(first(units)), scale: *scale })
            }
            [b'f', double @ ..] => Self::Double(f64::from_le_bytes(first(double))),
            [b'd', days @ ..] => Self::Date(i32::from_le_bytes(first(days))),
            [b't', is_utc, rest @ ..] => Self::Timestamp(Timestamp {
                days: i32::from_le_bytes(first(rest)),
                nanos: i64::from_le_bytes(first(&rest[4..])),
                is_utc: *is_utc != 0,
            }),
            [b's', text @ ..] => Self::Text(text),
            [b'u', text @ ..] => Self::Untyped(text),
            _ => Self::Null,
        }
    }

    /// Appends bytes that are the same for equal values of one type. Those of numbers also sort as they do.
    pub fn write_identity(&self, arena: &Arena, bytes: &mut Vec<u8>) {
        match *self {
            Self::Exact(_) | Self::Double(_) => {
                _ = Written::write_order_of(arena.text(|text| _ = self.write(text)), bytes)
            }
            Self::Timestamp(timestamp) => {
                Value::Timestamp(Timestamp { is_utc: false, ..timestamp }).pack(bytes)
            }
            _ => _ = self.write(bytes),
        }
    }
}

/// Whether a text may be a time. JSON has such a text only as a string, which then compares as an untyped field does.
#[inline(always)]
pub(crate) fn starts_as_date(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, ..])
}

/// The first bytes of a part that is known to have them.
#[inline(always)]
pub(crate) fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
    *bytes.first_chunk().expect("packed bytes are whole")
}

/// The order of two numbers of any size.
pub(crate) fn compare_written(a: Written, b: Written) -> Ordering {
    let sign =
        |number: Written| number.significant_powers().map_or(0, |_| if number.negative { -1 } else { 1 });
    let (Some(ours), Some(theirs), true) =
        (a.significant_powers(), b.significant_powers(), a.negative == b.negative)
    else {
        return sign(a).cmp(&sign(b));
    };
    let powers = || (ours.1.min(theirs.1)..=ours.0).rev();
    let by_digits = || powers().map(|power| a.digit_at(power)).cmp(powers().map(|power| b.digit_at(power)));
    let by_size = ours.0.cmp(&theirs.0).then_with(by_digits);
    if a.negative { by_size.reverse() } else { by_size }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write(&mut text);
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Text(_) | Self::Untyped(_) => Datum::new(&text).fmt(f),
            _ => text.escape_ascii().fmt(f),
        }
    }
}
