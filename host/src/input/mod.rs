//! Turns a job's input paths into records.
//!
//! A [`Plan`] lists the files and numbers their splits. A [`SplitQueue`] hands the splits to each thread's
//! [`Reader`], and each [`Split`] comes as [`Block`]s of whole records.
//!
//! Offsets count a file's *text*: its bytes once decompressed and decoded, without the byte-order
//! mark. Split `k` of a file owns the records that start in `k * split_size..(k + 1) * split_size`.
//!
//! How a file's bytes become records is up to its [`mod@format`].

mod block;
mod buffer;
mod columnar_reader;
mod columnar_schema;
mod compression;
mod csv_rules;
mod cursor;
mod decode;
mod delta;
mod ends;
mod file;
mod folders;
mod format;
mod glob;
mod json_records;
mod lines;
mod listed;
mod listing;
mod members;
mod non_text;
mod object_listing;
mod open;
mod overlap;
mod pipe;
mod pipe_copies;
mod plan;
mod preamble;
mod preview;
mod queue;
mod reader;
mod record_start;
mod sample;
mod skipping;
mod stored;
mod table;
mod windows;

pub use block::Block;
pub use csv_rules::CsvRules;
pub use file::InputFile;
pub use json_records::JsonRecords;
pub use listing::{is_delta_on_disk, is_pipe};
pub use pipe_copies::PipeCopies;
pub use plan::Plan;
pub use preview::Preview;
pub use queue::SplitQueue;
pub use reader::{Reader, Split};
pub use skipping::Skipped;
pub use table::KnownColumns;

#[cfg(test)]
mod tests;
