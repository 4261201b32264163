//! Compares 64 bytes at a time with the widest instructions that the processor has.
//!
//! Write a loop once as a [`Kernel`], and [`dispatch`] runs the copy that was compiled for this
//! processor: with AVX2 where there is one, and else with SSE2 or plain arithmetic. Every copy
//! gives the same answers, but for what `matches_or_controls` leaves open.
#![allow(unsafe_code)]

/// How many bytes one mask covers.
pub const CHUNK: usize = 64;

/// An instruction set for comparing bytes. [`dispatch`] hands a [`Kernel`] one that this processor has.
pub trait Lanes: Copy {
    /// Bit `i` is set where `chunk[i]` is one of `wanted`.
    fn matches<const N: usize>(self, chunk: &[u8; CHUNK], wanted: [u8; N]) -> u64;

    /// Bit `i` is set where `chunk[i]` is `wanted` or one of `controls`, which are below the space, and perhaps
    /// where it is any other control character. With AVX2, one test finds them all.
    #[inline(always)]
    fn matches_or_controls<const N: usize>(self, chunk: &[u8; CHUNK], wanted: u8, controls: [u8; N]) -> u64 {
        self.matches(chunk, [wanted]) | self.matches(chunk, controls)
    }

    /// Bit `i` is the parity of `bits` from 0 to `i`. Given the quotes of a text, it marks what they enclose.
    #[inline(always)]
    fn running_parity(self, mut bits: u64) -> u64 {
        for shift in [1, 2, 4, 8, 16, 32] {
            bits ^= bits << shift;
        }
        bits
    }
}

/// A loop to be compiled for each kind of [`Lanes`].
pub trait Kernel {
    /// The loop's result, which [`dispatch`] returns.
    type Output;

    /// Runs the loop. [`dispatch`] calls it once. Mark it `#[inline(always)]`, or it is compiled
    /// without the wider instructions.
    fn run(self, lanes: impl Lanes) -> Self::Output;
}

/// Runs `kernel` with the widest lanes that this processor has.
#[inline(always)]
pub fn dispatch<K: Kernel>(kernel: K) -> K::Output {
    #[cfg(target_arch = "x86_64")]
    if avx2::is_present() {
        // SAFETY: the processor has each feature that `run` enables, as `is_present` checked.
        return unsafe { avx2::run(kernel) };
    }
    kernel.run(Baseline)
}

/// Up to 64 bytes of a text, ready to be compared. It never reads outside the text.
#[derive(Debug, Clone, Copy)]
pub struct Window<'a> {
    chunk: &'a [u8; CHUNK],
    /// How many bytes of the chunk come before the window.
    skipped: usize,
    /// A bit for each byte of the chunk that is the text's.
    valid: u64,
}

impl<'a> Window<'a> {
    /// The bytes from `text[start]` on, which must exist. A short text is copied to `spare`.
    #[inline(always)]
    pub fn new(text: &'a [u8], start: usize, spare: &'a mut [u8; CHUNK]) -> Self {
        let len = text.len();
        // The last window slides back over the one before, so that a tail costs no branch.
        let base = start.min(len.saturating_sub(CHUNK));
        if let Some(chunk) = text[base..].first_chunk() {
            return Self { chunk, skipped: start - base, valid: u64::MAX };
        }
        if len >= 32 {
            spare[..32].copy_from_slice(&text[..32]);
            spare[len - 32..len].copy_from_slice(&text[len - 32..]);
        } else if len >= 16 {
            spare[..16].copy_from_slice(&text[..16]);
            spare[len - 16..len].copy_from_slice(&text[len - 16..]);
        } else {
            spare[..len].copy_from_slice(text);
        }
        Self { chunk: spare, skipped: start, valid: (1 << len) - 1 }
    }

    /// Bit `i` is set where `text[start + i]` is one of `wanted`.
    #[inline(always)]
    pub fn matches<const N: usize>(self, lanes: impl Lanes, wanted: [u8; N]) -> u64 {
        (lanes.matches(self.chunk, wanted) & self.valid) >> self.skipped
    }

    /// As [`matches`](Self::matches), by [`Lanes::matches_or_controls`].
    #[inline(always)]
    pub fn matches_or_controls<const N: usize>(
        self,
        lanes: impl Lanes,
        wanted: u8,
        controls: [u8; N],
    ) -> u64 {
        (lanes.matches_or_controls(self.chunk, wanted, controls) & self.valid) >> self.skipped
    }

    /// A bit for each byte that it has.
    #[inline(always)]
    pub fn bytes(self) -> u64 {
        self.valid >> self.skipped
    }
}

/// The lanes that every processor of this architecture has.
#[derive(Debug, Clone, Copy)]
pub struct Baseline;

impl Lanes for Baseline {
    #[inline(always)]
    fn matches<const N: usize>(self, chunk: &[u8; CHUNK], wanted: [u8; N]) -> u64 {
        let mut mask = 0;
        for (index, sixteen) in chunk.as_chunks().0.iter().enumerate() {
            mask |= matches(sixteen, wanted) << (16 * index);
        }
        mask
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(super) fn matches<const N: usize>(bytes: &[u8; 16], wanted: [u8; N]) -> u64 {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 processor has SSE2, and the load is of the array's 16 bytes.
    unsafe {
        let bytes = _mm_loadu_si128(bytes.as_ptr().cast());
        let mut found = _mm_setzero_si128();
        for byte in wanted {
            found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte.cast_signed())));
        }
        opaque(u64::from(_mm_movemask_epi8(found) as u16))
    }
}

/// Hides from the compiler that `mask` came from vectors. Where two branches meet, LLVM may otherwise
/// take the vectors apart and rebuild the mask bit by bit.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn opaque(mut mask: u64) -> u64 {
    // SAFETY: the assembly is only a comment.
    unsafe { std::arch::asm!("/* {0} */", inout(reg) mask, options(pure, nomem, nostack, preserves_flags)) };
    mask
}

#[cfg(not(target_arch = "x86_64"))]
pub(super) use portable_matches as matches;

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
pub(super) fn portable_matches<const N: usize>(bytes: &[u8; 16], wanted: [u8; N]) -> u64 {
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

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::sync::LazyLock;

    use super::{CHUNK, Kernel, Lanes};

    #[inline(always)]
    pub fn is_present() -> bool {
        static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("pclmulqdq")
                && is_x86_feature_detected!("popcnt")
        });
        *IS_PRESENT
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,pclmulqdq,popcnt")]
    pub fn run<K: Kernel>(kernel: K) -> K::Output {
        kernel.run(Avx2)
    }

    /// Only `run` makes one, so a value proves that the processor has AVX2.
    #[derive(Clone, Copy)]
    struct Avx2;

    impl Lanes for Avx2 {
        #[inline(always)]
        fn matches<const N: usize>(self, chunk: &[u8; CHUNK], wanted: [u8; N]) -> u64 {
            self.compare::<N, false>(chunk, wanted)
        }

        #[inline(always)]
        fn matches_or_controls<const N: usize>(self, chunk: &[u8; CHUNK], wanted: u8, _: [u8; N]) -> u64 {
            self.compare::<1, true>(chunk, [wanted])
        }

        #[inline(always)]
        fn running_parity(self, bits: u64) -> u64 {
            // SAFETY: `self` proves that the processor can multiply without carries.
            unsafe {
                let product =
                    _mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(bits.cast_signed()), _mm_set1_epi8(-1));
                _mm_cvtsi128_si64(product).cast_unsigned()
            }
        }
    }

    impl Avx2 {
        #[inline(always)]
        fn compare<const N: usize, const CONTROLS: bool>(self, chunk: &[u8; CHUNK], wanted: [u8; N]) -> u64 {
            let mut mask = 0;
            for (index, half) in chunk.as_chunks::<32>().0.iter().enumerate() {
                // SAFETY: `self` proves AVX2, and the load is of the array's 32 bytes.
                let bits = unsafe {
                    let text = _mm256_loadu_si256(half.as_ptr().cast());
                    let mut found = match CONTROLS {
                        true => _mm256_cmpeq_epi8(text, _mm256_min_epu8(text, _mm256_set1_epi8(0x1f))),
                        false => _mm256_setzero_si256(),
                    };
                    for byte in wanted {
                        found = _mm256_or_si256(
                            found,
                            _mm256_cmpeq_epi8(text, _mm256_set1_epi8(byte.cast_signed())),
                        );
                    }
                    _mm256_movemask_epi8(found)
                };
                mask |= u64::from(bits as u32) << (32 * index);
            }
            super::opaque(mask)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct FindsEveryByteInEveryPlace;

    impl Kernel for FindsEveryByteInEveryPlace {
        type Output = ();

        fn run(self, lanes: impl Lanes) {
            for (byte, at) in (0..=u8::MAX).flat_map(|byte| (0..CHUNK).map(move |at| (byte, at))) {
                let mut chunk: [u8; CHUNK] = std::array::from_fn(|at| byte ^ [1, 0x80][at % 2]);
                chunk[at] = byte;
                assert_eq!(lanes.matches(&chunk, [byte ^ 2, byte]), 1 << at);
                assert_eq!(lanes.matches_or_controls(&chunk, byte.max(b' '), [byte.min(0x1f)]) >> at & 1, 1);
                let bits = u64::from(byte) << at;
                assert_eq!(lanes.running_parity(bits), Baseline.running_parity(bits));
                assert_eq!(portable_matches(&chunk.as_chunks().0[at / 16], [byte ^ 2, byte]), 1 << (at % 16));
            }
        }
    }

    #[test]
    fn every_kind_of_lanes_finds_the_same_bytes() {
        FindsEveryByteInEveryPlace.run(Baseline);
        dispatch(FindsEveryByteInEveryPlace);
    }
}
