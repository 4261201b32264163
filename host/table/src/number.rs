//! Reads and spells the numbers of typed columns.

use std::str::FromStr;

use partita_sdk::scan;

use crate::Written;

const ONES: u64 = u64::MAX / 0xff;
const POWERS_OF_TEN: [u32; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// A number of up to eight bytes that has only digits and perhaps a point between two of them. Most
/// fields of numbers are such, and one word holds them.
#[derive(Clone, Copy)]
pub(crate) struct Short {
    /// Its digits without the point, the first in the lowest byte.
    digits: u64,
    pub whole: u8,
    pub scale: u8,
}

impl Short {
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Option<Self> {
        Self::of(scan::eight_from(text, 0), text.len())
    }

    /// Like [`parse`](Self::parse). If the text lies in `source`, the load reaches into the bytes after it, which
    /// spares a branch.
    #[inline(always)]
    pub fn parse_near(text: &[u8], source: &[u8]) -> Option<Self> {
        match crate::packed::window(text, source) {
            Some(word) => Self::of(u64::from_le_bytes(*word), text.len()),
            None => Self::parse(text),
        }
    }

    /// Reads a text of `len` bytes, which starts with those of `word`.
    #[inline(always)]
    fn of(word: u64, len: usize) -> Option<Self> {
        if !(1..=8).contains(&len) {
            return None;
        }
        let len = len as u32;
        let digits = (word ^ (ONES * 0x30)) & u64::MAX >> (64 - 8 * len);
        // Adding 0x76 sets the top bit of any byte above 9.
        let others = (((digits & (ONES * 0x7f)) + ONES * 0x76) | digits) & (ONES * 0x80);
        if others == 0 {
            return Some(Self { digits, whole: len as u8, scale: 0 });
        }
        let point = others.trailing_zeros() / 8;
        let is_point = others.is_power_of_two() && (digits >> (8 * point)) as u8 == b'.' ^ 0x30;
        let before = (1 << (8 * point)) - 1;
        (is_point && point > 0 && point + 1 < len).then_some(Self {
            digits: digits & before | digits >> 8 & !before,
            whole: point as u8,
            scale: (len - point - 1) as u8,
        })
    }

    /// Whether a zero leads it that its value does not need, as in `007`.
    #[inline(always)]
    pub fn is_padded(self) -> bool {
        self.digits as u8 == 0 && self.whole > 1
    }

    /// As [`Written::write_order`], with no branch on its length.
    #[inline(always)]
    pub fn write_order(self, order: &mut Vec<u8>) {
        if self.digits == 0 {
            return order.push(crate::written::ZERO);
        }
        let zeros = self.digits.trailing_zeros() / 8;
        let digits = self.digits >> (8 * zeros);
        let count = (8 - digits.leading_zeros() as usize / 8).div_ceil(2);
        let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let pairs = (pairs | pairs >> 8) & 0x0000_ffff_0000_ffff;
        let pairs = ((pairs | pairs >> 16) + ONES) & !(u64::MAX << (8 * count));
        let (power, end) = (0xbf + u64::from(self.whole) - u64::from(zeros), order.len() + count + 2);
        order.extend_from_slice(&(pairs << 8 | power).to_le_bytes());
        order.truncate(end);
    }

    /// Its digits as a whole number.
    #[inline(always)]
    fn unscaled(self) -> u32 {
        let digits = self.digits << (8 * (8 - self.whole - self.scale));
        let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
        let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
        ((fours & 0xffff) * 10_000 + (fours >> 32)) as u32
    }
}

/// Reads a number of up to eight bytes with no sign or exponent. It gives its digits, and how many follow the point.
/// That is quicker if it lies in `source`.
#[inline(always)]
pub fn parse_short(text: &[u8], source: &[u8]) -> Option<(u32, u8)> {
    Short::parse_near(text, source).map(|short| (short.unscaled(), short.scale))
}

/// The number in `text` times ten to the power of `scale`, if that is whole and has at most 38 digits.
#[inline(always)]
pub fn unscaled(text: &[u8], scale: u8) -> Option<i128> {
    if let Some(short) = Short::parse(text)
        && let Some(factor) = POWERS_OF_TEN.get(usize::from(scale.wrapping_sub(short.scale)))
    {
        return Some((u64::from(short.unscaled()) * u64::from(*factor)).into());
    }
    unscaled_long(text, scale)
}

#[inline(never)]
fn unscaled_long(text: &[u8], scale: u8) -> Option<i128> {
    if let (0, Some(whole)) = (scale, scan::parse_i64(text)) {
        return Some(whole.into());
    }
    let (negative, digits) = unscaled_digits(text, 38, scale)?;
    let magnitude = digits.fold(0, |sum, digit| sum * 10 + i128::from(digit));
    Some(if negative { -magnitude } else { magnitude })
}

/// The sign and the digits of the number in `text` times ten to the power of `scale`, if that is whole and
/// has at most `precision` digits.
pub fn unscaled_digits(text: &[u8], precision: u8, scale: u8) -> Option<(bool, impl Iterator<Item = u8>)> {
    let number = Written::parse(text)?;
    let (highest, lowest) = number.significant_powers().unwrap_or((-i64::from(scale), -i64::from(scale)));
    let fits = highest + i64::from(scale) < i64::from(precision) && lowest + i64::from(scale) >= 0;
    fits.then(|| {
        (number.negative, (-i64::from(scale)..=highest).rev().map(move |power| number.digit_at(power)))
    })
}

/// Reads a double. Like [`parse_float`], but quicker.
#[inline(always)]
pub fn parse_double(text: &[u8]) -> Option<f64> {
    parse_double_near(text, &[])
}

/// Like [`parse_double`], but quicker for a text that lies in `source`.
#[inline(always)]
pub fn parse_double_near(text: &[u8], source: &[u8]) -> Option<f64> {
    match Short::parse_near(text, source) {
        // Both are exact, so their quotient is rounded only once.
        Some(short) => Some(f64::from(short.unscaled()) / f64::from(POWERS_OF_TEN[usize::from(short.scale)])),
        None => parse_float(text),
    }
}

/// Reads the nearest float, or `NaN` or `Infinity`. A number beyond the largest float gives `None`.
#[inline(never)]
pub fn parse_float<F: FromStr + Into<f64> + Copy>(text: &[u8]) -> Option<F> {
    let text = str::from_utf8(text.trim_ascii()).ok()?;
    let number: F =
        text.parse().ok().or_else(|| format!("-{}", text.strip_prefix('\u{2212}')?).parse().ok())?;
    (number.into().is_finite() || !text.contains(|c: char| c.is_ascii_digit())).then_some(number)
}

/// Reads `inf` or `Infinity`, with any sign and in any letter case.
pub fn parse_infinity(text: &[u8]) -> Option<f64> {
    matches!(text.trim_ascii(), [.., b'f' | b'F' | b'y' | b'Y']).then(|| parse_float::<f64>(text))?
}

/// Appends the shortest text that reads back as this float: `12.0`, `1e+21`, `NaN` or `-Infinity`.
#[inline]
pub fn write_float<F: zmij::Float + Into<f64>>(number: F, text: &mut Vec<u8>) {
    match number.into() {
        f64::INFINITY => text.extend_from_slice(b"Infinity"),
        f64::NEG_INFINITY => text.extend_from_slice(b"-Infinity"),
        _ => text.extend_from_slice(zmij::Buffer::new().format(number).as_bytes()),
    }
}

/// Appends `unscaled` divided by ten to the power of `scale`, with that many places.
#[inline(always)]
pub fn write_decimal(unscaled: i64, scale: u8, text: &mut Vec<u8>) {
    let Some(small @ ..100_000_000) = u32::try_from(unscaled).ok().filter(|_| scale < 8) else {
        return write_scaled(itoa::Buffer::new().format(unscaled), scale, text);
    };
    let digits = eight_digits(small);
    let len = (8 - digits.trailing_zeros() as usize / 8).max(usize::from(scale) + 1);
    let (digits, whole) = ((digits | (ONES * 0x30)) >> (8 * (8 - len)), len - usize::from(scale));
    // Whole words are appended and then cut, since a copy of any other length would be a call.
    let start = text.len();
    text.extend_from_slice(&digits.to_le_bytes());
    text.truncate(start + whole);
    if scale > 0 {
        text.extend_from_slice(&(digits >> (8 * whole) << 8 | u64::from(b'.')).to_le_bytes());
        text.truncate(start + len + 1);
    }
}

/// The eight digits of a number below 100,000,000, the highest in the lowest byte.
#[inline(always)]
pub(crate) fn eight_digits(number: u32) -> u64 {
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let high_pairs = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let pairs = high_pairs | (fours - 100 * high_pairs) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | (pairs - 10 * tens) << 8
}

/// As [`write_decimal`], for a number that may need more than 64 bits.
#[inline]
pub fn write_wide_decimal(unscaled: i128, scale: u8, text: &mut Vec<u8>) {
    match i64::try_from(unscaled) {
        Ok(unscaled) => write_decimal(unscaled, scale, text),
        Err(_) => write_scaled(itoa::Buffer::new().format(unscaled), scale, text),
    }
}

/// As [`write_decimal`], from the text of a whole number of any size.
#[inline(never)]
pub fn write_scaled(unscaled: &str, scale: u8, text: &mut Vec<u8>) {
    let digits = unscaled.trim_start_matches('-').as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale.into()));
    text.extend(unscaled.starts_with('-').then_some(b'-'));
    text.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    text.extend((scale > 0).then_some(b'.'));
    text.resize(text.len() + usize::from(scale) - fraction.len(), b'0');
    text.extend_from_slice(fraction);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_is_read_back_as_it_was_written() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let (number, scale) = (random.i64(..) >> random.u32(..64), random.u8(..12));
            let (mut quick, mut plain) = (Vec::new(), Vec::new());
            write_decimal(number, scale, &mut quick);
            write_scaled(&number.to_string(), scale, &mut plain);
            assert_eq!(quick, plain);
            assert_eq!(unscaled(&quick, scale + 2), Some(i128::from(number) * 100));
            assert_eq!(parse_double(&quick), str::from_utf8(&quick).unwrap().parse().ok());
        }
    }

    #[test]
    fn a_short_number_has_the_order_bytes_of_any() {
        let mut random = fastrand::Rng::with_seed(1);
        let texts = (0..50_000)
            .map(|_| Vec::from_iter((0..random.usize(..9)).map(|_| random.choice(*b"00001239.").unwrap())));
        for (text, short) in texts.filter_map(|text| Some((text.clone(), Short::parse(&text)?))) {
            let (mut quick, mut plain) = (Vec::new(), Vec::new());
            short.write_order(&mut quick);
            Written::parse(&text).unwrap().write_order(&mut plain);
            assert_eq!(quick, plain, "{}", text.escape_ascii());
        }
    }

    #[test]
    fn decimals_have_all_their_places() {
        for (number, scale, expected) in [(0, 0, "0"), (5, 2, "0.05"), (-5, 2, "-0.05"), (1250, 2, "12.50")] {
            let mut text = Vec::new();
            write_decimal(number, scale, &mut text);
            assert_eq!(text, expected.as_bytes());
        }
    }
}
