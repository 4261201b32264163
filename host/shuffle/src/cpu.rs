//! Prefetching. Without it, the benchmark's jobs that combine or sort take 1.6 to 2.3 times as long.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

/// How many prefetches to make in a row. One that misses the TLB holds up the instructions behind it,
/// so they overlap only in a loop that does little else.
pub const BURST: usize = 64;

/// Starts loading `items[index]` into the second-level cache; AMD processors drop most of a burst
/// that aims at the first. The index may be out of bounds.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe {
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

/// Brings `bytes[index]`, which was fetched not long ago, into the first-level cache.
#[inline(always)]
pub fn prefetch_close(bytes: &[u8], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(index).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch(bytes, index);
}

/// Starts loading the `len` bytes at `offset`, or as many as are worth it.
#[inline(always)]
pub fn prefetch_span(bytes: &[u8], offset: usize, len: usize) {
    let last = len.min(256).saturating_sub(1);
    prefetch(bytes, offset);
    let mut line = 64;
    while line < last {
        prefetch(bytes, offset + line);
        line += 64;
    }
    prefetch(bytes, offset + last);
}
