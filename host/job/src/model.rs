//! A job, with its defaults filled in and its paths resolved.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use partita_runtime::error::Place;
use partita_runtime::limits::MAX_RECORD_SIZE;
use partita_s3::Location;
use partita_std::{KeyFields, Renames, Uses};
use partita_table::DataType;
use partita_table::notation::Notation;
use serde::{Deserialize, Serialize};

use super::Format;
use super::Output;

/// Everything that decides a run's output. A job with `[[step]]` tables is its last step, and holds the others.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    /// The job file's folder, absolute.
    pub folder: PathBuf,
    /// How many reducers the job has.
    pub reducers: Reducers,
    /// Where `reducers` was written.
    pub reducers_place: Place,
    /// Whether it was written at all.
    pub states_reducers: bool,
    /// The folders of `--plugins`, then those of `plugins`.
    pub plugin_folders: Vec<PathBuf>,
    /// The `[input]` tables. There is at least one.
    pub inputs: Vec<Input>,
    /// The job's partitioner, or `std.hash` by default.
    pub partitioner: ComponentUse,
    /// The job's reducer, or `std.identity` by default.
    pub reducer: ComponentUse,
    /// How keys are sorted, if not by their bytes or their types, and where that was written.
    pub comparator: Option<(KeyFields, Place)>,
    /// Where and how the result is written.
    pub output: Output,
    /// The step's `name`.
    pub name: Option<String>,
    /// The steps before this one. None of them has earlier steps of its own.
    pub earlier_steps: Vec<Job>,
    /// What the steps after this one need of its rows, if there are any.
    pub later_uses: Option<Uses>,
    /// The types that earlier attempts have found for columns that plugins read.
    pub settled_types: BTreeMap<String, DataType>,
    /// On Spark, the SHA-256 of each plugin whose functions it calls.
    pub function_pins: BTreeMap<String, String>,
}

/// The `reducers` key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reducers {
    /// A fixed count, which is 0 for a map-only job.
    Count(u32),
    /// As many as the partitioner declares.
    Auto,
    /// As many as the partitioner declares, or one if it declares none.
    AutoOrOne,
}

/// A component that the job names in `use`, with its options from `with`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ComponentUse {
    pub plugin: String,
    pub component: String,
    pub options: Vec<JobOption>,
    /// The version and the hash that the plugin must have, if the job pins them.
    pub version: Option<String>,
    pub sha256: Option<String>,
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
    /// The index of the earlier step whose rows it reads. Until they are written, its one path only has a place.
    pub step: Option<usize>,
    /// Whether its files are in a run's own folders, where they may be placeholders for objects.
    pub is_own: bool,
    /// What its records are. If the job does not say, that follows from the mapper and the files.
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
    /// Whether the job sets `header` itself.
    pub header_is_explicit: bool,
    /// The columns to which the job gives a type.
    pub types: Vec<(String, DataType)>,
    /// The columns for which the job states a notation of numbers or dates.
    pub notations: Vec<(String, Notation)>,
    /// The types and notations that the table which the run adds to has been given, by their names in `types`. Each counts if the
    /// input has its column, and the job does not state another.
    pub remembered: BTreeMap<String, String>,
    /// The columns of the table being added to that an earlier attempt would have turned into text. The flag is `true`
    /// for numbers and `false` for times.
    pub kept_columns: Vec<(String, bool)>,
    /// The columns of the Delta table whose files these are, if they lie in a run's own folder.
    pub declared: Vec<(String, DataType)>,
    /// The version to read of a Delta table, unless that is the latest.
    pub version: Option<u64>,
    /// The columns whose first rows an earlier attempt has found contradicted. With any, the survey judges all rows.
    pub with_words: Vec<String>,
    /// Whether files are left out if their folders' names rule out the mapper's `where`.
    pub skips_folders: bool,
    /// Whether the members of the first JSON records are taken for all, until another comes.
    pub guesses_members: bool,
    /// The text encoding, as a WHATWG label that is known to be valid, or [`Self::NO_ENCODING`].
    pub encoding: Option<String>,
    /// How many of its records the mapper may reject.
    pub max_bad_records: u64,
    /// How many bytes of text one mapper instance serves.
    pub split_size: u64,
    /// Whether a compressed file is divided into splits too.
    pub split_compressed: bool,
    /// The longest record, in bytes.
    pub max_record_size: u64,
    /// The input's own mapper, or else the job's.
    pub mapper: ComponentUse,
    /// Names the stored rows that the run would replace, if there are any. The input must then have some bytes.
    pub replaces: Option<String>,
}

impl ComponentUse {
    /// A component of `std` that a job gets by default.
    pub fn built_in(component: &str) -> Self {
        Self { plugin: "std".into(), component: component.into(), ..Self::default() }
    }

    pub fn is_built_in(&self, component: &str) -> bool {
        self.plugin == "std" && self.component == component
    }

    /// Gives it an option that the job has not written, in the place of any with that name.
    pub fn set_option(&mut self, name: &str, value: impl Into<toml::Value>) {
        self.options.retain(|option| option.name != name);
        let (name, value) = (name.into(), value.into());
        self.options.push(JobOption { name, value, folder: PathBuf::new(), place: Place::default() });
    }

    /// The value of one of its options.
    pub fn option(&self, name: &str) -> Option<&toml::Value> {
        self.options.iter().rfind(|option| option.name == name).map(|option| &option.value)
    }
}

impl Input {
    /// An input of `paths` with the default settings and the default mapper.
    pub fn new(paths: Vec<InputPath>) -> Self {
        Self {
            paths,
            step: None,
            is_own: false,
            format: None,
            quote: Some(b'"'),
            quote_is_explicit: false,
            escape: None,
            nulls: Vec::new(),
            skip_lines: 0,
            header: false,
            header_is_explicit: false,
            types: Vec::new(),
            notations: Vec::new(),
            remembered: BTreeMap::new(),
            kept_columns: Vec::new(),
            declared: Vec::new(),
            version: None,
            with_words: Vec::new(),
            skips_folders: false,
            guesses_members: false,
            encoding: None,
            max_bad_records: 0,
            split_size: Self::DEFAULT_SPLIT_SIZE,
            split_compressed: true,
            max_record_size: Self::DEFAULT_MAX_RECORD_SIZE,
            mapper: ComponentUse::built_in("rows"),
            replaces: None,
        }
    }

    /// Has the survey judge all its rows from the start. No column has the empty name, so none is taken for words.
    pub fn judge_all_rows(&mut self) {
        self.with_words.push(String::new());
    }

    /// The new names that its mapper gives columns, if that reads any table. A mistake in them is for the mapper to report.
    pub fn renames(&self) -> Renames {
        Renames(
            self.mapper.option("rename").and_then(|table| table.clone().try_into().ok()).unwrap_or_default(),
        )
    }

    /// An input of files that a run has written, whose records may be of any length.
    pub fn of_own_files(files: impl IntoIterator<Item = PathBuf>, format: Format) -> Self {
        let entry = |written| InputPath { written, folder: PathBuf::new(), place: Place::default() };
        let defaults = Self::new(files.into_iter().map(entry).collect());
        Self {
            is_own: true,
            format: Some(format),
            header_is_explicit: true,
            max_record_size: MAX_RECORD_SIZE,
            ..defaults
        }
    }

    /// The `encoding` with which bytes pass as they are, even after the byte-order mark of UTF-16.
    pub const NO_ENCODING: &str = "none";
    /// A split this size is small enough to keep every core busy to the end, and large enough that a
    /// mapper's setup costs next to nothing.
    pub const DEFAULT_SPLIT_SIZE: u64 = 8 << 20;
    pub const DEFAULT_MAX_RECORD_SIZE: u64 = 64 << 20;
}

/// One entry of `paths`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InputPath {
    /// The entry as written: a file, a folder, a glob, a URL or `-`.
    pub written: PathBuf,
    /// The absolute folder that it is relative to. It is never read as a glob.
    pub folder: PathBuf,
    pub place: Place,
}

impl InputPath {
    /// The absolute path or the URL of something that this entry has found by this `name`.
    pub fn resolve(&self, name: &Path) -> PathBuf {
        if Location::of(&self.written).is_some() { name.into() } else { self.folder.join(name) }
    }
}
