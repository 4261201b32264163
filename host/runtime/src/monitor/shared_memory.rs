//! Maps the monitor into shared memory, once for each process tree. It is never unmapped.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use super::Monitor;

/// This process's monitor. Processes forked after the first call share it.
pub fn monitor() -> &'static Monitor {
    static MONITOR: LazyLock<&'static Monitor> = LazyLock::new(|| {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let sharing = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping at an address of the kernel's choosing touches nothing.
        let mapping =
            unsafe { libc::mmap(std::ptr::null_mut(), size_of::<Monitor>(), access, sharing, -1, 0) };
        if mapping == libc::MAP_FAILED {
            std::alloc::handle_alloc_error(std::alloc::Layout::new::<Monitor>());
        }
        // SAFETY: the mapping is zeroed, aligned and never unmapped, and a monitor is all atomics.
        unsafe { &*mapping.cast() }
    });
    *MONITOR
}
