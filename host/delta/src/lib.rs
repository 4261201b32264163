//! The log of a Delta Lake table. `delta_kernel` replays it, checks its protocol and writes its checkpoints. Partita reads and
//! writes the data files.
//!
//! A [`Commit`] spells its own actions, since the kernel's transactions can neither widen a column nor replace a schema.
//! Opening a [`Log`] starts threads, so the supervising process leaves that to a child.

#![expect(
    missing_docs,
    reason = "only the host uses this package, so a name that says it all has no comment"
)]

mod actions;
mod features;
mod log;
mod nulls;
mod schema;
mod statistics;

pub use actions::{Commit, DataFile, Operation, removed_by};
pub use log::{Definition, LOG, Log, Snapshot, commit_name};
pub use nulls::column_with_forbidden_null;
pub use schema::{Column, is_same_type, partition_value};
pub use statistics::Statistics;
