//! A job, with its defaults filled in and its paths resolved.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::Place;

/// Everything that decides a run's output.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    /// The job file's folder, absolute.
    pub folder: PathBuf,
    /// How many reducers there are.
    pub reducers: Reducers,
    /// Where that was said.
    pub reducers_place: Place,
    /// The folders of `--plugins`, then those of `plugins`.
    pub plugin_folders: Vec<PathBuf>,
    /// The inputs, at least one.
    pub inputs: Vec<Input>,
    /// The partitioner.
    pub partitioner: ComponentUse,
    /// The reducer.
    pub reducer: ComponentUse,
    /// The output.
    pub output: Output,
}

/// The `reducers` key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reducers {
    /// This many; 0 for a map-only job.
    Count(u32),
    /// As many as the partitioner declares.
    Auto,
}

/// A `use` and its `with`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ComponentUse {
    /// What comes before the dot.
    pub plugin: String,
    /// What comes after it.
    pub component: String,
    /// The entries of `with`.
    pub options: Vec<JobOption>,
    /// Where `use` stands; `None` for a default.
    pub place: Option<Place>,
}

/// One entry of a `with` table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JobOption {
    /// Its key.
    pub name: String,
    /// Its value.
    pub value: toml::Value,
    /// The folder that the value is relative to, if it names a file.
    pub folder: PathBuf,
    /// Where it stands.
    pub place: Place,
}

/// One `[input]` table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Input {
    /// Its files, folders and globs.
    pub paths: Vec<InputPath>,
    /// What ends a record. If the job does not say, that follows from the mapper.
    pub format: Option<Format>,
    /// The quote of CSV, if there is one.
    pub quote: Option<u8>,
    /// Whether the job itself says so.
    pub states_quote: bool,
    /// What may stand before a quote inside quotes.
    pub escape: Option<u8>,
    /// The fields that stand for a null.
    pub nulls: Vec<String>,
    /// How many lines to drop at the top of each file.
    pub skip_lines: u64,
    /// Whether the next record is the file's header.
    pub header: bool,
    /// A valid WHATWG label.
    pub encoding: Option<String>,
    /// How many of its records the mapper may reject.
    pub max_bad_records: u64,
    /// How many bytes of text one mapper instance serves.
    pub split_size: u64,
    /// The longest record, in bytes.
    pub max_record_size: u64,
    /// Its own mapper, or else the job's.
    pub mapper: ComponentUse,
}

impl Input {
    /// Small enough to keep every core busy to the end, large enough to make setup free.
    pub const DEFAULT_SPLIT_SIZE: u64 = 8 << 20;
    /// The default of `max_record_size`.
    pub const DEFAULT_MAX_RECORD_SIZE: u64 = 64 << 20;
}

/// One entry of `paths`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InputPath {
    /// The entry as written: a file, a folder, a glob or `-`.
    pub written: PathBuf,
    /// The absolute folder that it is relative to. It is never read as a glob.
    pub folder: PathBuf,
    /// Where it stands.
    pub place: Place,
}

/// What ends a record.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// LF, CRLF or CR.
    #[default]
    Lines,
    /// The same, outside quotes.
    Csv,
}

/// The `[output]` table.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Output {
    /// The result's folder, absolute; or `-` for standard output.
    pub path: PathBuf,
    /// Where that was said.
    pub place: Place,
    /// How records are spelled.
    pub format: OutputFormat,
    /// Which parts of a record are written.
    pub write: Write,
    /// What stands between key and value in text, and between fields in CSV.
    pub separator: String,
    /// The first line of each part file.
    pub header: Header,
    /// Whether each key gets a folder.
    pub by_key: bool,
    /// Whether part files with no records are left out.
    pub skip_empty: bool,
    /// How files are compressed.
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

/// How records are spelled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputFormat {
    /// The key's text form, the separator and the value's.
    #[default]
    Text,
    /// A row of CSV.
    Csv,
    /// An object of JSON.
    Jsonl,
}

/// Which parts of a record are written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Write {
    /// Key, separator, value.
    #[default]
    Both,
    /// The key alone.
    Key,
    /// The value alone.
    Value,
}

/// The first line of each part file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Header {
    /// There is none.
    #[default]
    None,
    /// The names of the columns that are written.
    Names,
    /// This line.
    Text(String),
}

/// How output files are compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    /// As `.gz`.
    Gzip,
    /// As `.zst`.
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
