//! Gives an object the interface of an open file.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use partita_parquet::{RandomAccess, fetching_error};
use partita_runtime::disk;
use partita_runtime::error::{IoContext, Result};
use partita_s3::{Object, ReadAhead};

use super::{Placeholder, Stored};

/// With more than this on its way, one thread would read no faster.
const LARGEST_WINDOW: u64 = 16 << 20;

/// How much each thread may fetch ahead.
static WINDOW: AtomicU64 = AtomicU64::new(2 << 20);

/// Takes a part of `memory` for what these `threads` fetch ahead, and tells how much.
pub fn reserve_memory(memory: u64, threads: usize) -> u64 {
    let window = (memory / 12 / threads as u64).min(LARGEST_WINDOW);
    WINDOW.store(window, Relaxed);
    // A reader also holds the range that it is in, and the connections have buffers of their own.
    2 * window * threads as u64
}

struct OpenObject(Object, Mutex<ReadAhead>);

/// Opens one version of an object. Reading fails once there is another.
pub fn open(object: &Object) -> Arc<dyn RandomAccess> {
    open_for(object, 0..0, 1)
}

fn open_for(object: &Object, expected: Range<u64>, readers: usize) -> Arc<dyn RandomAccess> {
    let reader = ReadAhead::new(object.clone(), expected, WINDOW.load(Relaxed) / readers.max(1) as u64);
    Arc::new(OpenObject(object.clone(), reader.into()))
}

impl RandomAccess for OpenObject {
    fn read_from(&self, into: &mut [u8], offset: u64) -> io::Result<usize> {
        self.1.lock().unwrap_or_else(PoisonError::into_inner).read_at(into, offset).map_err(fetching_error)
    }

    fn for_reader(self: Arc<Self>, expected: Range<u64>, readers: usize) -> Arc<dyn RandomAccess> {
        open_for(&self.0, expected, readers)
    }
}

/// Opens a file of a run wherever its bytes are, and gives its size too.
pub fn open_own(path: &Path) -> Result<(Arc<dyn RandomAccess>, u64)> {
    let handle: Arc<dyn RandomAccess> = match Placeholder::at(path)? {
        Some(Placeholder::Object(object) | Placeholder::Delta { stored: Stored::Object(object), .. }) => {
            open(&object)
        }
        Some(Placeholder::Delta { stored: Stored::File(real, _), .. }) => {
            Arc::new(File::open(&real).cannot("read", &real)?)
        }
        _ => Arc::new(File::open(path).cannot("read", path)?),
    };
    Ok((handle, Placeholder::size_of(path)?))
}

/// Copies an object to a new file.
pub fn download(object: &Object, path: &Path) -> Result<()> {
    let (source, mut file) = (open_for(object, 0..object.size, 1), disk::create_new(path)?);
    let (mut piece, mut offset) = (vec![0; 256 << 10], 0);
    while let count @ 1.. = source.read_from(&mut piece, offset).cannot("read", &object.location.path())? {
        file.write_all(&piece[..count]).cannot("write", path)?;
        offset += count as u64;
    }
    disk::close(file, path)
}
