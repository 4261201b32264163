//! Partita, a MapReduce host: it reads a TOML job, loads the job's components from plugins, and
//! runs them so that every run writes the same bytes.
//!
//! Each module uses only those above it in this list.
//!
//! | Module | Job |
//! |---|---|
//! | [`limits`], [`text`], [`error`] | what every other module shares |
//! | [`crew`] | worker threads that stop together |
//! | [`board`] | what each thread is doing, where a supervisor can see it |
//! | [`job`] | the job file |
//! | [`report`] | what a run did |
//! | [`rows`] | keys and values in the form that each component takes |
//! | [`input`] | files, splits and records |
//! | [`plugin`] | finding, loading and calling plugins |
//! | [`output`] | formatting and writing records, and the commit |
//! | [`shuffle`] | from emitted records to sorted groups, within a memory budget |
//! | [`engine`] | a job, from its input to its files |
//! | [`supervisor`] | running plugin code in a worker process, and explaining its crash |
//! | [`spark`] | the same job as tasks on Apache Spark |
//! | [`commands`] | the command line |
//!
//! The library exists to serve the `partita` binary and its tests. Programs should depend on the
//! command line, the job file and the plugin ABI, which are stable.

pub mod board;
pub mod commands;
pub mod crew;
pub mod engine;
pub mod error;
pub mod input;
pub mod job;
pub mod limits;
pub mod output;
pub mod plugin;
pub mod report;
pub mod rows;
pub mod shuffle;
pub mod spark;
pub mod supervisor;
pub mod text;
