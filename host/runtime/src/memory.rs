//! Gives memory back to the system.

/// Returns the pages of freed allocations. The allocator would keep them, and the shuffle maps its own.
#[allow(unsafe_code)]
pub fn release_free() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only memory that is free, and takes the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}
