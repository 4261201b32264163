//! A buffer that ends at a page that cannot be read.
//!
//! In a job, whatever follows a key is readable, so a plugin that reads past its end merely gives a wrong
//! answer. Here it crashes, and the check reports it.
#![allow(unsafe_code)]

use memmap2::{MmapOptions, MmapRaw};
use partita_loader::Datum;

/// A multiple of every page size in use.
const PAGE: usize = 1 << 16;

/// Holds one byte string at a time, right before the guard page.
#[derive(Default)]
pub struct GuardedBuffer {
    /// The mapping is raw, so that no reference ever covers the guard page.
    memory: Option<MmapRaw>,
    /// How many bytes come before the guard page.
    room: usize,
}

impl GuardedBuffer {
    /// A copy of `datum` whose last byte is the last readable one.
    pub fn place(&mut self, datum: Datum) -> Datum<'_> {
        Some(self.copy(datum?))
    }

    /// As [`place`](Self::place), for bytes that the plugin may change.
    ///
    /// It panics if the system refuses the memory or the guard, since a check without one cannot fail.
    pub fn copy(&mut self, bytes: &[u8]) -> &mut [u8] {
        if self.memory.is_none() || self.room < bytes.len() {
            let room = bytes.len().max(1).next_multiple_of(PAGE);
            let memory =
                MmapRaw::from(MmapOptions::new().len(room + PAGE).map_anon().expect("memory for a sample"));
            // SAFETY: the last page is this mapping's own, and no reference to it exists.
            let status =
                unsafe { libc::mprotect(memory.as_mut_ptr().add(room).cast(), PAGE, libc::PROT_NONE) };
            assert!(status == 0, "cannot make a guard page: {}", std::io::Error::last_os_error());
            (self.memory, self.room) = (Some(memory), room);
        }
        let start = self.memory.as_ref().expect("it has just been mapped").as_mut_ptr();
        // SAFETY: the slice lies in the first `room` bytes, which are writable and are borrowed with `self`.
        let copy = unsafe { std::slice::from_raw_parts_mut(start.add(self.room - bytes.len()), bytes.len()) };
        copy.copy_from_slice(bytes);
        copy
    }
}
