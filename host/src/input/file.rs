//! Describes one input file: where it is, how it is stored, and by which rules it is read.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use partita_job::{Format, Input};
use partita_parquet::RandomAccess;
use partita_runtime::error::{Error, Result, SET_ENCODING};
use partita_runtime::text;
use partita_std::Renames;
use partita_store::objects::{self, Object};
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};

use super::compression::Compression;
use super::csv_rules::CsvRules;
use super::decode::{self, MARK_BYTES};
use super::delta::LoggedFile;
use super::listed::ListedFile;
use super::listing::STANDARD_INPUT;
use super::non_text;
use super::stored::{Identity, Pipe};

/// The advice for an input with too many splits.
pub const RAISE_SPLIT_SIZE: &str = "raise `split_size` in [input]";

/// The size of a split that holds any file.
const ENDLESS_SPLIT: u64 = 1 << 60;

/// One file of the input, and how to read it.
#[derive(Debug, Serialize, Deserialize)]
pub struct InputFile {
    /// Its index among all the job's files.
    pub index: usize,
    /// Its absolute path, its URL, or `-`.
    #[serde(with = "partita_runtime::disk::any_path")]
    pub path: PathBuf,
    /// Its path as the job names it, printable.
    pub name: String,
    /// The object that holds its bytes, unless a disk or a pipe does.
    pub object: Option<Object>,
    /// The file that holds its bytes, if its path is only a placeholder.
    stored_at: Option<OsString>,
    /// The positions of the records that do not count: the indexes of rows in a columnar file, and offsets in text.
    pub removed: RoaringTreemap,
    pub(super) declared: Option<LoggedFile>,
    /// Which `[[input]]` it belongs to, from 0.
    pub input: u32,
    /// The numbers set aside for its splits.
    pub splits: Range<u32>,
    /// The row of the `name=value` folders above it, for a mapper that reads tables.
    pub folder_row: Vec<u8>,
    /// Whether it lies in such folders or in a result, and so was written by a program.
    pub machine_written: bool,
    /// How many folders above it the job's path names.
    pub(super) named_folders: usize,
    /// Its format, if that is Parquet or Arrow.
    pub(super) columnar: Option<Format>,
    /// Whether it starts as a line of JSON Lines does, and so is surely no array and not indented.
    pub(super) starts_as_json_lines: bool,
    pub(super) rules: Rules,
    /// Its length as stored; `None` for a pipe, until that is spooled.
    pub stored_len: Option<u64>,
    /// Where its text starts, if that is stored as it is. A columnar file counts as such a text.
    pub(super) text_start: Option<u64>,
    pub(super) identity: Option<Identity>,
    #[serde(skip)]
    pub(super) pipe: Arc<Mutex<Pipe>>,
    #[serde(skip)]
    pub(super) spool: Option<Arc<File>>,
}

/// What an `[input]` table says about reading.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rules {
    pub csv: Option<CsvRules>,
    pub skip_lines: u64,
    pub header: bool,
    /// The delimiter that its result's manifest gives, and the header if the file has none of its own.
    pub stored_delimiter: Option<u8>,
    pub stored_header: Option<String>,
    pub encoding: Option<String>,
    /// The new names of its columns, if it is columnar.
    pub renames: Renames,
    /// Whether it is JSON whose records are not lines, until [`JsonRecords`](super::JsonRecords) makes them so.
    pub divides_json: bool,
    pub split_size: u64,
    pub max_record_size: u64,
}

impl InputFile {
    /// A file that has not been opened yet.
    pub(super) fn new(listed: &ListedFile, input: u32, table: &Input) -> Self {
        let Input { skip_lines, header, split_size, max_record_size, .. } = *table;
        let is_one_split = !table.split_compressed && Compression::of(&listed.path).is_some();
        let (split_size, encoding) =
            (if is_one_split { ENDLESS_SPLIT } else { split_size }, table.encoding.clone());
        Self {
            index: 0,
            name: if listed.path == Path::new(STANDARD_INPUT) {
                "standard input".into()
            } else {
                text::path(&listed.name)
            },
            named_folders: listed.name.components().count().saturating_sub(1),
            path: listed.path.clone(),
            object: listed.object.clone(),
            stored_at: listed.stored_at.clone().map(OsString::from),
            removed: listed.removed.clone(),
            declared: listed.declared.clone(),
            folder_row: Vec::new(),
            machine_written: false,
            columnar: None,
            starts_as_json_lines: false,
            input,
            splits: 0..0,
            rules: Rules {
                csv: CsvRules::of(table, None),
                skip_lines,
                header,
                stored_delimiter: None,
                stored_header: None,
                encoding,
                renames: Renames::default(),
                divides_json: false,
                split_size,
                max_record_size,
            },
            stored_len: None,
            text_start: None,
            identity: None,
            pipe: Arc::default(),
            spool: None,
        }
    }

    /// Checks that a file can be read, and notes how it is stored.
    pub(super) fn inspect(listed: &ListedFile, index: usize, input: u32, table: &Input) -> Result<Self> {
        let mut file = Self { index, ..Self::new(listed, input, table) };
        let measured = match &listed.object {
            Some(object) => file.measure(&*objects::open(object), object.size, table.format),
            None if listed.is_regular => {
                File::open(file.real_path()).and_then(|handle| file.measure_file(&handle, table.format))
            }
            None => Ok(()),
        };
        measured.map_err(|cause| match (cause.kind(), table.version) {
            (io::ErrorKind::NotFound, Some(_)) => {
                file.unreadable(cause, None).help("a vacuum may have removed this version's files")
            }
            _ => file.unreadable(cause, None),
        })?;
        Ok(file)
    }

    pub(super) fn real_path(&self) -> &Path {
        self.stored_at.as_ref().map_or(&self.path, Path::new)
    }

    pub(super) fn measure_file(&mut self, handle: &File, format: Option<Format>) -> io::Result<()> {
        self.measure(handle, handle.metadata()?.len(), format)?;
        self.identity = self.stored_len.map(|len| Identity::of(handle, len)).transpose()?;
        Ok(())
    }

    fn measure(&mut self, bytes: &dyn RandomAccess, len: u64, format: Option<Format>) -> io::Result<()> {
        let (mut head, mut head_len) = ([0; MARK_BYTES], 0);
        while head_len < MARK_BYTES
            && let count @ 1.. = bytes.read_from(&mut head[head_len..], head_len as u64)?
        {
            head_len += count;
        }
        // Files that the kernel makes up, as under /proc, claim to be empty: read them as pipes.
        if len < head_len as u64 {
            return Ok(());
        }
        let (encoding, mark) = decode::encoding_of(&head[..head_len], self.rules.encoding.as_deref());
        let is_text = encoding.is_none()
            && Compression::of(&self.path).is_none()
            && non_text::format_of(&self.path, &head[..head_len]).is_none();
        self.stored_len = Some(len);
        self.columnar =
            non_text::columnar_format(&head[..head_len]).filter(|_| format.is_none_or(Format::is_columnar));
        self.starts_as_json_lines = is_text && head.starts_with(b"{\"");
        self.text_start = if self.columnar.is_some() {
            Some(0)
        } else {
            (is_text && !self.rules.divides_json).then_some(mark as u64)
        };
        Ok(())
    }

    /// Whether it can be read only once: standard input, a pipe or a device, not yet spooled.
    pub fn is_pipe(&self) -> bool {
        self.stored_len.is_none()
    }

    /// Whether it stands for a Delta table that has no files.
    pub(super) fn is_schema_only(&self) -> bool {
        self.declared.as_ref().is_some_and(|declared| declared.is_schema_only)
    }

    /// Whether it is read from a copy that only this process has.
    pub fn is_spooled(&self) -> bool {
        self.spool.is_some()
    }

    /// What the numbers of its records count.
    pub fn line_word(&self) -> &'static str {
        match (self.columnar, self.rules.divides_json) {
            (Some(_), _) => "row",
            (None, true) => "record",
            (None, false) => "line",
        }
    }

    /// Whether it must be read from its start.
    pub fn is_stream(&self) -> bool {
        self.text_start.is_none() || self.rules.csv.as_ref().is_some_and(CsvRules::joins_lines)
    }

    /// The length of its text, where that is known without reading it.
    pub(super) fn text_len(&self) -> Option<u64> {
        Some(self.stored_len? - self.text_start?)
    }

    /// How many splits it has, where that is known without reading it.
    pub(super) fn split_count(&self) -> Option<u64> {
        Some(self.text_len()?.div_ceil(self.rules.split_size))
    }

    /// The offset at which the split with this number ends, where that is known. A compressed file that is one split ends at
    /// its size as stored, as in Hadoop.
    pub fn split_end(&self, number: u32) -> Option<u64> {
        let end = u64::from(number - self.splits.start + 1).saturating_mul(self.rules.split_size);
        self.text_len()
            .or(self.stored_len.filter(|_| self.rules.split_size == ENDLESS_SPLIT))
            .map(|len| len.min(end))
    }

    /// The error for a stream that has used up the numbers set aside for it.
    pub(super) fn too_many_splits(&self) -> Error {
        Error::failed(format!("{} has more than {} splits", self.name, self.splits.len()))
            .help(RAISE_SPLIT_SIZE)
    }

    /// The error for a failure to read, at a line if that is known.
    pub(super) fn unreadable(&self, cause: io::Error, line: Option<u64>) -> Error {
        let place = line.map_or(String::new(), |line| format!(", {} {line}", self.line_word()));
        let failed = |cause: &str| Error::failed(format!("cannot read {}{place}: {cause}", self.name));
        let message = text::printable(cause.to_string());
        match cause.kind() {
            io::ErrorKind::UnexpectedEof => failed(&format!("it is cut short ({message})")),
            io::ErrorKind::InvalidData => failed(&message).help(SET_ENCODING),
            io::ErrorKind::TimedOut => failed(&message).transient(),
            _ if cause.raw_os_error().is_some() => failed(&message).transient(),
            _ => failed(&message),
        }
    }
}

/// The format that a file's name gives it, before any compression's ending, and whether that is `.tsv`.
pub(super) fn format_by_name(path: &Path) -> Option<(Format, bool)> {
    let name = if Compression::of(path).is_some() { Path::new(path.file_stem()?) } else { path };
    Some(match name.extension()?.to_ascii_lowercase().to_str()? {
        "csv" => (Format::Csv, false),
        "tsv" => (Format::Csv, true),
        "jsonl" | "ndjson" | "json" => (Format::Jsonl, false),
        "parquet" => (Format::Parquet, false),
        "arrow" | "arrows" | "feather" | "ipc" => (Format::Arrow, false),
        _ => return None,
    })
}
