//! Exact sums. Doubles are added with no rounding either, so no sum depends on the order of its numbers.

use num_bigint::BigInt;
use partita_sdk::Result;

use crate::exact::shifted;
use crate::limits::MAX_DIGITS;
use crate::operators::overflow;
use crate::value::first;
use crate::{Exact, Small, Value};

/// A sum starts with the count of its numbers, then its form, and then an exponent.
const FORM: usize = 8;
const EXPONENT: usize = 9;
const UNITS: usize = 11;
const SHORT_LEN: usize = UNITS + 16;

/// The units are those of the place that the exponent counts after the point.
const DECIMAL: u8 = 0;
/// The units are two to the power of minus the exponent.
const BINARY: u8 = 1;
/// As `DECIMAL`, with a double for the infinities and `NaN`s, and then units of any length.
const LONG: u8 = 2;
/// The same, where some number was a double.
const LONG_DOUBLE: u8 = 3;

/// The bytes of the sum of some numbers, and of their count.
#[derive(Clone, Copy)]
pub struct Sum<'a>(pub &'a [u8]);

struct Long {
    units: BigInt,
    scale: u32,
    not_finite: f64,
    is_double: bool,
}

#[inline(always)]
fn short(count: u64, form: u8, exponent: i16, units: i128) -> [u8; SHORT_LEN] {
    let mut bytes = [form; SHORT_LEN];
    bytes[..FORM].copy_from_slice(&count.to_le_bytes());
    bytes[EXPONENT..UNITS].copy_from_slice(&exponent.to_le_bytes());
    bytes[UNITS..].copy_from_slice(&units.to_le_bytes());
    bytes
}

impl Sum<'_> {
    /// Appends the sum of one number, or of none if it is null.
    #[inline(always)]
    pub fn start(number: &Value, bytes: &mut Vec<u8>) {
        match *number {
            Value::Exact(exact) => {
                bytes.extend_from_slice(&short(1, DECIMAL, exact.scale.into(), exact.units))
            }
            Value::Double(double) => Self::start_double(double, bytes),
            _ => bytes.extend_from_slice(&short(0, DECIMAL, 0, 0)),
        }
    }

    /// Adds a number to the bytes of a sum of decimals with as many places, and gives whether it has.
    #[inline(always)]
    pub fn add_small(number: Small, sum: &mut [u8]) -> bool {
        let Ok(sum) = <&mut [u8; SHORT_LEN]>::try_from(sum) else { return false };
        let is_alike = sum[FORM] == DECIMAL && u32::from(sum[EXPONENT]) == number.scale;
        let Some(units) = Sum(sum).units().checked_add(number.units.into()).filter(|_| is_alike) else {
            return false;
        };
        let count = Sum(sum).count() + 1;
        sum[..FORM].copy_from_slice(&count.to_le_bytes());
        sum[UNITS..].copy_from_slice(&units.to_le_bytes());
        true
    }

    fn start_double(double: f64, bytes: &mut Vec<u8>) {
        if !double.is_finite() {
            return Long { units: BigInt::ZERO, scale: 0, not_finite: double, is_double: true }
                .write(1, bytes);
        }
        let (biased, fraction) =
            ((double.to_bits() >> 52 & 0x7ff) as i16, double.to_bits() & ((1 << 52) - 1));
        let mantissa = fraction | u64::from(biased > 0) << 52;
        let zeros = mantissa.trailing_zeros() % 64;
        let exponent = if mantissa == 0 { 0 } else { 1075 - biased.max(1) - zeros as i16 };
        let units = i128::from(mantissa >> zeros) * if double < 0.0 { -1 } else { 1 };
        bytes.extend_from_slice(&short(1, BINARY, exponent, units));
    }

    /// How many numbers it has.
    #[inline(always)]
    pub fn count(self) -> u64 {
        u64::from_le_bytes(first(self.0))
    }

    #[inline(always)]
    fn exponent(self) -> i16 {
        i16::from_le_bytes(first(&self.0[EXPONENT..]))
    }

    #[inline(always)]
    fn units(self) -> i128 {
        i128::from_le_bytes(first(&self.0[UNITS..]))
    }

    /// Adds it to the bytes of another sum, if both have one short form and exponent, and gives whether it has.
    #[inline(always)]
    pub fn add_in_place(self, other: &mut [u8]) -> bool {
        let (Ok(ours), Ok(theirs)) =
            (<&[u8; SHORT_LEN]>::try_from(self.0), <&mut [u8; SHORT_LEN]>::try_from(other))
        else {
            return false;
        };
        let (ours, is_alike) = (Sum(ours), ours[FORM..UNITS] == theirs[FORM..UNITS] && ours[FORM] < LONG);
        let Some(units) = ours.units().checked_add(Sum(theirs).units()).filter(|_| is_alike) else {
            return false;
        };
        let count = ours.count() + Sum(theirs).count();
        theirs[..FORM].copy_from_slice(&count.to_le_bytes());
        theirs[UNITS..].copy_from_slice(&units.to_le_bytes());
        true
    }

    /// Appends the sum of both.
    pub fn add(self, other: Self, bytes: &mut Vec<u8>) {
        let (count, form) = (self.count() + other.count(), self.0[FORM]);
        if self.count() == 0 || other.count() == 0 {
            return bytes.extend_from_slice(if self.count() == 0 { other.0 } else { self.0 });
        }
        let exponent = self.exponent().max(other.exponent());
        let aligned = |sum: Self| match (sum.0[FORM], u8::try_from(exponent - sum.exponent()).ok()?) {
            (DECIMAL, places) if form == DECIMAL => shifted(sum.units(), places),
            (BINARY, bits @ ..127) if form == BINARY => sum.units().checked_mul(1 << bits),
            _ => None,
        };
        match aligned(self).zip(aligned(other)).and_then(|(ours, theirs)| ours.checked_add(theirs)) {
            Some(units) => bytes.extend_from_slice(&short(count, form, exponent, units)),
            None => self.long().add(other.long()).write(count, bytes),
        }
    }

    fn long(self) -> Long {
        let (form, exponent) = (self.0[FORM], self.exponent());
        let (units, not_finite) = match form {
            DECIMAL => (self.units().into(), 0.0),
            BINARY if exponent < 0 => (BigInt::from(self.units()) << -exponent, 0.0),
            BINARY => (BigInt::from(5).pow(exponent as u32) * self.units(), 0.0),
            _ => (
                BigInt::from_signed_bytes_le(&self.0[UNITS + 8..]),
                f64::from_le_bytes(first(&self.0[UNITS..])),
            ),
        };
        Long {
            units,
            scale: exponent.max(0) as u32,
            not_finite,
            is_double: matches!(form, BINARY | LONG_DOUBLE),
        }
    }

    /// The nearest double to it.
    fn double(self) -> f64 {
        match (self.0[FORM], self.exponent()) {
            (DECIMAL, scale) => Exact { units: self.units(), scale: scale as u8 }.double(),
            // In this range, the product is exact.
            (BINARY, exponent @ -800..800) => {
                self.units() as f64 * f64::from_bits(((1023 - exponent) as u64) << 52)
            }
            _ => match self.long() {
                Long { units, scale, not_finite: 0.0, .. } => {
                    format!("{units}e-{scale}").parse().expect("digits and an exponent are a float")
                }
                long => long.not_finite,
            },
        }
    }

    /// Its value, which is null if it has no numbers.
    pub fn total(self) -> Result<Value<'static>> {
        let units = match self.0[FORM] {
            _ if self.count() == 0 => return Ok(Value::Null),
            BINARY | LONG_DOUBLE => return Ok(Value::Double(self.double())),
            DECIMAL => Some(self.units()),
            _ => self.long().units.try_into().ok(),
        };
        let exact = units.and_then(|units| Exact::new(units, self.exponent() as u8));
        exact
            .map(Value::Exact)
            .ok_or_else(|| overflow(format_args!("a sum of more than {MAX_DIGITS} digits")))
    }

    /// The mean of its numbers.
    pub fn mean(self) -> Value<'static> {
        if self.count() == 0 { Value::Null } else { Value::Double(self.double() / self.count() as f64) }
    }
}

impl Long {
    fn add(self, other: Self) -> Self {
        let scale = self.scale.max(other.scale);
        let aligned = |long: &Self| BigInt::from(10).pow(scale - long.scale) * &long.units;
        Self {
            units: aligned(&self) + aligned(&other),
            scale,
            not_finite: self.not_finite + other.not_finite,
            is_double: self.is_double || other.is_double,
        }
    }

    fn write(self, count: u64, bytes: &mut Vec<u8>) {
        let form = if self.is_double { LONG_DOUBLE } else { LONG };
        bytes.extend_from_slice(&short(count, form, self.scale as i16, 0)[..UNITS]);
        bytes.extend(self.not_finite.to_le_bytes());
        bytes.extend(self.units.to_signed_bytes_le());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cast::read_number;

    /// Adds the numbers in a random order and grouping.
    fn total(numbers: &[Value], random: &mut fastrand::Rng) -> Result<String> {
        let mut sums = vec![Vec::new(); numbers.len()];
        numbers.iter().zip(&mut sums).for_each(|(number, sum)| Sum::start(number, sum));
        while sums.len() > 1 {
            let [mut a, b] = [(); 2].map(|()| sums.swap_remove(random.usize(..sums.len())));
            if !Sum(&b).add_in_place(&mut a) {
                Sum(&std::mem::take(&mut a)).add(Sum(&b), &mut a);
            }
            sums.push(a);
        }
        Ok(Sum(&sums[0]).total()?.to_string())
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
