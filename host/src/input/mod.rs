//! Input: from a job's paths to records.
//!
//! A [`Plan`] lists the files and numbers their splits. A [`Feed`] hands the splits to one
//! [`Reader`] a thread, and each [`Split`] comes as [`Block`]s of whole records.
//!
//! Offsets count a file's *text*: its bytes once decompressed and decoded, without the byte-order
//! mark. Split `k` of a file owns the records that start in `k * split_size..(k + 1) * split_size`.
//!
//! Lines in a file that is stored as it is can be entered anywhere. Everything else is a *stream*,
//! which has no thread of its own: a worker locks it, cuts a split, and unlocks it.

mod block;
mod buffer;
mod compression;
mod cursor;
mod decode;
mod ends;
mod feed;
mod feedback;
mod file;
mod foreign;
mod glob;
mod lines;
mod listing;
mod masks;
mod plan;
mod reader;
mod sample;
mod stored;
mod top;

pub use block::{Block, Records};
pub use feed::Feed;
pub use file::InputFile;
pub use plan::Plan;
pub use reader::{Reader, Split};
pub use top::{CsvRules, Preview, Top};

#[cfg(test)]
mod tests;
