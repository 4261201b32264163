//! Fixed-point numbers so wide that no partial sum overflows, whatever the grouping.

use std::io::Write;

use partita_sdk::{Datum, Error, Result};

use super::{Small, Written};
use crate::limits::{MAX_DECIMAL_PLACES, MAX_WHOLE_DIGITS};

const LIMB_DIGITS: usize = 18;
const BASE: i64 = 10_i64.pow(LIMB_DIGITS as u32);
const LIMBS: usize = 5;
/// How many more places a mean has than its numbers.
const MEAN_PLACES: usize = 6;

/// A number and how many decimal places it shows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Decimal {
    /// Units of the last possible place, in base [`BASE`] from the highest limb, which alone has a
    /// sign. So the arrays compare as the numbers do.
    limbs: [i64; LIMBS],
    scale: usize,
}

impl Decimal {
    /// The length of [`to_bytes`](Self::to_bytes).
    pub const SIZE: usize = (LIMBS + 1) * 8;

    /// The number that `text` has been read as, unless it is beyond the limits.
    pub fn new(written: Written, text: &[u8]) -> Result<Self> {
        let mut number = Self { scale: written.places().min(MAX_DECIMAL_PLACES), ..Self::default() };
        for (power, digit) in written.digits().filter(|&(_, digit)| digit != 0) {
            if !(-(MAX_DECIMAL_PLACES as i64)..MAX_WHOLE_DIGITS as i64).contains(&power) {
                return Err(Error::reject(format_args!(
                    "overflow: {} has more than {MAX_WHOLE_DIGITS} digits before the point or \
                     {MAX_DECIMAL_PLACES} after it",
                    Datum::new(text)
                )));
            }
            number.add_digit(power, digit);
        }
        Ok(if written.negative { number.negated() } else { number })
    }

    /// Adds to one place, without carrying.
    fn add_digit(&mut self, power: i64, digit: u8) {
        let place = (power + MAX_DECIMAL_PLACES as i64) as usize;
        self.limbs[LIMBS - 1 - place / LIMB_DIGITS] +=
            i64::from(digit) * 10_i64.pow((place % LIMB_DIGITS) as u32);
    }

    fn carried(mut self) -> Self {
        for index in (1..LIMBS).rev() {
            self.limbs[index - 1] += self.limbs[index].div_euclid(BASE);
            self.limbs[index] = self.limbs[index].rem_euclid(BASE);
        }
        self
    }

    fn negated(self) -> Self {
        Self { limbs: self.limbs.map(|limb| -limb), ..self }.carried()
    }

    fn is_negative(self) -> bool {
        self.limbs[0] < 0
    }

    fn magnitude(self) -> Self {
        if self.is_negative() { self.negated() } else { self }
    }

    pub fn from_bytes(bytes: &[u8; Self::SIZE]) -> Self {
        let word = |index: usize| i64::from_le_bytes(bytes.as_chunks().0[index]);
        Self { limbs: std::array::from_fn(word), scale: word(LIMBS) as usize }
    }

    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        let words = self.limbs.into_iter().chain([self.scale as i64]);
        bytes.as_chunks_mut().0.iter_mut().zip(words).for_each(|(chunk, word)| *chunk = word.to_le_bytes());
        bytes
    }

    fn with_places_of_both(self, other: Self, limbs: [i64; LIMBS]) -> Self {
        Self { limbs, scale: self.scale.max(other.scale) }
    }

    pub fn add(self, other: Self) -> Self {
        let limbs = std::array::from_fn(|index| self.limbs[index] + other.limbs[index]);
        self.with_places_of_both(other, limbs).carried()
    }

    pub fn min(self, other: Self) -> Self {
        self.with_places_of_both(other, self.limbs.min(other.limbs))
    }

    pub fn max(self, other: Self) -> Self {
        self.with_places_of_both(other, self.limbs.max(other.limbs))
    }

    /// The whole part, for a number that is known to be a count.
    pub fn as_count(self) -> u64 {
        self.limbs[LIMBS - 1 - MAX_DECIMAL_PLACES / LIMB_DIGITS] as u64
    }

    /// Appends the number with all its places.
    pub fn write(self, text: &mut Vec<u8>) -> Result {
        self.magnitude().write_magnitude(self.is_negative(), self.scale, text)
    }

    /// Appends the number divided by `count`, rounded half away from zero.
    pub fn write_mean(self, count: u64, text: &mut Vec<u8>) -> Result {
        let mut mean = self.magnitude();
        let mut remainder = 0;
        for limb in &mut mean.limbs {
            let dividend = remainder * BASE as u128 + *limb as u128;
            (*limb, remainder) = ((dividend / u128::from(count)) as i64, dividend % u128::from(count));
        }
        let places = (self.scale + MEAN_PLACES).min(MAX_DECIMAL_PLACES);
        if places < MAX_DECIMAL_PLACES {
            mean.add_digit(-1 - places as i64, 5);
        } else if 2 * remainder >= u128::from(count) {
            mean.add_digit(-(places as i64), 1);
        }
        mean.carried().write_magnitude(self.is_negative(), places, text)
    }

    /// Cuts the number off after `places`, and drops trailing zeros beyond its own scale.
    fn write_magnitude(self, negative: bool, places: usize, text: &mut Vec<u8>) -> Result {
        let mut all = [0; LIMBS * LIMB_DIGITS + 1];
        let mut space = &mut all[..];
        write!(space, "{:01$}", self.limbs[0], LIMB_DIGITS + 1)?;
        self.limbs[1..].iter().try_for_each(|limb| write!(space, "{limb:0LIMB_DIGITS$}"))?;
        let (whole, fraction) = all.split_at(all.len() - MAX_DECIMAL_PLACES);
        let significant = |digit: &u8| *digit != b'0';
        let whole = &whole[whole.iter().position(significant).unwrap_or(whole.len() - 1)..];
        if whole.len() > MAX_WHOLE_DIGITS {
            return Err(Error::new(format_args!(
                "overflow: the sum has more than {MAX_WHOLE_DIGITS} digits"
            )));
        }
        let needed = fraction[..places].iter().rposition(significant).map_or(0, |last| last + 1);
        if negative && (needed > 0 || whole != b"0") {
            text.push(b'-');
        }
        text.extend_from_slice(whole);
        let shown = needed.max(self.scale);
        if shown > 0 {
            text.push(b'.');
            text.extend_from_slice(&fraction[..shown]);
        }
        Ok(())
    }
}

impl From<Small> for Decimal {
    fn from(small: Small) -> Self {
        let unit = 10_i64.pow(small.scale() as u32);
        let fraction = small.units() % unit * (BASE / unit);
        Self { limbs: [0, 0, small.units() / unit, fraction, 0], scale: small.scale() }.carried()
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
