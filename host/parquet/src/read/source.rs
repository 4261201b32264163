//! Where the bytes of a file come from.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// The bytes of a file, which any number of threads may read at once.
pub trait RandomAccess: Send + Sync {
    /// Reads from `offset` on, and tells how much. That is 0 only at the end.
    fn read_from(&self, into: &mut [u8], offset: u64) -> io::Result<usize>;

    /// The same bytes for one of so many `readers` on a thread, which will most likely read the `expected` ones in order.
    /// A source that is far away fetches them ahead.
    fn for_reader(self: Arc<Self>, expected: Range<u64>, readers: usize) -> Arc<dyn RandomAccess>;

    /// Fills all of `into`.
    fn fill_from(&self, mut into: &mut [u8], mut offset: u64) -> io::Result<()> {
        while !into.is_empty() {
            match self.read_from(into, offset)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => (into, offset) = (&mut into[count..], offset + count as u64),
            }
        }
        Ok(())
    }
}

impl RandomAccess for File {
    fn read_from(&self, into: &mut [u8], offset: u64) -> io::Result<usize> {
        self.read_at(into, offset)
    }

    fn for_reader(self: Arc<Self>, _expected: Range<u64>, _readers: usize) -> Arc<dyn RandomAccess> {
        self
    }

    fn fill_from(&self, into: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_exact_at(into, offset)
    }
}

/// Marks an error as one of fetching a file's bytes, which says nothing about them.
pub fn fetching_error(cause: io::Error) -> io::Error {
    io::Error::new(cause.kind(), crate::Error::Io(cause))
}
