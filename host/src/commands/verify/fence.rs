//! Memory that ends at a page that cannot be read.
//!
//! In a job, whatever follows a key is readable, so a plugin that reads past its end gets away with
//! a wrong answer. Here it crashes.
#![allow(unsafe_code)]

use memmap2::MmapMut;

use crate::plugin::Datum;

/// A multiple of every page size in use.
const PAGE: usize = 1 << 16;

#[derive(Default)]
pub struct Fence {
    memory: Option<MmapMut>,
    /// How many bytes come before the closed page.
    room: usize,
}

impl Fence {
    /// A copy of `datum` whose last byte is the last readable one.
    pub fn place(&mut self, datum: Datum) -> Datum<'_> {
        Some(self.copy(datum?))
    }

    /// As [`place`](Self::place), for bytes that the plugin may change.
    pub fn copy(&mut self, bytes: &[u8]) -> &mut [u8] {
        if self.memory.is_none() || self.room < bytes.len() {
            self.room = bytes.len().max(1).next_multiple_of(PAGE);
            let mut memory = MmapMut::map_anon(self.room + PAGE).expect("memory for a sample");
            // SAFETY: the last page is this mapping's own, and nothing reads it on our side.
            unsafe { libc::mprotect(memory.as_mut_ptr().add(self.room).cast(), PAGE, libc::PROT_NONE) };
            self.memory = Some(memory);
        }
        let copy = &mut self.memory.as_mut().expect("just mapped")[self.room - bytes.len()..self.room];
        copy.copy_from_slice(bytes);
        copy
    }
}
