//! Bitmasks of where certain bytes are.

use super::first_eight;

/// A mask with bit `i` set where `text[start + i]` is one of `wanted`, for the up to 64 bytes from
/// `start`. It is what [`fields`](super::fields) and the rest are built on.
#[inline(always)]
pub fn positions<const N: usize>(text: &[u8], start: usize, wanted: [u8; N]) -> u64 {
    let len = text.len();
    if start >= len {
        return 0;
    }
    let Some(last) = len.checked_sub(16) else {
        let high = text.last_chunk().map_or(0, |&eight| u64::from_le_bytes(eight) >> 8 >> (8 * (15 - len)));
        let padded = u128::from(first_eight(text)) | u128::from(high) << 64;
        return (matches(&padded.to_le_bytes(), wanted) & first_bits(len)) >> start;
    };
    // Near the end the loads slide back and overlap, so that a tail costs no branch.
    let base = start.min(len.saturating_sub(64));
    let mut mask = 0;
    for step in [0, 16, 32, 48] {
        let at = (base + step).min(last);
        // SAFETY: `at` is at most `len - 16`, and an array of bytes has no alignment.
        #[allow(unsafe_code)]
        let sixteen = unsafe { &*text.as_ptr().add(at).cast() };
        mask |= matches(sixteen, wanted) << (at - base);
    }
    mask >> (start - base)
}

/// Whether `text` has any of the `wanted` bytes.
#[inline(always)]
pub fn contains<const N: usize>(text: &[u8], wanted: [u8; N]) -> bool {
    if text.len() <= 64 {
        return positions(text, 0, wanted) != 0;
    }
    (0..text.len()).step_by(64).any(|start| positions_in_long(text, start, wanted) != 0)
}

/// [`positions`] in a text of at least 64 bytes, from a `start` inside it. A loop over windows
/// stays small with this, since it has no code for short texts.
#[inline(always)]
pub(super) fn positions_in_long<const N: usize>(text: &[u8], start: usize, wanted: [u8; N]) -> u64 {
    let base = start.min(text.len() - 64);
    let (sixteens, _) = text[base..base + 64].as_chunks();
    let mut mask = 0;
    for (index, sixteen) in sixteens.iter().enumerate() {
        mask |= matches(sixteen, wanted) << (16 * index);
    }
    mask >> (start - base)
}

/// A mask of the first `count` bits, or of all 64. `count` is not 0.
#[inline(always)]
pub(super) fn first_bits(count: usize) -> u64 {
    u64::MAX >> 64_usize.saturating_sub(count)
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
#[inline(always)]
fn matches<const N: usize>(bytes: &[u8; 16], wanted: [u8; N]) -> u64 {
    use std::arch::x86_64::{
        _mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_or_si128, _mm_set1_epi8, _mm_setzero_si128,
    };
    // SAFETY: every x86-64 processor has SSE2, and the load is of the array's 16 bytes.
    unsafe {
        let bytes = _mm_loadu_si128(bytes.as_ptr().cast());
        let mut found = _mm_setzero_si128();
        for byte in wanted {
            found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte.cast_signed())));
        }
        u64::from(_mm_movemask_epi8(found) as u16)
    }
}

#[cfg(not(target_arch = "x86_64"))]
use portable_matches as matches;

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn portable_matches<const N: usize>(bytes: &[u8; 16], wanted: [u8; N]) -> u64 {
    const ONES: u64 = u64::MAX / 0xff;
    const LOW_SEVEN: u64 = ONES * 0x7f;
    let half = |eight: u64| {
        let top_bits = wanted.iter().fold(0, |found, &byte| {
            let difference = eight ^ (ONES * u64::from(byte));
            found | !(((difference & LOW_SEVEN) + LOW_SEVEN) | difference | LOW_SEVEN)
        });
        // The product gathers each byte's top bit into the highest byte.
        (top_bits >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56
    };
    let bytes = u128::from_le_bytes(*bytes);
    half(bytes as u64) | half((bytes >> 64) as u64) << 8
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_portable_code_finds_every_byte_in_every_place() {
        for byte in 0..=u8::MAX {
            for at in 0..16 {
                let mut bytes = [byte ^ 1, byte ^ 0x80].repeat(8);
                bytes[at] = byte;
                assert_eq!(super::portable_matches(&bytes.try_into().unwrap(), [byte ^ 2, byte]), 1 << at);
            }
        }
    }
}
