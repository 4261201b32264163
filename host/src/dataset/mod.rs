//! Writes a *dataset*: a result whose files share one schema, lie in Hive's folders, roll at a size, or are
//! Parquet.
//!
//! ```text
//! rows ------------> Intake -> Chunker -+-> shuffle, by folder and file -+-> Cutter -> BlockEncoder -> FileSequence
//! frames -> Dealer -^                   +-> Bypass, in input order ------+
//! ```
//!
//! A row crosses the shuffle with its folder and its partition as the key. So any number of folders fits in memory, and the
//! types are known before the first byte is written. Where neither that nor a sort is needed, it takes the [`Bypass`]. A [`Layout`] says
//! which rows go where. [`Earlier`] joins the new files to an earlier result.
//!
//! Rows that need no sort travel many to a record. Workers then write one file sequence at a time, and
//! idle ones help to encode its blocks. A block ends by the rows alone, so files do too.
//!
//! Where the types are known and the rows have no order, they take the bypass instead. It puts the
//! workers' rows in input order, and any worker encodes a folder's block once that is full. If its memory runs out it closes, and the
//! rest cross the shuffle. Blocks end at the same rows either way, and an encoder's bytes depend on their values alone.
//!
//! With no reducer, or one that only copies, that is the job's one shuffle. Any other reducer writes Parquet and Arrow [directly](direct) if
//! its columns have types and no folders. Otherwise its rows need their own inference or their own sort. It then writes them to row files, which
//! one more step turns into the dataset.

mod adoption;
mod batches;
mod block;
mod bypass;
mod chunk;
mod cluster;
mod columns;
mod cutter;
mod dealer;
mod direct;
mod earlier;
mod file_format;
mod file_sequence;
mod folder_format;
mod intake;
mod layout;
mod merge;
mod parcel;
mod rewrite;
mod sizes;
mod spark_table;
mod writer;

pub use batches::{file_counts, file_hash, recount};
pub use bypass::{Bypass, Setting};
pub use chunk::{Chunker, EMPTY_CHUNK, rows_of};
pub use cluster::{Points, Ranks};
pub use columns::{ResultColumn, needs_inference};
pub use dealer::Dealer;
pub use direct::{DirectFiles, DirectWriter, is_direct};
pub use earlier::{Earlier, checksum_of};
pub use file_format::FileFormat;
pub use intake::Intake;
pub use layout::{Layout, Numbering};
pub use merge::{Addition, Merge};
pub use parcel::Parcel;
pub use rewrite::convert_named_outputs;
pub use sizes::measure;
pub use spark_table::create_table;
pub use writer::{Helpers, Writer, writer_memory};
