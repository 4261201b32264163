//! The memory behind the monitor.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use super::Monitor;

/// This process's monitor. Processes forked after the first call share it.
pub fn monitor() -> &'static Monitor {
    static BOARD: LazyLock<&'static Monitor> = LazyLock::new(|| {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let sharing = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping at an address of the kernel's choosing touches nothing.
        let shared_memory =
            unsafe { libc::mmap(std::ptr::null_mut(), size_of::<Monitor>(), access, sharing, -1, 0) };
        if shared_memory == libc::MAP_FAILED {
            std::alloc::handle_alloc_error(std::alloc::Layout::new::<Monitor>());
        }
        // SAFETY: the mapping is zeroed, aligned and never unmapped, and a monitor is all atomics.
        unsafe { &*shared_memory.cast() }
    });
    *BOARD
}
