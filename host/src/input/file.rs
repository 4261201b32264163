//! Describes one input file, and opens it. A file that was replaced after planning is refused.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use partita_job::{Format, Input};
use partita_parquet::RandomAccess;
use partita_runtime::error::{Error, IoContext, Result, SET_ENCODING};
use partita_runtime::text;
use partita_std::Renames;
use partita_store::objects::{self, Object};
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};

use super::columnar_reader::decoding;
use super::compression::Compression;
use super::csv_rules::CsvRules;
use super::decode::{self, MARK_BYTES};
use super::delta::LoggedFile;
use super::json_records::JsonRecords;
use super::lines::LineCounter;
use super::listed::ListedFile;
use super::listing::STANDARD_INPUT;
use super::non_text;
use super::stored::{self, ByteCounter, ByteSource, Counted, FileRange, Handle, Identity, Pipe, PipeReader};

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
    /// The file that does, if its path is only a placeholder.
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
    identity: Option<Identity>,
    #[serde(skip)]
    pipe: Arc<Mutex<Pipe>>,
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
    /// Whether it is JSON whose records are not lines, until [`JsonRecords`] makes them so.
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
        measured.map_err(|cause| file.unreadable(cause, None))?;
        Ok(file)
    }

    fn real_path(&self) -> &Path {
        self.stored_at.as_ref().map_or(&self.path, Path::new)
    }

    /// The indexes of the rows that count, from this one on.
    pub fn rows_from(&self, first: u64) -> impl Iterator<Item = u64> {
        (first..).filter(|row| self.removed.is_empty() || !self.removed.contains(*row))
    }

    fn measure_file(&mut self, handle: &File, format: Option<Format>) -> io::Result<()> {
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

    /// The columnar format that it starts as, if it is a pipe. It consumes nothing.
    pub(super) fn piped_format(&self) -> Result<Option<Format>> {
        self.piped_head().map(|head| non_text::columnar_format(&head))
    }

    /// The Arrow stream in its pipe. With `peek`, the pipe keeps what is read for its next reader.
    pub(super) fn arrow_stream(&self, peek: bool) -> Result<partita_ipc::Stream<ByteSource>> {
        decoding(self, 0, || partita_ipc::Stream::open(Box::new(self.pipe_reader(peek)) as _))
    }

    fn piped_head(&self) -> Result<Vec<u8>> {
        let (mut head, mut len) = ([0; MARK_BYTES], 0);
        if self.is_pipe() {
            stored::fill(&mut self.pipe_reader(true), &mut head, &mut len)
                .map_err(|cause| self.unreadable(cause, None))?;
        }
        Ok(head[..len].into())
    }

    /// Makes it a file of this columnar `format`, unless it starts as one of another. Only a stream of Arrow is read from its
    /// start, so any other pipe or a compressed file is first copied to `temp`.
    pub(super) fn prepare_as_columnar(&mut self, format: Format, is_alone: bool, temp: &Path) -> Result<()> {
        let compression = Compression::of(&self.path).filter(|_| self.columnar.is_none());
        // Beside other files, its values may have to settle their common types.
        if is_alone && partita_ipc::is_stream(&self.piped_head()?) {
            self.keep_peeked_in(temp);
            self.columnar = Some(Format::Arrow);
            return Ok(());
        } else if self.is_pipe() || compression.is_some() {
            let mut bytes = self.stored(&ByteCounter::default(), false)?;
            if let Some(compression) = compression {
                bytes = compression.unpack(bytes, 1).map_err(|cause| self.unreadable(cause, None))?;
            }
            self.spool_from(bytes, format, temp)?;
        }
        (self.columnar, self.text_start) = (self.columnar.or(Some(format)), Some(0));
        Ok(())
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

    /// Whether it has no text but white space, once it is decompressed. It consumes nothing of a pipe.
    pub(super) fn is_blank(&self) -> bool {
        const LOOKED_AT: usize = 4096;
        // A file that is no text, such as Parquet, is judged by its reader.
        let Ok(text) = self.text(&ByteCounter::default(), true) else { return false };
        let mut bytes = io::BufReader::with_capacity(LOOKED_AT, text).bytes().enumerate();
        !self.is_schema_only()
            && bytes
                .all(|(index, byte)| index < LOOKED_AT && byte.is_ok_and(|byte| byte.is_ascii_whitespace()))
    }

    /// The error for a stream that has used up the numbers set aside for it.
    pub(super) fn too_many_splits(&self) -> Error {
        Error::failed(format!("{} has more than {} splits", self.name, self.splits.len()))
            .help(RAISE_SPLIT_SIZE)
    }

    /// Copies a pipe to an anonymous file in `temp`.
    pub(super) fn spool(&mut self, temp: &Path) -> Result<()> {
        let format = self.piped_format()?.unwrap_or(Format::Lines);
        self.spool_from(Box::new(self.pipe_reader(false)), format, temp)
    }

    fn spool_from(&mut self, bytes: ByteSource, format: Format, temp: &Path) -> Result<()> {
        let action = format!("copy {} to a temporary file in", self.name);
        let mut copy = tempfile::tempfile_in(temp).cannot(&action, temp)?;
        io::copy(&mut io::BufReader::with_capacity(64 << 10, bytes), &mut copy).cannot(&action, temp)?;
        self.measure_file(&copy, Some(format)).cannot(&action, temp)?;
        self.spool = Some(Arc::new(copy));
        self.pipe = Arc::default();
        match self.split_count() {
            Some(count) if count > self.splits.len() as u64 => return Err(self.too_many_splits()),
            Some(count) => self.splits.end = self.splits.start + count as u32,
            None => {}
        }
        Ok(())
    }

    /// Names the folder in which a pipe keeps the bytes that are peeked at, once they outgrow memory.
    pub(super) fn keep_peeked_in(&self, temp: &Path) {
        self.pipe().temp = Some(temp.into());
    }

    pub(super) fn pipe(&self) -> MutexGuard<'_, Pipe> {
        self.pipe.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stops copying a pipe, since the job will not start again.
    pub fn drop_copy(&self) -> Result<()> {
        self.pipe().drop_copy().map_err(|cause| self.unreadable(cause, None))
    }

    fn pipe_reader(&self, peek: bool) -> PipeReader {
        let path = (self.path != Path::new(STANDARD_INPUT)).then(|| self.path.clone());
        PipeReader { pipe: self.pipe.clone(), path, peek, position: 0 }
    }

    /// Opens a file that is not a pipe.
    pub(super) fn open(&self) -> Result<Handle> {
        Ok(match (&self.spool, &self.object) {
            (Some(spool), _) => spool.clone(),
            (None, Some(object)) => objects::open(object),
            (None, None) => Arc::new(self.reopen().map_err(|cause| self.unreadable(cause, None))?),
        })
    }

    fn reopen(&self) -> io::Result<File> {
        let handle = File::open(self.real_path())?;
        let found = Identity::of(&handle, self.stored_len.unwrap_or(0))?;
        if !self.identity.as_ref().is_some_and(|planned| planned.is_still(&found)) {
            return Err(io::Error::other("it was replaced while the job ran"));
        }
        Ok(handle)
    }

    fn range(&self, file: Handle, expected: Range<u64>) -> FileRange {
        let (position, len) = (expected.start, self.stored_len.unwrap_or(0));
        FileRange {
            file: file.for_reader(position..expected.end.min(len), 1),
            position,
            len,
            is_text: self.text_start.is_some(),
        }
    }

    /// The text from the start of `expected` on, of a file whose text is stored as it is. Most likely no more is read.
    pub(super) fn text_from(&self, handle: &Handle, expected: Range<u64>) -> ByteSource {
        let start = self.text_start.unwrap_or(0);
        Box::new(self.range(handle.clone(), start + expected.start..expected.end.saturating_add(start)))
    }

    /// The whole text of any file. With `peek`, a pipe keeps what is read for its next reader.
    pub(super) fn text(&self, stored_bytes_read: &ByteCounter, peek: bool) -> Result<ByteSource> {
        self.text_on_threads(stored_bytes_read, peek, 1)
    }

    /// As [`text`](Self::text), with up to this many threads to decompress it.
    pub(super) fn text_on_threads(
        &self,
        stored_bytes_read: &ByteCounter,
        peek: bool,
        threads: usize,
    ) -> Result<ByteSource> {
        let text = decode::text_of(
            self.stored(stored_bytes_read, peek)?,
            &self.path,
            self.rules.encoding.as_deref(),
            threads,
        );
        let text = text.map_err(|cause| self.unreadable(cause, None))?;
        Ok(if self.rules.divides_json { Box::new(JsonRecords::new(text)) } else { text })
    }

    fn stored(&self, bytes_read: &ByteCounter, peek: bool) -> Result<ByteSource> {
        Ok(match self.stored_len {
            Some(_) => Box::new(Counted(self.range(self.open()?, 0..0), bytes_read.clone())),
            None => Box::new(Counted(self.pipe_reader(peek), bytes_read.clone())),
        })
    }

    /// The line at each of `sorted_offsets`, found by reading the file again.
    pub(super) fn lines_at(&self, sorted_offsets: &[u64]) -> Result<Vec<u64>> {
        if self.is_pipe() || self.columnar.is_some() {
            return Err(Error::failed(format!("cannot read {} again to count its lines", self.name)));
        }
        let mut text = self.text(&ByteCounter::default(), false)?;
        let mut piece = vec![0; 64 << 10];
        let (mut lines, mut position) = (LineCounter::START, 0);
        let mut found = Vec::with_capacity(sorted_offsets.len());
        for &offset in sorted_offsets {
            while position < offset {
                let len = (offset - position).min(piece.len() as u64);
                let piece = &mut piece[..len as usize];
                text.read_exact(piece).map_err(|cause| self.unreadable(cause, None))?;
                (lines, position) = (lines.after(piece), position + len);
            }
            found.push(lines.line);
        }
        Ok(found)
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
