//! Exact decimal numbers of up to 38 digits. Whatever would have more gives `None`.

use std::cmp::Ordering;

use partita_table::{Written, number};

use crate::limits::MAX_DIGITS;

pub(crate) const POWERS: [i128; MAX_DIGITS as usize + 1] = {
    let (mut powers, mut index) = ([1; _], 1);
    while index < powers.len() {
        (powers[index], index) = (powers[index - 1] * 10, index + 1);
    }
    powers
};
/// A double holds every whole number below this, and the powers of ten up to the next.
const EXACT_IN_DOUBLE: u128 = 1 << 53;
const DOUBLE_PLACES: u8 = 22;

/// A number and how many places it shows. It is packed so that a value takes four words.
#[derive(Debug, Clone, Copy)]
#[repr(C, packed(8))]
pub struct Exact {
    /// The number, in units of its last place.
    pub(crate) units: i128,
    pub(crate) scale: u8,
}

#[inline(always)]
fn multiply(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b),
    }
}

/// `units` with this many more places.
#[inline(always)]
pub(crate) fn shifted(units: i128, places: u8) -> Option<i128> {
    if places == 0 { Some(units) } else { multiply(units, *POWERS.get(usize::from(places))?) }
}

impl From<i64> for Exact {
    #[inline(always)]
    fn from(whole: i64) -> Self {
        Self { units: whole.into(), scale: 0 }
    }
}

impl Exact {
    #[inline(always)]
    pub(crate) fn new(units: i128, scale: u8) -> Option<Self> {
        let fits = units.unsigned_abs() < POWERS[MAX_DIGITS as usize] as u128 && scale <= MAX_DIGITS;
        fits.then_some(Self { units, scale })
    }

    /// The number with its own places.
    pub(crate) fn of(written: Written) -> Option<Self> {
        Self::rounded_from(written, written.places().try_into().ok()?)
    }

    /// The number with this many places, rounded half away from zero.
    pub(crate) fn rounded_from(written: Written, scale: u8) -> Option<Self> {
        let (last, highest) =
            (-i64::from(scale), written.significant_powers().map_or(i64::MIN, |(highest, _)| highest));
        let mut digits = (last..=highest).rev().map(|power| i128::from(written.digit_at(power)));
        let units = digits.try_fold(0_i128, |units, digit| units.checked_mul(10)?.checked_add(digit))?;
        let units = units.checked_add((written.digit_at(last - 1) >= 5).into())?;
        Self::new(if written.negative { -units } else { units }, scale)
    }

    /// The units of both, with as many places as the one that has more.
    #[inline(always)]
    fn aligned(self, other: Self) -> Option<(i128, i128, u8)> {
        let scale = self.scale.max(other.scale);
        Some((shifted(self.units, scale - self.scale)?, shifted(other.units, scale - other.scale)?, scale))
    }

    #[inline(always)]
    pub(crate) fn add(self, other: Self) -> Option<Self> {
        let (a, b, scale) = self.aligned(other)?;
        Self::new(a.checked_add(b)?, scale)
    }

    #[inline(always)]
    pub(crate) fn negated(self) -> Self {
        Self { units: -self.units, ..self }
    }

    #[inline(always)]
    pub(crate) fn multiply(self, other: Self) -> Option<Self> {
        Self::new(multiply(self.units, other.units)?, self.scale + other.scale)
    }

    /// How often `divisor`, which is not zero, goes into it, and what is left. Both round towards zero.
    pub(crate) fn divide(self, divisor: Self) -> Option<(Self, Self)> {
        let (a, b, scale) = self.aligned(divisor)?;
        Some((Self::new(a / b, 0)?, Self::new(a % b, scale)?))
    }

    #[inline(always)]
    pub(crate) fn compare(self, other: Self) -> Ordering {
        match self.aligned(other) {
            Some((a, b, _)) => a.cmp(&b),
            // The one with fewer places is too large to take more, so its sign decides.
            None if self.scale < other.scale => self.units.signum().cmp(&0),
            None => 0.cmp(&other.units.signum()),
        }
    }

    /// Rounds half away from zero after this many places, which may be fewer than none.
    pub(crate) fn round(self, places: i64) -> Option<Self> {
        let Ok(dropped) = usize::try_from(i64::from(self.scale).saturating_sub(places)) else {
            return Some(self);
        };
        let Some(unit) = POWERS.get(dropped) else { return Some(0.into()) };
        let units = (self.units + self.units.signum() * (unit / 2)) / unit;
        Self::new(shifted(units, (-places).max(0) as u8)?, places.max(0) as u8)
    }

    /// The number with exactly this many places.
    pub(crate) fn with_scale(self, scale: u8) -> Option<Self> {
        let rounded = self.round(scale.into())?;
        Self::new(shifted(rounded.units, scale - rounded.scale)?, scale)
    }

    /// Whether it has at most this many digits.
    pub(crate) fn fits(self, precision: u8) -> bool {
        self.units.abs() < POWERS[usize::from(precision)]
    }

    pub(crate) fn floor(self) -> Self {
        Self { units: self.units.div_euclid(POWERS[usize::from(self.scale)]), scale: 0 }
    }

    /// The same number, without the zeros at the end of any places beyond `least_scale`.
    pub(crate) fn trimmed(mut self, least_scale: u8) -> Self {
        while self.scale > least_scale && self.units % 10 == 0 {
            (self.units, self.scale) = (self.units / 10, self.scale - 1);
        }
        self
    }

    /// The nearest double.
    #[inline]
    pub(crate) fn double(self) -> f64 {
        let (units, scale) = (self.units, self.scale);
        if units.unsigned_abs() < EXACT_IN_DOUBLE && scale <= DOUBLE_PLACES {
            return units as i64 as f64 / POWERS[usize::from(scale)] as f64;
        }
        format!("{units}e-{scale}").parse().expect("digits and an exponent are a float")
    }

    /// Appends it with all its places.
    pub(crate) fn write(self, text: &mut Vec<u8>) {
        match i64::try_from(self.units) {
            Ok(units) if self.scale == 0 => {
                text.extend_from_slice(itoa::Buffer::new().format(units).as_bytes())
            }
            _ => number::write_scaled(itoa::Buffer::new().format(self.units), self.scale, text),
        }
    }
}
