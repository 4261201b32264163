//! Large buffers, mapped straight from the system so that they get huge pages and their memory
//! really goes back when they are dropped.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::{Advice, MmapMut, MmapOptions, RemapOptions, UncheckedAdvice};
use partita_runtime::error::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;
/// In a smaller region, the unused part of a huge page would be much of its budget.
const LEAST_FOR_HUGE_PAGES: usize = 4 * HUGE_PAGE;
/// A multiple of every system's page size.
const RELEASE_STEP: usize = 64 << 10;

/// A zeroed slice that takes memory only where it is touched.
pub struct Region<T> {
    map: MmapMut,
    len: usize,
    items: PhantomData<T>,
}

impl<T: Pod> Region<T> {
    /// The bytes that `len` items take, or an error if rounding that up to whole pages could overflow.
    fn size_of(len: usize) -> Result<usize> {
        const { assert!(align_of::<T>() <= 4096, "a mapping is aligned to a page") };
        let bytes = len.checked_mul(size_of::<T>()).filter(|bytes| isize::try_from(*bytes).is_ok());
        bytes.ok_or_else(|| refusal(usize::MAX, std::io::ErrorKind::OutOfMemory.into()))
    }

    /// Maps `len` items.
    pub fn new(len: usize) -> Result<Self> {
        let bytes = mapped_size(Self::size_of(len)?);
        let map = map_anonymous(bytes)?;
        // This is only a hint: a system without huge pages is slower, but still correct.
        let _ = map.advise(if bytes < LEAST_FOR_HUGE_PAGES { Advice::NoHugePage } else { Advice::HugePage });
        Ok(Self { map, len, items: PhantomData })
    }

    /// Maps `len` items that will all be used, and takes their memory at once. A page that is read
    /// before it is written would fault twice, and interrupt every other core the second time.
    pub fn resident(len: usize) -> Result<Self> {
        let bytes = Self::size_of(len)?;
        let map = map_anonymous(bytes.max(1).next_multiple_of(HUGE_PAGE))?;
        let _ = map.advise(Advice::NoHugePage);
        let _ = map.advise_range(Advice::HugePage, 0, bytes - bytes % HUGE_PAGE);
        let _ = map.advise_range(Advice::PopulateWrite, 0, bytes);
        Ok(Self { map, len, items: PhantomData })
    }

    /// Grows to `len` items, keeping the contents.
    pub fn grow(&mut self, len: usize) -> Result<()> {
        let bytes = mapped_size(Self::size_of(len)?);
        // SAFETY: the mapping is anonymous, and `&mut self` shows that nothing points into it.
        unsafe { self.map.remap(bytes, RemapOptions::new().may_move(true)) }
            .map_err(|e| refusal(bytes, e))?;
        self.len = len;
        Ok(())
    }

    /// Gives back the memory of the items from `len` on, which lose their contents.
    pub fn release_from(&mut self, len: usize) {
        let start = (len.min(self.len) * size_of::<T>()).next_multiple_of(RELEASE_STEP);
        if let Some(bytes) = self.map.len().checked_sub(start) {
            // SAFETY: the pages only turn to zeros, and `&mut self` shows that nothing points at them.
            let _ = unsafe { self.map.unchecked_advise_range(UncheckedAdvice::DontNeed, start, bytes) };
        }
    }
}

fn map_anonymous(bytes: usize) -> Result<MmapMut> {
    MmapOptions::new().len(bytes).no_reserve_swap().map_anon().map_err(|e| refusal(bytes, e))
}

/// The kernel aligns a mapping for huge pages only if its size is a multiple of them.
fn mapped_size(bytes: usize) -> usize {
    if bytes < LEAST_FOR_HUGE_PAGES { bytes.max(1) } else { bytes.next_multiple_of(HUGE_PAGE) }
}

fn refusal(bytes: usize, cause: std::io::Error) -> Error {
    Error::failed(format!("cannot get {} of memory: {cause}", bytesize::ByteSize(bytes as u64)))
        .transient()
        .help("give a smaller `--memory`")
}

// With `bytemuck`'s checked cast here, sorting `lineitem` takes a quarter longer.
impl<T: Pod> Deref for Region<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned and holds `len` items, for which any bytes will do.
        unsafe { std::slice::from_raw_parts(self.map.as_ptr().cast(), self.len) }
    }
}

impl<T: Pod> DerefMut for Region<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.map.as_mut_ptr().cast(), self.len) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_whose_size_overflows_is_refused() {
        let wraps_to_16_bytes = usize::MAX / 16 + 2;
        assert!(Region::<u128>::new(wraps_to_16_bytes).is_err());
        assert!(Region::<u128>::resident(wraps_to_16_bytes).is_err());
        assert!(Region::<u128>::new(1).unwrap().grow(wraps_to_16_bytes).is_err());
    }
}
