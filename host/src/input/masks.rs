//! Compares 64 bytes at a time, giving a bit for each.
#![allow(unsafe_code)]

/// The bytes that one mask covers.
pub const CHUNK: usize = 64;

/// A way to compare bytes that this processor has.
pub trait Lanes: Copy {
    /// Bit `i` is set where `chunk[i]` is one of `bytes`.
    fn matches<const N: usize>(self, chunk: &[u8; CHUNK], bytes: [u8; N]) -> u64;
}

/// A loop to be compiled for each kind of [`Lanes`]. `run` should be `#[inline(always)]`.
pub trait Kernel {
    /// Runs the loop.
    fn run(self, lanes: impl Lanes);
}

/// Runs `kernel` with the widest lanes that this processor has.
#[inline]
pub fn dispatch(kernel: impl Kernel) {
    #[cfg(target_arch = "x86_64")]
    x86::dispatch(kernel);
    #[cfg(not(target_arch = "x86_64"))]
    kernel.run(Words);
}

/// Eight bytes at a time, in an ordinary register.
#[cfg(any(test, not(target_arch = "x86_64")))]
#[derive(Clone, Copy)]
struct Words;

#[cfg(any(test, not(target_arch = "x86_64")))]
impl Lanes for Words {
    #[inline(always)]
    fn matches<const N: usize>(self, chunk: &[u8; CHUNK], bytes: [u8; N]) -> u64 {
        const LOW_SEVEN: u64 = u64::from_ne_bytes([0x7f; 8]);
        // Multiplying by this gathers the top bit of each byte in the top byte.
        const GATHER: u64 = 0x0002_0408_1020_4081;
        let mut mask = 0;
        for (i, word) in chunk.as_chunks().0.iter().enumerate() {
            let mut tops = 0;
            for byte in bytes {
                let difference = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([byte; 8]);
                tops |= !(((difference & LOW_SEVEN) + LOW_SEVEN) | difference | LOW_SEVEN);
            }
            mask |= (tops.wrapping_mul(GATHER) >> 56) << (8 * i);
        }
        mask
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{CHUNK, Kernel, Lanes};

    #[inline]
    pub fn dispatch(kernel: impl Kernel) {
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt")
        {
            // SAFETY: the processor has just reported each feature that the function enables.
            unsafe { run_with_avx2(kernel) }
        } else {
            kernel.run(Sse2);
        }
    }

    #[target_feature(enable = "avx2,bmi1,popcnt")]
    fn run_with_avx2(kernel: impl Kernel) {
        kernel.run(Avx2);
    }

    #[derive(Clone, Copy)]
    pub struct Sse2;

    impl Lanes for Sse2 {
        #[inline(always)]
        fn matches<const N: usize>(self, chunk: &[u8; CHUNK], bytes: [u8; N]) -> u64 {
            let mut mask = 0;
            for (i, part) in chunk.as_chunks::<16>().0.iter().enumerate() {
                // SAFETY: every x86-64 has SSE2, and the unaligned load reads the 16 bytes of `part`.
                let bits = unsafe {
                    let text = _mm_loadu_si128(part.as_ptr().cast());
                    let mut found = _mm_setzero_si128();
                    for byte in bytes {
                        found = _mm_or_si128(found, _mm_cmpeq_epi8(text, _mm_set1_epi8(byte as i8)));
                    }
                    _mm_movemask_epi8(found)
                };
                mask |= u64::from(bits as u16) << (16 * i);
            }
            mask
        }
    }

    /// Made by `run_with_avx2` alone, so a value proves that the processor has AVX2.
    #[derive(Clone, Copy)]
    struct Avx2;

    impl Lanes for Avx2 {
        #[inline(always)]
        fn matches<const N: usize>(self, chunk: &[u8; CHUNK], bytes: [u8; N]) -> u64 {
            let mut mask = 0;
            for (i, part) in chunk.as_chunks::<32>().0.iter().enumerate() {
                // SAFETY: `self` proves AVX2, and the unaligned load reads the 32 bytes of `part`.
                let bits = unsafe {
                    let text = _mm256_loadu_si256(part.as_ptr().cast());
                    let mut found = _mm256_setzero_si256();
                    for byte in bytes {
                        found = _mm256_or_si256(found, _mm256_cmpeq_epi8(text, _mm256_set1_epi8(byte as i8)));
                    }
                    _mm256_movemask_epi8(found)
                };
                mask |= u64::from(bits as u32) << (32 * i);
            }
            mask
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct AgreesWithBytes;

    impl Kernel for AgreesWithBytes {
        fn run(self, lanes: impl Lanes) {
            let mut random = fastrand::Rng::with_seed(1);
            let near_misses = [0, 1, b'\n', b'\n' + 1, b'\n' | 0x80, b'\r', 0x7f, 0x80, 0xff];
            for _ in 0..500 {
                let chunk: [u8; CHUNK] = std::array::from_fn(|_| random.choice(near_misses).unwrap());
                let expected: u64 = (0..CHUNK).filter(|&i| b"\n\r".contains(&chunk[i])).map(|i| 1 << i).sum();
                assert_eq!(lanes.matches(&chunk, *b"\n\r"), expected);
            }
        }
    }

    #[test]
    fn every_kind_of_lanes_finds_the_same_bytes() {
        AgreesWithBytes.run(Words);
        #[cfg(target_arch = "x86_64")]
        AgreesWithBytes.run(x86::Sse2);
        dispatch(AgreesWithBytes);
    }
}
