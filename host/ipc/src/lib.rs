//! Reads and writes Arrow IPC, as files (Feather) and as streams.
//!
//! The `arrow-ipc` crate encodes and decodes each message. This package finds the messages, so that any thread can take one, and
//! has the shape of [`partita_parquet`], whose errors and descriptions of columns it shares.

#![forbid(unsafe_code)]

mod messages;
mod read;
mod stream;
mod write;

pub use read::{Batches, MAX_BATCH_SIZE, Reader};
pub use stream::{Stream, is_stream};
pub use write::{RecordBatch, Table, Writer};

/// The bytes that a file starts with. It ends with the first six.
const MAGIC: &[u8; 8] = b"ARROW1\0\0";
/// The bytes that start each message.
const CONTINUATION: [u8; 4] = [0xff; 4];
/// The bytes that end a stream.
pub const END_OF_STREAM: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];

/// Whether some first bytes are those of a file or a stream.
pub fn has_signature(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
        || head.starts_with(&CONTINUATION)
            && head.get(4).is_some_and(|len| len % 4 == 0)
            && head.get(7) == Some(&0)
}
