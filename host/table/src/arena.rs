//! Memory for the fields that are made while some rows are mapped or reduced.

use std::cell::RefCell;

use bumpalo::Bump;

/// It keeps what is made until it is reset, so that values need own nothing.
#[derive(Debug, Default)]
pub struct Arena {
    bump: Bump,
    scratch: RefCell<Vec<u8>>,
}

impl Arena {
    /// Frees all that it holds, for the next rows.
    #[inline]
    pub fn reset(&mut self) {
        self.bump.reset();
    }

    /// Keeps the text that `write` appends to an empty vector. `write` must not call this again.
    #[inline]
    pub fn text(&self, write: impl FnOnce(&mut Vec<u8>)) -> &[u8] {
        let mut scratch = self.scratch.borrow_mut();
        scratch.clear();
        write(&mut scratch);
        self.bump.alloc_slice_copy(&scratch)
    }

    /// Keeps `len` items, which `item` gives by index.
    #[inline(always)]
    pub fn list<T: Copy>(&self, len: usize, item: impl FnMut(usize) -> T) -> &mut [T] {
        self.bump.alloc_slice_fill_with(len, item)
    }

    /// Keeps a copy of `items`.
    pub fn copy<T: Copy>(&self, items: &[T]) -> &[T] {
        self.bump.alloc_slice_copy(items)
    }
}
