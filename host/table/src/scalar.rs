//! Reads the bytes that an array has for a value that is not nested, and writes them as text.

use arrow_buffer::i256;

use crate::{DataType, bytes, number, time};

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

/// The same with a sign.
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
