//! Fixed-point numbers so wide that no partial sum overflows, whatever the grouping.

use std::io::Write;
use std::sync::LazyLock;

use bnum::cast::As;
use partita_sdk::{Datum, Error, Result};

use super::{Small, Written};
use crate::limits::{MAX_DECIMAL_PLACES, MAX_WHOLE_DIGITS};

/// The largest number needs 246 bits, which leaves room for the sum of 2^64 of them.
const UNITS_BYTES: usize = 40;
type Units = bnum::Int<UNITS_BYTES>;

const MAX_DIGITS: usize = MAX_WHOLE_DIGITS + MAX_DECIMAL_PLACES;
/// How many more places a mean has than its numbers.
const MEAN_PLACES: usize = 6;
/// This many digits always fit in a `u128`.
const WORD_DIGITS: usize = 38;

static POWERS_OF_TEN: LazyLock<[Units; MAX_DIGITS + 1]> =
    LazyLock::new(|| std::array::from_fn(|power| 10_u8.as_::<Units>().pow(power as u32)));

/// A number and how many decimal places it shows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Decimal {
    /// The number, in units of the last possible decimal place.
    units: Units,
    scale: usize,
}

impl Decimal {
    /// The length of [`to_bytes`](Self::to_bytes).
    pub const SIZE: usize = UNITS_BYTES + 8;

    /// Converts `written`, or rejects it if it is beyond the limits. `text` is its source, for the error.
    pub fn new(written: Written, text: &[u8]) -> Result<Self> {
        // Digits are gathered in a machine word, since each wide multiplication is slow.
        let (mut units, mut word, mut word_len, mut last_place) = (Units::default(), 0_u128, 0, 0);
        for (power, digit) in written.digits() {
            if !(-(MAX_DECIMAL_PLACES as i64)..MAX_WHOLE_DIGITS as i64).contains(&power) {
                if digit == 0 {
                    continue;
                }
                return Err(Error::reject(format_args!(
                    "overflow: {} has more than {MAX_WHOLE_DIGITS} digits before the point or \
                     {MAX_DECIMAL_PLACES} after it",
                    Datum::new(text)
                )));
            }
            if word_len == WORD_DIGITS {
                units += word.as_::<Units>() * POWERS_OF_TEN[last_place];
                (word, word_len) = (0, 0);
            }
            (word, word_len) = (word * 10 + u128::from(digit), word_len + 1);
            last_place = (power + MAX_DECIMAL_PLACES as i64) as usize;
        }
        units += word.as_::<Units>() * POWERS_OF_TEN[last_place];
        Ok(Self {
            units: if written.negative { -units } else { units },
            scale: written.places().min(MAX_DECIMAL_PLACES),
        })
    }

    pub fn from_bytes(bytes: &[u8; Self::SIZE]) -> Self {
        let units = Units::from_le_bytes(std::array::from_fn(|index| bytes[index]));
        Self { units, scale: bytes[UNITS_BYTES].into() }
    }

    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        bytes[..UNITS_BYTES].copy_from_slice(&self.units.to_le_bytes());
        bytes[UNITS_BYTES] = self.scale as u8;
        bytes
    }

    fn with_places_of_both(self, other: Self, units: Units) -> Self {
        Self { units, scale: self.scale.max(other.scale) }
    }

    pub fn add(self, other: Self) -> Self {
        self.with_places_of_both(other, self.units + other.units)
    }

    pub fn min(self, other: Self) -> Self {
        self.with_places_of_both(other, self.units.min(other.units))
    }

    pub fn max(self, other: Self) -> Self {
        self.with_places_of_both(other, self.units.max(other.units))
    }

    /// The whole part, for a number that is known to be a count.
    pub fn as_count(self) -> u64 {
        (self.units / POWERS_OF_TEN[MAX_DECIMAL_PLACES]).as_()
    }

    /// Appends the number with all its places.
    pub fn write(self, text: &mut Vec<u8>) -> Result {
        self.write_quotient(1, self.scale, text)
    }

    /// Appends the number divided by `count`, with up to [`MEAN_PLACES`] more places.
    pub fn write_mean(self, count: u64, text: &mut Vec<u8>) -> Result {
        self.write_quotient(count, (self.scale + MEAN_PLACES).min(MAX_DECIMAL_PLACES), text)
    }

    /// Rounds half away from zero after `places`, and drops trailing zeros beyond the number's own scale.
    fn write_quotient(self, count: u64, places: usize, text: &mut Vec<u8>) -> Result {
        let divisor = count.as_::<Units>() * POWERS_OF_TEN[MAX_DECIMAL_PLACES - places];
        let rounded = (self.units.abs() + (divisor >> 1_u32)) / divisor;
        if rounded >= POWERS_OF_TEN[MAX_WHOLE_DIGITS + places] {
            return Err(Error::new(format_args!(
                "overflow: the sum has more than {MAX_WHOLE_DIGITS} digits"
            )));
        }
        text.extend((self.units.is_negative() && !rounded.is_zero()).then_some(b'-'));
        match u128::try_from(rounded) {
            Ok(narrow) => write!(text, "{narrow:00$}", places + 1)?,
            Err(_) => write!(text, "{rounded}")?,
        }
        let point = text.len() - places;
        let needed = text[point..].iter().rposition(|digit| *digit != b'0').map_or(0, |last| last + 1);
        text.truncate(point + needed.max(self.scale));
        if text.len() > point {
            text.insert(point, b'.');
        }
        Ok(())
    }
}

impl From<Small> for Decimal {
    fn from(small: Small) -> Self {
        let units = small.units().as_::<Units>() * POWERS_OF_TEN[MAX_DECIMAL_PLACES - small.scale()];
        Self { units, scale: small.scale() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(numbers: &[&str]) -> Result<Decimal> {
        numbers.iter().try_fold(Decimal::default(), |sum, text| {
            let text = text.as_bytes();
            Ok(sum.add(Decimal::new(Written::parse(text).unwrap(), text)?))
        })
    }

    fn shown(write: impl FnOnce(&mut Vec<u8>) -> Result) -> Result<String> {
        let mut text = Vec::new();
        write(&mut text).map(|()| String::from_utf8(text).unwrap())
    }

    fn total(numbers: &[&str]) -> Result<String> {
        shown(|text| sum(numbers)?.write(text))
    }

    #[test]
    fn sums_are_exact() {
        assert_eq!(total(&["0.1", "0.2"]).unwrap(), "0.3");
        assert_eq!(total(&["1.50", "-4"]).unwrap(), "-2.50");
        assert_eq!(total(&["-0.5", "0.5"]).unwrap(), "0.0");
        assert_eq!(total(&["9223372036854775807", "1"]).unwrap(), "9223372036854775808");
        assert_eq!(total(&["1.2345678901234567e-05", "1e3"]).unwrap(), "1000.000012345678901234567");
    }

    #[test]
    fn only_the_final_sum_can_overflow() {
        let most = "9".repeat(MAX_WHOLE_DIGITS);
        assert_eq!(total(&[&most, &most, &format!("-{most}")]).unwrap(), most);
        assert!(total(&[&most, "1"]).unwrap_err().message().starts_with("overflow: the sum"));
        for beyond in ["1e38", "1e-37"] {
            assert!(total(&[beyond]).unwrap_err().message().contains(beyond));
        }
    }

    #[test]
    fn means_round_half_away_from_zero() {
        let mean = |total, count| shown(|text| sum(&[total])?.write_mean(count, text)).unwrap();
        assert_eq!(mean("3", 2), "1.5");
        assert_eq!(mean("4.00", 2), "2.00");
        assert_eq!(mean("-2", 3), "-0.666667");
        assert_eq!(mean("1", 2_000_000), "0.000001");
        assert_eq!(mean("-1", 3_000_000), "0");
        assert_eq!(mean("3e-36", 2), format!("0.{}2", "0".repeat(35)));
    }

    #[test]
    fn a_small_number_widens_to_itself() {
        for text in ["-12.05", "0.00000000000000001", "-99999999999999999"] {
            let wide = Decimal::from(Small::parse(text.as_bytes()).unwrap());
            assert_eq!(shown(|text| Decimal::from_bytes(&wide.to_bytes()).write(text)).unwrap(), text);
        }
    }
}
