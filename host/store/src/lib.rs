//! Results as they are stored, on a disk or in S3: the [`names`] of their files, their [`Manifest`], and the [`commit`] that
//! puts one in place.

#![expect(
    missing_docs,
    reason = "only the host uses this package, so a name that says it all has no comment"
)]

pub mod commit;
pub mod delta_table;
pub mod file_name;
mod finished;
pub mod foreign_table;
pub mod hive;
mod manifest;
pub mod names;
pub mod objects;
mod vacuum;

pub use finished::{Contents, FinishedFile, FinishedFiles};
pub use manifest::{Batch, Manifest};
pub use names::Side;
pub use vacuum::vacuum;
