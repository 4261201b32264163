//! The memory behind the board.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use super::Board;

/// This process's board. Processes forked after the first call share it.
pub fn board() -> &'static Board {
    static BOARD: LazyLock<&'static Board> = LazyLock::new(|| {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let sharing = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: a new anonymous mapping at an address of the kernel's choosing touches nothing.
        let page = unsafe { libc::mmap(std::ptr::null_mut(), size_of::<Board>(), access, sharing, -1, 0) };
        if page == libc::MAP_FAILED {
            std::alloc::handle_alloc_error(std::alloc::Layout::new::<Board>());
        }
        // SAFETY: the mapping is zeroed, aligned and never unmapped, and a board is all atomics.
        unsafe { &*page.cast() }
    });
    *BOARD
}
