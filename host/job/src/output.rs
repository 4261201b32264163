//! The `[output]` table of a job, and the defaults that follow from its format.

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use partita_parquet::Annotations;
use partita_runtime::error::{Error, Place, Result};
use partita_s3::Location;
use partita_table::{DataType, InferredType};
use serde::{Deserialize, Serialize};

use super::{Format, TableLayout};

/// The `[output]` table.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Output {
    /// The result's folder, absolute or as a URL; or `-` for standard output.
    #[serde(with = "partita_runtime::disk::any_path")]
    pub path: PathBuf,
    /// Where `path` was written.
    pub place: Place,
    pub format: OutputFormat,
    /// Whether its files of Parquet are those of a Delta Lake table.
    pub is_delta: bool,
    pub write: Write,
    /// What stands between key and value in text, and between fields in CSV.
    pub separator: String,
    pub header: Header,
    /// Whether files of CSV are named `.tsv`, as those of the input are.
    pub is_tsv: bool,
    pub codec: Codec,
    /// Which of the keys that depend on the format the job has set itself.
    pub stated: Stated,
    /// Whether each key gets a folder.
    pub by_key: bool,
    /// The columns whose values each get a folder.
    pub partition_by: Vec<String>,
    /// Where `partition_by` was written.
    pub partition_place: Place,
    /// Whether the files have those columns too.
    pub keep_partition_columns: bool,
    /// The columns whose hash picks a row's bucket, as in Spark. The job's partitioner and reducers then follow from them.
    pub bucket_by: Vec<String>,
    /// The columns along whose Hilbert curve rows are ordered.
    pub cluster_by: Vec<String>,
    /// The columns that get bloom filters.
    pub bloom: Vec<String>,
    /// The rows of a row group, if the job says.
    pub row_group_size: Option<u64>,
    /// The columns by which each file's rows are sorted, once that is known, each with whether it descends.
    pub sorted_by: Vec<(String, bool)>,
    pub roll: Roll,
    /// Whether part files with no records are left out.
    pub skip_empty: bool,
    /// Whether part files are named as Hadoop Streaming names them.
    pub short_names: bool,
    /// Whether the result is on disk before the commit.
    pub sync: bool,
    /// If the run adds to an earlier result, that result's columns. They are empty if it has none.
    pub earlier_columns: Option<Vec<StoredColumn>>,
    /// How that result's rows were placed, if it says.
    pub earlier_layout: Option<TableLayout>,
    /// The numbers and times in that result's folders, for each entry of `partition_by`.
    pub earlier_folders: Vec<BTreeSet<String>>,
    /// What that result's files say beyond their types, if they are Parquet.
    pub earlier_annotations: Annotations,
    /// What the run's own files are to say, once its input has been seen.
    pub annotations: Option<Annotations>,
    /// Whether the earlier result's annotations do not hold for the new rows.
    pub changes_annotations: bool,
    /// Whether a later step reads these files, which are no part of the result.
    pub feeds_a_step: bool,
    /// Set in a step that turns the row files below this folder into a dataset. The rows of each keep its folder
    /// and its number.
    pub rewrites: Option<PathBuf>,
    /// Set in a job that writes a table's own files again. It has the partition that the rows of each input file go to.
    pub partitions_of_files: Option<Vec<u32>>,
    /// The key of `--upsert`, in which no row may have a null.
    pub upsert_key: Vec<String>,
}

/// For each key of `[output]` whose default depends on the format, whether the job has set it.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Stated {
    pub format: bool,
    pub separator: bool,
    pub header: bool,
    pub codec: bool,
}

/// When a file ends, and the next of its folder and partition begins.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Roll {
    pub max_rows: Option<u64>,
    /// The most bytes on disk.
    pub max_size: Option<u64>,
    /// How many files share the rows evenly.
    pub shards: Option<u64>,
}

/// A column of a result, as its manifest has it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredColumn {
    pub name: String,
    /// The column's type, or `None` for text in a format that stores no types.
    #[serde(rename = "type")]
    pub data_type: Option<DataType>,
    /// What its fields have been, if its type was inferred from them.
    #[serde(rename = "evidence", skip_serializing_if = "Option::is_none")]
    pub inferred: Option<InferredType>,
    /// For a column of the folders, whether a marker such as `NA` goes to the folder of nulls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub null_markers: Option<bool>,
}

impl Output {
    /// The path that stands for standard output.
    pub const STANDARD: &str = "-";

    /// Has Parquet files keep the `annotations` of the job's first input. Those of a later step's rows count no more.
    pub fn annotate(&mut self, mut annotations: Annotations) {
        if self.annotations.is_none() && self.format.is_columnar() {
            self.changes_annotations = !annotations.follow(&self.earlier_annotations);
            self.annotations = Some(annotations);
        }
    }

    /// The result's folder, or `None` if the records go to standard output.
    pub fn folder(&self) -> Option<&Path> {
        (self.path.as_os_str() != Self::STANDARD).then_some(&self.path)
    }

    /// The result's folder, if that is in an object store.
    pub fn location(&self) -> Option<Location> {
        Location::of(&self.path)
    }

    /// Sets the format, and with it the defaults of the keys that the job has not set.
    pub fn set_format(&mut self, format: OutputFormat, is_tsv: bool) {
        let is_csv = format == OutputFormat::Csv;
        self.format = format;
        if !self.stated.separator {
            self.separator = if is_csv && !is_tsv { "," } else { "\t" }.into();
        }
        if !self.stated.header {
            self.header = if is_csv { Header::Names } else { Header::None };
        }
        if !self.stated.codec {
            self.codec = if format == OutputFormat::Parquet { Codec::Zstd } else { Codec::None };
        }
        self.is_tsv = is_csv && is_tsv && self.separator == "\t";
    }

    /// Takes the format of an input, unless the job has set one.
    pub fn follow(&mut self, input: Format, is_tsv: bool) {
        let format = match input {
            _ if self.stated.format => return,
            Format::Parquet if self.folder().is_some() => OutputFormat::Parquet,
            Format::Parquet | Format::Csv => OutputFormat::Csv,
            Format::Arrow => OutputFormat::Arrow,
            Format::Jsonl => OutputFormat::Jsonl,
            Format::Lines | Format::Rows => return,
        };
        self.set_format(format, is_tsv);
    }

    /// Gives CSV the delimiter of the input, unless the job has set one. A job that asks for CSV by name does not mean tabs.
    pub fn keep_delimiter(&mut self, delimiter: u8) {
        if self.format == OutputFormat::Csv
            && !self.stated.separator
            && !(delimiter == b'\t' && self.stated.format)
        {
            self.separator = char::from(delimiter).into();
            self.is_tsv &= delimiter == b'\t';
        }
    }

    /// Refuses keys that do not suit the format, once that is settled.
    pub fn check_format(&self) -> Result<()> {
        let (problem, help) = match self.format {
            OutputFormat::Parquet if self.folder().is_none() => (
                "standard output cannot hold Parquet",
                "write to a folder, or choose the format csv, jsonl or arrow",
            ),
            OutputFormat::Parquet => return Ok(()),
            _ if !self.bloom.is_empty() || self.row_group_size.is_some() => (
                "only Parquet has bloom filters and row groups",
                r#"set `format = "parquet"`, or pass --format parquet"#,
            ),
            OutputFormat::Text if !self.bucket_by.is_empty() || !self.cluster_by.is_empty() => (
                "lines of text have no columns to bucket or to cluster by",
                r#"set `format` to "csv", "jsonl" or "parquet""#,
            ),
            OutputFormat::Arrow if self.folder().is_none() && std::io::stdout().is_terminal() => {
                ("a terminal cannot show Arrow", "pipe it to another program, or pass --format csv")
            }
            OutputFormat::Arrow if matches!(self.codec, Codec::Gzip | Codec::Snappy) => {
                ("Arrow is compressed only with zstd", r#"set `compress` to "zstd", or pass --compress zstd"#)
            }
            _ if self.codec == Codec::Snappy => (
                "only Parquet is compressed with snappy",
                r#"set `compress` to "gzip" or "zstd", or pass either to --compress"#,
            ),
            OutputFormat::Csv if !is_delimiter(&self.separator) => (
                "the output is CSV, whose `separator` is one ASCII character",
                r#"for lines of text, set `format = "text"`"#,
            ),
            OutputFormat::Text if !self.partition_by.is_empty() && self.separator != "\t" => (
                "with `partition_by`, text has tabs between all fields",
                r#"set `format = "csv"`, which takes `separator`"#,
            ),
            _ => return Ok(()),
        };
        Err(Error::usage(problem).at(&self.place).help(help))
    }

    /// How files of lines are compressed. Parquet and Arrow compress their columns instead.
    pub fn compression(&self) -> Option<Compression> {
        match self.codec {
            Codec::Gzip if !self.format.is_columnar() => Some(Compression::Gzip),
            Codec::Zstd if !self.format.is_columnar() => Some(Compression::Zstd),
            _ => None,
        }
    }

    /// The format in which named outputs are first written. Columns cannot be added to a record at a time.
    pub fn named_format(&self) -> OutputFormat {
        if self.format.is_columnar() { OutputFormat::Rows } else { self.format }
    }

    /// Whether records are written column by column, and not in their text form.
    pub fn is_table(&self) -> bool {
        self.format != OutputFormat::Text || !self.partition_by.is_empty() || self.rewrites.is_some()
    }

    /// Whether the format has types, and holds only text that is UTF-8.
    pub fn is_typed(&self) -> bool {
        self.format == OutputFormat::Jsonl || self.format.is_columnar()
    }

    /// Whether the job asks for what only a dataset has.
    pub fn asks_for_dataset(&self) -> bool {
        self.format.is_columnar()
            || !self.partition_by.is_empty()
            || !self.bucket_by.is_empty()
            || !self.cluster_by.is_empty()
            || self.roll != Roll::default()
            || self.earlier_columns.is_some()
    }
}

/// Whether `separator` can stand between the fields of CSV.
pub(super) fn is_delimiter(separator: &str) -> bool {
    !matches!(separator.as_bytes(), [] | [b'"' | b'\n' | b'\r'] | [_, _, ..])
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
    Parquet,
    /// Arrow IPC: files in a folder, and a stream on standard output.
    Arrow,
    /// A row file, which only a later step reads.
    Rows,
}

impl OutputFormat {
    /// The formats that a job can name.
    pub const NAMES: [(&str, Self); 5] = [
        ("text", Self::Text),
        ("csv", Self::Csv),
        ("jsonl", Self::Jsonl),
        ("parquet", Self::Parquet),
        ("arrow", Self::Arrow),
    ];

    /// Whether its files hold typed columns.
    pub fn is_columnar(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, format)| *format == self).map_or("rows", |(name, _)| name)
    }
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
#[serde(rename_all = "lowercase")]
pub enum Header {
    #[default]
    None,
    /// The names of the columns that are written.
    Names,
    /// A line that the job gives.
    Text(String),
}

/// The `compress` key.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Codec {
    #[default]
    None,
    Gzip,
    Zstd,
    Snappy,
}

/// How a file of lines is compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
}
