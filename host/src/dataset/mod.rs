//! Writes a *dataset*: a result whose files share one schema, lie in Hive's folders, roll at a size, or are
//! Parquet.
//!
//! ```text
//! rows -> Intake -> shuffle, by folder and file -> RowBlock -> BlockEncoder -> FileSequence -> files
//! ```
//!
//! Every row crosses the shuffle, with its folder and its partition as the key. So a worker has one file open
//! however many folders there are, and the types are known before the first byte is written. A [`Layout`] says
//! which rows go where. [`Earlier`] joins the new files to an earlier result.

mod block;
mod chunk;
mod columns;
mod earlier;
mod file_format;
mod file_sequence;
mod folder_spelling;
mod intake;
mod layout;
mod merge;
mod rewrite;
mod sizes;
mod writer;

pub use chunk::{Chunker, rows_of};
pub use columns::{ResultColumn, needs_inference};
pub use earlier::Earlier;
pub use file_format::FileFormat;
pub use intake::Intake;
pub use layout::{Layout, Numbering};
pub use merge::{Addition, Merge};
pub use rewrite::convert_named_outputs;
pub use sizes::measure;
pub use writer::{Helpers, Writer, writer_memory};
