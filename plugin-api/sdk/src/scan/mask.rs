//! Finds certain bytes in a text, and gives their positions as bitmasks.

use super::first_eight;
use super::simd::{Baseline, Lanes, matches};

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
        let sixteen = text[at..].first_chunk().expect("`at` is at most `len - 16`");
        mask |= matches(sixteen, wanted) << (at - base);
    }
    mask >> (start - base)
}

/// Lists 0 and the offset after each `wanted` byte of `text` at the start of `starts`, and gives how many that
/// makes. `starts` grows as it must, and its other entries mean nothing. `text` is shorter than 4 GiB.
#[inline(always)]
pub fn starts_after<const N: usize>(text: &[u8], wanted: [u8; N], starts: &mut Vec<u32>) -> usize {
    let mut count = 1;
    for window in (0..text.len().max(1)).step_by(64) {
        if starts.len() < count + 64 {
            starts.resize(2 * (count + 64), 0);
        }
        let mut found = positions(text, window, wanted);
        let slots = &mut starts[count..count + 64];
        count += found.count_ones() as usize;
        // Slots are filled eight at a time, needed or not, so that most windows take the same branches.
        for eight in slots.as_chunks_mut::<8>().0 {
            for slot in eight {
                *slot = window as u32 + found.trailing_zeros() + 1;
                found &= found.wrapping_sub(1);
            }
            if found == 0 {
                break;
            }
        }
    }
    starts[0] = 0;
    count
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
    Baseline.matches(text[base..].first_chunk().expect("64 bytes follow `base`"), wanted) >> (start - base)
}

/// A mask of the first `count` bits, or of all 64. `count` is not 0.
#[inline(always)]
pub(super) fn first_bits(count: usize) -> u64 {
    u64::MAX >> 64_usize.saturating_sub(count)
}
