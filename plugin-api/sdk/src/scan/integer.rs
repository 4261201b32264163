//! Parses decimal integers, eight digits at a time.

use super::first_eight;

const ONES: u64 = u64::MAX / 0xff;

/// Reads a decimal number as `str::parse` would: digits after an optional `+`, and nothing else.
#[inline(always)]
pub fn parse_u64(text: &[u8]) -> Option<u64> {
    up_to_eight_digits(text).or_else(|| long_or_signed(text))
}

/// Like [`parse_u64`], but also takes a leading `-`.
#[inline(always)]
pub fn parse_i64(text: &[u8]) -> Option<i64> {
    match text {
        [b'-', b'+', ..] => None,
        [b'-', digits @ ..] => 0_i64.checked_sub_unsigned(parse_u64(digits)?),
        _ => parse_u64(text)?.try_into().ok(),
    }
}

#[inline(always)]
fn up_to_eight_digits(text: &[u8]) -> Option<u64> {
    if !(1..=8).contains(&text.len()) {
        return None;
    }
    parse_digits(first_eight(text), text.len() as u32)
}

/// Reads the first `count` bytes of a word from [`eight_from`](super::eight_from) as digits. `count` is
/// from 1 to 8.
#[inline(always)]
pub fn parse_digits(word: u64, count: u32) -> Option<u64> {
    // This puts one digit in each byte, padded to eight with leading zeros.
    let digits = (word ^ (ONES * 0x30)) << (8 * (8 - count));
    // Adding 0x76 sets the top bit of any byte above 9, which was no digit.
    if (digits.wrapping_add(ONES * 0x76) | digits) & (ONES * 0x80) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff) * 10_000 + (fours >> 32))
}

fn long_or_signed(text: &[u8]) -> Option<u64> {
    let mut chunks = text.strip_prefix(b"+").unwrap_or(text).rchunks(8).rev();
    let first = up_to_eight_digits(chunks.next()?)?;
    chunks
        .try_fold(first, |high, chunk| high.checked_mul(100_000_000)?.checked_add(up_to_eight_digits(chunk)?))
}
