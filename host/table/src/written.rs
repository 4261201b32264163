//! The syntax of a number, and bytes that sort as numbers do.

use partita_sdk::{Datum, scan};

use crate::number::Short;

/// Order bytes that come after those of every number and time, in either direction.
pub const NULL_ORDER: [u8; 2] = [0xff, 0xff];
/// The order byte of zero. Those of negative numbers are below it.
pub(crate) const ZERO: u8 = 0x80;
/// The floats that are no decimal numbers, with order bytes that lie beyond those of every number.
const NOT_FINITE: [(&[u8], [u8; 2]); 3] =
    [(b"-Infinity", [0, 1]), (b"Infinity", [0xff, 1]), (b"NaN", [0xff, 2])];
/// A plain spelling has an exponent only where it would otherwise need more zeros than this.
const MAX_ZEROS: i64 = 100;

/// A number as it stands in a text, of any size: `-12`, `+0.50`, `.5` or `1e-3`.
#[derive(Debug, Clone, Copy)]
pub struct Written<'a> {
    /// Whether it has a minus sign.
    pub negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i16,
}

impl<'a> Written<'a> {
    /// Reads a number, which may have white space around it.
    #[inline]
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (negative, unsigned) = match text.trim_ascii() {
            // The second is U+2212, the typographic minus.
            [b'-', rest @ ..] | [0xe2, 0x88, 0x92, rest @ ..] => (true, rest),
            [b'+', rest @ ..] | rest => (false, rest),
        };
        let (whole, rest) = leading_digits(unsigned);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), leading_digits);
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => scan::parse_i64(exponent)?.try_into().ok()?,
            _ => return None,
        };
        (!whole.is_empty() || !fraction.is_empty()).then_some(Self { negative, whole, fraction, exponent })
    }

    /// Why [`parse`](Self::parse) refuses `text`, as a sentence about it.
    pub fn complaint(text: &[u8]) -> String {
        let digits_and = |marks: &[u8]| {
            text.iter().any(u8::is_ascii_digit)
                && text.iter().all(|byte| byte.is_ascii_digit() || marks.contains(byte))
        };
        let hint = if text.contains(&b',') && digits_and(b"+-,. ") {
            ": say what the comma is with --type 'COLUMN=number(1,234.5)' or 'COLUMN=number(1.234,5)'; in a job, \
             with input.types, or by ending the column in :number(1,234.5) or :number(1.234,5)"
        } else {
            ""
        };
        format!("{} is not a number such as -1234.5{hint}", Datum::new(text))
    }

    /// How many places after the point are spelled out, trailing zeros included.
    pub fn places(&self) -> usize {
        self.fraction.len().saturating_add_signed(-isize::from(self.exponent))
    }

    /// Each digit with the power of ten that it counts, from the highest.
    pub fn digits(&self) -> impl Iterator<Item = (i64, u8)> {
        let highest = self.whole.len() as i64 + i64::from(self.exponent) - 1;
        let digits = self.whole.iter().chain(self.fraction);
        digits.zip(0..).map(move |(digit, below)| (highest - below, digit - b'0'))
    }

    /// The digit that counts this power of ten.
    pub fn digit_at(&self, power: i64) -> u8 {
        let index = usize::try_from(self.whole.len() as i64 + i64::from(self.exponent) - 1 - power).ok();
        let digit = |at: usize| self.whole.get(at).or_else(|| self.fraction.get(at - self.whole.len()));
        index.and_then(digit).map_or(0, |digit| digit - b'0')
    }

    /// The powers of ten of its first and its last digit that are not 0. Zero has none.
    pub fn significant_powers(&self) -> Option<(i64, i64)> {
        let mut powers = self.digits().filter(|&(_, digit)| digit != 0).map(|(power, _)| power);
        let highest = powers.next()?;
        Some((highest, powers.last().unwrap_or(highest)))
    }

    /// The number, if it is a whole one that fits.
    pub fn to_u32(self) -> Option<u32> {
        self.digits().filter(|&(_, digit)| digit != 0).try_fold(0_u32, |sum, (power, digit)| {
            let place = 10_u32.checked_pow(power.try_into().ok().filter(|_| !self.negative)?)?;
            sum.checked_add(place.checked_mul(digit.into())?)
        })
    }

    /// Appends bytes that compare as the numbers do. None is a prefix of another.
    pub fn write_order(&self, order: &mut Vec<u8>) {
        let digit = |at: usize| match at.checked_sub(self.whole.len()) {
            None => self.whole[at] - b'0',
            Some(at) => self.fraction.get(at).map_or(0, |digit| digit - b'0'),
        };
        let mut significant = (0..self.whole.len() + self.fraction.len()).filter(|&at| digit(at) != 0);
        let Some(first) = significant.next() else { return order.push(ZERO) };
        let last = significant.next_back().unwrap_or(first);
        let power = self.whole.len() as i64 + i64::from(self.exponent) - 1 - first as i64;
        let start = order.len();
        // One byte holds the sign and every usual magnitude, so that the first digits come early.
        match power {
            -60..60 => order.push((0xc0 + power) as u8),
            _ => {
                order.push(if power < 0 { ZERO + 1 } else { 0xff });
                order.extend_from_slice(&power.to_be_bytes());
            }
        }
        let mut at = first;
        while at <= last {
            order.push(digit(at) * 10 + digit(at + 1) + 1);
            at += 2;
        }
        order.push(0);
        if self.negative {
            order[start..].iter_mut().for_each(|byte| *byte = !*byte);
        }
    }

    /// As [`write_order`](Self::write_order), for the field of a typed column, which may also be `NaN` or an
    /// infinity. It gives `None` for any other text.
    #[inline]
    pub fn write_order_of(field: &[u8], order: &mut Vec<u8>) -> Option<()> {
        if let Some(short) = Short::parse(field) {
            short.write_order(order);
            return Some(());
        }
        match Written::parse(field) {
            Some(number) => number.write_order(order),
            None if let Some(infinity) = crate::number::parse_infinity(field) => {
                order.extend(NOT_FINITE[usize::from(infinity > 0.0)].1)
            }
            None => order.extend(NOT_FINITE.iter().find(|(text, _)| *text == field)?.1),
        }
        Some(())
    }

    /// Decodes what [`write_order`](Self::write_order) wrote at the start of `order`, and moves past it. It
    /// appends the one plain spelling of that number, such as `12` or `-0.5`. `flip` is 0xff if the bytes
    /// were inverted.
    pub fn decode_order(order: &mut &[u8], flip: u8, text: &mut Vec<u8>) -> Option<()> {
        let first = order.split_off_first()? ^ flip;
        if first == ZERO {
            text.push(b'0');
            return Some(());
        }
        let start = [first, order.first()? ^ flip];
        if let Some((spelling, _)) = NOT_FINITE.iter().find(|(_, bytes)| *bytes == start) {
            text.extend_from_slice(spelling);
            return order.split_off_first().map(drop);
        }
        let sign = if first < ZERO { 0xff } else { 0 };
        text.extend((first < ZERO).then_some(b'-'));
        let mut next = || Some(order.split_off_first()? ^ flip ^ sign);
        let power = match first ^ sign {
            0x81 | 0xff => (0..8).try_fold(0_i64, |power, _| Some(power << 8 | i64::from(next()?)))?,
            near => i64::from(near) - 0xc0,
        };
        let start = text.len();
        while let Some(pair) = next()?.checked_sub(1) {
            text.extend([b'0' + pair / 10, b'0' + pair % 10]);
        }
        text.pop_if(|last| *last == b'0');
        let digits = (text.len() - start) as i64;
        if power < -MAX_ZEROS || power - digits >= MAX_ZEROS {
            text.splice(start + 1..start + 1, (digits > 1).then_some(b'.'));
            text.push(b'e');
            text.extend_from_slice(itoa::Buffer::new().format(power).as_bytes());
        } else if power < 0 {
            text.splice(start..start, b"0.".iter().copied().chain((power + 1..0).map(|_| b'0')));
        } else if power + 1 < digits {
            text.insert(start + power as usize + 1, b'.');
        } else {
            text.resize(start + power as usize + 1, b'0');
        }
        Some(())
    }

    /// Appends it as JSON writes a number, with all the places that it has.
    pub fn write_json(&self, text: &mut Vec<u8>) {
        text.extend(self.negative.then_some(b'-'));
        let zeros = self.whole.iter().take_while(|&&digit| digit == b'0').count();
        text.extend_from_slice(if zeros == self.whole.len() { b"0" } else { &self.whole[zeros..] });
        if !self.fraction.is_empty() {
            text.push(b'.');
            text.extend_from_slice(self.fraction);
        }
        if self.exponent != 0 {
            text.push(b'e');
            text.extend_from_slice(itoa::Buffer::new().format(self.exponent).as_bytes());
        }
    }
}

fn leading_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(text: &str) -> Vec<u8> {
        let mut bytes = Vec::new();
        Written::parse(text.as_bytes()).unwrap().write_order(&mut bytes);
        bytes
    }

    #[test]
    fn order_bytes_rise_with_the_number() {
        let rising = "-1e900 -1e60 -9e59 -100 -10.5 -10 -9.99 -1 -0.001 -1e-60 -1e-61 -1e-900 0 1e-900 1e-61 \
                      1e-60 0.05 1 1.0001 1.01 9 10 9007199254740992 9007199254740993 9e59 1e60 1e900";
        let orders: Vec<_> = rising.split_whitespace().map(order).collect();
        for pair in orders.windows(2) {
            assert!(pair[0] < pair[1] && !pair[1].starts_with(&pair[0]), "{pair:?}");
        }
    }

    #[test]
    fn spellings_of_one_number_tie() {
        for same in ["120.", "+0120.000", " 1.2e2 ", "12000E-2", ".12e+3"] {
            assert_eq!(order(same), order("120"), "{same}");
        }
        assert_eq!(order("-0.0"), order("0"));
        assert_eq!(order("\u{2212}7"), order("-7"));
    }

    #[test]
    fn order_bytes_give_back_one_plain_spelling() {
        let spellings =
            "12.0=12 -0.0=0 +.50=0.5 1e3=1000 -0120.030=-120.03 1.5e-3=0.0015 101=101 7e-70 -1.25e900 1e-101";
        for spelling in spellings.split(' ') {
            let (written, plain) = spelling.split_once('=').unwrap_or((spelling, spelling));
            let plain = plain.replace("7e-70", &format!("0.{}7", "0".repeat(69)));
            for flip in [0, 0xff] {
                let bytes: Vec<_> = order(written).iter().map(|byte| byte ^ flip).chain([7]).collect();
                let (mut rest, mut text) = (&bytes[..], Vec::new());
                Written::decode_order(&mut rest, flip, &mut text).unwrap();
                assert_eq!((text, rest), (plain.clone().into(), &[7][..]));
                assert!(*bytes < *NULL_ORDER.as_slice());
            }
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in
            ["", ".", "-", "1,5", "1 000", "NaN", "inf", "0x10", "1e", "e5", "--1", "1.2.3", "1e99999"]
        {
            assert!(Written::parse(text.as_bytes()).is_none(), "{text}");
        }
    }
}
