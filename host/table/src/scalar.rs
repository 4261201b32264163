//! Converts between the text of a value that is not nested, and the bytes that an array has for it.

use arrow_buffer::i256;

use crate::{DataType, bytes, number, parse_boolean, time};

/// The Julian day on which 1970 began. An `INT96` counts from day 0.
pub const JULIAN_1970: i64 = 2_440_588;

/// Up to eight bytes as a number.
#[inline(always)]
pub fn word(value: &[u8]) -> u64 {
    match *value {
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => value.iter().rev().fold(0, |high, low| high << 8 | u64::from(*low)),
    }
}

/// Up to eight bytes as a signed number.
#[inline(always)]
pub fn signed(value: &[u8]) -> i64 {
    let unused = 64 - 8 * value.len() as u32;
    (word(value) << unused).cast_signed() >> unused
}

/// Appends the text of the value that has these bytes in an array. A time is within a day.
#[inline(always)]
pub(crate) fn write(data_type: &DataType, value: &[u8], text: &mut Vec<u8>) {
    match (data_type, value.as_array()) {
        (DataType::Signed(_), Some(word)) => number::write_decimal(i64::from_le_bytes(*word), 0, text),
        (DataType::Decimal(_, scale), Some(word)) => {
            number::write_decimal(i64::from_le_bytes(*word), *scale, text)
        }
        _ => write_any(data_type, value, text),
    }
}

fn write_any(data_type: &DataType, value: &[u8], text: &mut Vec<u8>) {
    let wide = || i256::from_le_bytes(value.try_into().expect("such a decimal has 32 bytes"));
    match *data_type {
        DataType::Boolean => text.extend_from_slice(if value == [1] { b"true" } else { b"false" }),
        DataType::Signed(_) | DataType::Duration(_) => number::write_decimal(signed(value), 0, text),
        DataType::Unsigned(_) => text.extend_from_slice(itoa::Buffer::new().format(word(value)).as_bytes()),
        DataType::Float(16) => number::write_float(half::f16::from_bits(word(value) as u16).to_f32(), text),
        DataType::Float(32) => number::write_float(f32::from_bits(word(value) as u32), text),
        DataType::Float(_) => number::write_float(f64::from_bits(word(value)), text),
        DataType::Decimal(..=18, scale) => number::write_decimal(signed(value), scale, text),
        DataType::Decimal(_, scale) => match value.try_into() {
            Ok(bytes) => number::write_wide_decimal(i128::from_le_bytes(bytes), scale, text),
            Err(_) => number::write_scaled(&wide().to_string(), scale, text),
        },
        DataType::Date => time::write_date(signed(value), text),
        DataType::Time(unit, is_utc) => time::write_time(signed(value) * unit.nanos(), is_utc, text),
        DataType::Timestamp(unit, is_utc) => time::write_timestamp(signed(value), unit, is_utc, text),
        DataType::Int96 => {
            let day = i128::from(time::DAY);
            let mut nanos =
                i128::from(signed(&value[8..]) - JULIAN_1970) * day + i128::from(signed(&value[..8]));
            // Spark counts microseconds from the first Julian day, and lets them wrap round for its last years.
            if nanos < i128::from(i64::MIN) * 1000 {
                nanos += 1000 << 64;
            }
            time::write_date(nanos.div_euclid(day) as i64, text);
            text.push(b'T');
            time::write_time(nanos.rem_euclid(day) as i64, false, text);
        }
        DataType::Interval => time::write_interval([0, 4, 8].map(|at| word(&value[at..at + 4]) as u32), text),
        DataType::Uuid => bytes::write_uuid(value, text),
        _ => text.extend_from_slice(value),
    }
}

/// Appends the bytes of the value that `text` spells, unless its type has no such value. A string need not be UTF-8.
#[inline]
pub fn parse(data_type: &DataType, text: &[u8], value: &mut Vec<u8>) -> Option<()> {
    let (whole, width): (i128, usize) = match *data_type {
        DataType::Boolean => (parse_boolean(text)?.into(), 1),
        DataType::Signed(bits) | DataType::Unsigned(bits) => {
            (data_type.integer(text)?, usize::from(bits / 8))
        }
        DataType::Duration(_) => (data_type.integer(text)?, 8),
        DataType::Float(64) => (number::parse_double(text)?.to_bits().into(), 8),
        DataType::Float(32) => (number::parse_float::<f32>(text)?.to_bits().into(), 4),
        DataType::Float(_) => {
            let single = number::parse_float::<f32>(text)?;
            let half =
                Some(half::f16::from_f32(single)).filter(|half| half.is_finite() == single.is_finite())?;
            (half.to_bits().into(), 2)
        }
        DataType::Decimal(precision @ ..=38, scale) => {
            let fits = |whole: &i128| whole.unsigned_abs().checked_ilog10() < Some(precision.into());
            (number::unscaled(text, scale).filter(fits)?, if precision <= 18 { 8 } else { 16 })
        }
        DataType::Date => (time::parse_date(text)?.into(), 4),
        DataType::Time(unit, _) => (
            unit.count(time::parse_time(text)?.into())?.into(),
            if unit == time::Unit::Millis { 4 } else { 8 },
        ),
        DataType::Timestamp(unit, _) => (unit.count(time::parse_timestamp(text)?.nanos())?.into(), 8),
        _ => return parse_rare(data_type, text, value),
    };
    let end = value.len() + width;
    value.extend_from_slice(&whole.to_le_bytes());
    value.truncate(end);
    Some(())
}

fn parse_rare(data_type: &DataType, text: &[u8], value: &mut Vec<u8>) -> Option<()> {
    match *data_type {
        DataType::Decimal(precision, scale) => {
            let (is_negative, digits) = number::unscaled_digits(text, precision, scale)?;
            let whole =
                digits.fold(i256::ZERO, |high, digit| high * i256::from(10) + i256::from(i32::from(digit)));
            value.extend(if is_negative { -whole } else { whole }.to_le_bytes());
        }
        DataType::Int96 => {
            let (nanos, day) = (time::parse_timestamp(text)?.nanos(), i128::from(time::DAY));
            let julian = i32::try_from(nanos.div_euclid(day) + i128::from(JULIAN_1970)).ok()?;
            value
                .extend((nanos.rem_euclid(day) as i64).to_le_bytes().into_iter().chain(julian.to_le_bytes()));
        }
        DataType::Interval => value.extend(time::parse_interval(text)?.map(u32::to_le_bytes).as_flattened()),
        DataType::Uuid => value.extend(bytes::parse_uuid(text)?),
        DataType::Fixed(width) if text.len() != width as usize => return None,
        _ if data_type.is_verbatim() => value.extend_from_slice(text),
        _ => return None,
    }
    Some(())
}
