//! Exact sums of any size. Doubles are added with no rounding either, so no sum depends on the order of its numbers.

use num_bigint::{BigInt, Sign};
use partita_sdk::Result;
use partita_table::{Written, number};

use crate::exact::shifted;
use crate::limits::MAX_DIGITS;
use crate::operators::overflow;
use crate::value::first;
use crate::{Exact, Value};

/// The sum of at least one number.
#[derive(Clone)]
pub struct Sum(Form);

#[derive(Clone)]
enum Form {
    /// Units of this place after the point.
    Decimal(i128, i16),
    /// Doubles, in units of two to the power of minus this.
    Binary(i128, i16),
    Long(Box<Long>),
}

#[derive(Clone)]
struct Long {
    units: BigInt,
    scale: u32,
    /// The sum of the infinities and `NaN`s.
    not_finite: f64,
    /// Whether some number was a double.
    is_double: bool,
}

fn ten_to(power: u32) -> BigInt {
    BigInt::from(10).pow(power)
}

impl Sum {
    /// The sum of one number. Text is taken to spell one, of any length.
    #[inline]
    pub fn of(value: &Value) -> Option<Self> {
        Some(Self(match *value {
            Value::Exact(Exact { units, scale }) => Form::Decimal(units, scale.into()),
            Value::Double(double) if double.is_finite() => {
                let (biased, fraction) =
                    ((double.to_bits() >> 52 & 0x7ff) as i16, double.to_bits() & ((1 << 52) - 1));
                let mantissa = fraction | u64::from(biased > 0) << 52;
                let zeros = mantissa.trailing_zeros() % 64;
                let exponent = if mantissa == 0 { 0 } else { 1075 - biased.max(1) - zeros as i16 };
                Form::Binary(i128::from(mantissa >> zeros) * if double < 0.0 { -1 } else { 1 }, exponent)
            }
            Value::Double(not_finite) => {
                Form::Long(Long { units: BigInt::ZERO, scale: 0, not_finite, is_double: true }.into())
            }
            _ => {
                let number = Written::parse(value.text()?)?;
                let (scale, highest) =
                    (number.places() as u32, number.significant_powers().map_or(0, |(highest, _)| highest));
                let digits =
                    Vec::from_iter((-i64::from(scale)..=highest).rev().map(|power| number.digit_at(power)));
                let units = BigInt::from_radix_be(
                    if number.negative { Sign::Minus } else { Sign::Plus },
                    &digits,
                    10,
                )?;
                Form::Long(Long { units, scale, not_finite: 0.0, is_double: false }.into())
            }
        }))
    }

    /// A sum of doubles that has so many `units` of two to the power of minus `exponent`.
    pub(crate) fn of_units(units: i128, exponent: i16) -> Self {
        let zeros = units.trailing_zeros();
        Self(if units == 0 {
            Form::Binary(0, 0)
        } else {
            Form::Binary(units >> zeros, exponent - zeros as i16)
        })
    }

    /// The sum of both.
    #[inline]
    pub(crate) fn add(self, other: Self) -> Self {
        let aligned = |[(a, ours), (b, theirs)]: [(i128, i16); 2], shift: fn(i128, u8) -> Option<i128>| {
            let exponent = ours.max(theirs);
            let widened = |units, own| shift(units, u8::try_from(exponent - own).ok()?);
            Some((widened(a, ours)?.checked_add(widened(b, theirs)?)?, exponent))
        };
        let doubled = |units: i128, bits: u8| {
            Some(units.checked_shl(bits.into())?).filter(|wide| wide >> bits == units)
        };
        let short = match (&self.0, &other.0) {
            (&Form::Decimal(a, ours), &Form::Decimal(b, theirs)) => {
                aligned([(a, ours), (b, theirs)], shifted).map(|(units, scale)| Form::Decimal(units, scale))
            }
            (&Form::Binary(a, ours), &Form::Binary(b, theirs)) => aligned([(a, ours), (b, theirs)], doubled)
                .map(|(units, exponent)| Form::Binary(units, exponent)),
            _ => None,
        };
        Self(short.unwrap_or_else(|| Form::Long(self.long().add(other.long()).into())))
    }

    fn long(&self) -> Long {
        let (units, scale) = match self.0 {
            Form::Decimal(units, scale) => (units.into(), scale),
            Form::Binary(units, exponent @ ..0) => (BigInt::from(units) << -exponent, 0),
            Form::Binary(units, exponent) => (BigInt::from(5).pow(exponent as u32) * units, exponent),
            Form::Long(ref long) => return (**long).clone(),
        };
        Long { units, scale: scale as u32, not_finite: 0.0, is_double: self.is_double() }
    }

    /// Whether some number was a double.
    pub fn is_double(&self) -> bool {
        matches!(&self.0, Form::Binary(..)) || matches!(&self.0, Form::Long(long) if long.is_double)
    }

    /// The nearest double to it.
    pub fn double(&self) -> f64 {
        match self.0 {
            Form::Decimal(units, scale) => Exact { units, scale: scale as u8 }.double(),
            // In this range, the product is exact.
            Form::Binary(units, exponent @ -800..800) => {
                units as f64 * f64::from_bits(((1023 - exponent) as u64) << 52)
            }
            _ => match self.long() {
                Long { units, scale, not_finite: 0.0, .. } => {
                    format!("{units}e-{scale}").parse().expect("digits and an exponent are a float")
                }
                long => long.not_finite,
            },
        }
    }

    /// Its value.
    pub(crate) fn total(&self) -> Result<Value<'static>> {
        let units = match &self.0 {
            _ if self.is_double() => return Ok(Value::Double(self.double())),
            Form::Long(long) => (&long.units).try_into().ok(),
            Form::Decimal(units, _) | Form::Binary(units, _) => Some(*units),
        };
        let exact = units.and_then(|units| Exact::new(units, self.places().try_into().ok()?));
        exact
            .map(Value::Exact)
            .ok_or_else(|| overflow(format_args!("a sum of more than {MAX_DIGITS} digits")))
    }

    /// The most places that any of its exact numbers has.
    pub fn places(&self) -> u32 {
        match &self.0 {
            Form::Decimal(_, scale) | Form::Binary(_, scale) => *scale as u32,
            Form::Long(long) => long.scale,
        }
    }

    /// Appends an exact sum divided by `count`, rounded half away from zero after this many `places`.
    pub fn write_quotient(&self, count: u64, places: u8, text: &mut Vec<u8>) {
        if let Form::Decimal(units, scale) = self.0
            && let Some(units) = places.checked_sub(scale as u8).and_then(|more| shifted(units, more))
            && let Some(halfway) = units.checked_add(units.signum() * i128::from(count / 2))
        {
            return number::write_wide_decimal(
                if count == 1 { units } else { halfway / i128::from(count) },
                places,
                text,
            );
        }
        let Long { units, scale, .. } = self.long();
        let (units, divisor) = (units * ten_to(places.into()), ten_to(scale) * count);
        let rounded = BigInt::from_biguint(
            units.sign(),
            (units.magnitude() + divisor.magnitude() / 2_u8) / divisor.magnitude(),
        );
        number::write_scaled(&rounded.to_string(), places, text);
    }

    pub(crate) fn pack(&self, bytes: &mut Vec<u8>) {
        match &self.0 {
            Form::Decimal(units, exponent) | Form::Binary(units, exponent) => {
                bytes.push(self.is_double().into());
                bytes.extend_from_slice(&exponent.to_le_bytes());
                bytes.extend_from_slice(&units.to_le_bytes());
            }
            Form::Long(long) => {
                bytes.push(2 + u8::from(long.is_double));
                bytes.extend(long.scale.to_le_bytes().into_iter().chain(long.not_finite.to_le_bytes()));
                bytes.extend(long.units.to_signed_bytes_le());
            }
        }
    }

    pub(crate) fn unpack(bytes: &[u8]) -> Self {
        let short = || (i128::from_le_bytes(first(&bytes[3..])), i16::from_le_bytes(first(&bytes[1..])));
        Self(match bytes[0] {
            0 => Form::Decimal(short().0, short().1),
            1 => Form::Binary(short().0, short().1),
            form => Form::Long(Box::new(Long {
                scale: u32::from_le_bytes(first(&bytes[1..])),
                not_finite: f64::from_le_bytes(first(&bytes[5..])),
                units: BigInt::from_signed_bytes_le(&bytes[13..]),
                is_double: form == 3,
            })),
        })
    }
}

impl Long {
    fn add(self, other: Self) -> Self {
        let scale = self.scale.max(other.scale);
        let aligned = |long: &Self| ten_to(scale - long.scale) * &long.units;
        Self {
            units: aligned(&self) + aligned(&other),
            scale,
            not_finite: self.not_finite + other.not_finite,
            is_double: self.is_double || other.is_double,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cast::read_number;

    /// Adds the numbers in a random order and grouping.
    fn total(numbers: &[Value], random: &mut fastrand::Rng) -> Result<String> {
        let mut sums = Vec::from_iter(numbers.iter().filter_map(Sum::of));
        while sums.len() > 1 {
            let ([a, b], mut packed) =
                ([(); 2].map(|()| sums.swap_remove(random.usize(..sums.len()))), Vec::new());
            a.add(b).pack(&mut packed);
            sums.push(Sum::unpack(&packed));
        }
        Ok(sums[0].total()?.to_string())
    }

    #[test]
    fn doubles_are_rounded_once_whatever_the_grouping() {
        let cases: [(&[f64], &str); 6] = [
            (&[0.1; 10], "1.0"),
            (&[1e16, 1.0, 1.0, -0.0], "1.0000000000000002e+16"),
            (&[1e300, 1e-300, -1e300], "1e-300"),
            (&[f64::MAX, f64::MAX, -f64::MAX, 5e-324], "1.7976931348623157e+308"),
            (&[f64::INFINITY, 1.0], "Infinity"),
            (&[f64::INFINITY, 1.0, f64::NEG_INFINITY], "NaN"),
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for (doubles, expected) in cases.into_iter().cycle().take(120) {
            let numbers = Vec::from_iter(doubles.iter().copied().map(Value::Double).chain([Value::Null]));
            assert_eq!(total(&numbers, &mut random).unwrap(), expected);
        }
    }

    #[test]
    fn only_the_whole_sum_can_overflow() {
        let (most, mut random) = ("9".repeat(38), fastrand::Rng::with_seed(1));
        let [most, least, half] =
            [&most, &format!("-{most}"), "0.50"].map(|text| read_number(text.as_bytes()).unwrap());
        for _ in 0..20 {
            assert_eq!(total(&[most, most, half, least, least], &mut random).unwrap(), "0.50");
            assert!(total(&[most, 1.into()], &mut random).unwrap_err().message().starts_with("overflow"));
        }
    }
}
