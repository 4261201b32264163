//! Partita, a MapReduce host: it reads a TOML job, loads the job's components from plugins, and
//! runs them so that every run writes the same bytes.
//!
//! `docs/architecture.md` has a map of the modules and a glossary.
//!
//! The library exists to serve the `partita` binary, its tests and its fuzz targets, and exports only
//! what those need. Other programs should depend on the command line, the job file and the plugin ABI,
//! which are stable.

mod chain;
mod change;
mod check;
mod commands;
mod dataset;
mod engine;
mod head;
mod input;
mod machine;
mod output;
mod plugin_list;
mod report;
mod run;
mod scaffold;
mod spark;
mod streaming;
mod verify;

pub use commands::main;
pub use partita_runtime::limits;

/// The parsers and codecs that the fuzz targets drive.
#[doc(hidden)]
pub mod fuzzing {
    pub use crate::engine::{Program, map_sample};
    pub use crate::input::{JsonRecords, Plan, Reader, SplitQueue};
    pub use crate::streaming::{command_words, variables};
    pub use partita_job::{Format, Job, Overrides};
    pub use partita_runtime::error::Result;
    pub use partita_runtime::text::list_entries;
    pub use partita_runtime::threads::ThreadGroup;
    pub use partita_shuffle::{Budget, Importer, SortedRuns};
    pub use partita_store::file_name::FileName;
    pub use partita_store::hive;
}
