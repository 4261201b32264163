//! A job, with its defaults filled in and its paths resolved.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::Place;

/// Everything that decides a run's output.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    /// The job file's folder, absolute.
    pub folder: PathBuf,
    /// How many reducers the job has.
    pub reducers: Reducers,
    /// Where `reducers` was written.
    pub reducers_place: Place,
    /// The folders of `--plugins`, then those of `plugins`.
    pub plugin_folders: Vec<PathBuf>,
    /// The `[input]` tables. There is at least one.
    pub inputs: Vec<Input>,
    /// The job's partitioner, or `std.hash` by default.
    pub partitioner: ComponentUse,
    /// The job's reducer, or `std.identity` by default.
    pub reducer: ComponentUse,
    /// Where and how the result is written.
    pub output: Output,
}

/// The `reducers` key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reducers {
    /// A fixed count, which is 0 for a map-only job.
    Count(u32),
    /// As many as the partitioner declares.
    Auto,
}

/// A component that the job names in `use`, with its options from `with`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ComponentUse {
    pub plugin: String,
    pub component: String,
    pub options: Vec<JobOption>,
    /// Where `use` was written, or `None` for a default component.
    pub place: Option<Place>,
}

/// One entry of a `with` table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobOption {
    pub name: String,
    pub value: toml::Value,
    /// The folder that the value is relative to, if it names a file.
    pub folder: PathBuf,
    pub place: Place,
}

/// One `[input]` table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Input {
    pub paths: Vec<InputPath>,
    /// What ends a record. If the job does not say, that follows from the mapper.
    pub format: Option<Format>,
    /// The CSV quote character, or `None` if quotes are ordinary text.
    pub quote: Option<u8>,
    /// Whether the job sets `quote` itself, rather than taking the default.
    pub quote_is_explicit: bool,
    /// The character that escapes a quote inside a quoted field.
    pub escape: Option<u8>,
    /// The field texts that mean null.
    pub nulls: Vec<String>,
    /// How many lines to drop at the top of each file.
    pub skip_lines: u64,
    /// Whether the first record after the skipped lines is the file's header.
    pub header: bool,
    /// The text encoding, as a WHATWG label that is known to be valid.
    pub encoding: Option<String>,
    /// How many of its records the mapper may reject.
    pub max_bad_records: u64,
    /// How many bytes of text one mapper instance serves.
    pub split_size: u64,
    /// The longest record, in bytes.
    pub max_record_size: u64,
    /// The input's own mapper, or else the job's.
    pub mapper: ComponentUse,
}

impl Input {
    /// A split this size is small enough to keep every core busy to the end, and large enough that a
    /// mapper's setup costs next to nothing.
    pub const DEFAULT_SPLIT_SIZE: u64 = 8 << 20;
    pub const DEFAULT_MAX_RECORD_SIZE: u64 = 64 << 20;
}

/// One entry of `paths`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InputPath {
    /// The entry as written: a file, a folder, a glob or `-`.
    pub written: PathBuf,
    /// The absolute folder that it is relative to. It is never read as a glob.
    pub folder: PathBuf,
    pub place: Place,
}

/// What ends a record.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// LF, CRLF or CR ends a record.
    #[default]
    Lines,
    /// LF, CRLF or CR ends a record, except inside quotes.
    Csv,
}

/// The `[output]` table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Output {
    /// The result's folder, absolute; or `-` for standard output.
    pub path: PathBuf,
    /// Where `path` was written.
    pub place: Place,
    pub format: OutputFormat,
    pub write: Write,
    /// What stands between key and value in text, and between fields in CSV.
    pub separator: String,
    pub header: Header,
    /// Whether each key gets a folder.
    pub by_key: bool,
    /// Whether part files with no records are left out.
    pub skip_empty: bool,
    pub compress: Option<Compression>,
    /// Whether the result is on disk before the commit.
    pub sync: bool,
}

impl Output {
    /// The path that stands for standard output.
    pub const STANDARD: &str = "-";

    /// The result's folder, or `None` if the records go to standard output.
    pub fn folder(&self) -> Option<&Path> {
        (self.path.as_os_str() != Self::STANDARD).then_some(&self.path)
    }
}

/// The file format of the output.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputFormat {
    /// The key and the value as text, with the separator between them.
    #[default]
    Text,
    /// One CSV row for each record.
    Csv,
    /// One JSON object for each record, on a line of its own.
    Jsonl,
}

/// Which parts of a record are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Write {
    #[default]
    Both,
    Key,
    Value,
}

/// The first line of each part file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Header {
    #[default]
    None,
    /// The names of the columns that are written.
    Names,
    /// A line that the job gives.
    Text(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    Gzip,
    Zstd,
}

#[cfg(test)]
impl Output {
    /// Text in a folder at `path`, with the default settings but no syncing.
    pub fn plain(path: &std::path::Path) -> Self {
        Self {
            path: path.to_owned(),
            place: Default::default(),
            format: OutputFormat::Text,
            write: Write::Both,
            separator: "\t".into(),
            header: Header::None,
            by_key: false,
            skip_empty: false,
            compress: None,
            sync: false,
        }
    }
}
