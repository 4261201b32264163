//! Settles when the allocator gives memory back to the system.

/// Has it keep a small share of a thread's `memory` when that is freed. Pages and batches take up to a megabyte each, and would else
/// fault in anew every time.
#[allow(unsafe_code)]
pub fn keep_some_free(memory: u64) {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only set the allocator's thresholds, under its own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, (memory / 64).clamp(8 << 20, 128 << 20) as i32);
    }
}

/// Returns the pages of freed allocations. The allocator would keep them, and the shuffle maps its own.
#[allow(unsafe_code)]
pub fn release_free() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only memory that is free, and takes the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}
