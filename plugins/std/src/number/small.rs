//! The fast path for sums: a number that fits in one machine word, as nearly all do.

use partita_sdk::scan;

const SCALE_BITS: u32 = 5;
const SCALE_MASK: i64 = (1 << SCALE_BITS) - 1;
const MAX_SCALE: usize = 17;
const POWERS: [i64; MAX_SCALE + 1] = {
    let mut powers = [1; MAX_SCALE + 1];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// Up to 17 digits, as a count of units in the high bits and the number of decimal places in the
/// low ones. Whatever does not fit gives `None`, and is left to [`Decimal`](super::Decimal).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Small(i64);

impl Small {
    pub const ONE: Self = Self(1 << SCALE_BITS);
    /// Stands for a null. No number has this many places, so arithmetic with a number gives `None`.
    pub const NULL: Self = Self(SCALE_MASK);

    #[inline(always)]
    fn new(units: i64, scale: usize) -> Option<Self> {
        Some(Self(units.checked_mul(1 << SCALE_BITS)? | scale as i64))
    }

    /// Reads the plain forms `12`, `-12` and `12.50`.
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let points = scan::positions(text, 0, [b'.']);
        if points == 0 {
            return Self::new(scan::parse_i64(text)?, 0);
        }
        let (whole, [_, fraction @ ..]) = text.split_at(points.trailing_zeros() as usize) else {
            return None;
        };
        let unit = *POWERS.get(fraction.len()).filter(|_| !fraction.starts_with(b"+"))?;
        let part = scan::parse_u64(fraction)? as i64;
        let part = if whole.starts_with(b"-") { -part } else { part };
        Self::new(scan::parse_i64(whole)?.checked_mul(unit)?.checked_add(part)?, fraction.len())
    }

    /// Reads the field at `text[start]`, if it is a plain number of up to eight bytes before a tab or the end.
    /// It gives the field's length too. No branch depends on that length, which is hard to predict.
    #[inline(always)]
    pub fn parse_short_field(text: &[u8], start: usize) -> Option<(Self, usize)> {
        const ONES: u64 = u64::MAX / 0xff;
        let first = |word: u64, byte: u8| {
            let difference = word ^ (ONES * u64::from(byte));
            (difference.wrapping_sub(ONES) & !difference & (ONES * 0x80)).trailing_zeros() / 8
        };
        let word = scan::eight_from(text, start);
        let len = first(word, b'\t').min((text.len() - start).min(8) as u32);
        let is_negative = word as u8 == b'-';
        let (word, unsigned_len) =
            (word >> (8 * u32::from(is_negative)), len.wrapping_sub(is_negative.into()));
        let point = first(word, b'.').min(unsigned_len);
        let has_point = point < unsigned_len;
        let (count, below_point) = (unsigned_len - u32::from(has_point), !u64::MAX.unbounded_shl(8 * point));
        if point == 0
            || has_point && point == count
            || text.get(start + len as usize).is_some_and(|next| *next != b'\t')
        {
            return None;
        }
        let units = scan::parse_digits(word & below_point | word >> 8 & !below_point, count)? as i64;
        let units = if is_negative { -units } else { units };
        Some((Self(units << SCALE_BITS | i64::from(count - point)), len as usize))
    }

    #[inline(always)]
    pub fn from_bytes(bytes: [u8; 8]) -> Self {
        Self(i64::from_le_bytes(bytes))
    }

    #[inline(always)]
    pub fn to_bytes(self) -> [u8; 8] {
        self.0.to_le_bytes()
    }

    #[inline(always)]
    pub fn units(self) -> i64 {
        self.0 >> SCALE_BITS
    }

    #[inline(always)]
    pub fn scale(self) -> usize {
        (self.0 & SCALE_MASK) as usize
    }

    /// Both numbers, with as many places as the one that has more.
    #[inline(always)]
    fn aligned(self, other: Self) -> Option<(Self, Self)> {
        if self.scale() == other.scale() {
            return Some((self, other));
        }
        let scale = Some(self.scale().max(other.scale())).filter(|&scale| scale <= MAX_SCALE)?;
        let widened =
            |number: Self| Self::new(number.units().checked_mul(POWERS[scale - number.scale()])?, scale);
        Some((widened(self)?, widened(other)?))
    }

    /// Whether both have as many places, and their sum fits.
    #[inline(always)]
    pub fn is_aligned_with(self, other: Self) -> bool {
        (self.scale() == other.scale()) & self.0.checked_add(other.0 & !SCALE_MASK).is_some()
    }

    /// The lesser and the greater of two that [are aligned](Self::is_aligned_with).
    #[inline(always)]
    pub fn ordered_aligned(self, other: Self) -> (Self, Self) {
        (Self(self.0.min(other.0)), Self(self.0.max(other.0)))
    }

    /// The sum of two that [are aligned](Self::is_aligned_with).
    #[inline(always)]
    pub fn add_aligned(self, other: Self) -> Self {
        Self(self.0 + (other.0 & !SCALE_MASK))
    }

    #[inline(always)]
    pub fn add(self, other: Self) -> Option<Self> {
        let (some, more) = self.aligned(other)?;
        some.0.checked_add(more.0 & !SCALE_MASK).map(Self)
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Option<Self> {
        self.aligned(other).map(|(one, other)| Self(one.0.min(other.0)))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Option<Self> {
        self.aligned(other).map(|(one, other)| Self(one.0.max(other.0)))
    }

    /// Appends the number with all its places.
    #[inline]
    pub fn write(self, text: &mut Vec<u8>) {
        let mut buffer = itoa::Buffer::new();
        if self.scale() == 0 {
            return text.extend_from_slice(buffer.format(self.units()).as_bytes());
        }
        if self.units() < 0 {
            text.push(b'-');
        }
        let digits = buffer.format(self.units().unsigned_abs()).as_bytes();
        text.resize(text.len() + (self.scale() + 1).saturating_sub(digits.len()), b'0');
        text.extend_from_slice(digits);
        text.insert(text.len() - self.scale(), b'.');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_forms_are_read_and_written_back() {
        for text in ["0", "-12", "12.50", "-0.05", "0.00000000000000001", "99999999999999999"] {
            let mut written = Vec::new();
            Small::parse(text.as_bytes()).unwrap().write(&mut written);
            assert_eq!(written, text.as_bytes());
        }
    }

    #[test]
    fn a_short_field_reads_as_any_number_does() {
        let (mut random, mut read) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..30_000 {
            let text: Vec<u8> = (0..random.usize(..20))
                .map(|_| random.choice(*b"0123456789012345.\t\t-/\0").unwrap())
                .collect();
            let start = random.usize(..=text.len());
            if let Some((number, len)) = Small::parse_short_field(&text, start) {
                let field = text[start..].split(|byte| *byte == b'\t').next().unwrap();
                assert_eq!(
                    (Some(number), len),
                    (Small::parse(field), field.len()),
                    "{}",
                    field.escape_ascii()
                );
                read += 1;
            }
        }
        assert!(read > 10_000, "{read}");
    }

    #[test]
    fn other_forms_are_left_alone() {
        for text in ["", "1.", ".5", "1.+5", "1.-5", "1.2.3", "1e3", " 1", "999999999999999999"] {
            assert_eq!(Small::parse(text.as_bytes()), None, "{text}");
        }
    }
}
