//! Reads a file's preamble: the lines to skip, the header, and the CSV dialect.

use bytesize::ByteSize;
use partita_csv::CsvFile;
use partita_csv::sniff;
use partita_runtime::error::{Error, Result};
use partita_runtime::limits::MAX_HEADER_SIZE;
use partita_sdk::schema::File;

use super::buffer::Buffer;
use super::cursor::TextCursor;
use super::file::InputFile;

/// A CSV file's dialect is inferred from at most this many rows, which start in this many bytes.
const SNIFFED_ROWS: usize = 100;
const SNIFFED_BYTES: u64 = 16 << 10;

/// What stands above a file's records.
#[derive(Debug, Default)]
pub struct Preamble {
    pub header: Option<Vec<u8>>,
    /// How many lines stand above the header, or above the first record if there is no header.
    skipped_lines: u64,
    csv: Option<CsvFile>,
}

impl Preamble {
    /// The preamble of a file that has only a header.
    pub(super) fn of_header(header: Vec<u8>) -> Self {
        Self { header: Some(header), ..Self::default() }
    }

    /// Takes `cursor` from a file's start to its first record, and gives it the file's quotes.
    pub(super) fn read(cursor: &mut TextCursor, file: &InputFile, buffer: &mut Buffer) -> Result<Self> {
        let (rules, mut preamble) = (&file.rules, Self::default());
        let first_line = if rules.csv.is_some() { cursor.peek(file, 1, 1, buffer)?.pop() } else { None };
        let named = first_line.as_deref().and_then(sniff::named_delimiter);
        // The cursor has no quotes yet, since a title above a table need not balance its own.
        while preamble.skipped_lines < rules.skip_lines.max(named.is_some().into())
            && cursor.take(file, buffer)?.is_some()
        {
            preamble.skipped_lines += 1;
        }
        let delimiter = rules.csv.as_ref().and_then(|csv| csv.delimiter).or(named).or(rules.stored_delimiter);
        cursor.quotes = rules.csv.as_ref().and_then(|csv| csv.quotes(delimiter));
        preamble.header = rules.stored_header.clone().map(Vec::from);
        while rules.header
            && preamble.header.is_none()
            && let Some(record) = cursor.take(file, buffer)?
        {
            if record.len() as u64 > MAX_HEADER_SIZE {
                return Err(header_too_long(file));
            } else if !record.trim_ascii().is_empty() {
                preamble.header = Some(record);
                break;
            }
            preamble.skipped_lines += 1;
        }
        let Some(csv) = &rules.csv else { return Ok(preamble) };
        let found = CsvFile {
            quote: csv.quote,
            escape: csv.escape,
            certain_quotes: csv.quote_is_explicit,
            ..CsvFile::STANDARD
        };
        let delimiter =
            delimiter.or_else(|| sniff::header_delimiter(preamble.header.as_deref()?, &csv.names, found));
        let assumed_delimiter = delimiter.is_none() && preamble.header.is_none();
        let found = CsvFile { delimiter: delimiter.unwrap_or(found.delimiter), assumed_delimiter, ..found };
        cursor.quotes = csv.quotes(delimiter.or(csv.is_mappers.then_some(found.delimiter)));
        let rows =
            if csv.is_mappers { cursor.peek(file, SNIFFED_BYTES, SNIFFED_ROWS, buffer)? } else { Vec::new() };
        preamble.csv =
            Some(sniff::with_habits(found, preamble.header.as_deref(), rows.iter().map(Vec::as_slice)));
        Ok(preamble)
    }

    /// Describes the file for its mapper.
    pub fn describe<'a>(&'a self, file: &'a InputFile) -> File<'a> {
        File {
            name: &file.name,
            header: self.header.as_deref(),
            skipped_lines: self.skipped_lines,
            csv: self.csv,
        }
    }
}

fn header_too_long(file: &InputFile) -> Error {
    let most = ByteSize(MAX_HEADER_SIZE);
    Error::failed(format!("the header of {} is longer than the limit of {most}", file.name))
        .help("check that the file is text with line ends, or drop the line with --skip-lines, or with `skip_lines` in [input]")
}
