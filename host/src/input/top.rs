//! The top of a file: the lines to skip, the header, and for CSV how the file is written.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;

use partita_csv::sniff::{self, USUAL_DELIMITERS};
use partita_csv::{CsvFile, Quotes};
use partita_sdk::Declaration;
use partita_sdk::schema::File;
use serde::{Deserialize, Serialize};

use super::buffer::Buffer;
use super::cursor::Cursor;
use super::file::InputFile;
use super::stored::Tally;
use crate::error::Result;
use crate::job::{Format, Input};

/// A CSV file's habits are judged by at most this many rows, which start in this many bytes.
const SNIFFED_ROWS: usize = 100;
const SNIFFED_BYTES: u64 = 16 << 10;
const PREVIEW_BLOCK_BYTES: usize = 64 << 10;

/// What a job and its mapper say about an input of CSV.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CsvRules {
    /// Whether the input's format is CSV. A mapper may also read CSV from single lines.
    is_format: bool,
    /// Whether the mapper takes its fields by these rules, and so needs one delimiter.
    is_mappers: bool,
    delimiter: Option<u8>,
    /// The columns that the mapper seeks by name.
    names: Vec<Vec<u8>>,
    quote: Option<u8>,
    states_quote: bool,
    escape: Option<u8>,
}

impl CsvRules {
    /// The rules of an input whose mapper has declared this, if it is read as CSV at all.
    pub fn of(input: &Input, mapper: Option<&Declaration>) -> Option<Self> {
        let is_format = input.format == Some(Format::Csv);
        let is_mappers = mapper.is_some_and(|mapper| mapper.reads_csv);
        (is_format || is_mappers).then(|| Self {
            is_format,
            is_mappers,
            delimiter: mapper.and_then(|mapper| mapper.delimiter),
            names: mapper.map(|mapper| mapper.names.clone()).unwrap_or_default(),
            quote: input.quote,
            states_quote: input.states_quote,
            escape: input.escape,
        })
    }

    /// Whether a record may go on after a line end.
    pub(super) fn joins_lines(&self) -> bool {
        self.is_format && self.quote.is_some()
    }

    /// Until the delimiter is known, a quote opens a field after any of the usual ones.
    fn quotes(&self, delimiter: Option<u8>) -> Option<Quotes> {
        let delimiters = delimiter.map_or(USUAL_DELIMITERS, |delimiter| [delimiter; 4]);
        Some(Quotes::new(delimiters, self.quote.filter(|_| self.is_format)?, self.escape))
    }
}

/// What the top of a file shows.
#[derive(Debug, Default)]
pub struct Top {
    /// Its header record.
    pub header: Option<Vec<u8>>,
    /// How many lines stand above that, or above the first record.
    skipped_lines: u64,
    csv: Option<CsvFile>,
}

impl Top {
    /// Takes `cursor` from a file's start to its first record, and gives it the file's quotes.
    pub(super) fn read(cursor: &mut Cursor, file: &InputFile, buffer: &mut Buffer) -> Result<Self> {
        let (rules, mut top) = (&file.rules, Self::default());
        let first_line = if rules.csv.is_some() { cursor.peek(file, 1, 1, buffer)?.pop() } else { None };
        let named = first_line.as_deref().and_then(sniff::named_delimiter);
        // The cursor has no quotes yet, since a title above a table need not balance its own.
        while top.skipped_lines < rules.skip_lines.max(named.is_some().into())
            && cursor.take(file, buffer)?.is_some()
        {
            top.skipped_lines += 1;
        }
        let delimiter = rules.csv.as_ref().and_then(|csv| csv.delimiter).or(named);
        cursor.quotes = rules.csv.as_ref().and_then(|csv| csv.quotes(delimiter));
        while rules.header
            && let Some(record) = cursor.take(file, buffer)?
        {
            if !record.trim_ascii().is_empty() {
                top.header = Some(record);
                break;
            }
            top.skipped_lines += 1;
        }
        let Some(csv) = &rules.csv else { return Ok(top) };
        let found = CsvFile {
            quote: csv.quote,
            escape: csv.escape,
            certain_quotes: csv.states_quote,
            ..CsvFile::STANDARD
        };
        let delimiter =
            delimiter.or_else(|| sniff::header_delimiter(top.header.as_deref()?, &csv.names, found));
        let assumed_delimiter = delimiter.is_none() && top.header.is_none();
        let found = CsvFile { delimiter: delimiter.unwrap_or(found.delimiter), assumed_delimiter, ..found };
        cursor.quotes = csv.quotes(delimiter.or(csv.is_mappers.then_some(found.delimiter)));
        let rows =
            if csv.is_mappers { cursor.peek(file, SNIFFED_BYTES, SNIFFED_ROWS, buffer)? } else { Vec::new() };
        top.csv = Some(sniff::with_habits(found, top.header.as_deref(), rows.iter().map(Vec::as_slice)));
        Ok(top)
    }

    /// The file as a mapper is told of it.
    pub fn describe<'a>(&'a self, file: &'a InputFile) -> File<'a> {
        File {
            name: &file.name,
            header: self.header.as_deref(),
            skipped_lines: self.skipped_lines,
            csv: self.csv,
        }
    }
}

/// Reads a file from its start before the run does. A pipe loses nothing by this.
pub struct Preview<'a> {
    /// What its top shows.
    pub top: Top,
    file: &'a InputFile,
    cursor: Cursor,
    buffer: Buffer,
    /// The latest block, and each of its records that is still to come.
    text: Vec<u8>,
    records: VecDeque<Range<usize>>,
}

impl<'a> Preview<'a> {
    /// Opens a file, and reads its top. What is read of a pipe may wait in `temp`.
    pub fn open(file: &'a InputFile, temp: Option<&Path>) -> Result<Self> {
        temp.into_iter().for_each(|temp| file.keep_peeked_in(temp));
        let mut cursor = Cursor::at_start(file, file.text(&Tally::default(), true)?);
        let mut buffer = Buffer::new(PREVIEW_BLOCK_BYTES, 0);
        let top = Top::read(&mut cursor, file, &mut buffer)?;
        Ok(Self { top, file, cursor, buffer, text: Vec::new(), records: VecDeque::new() })
    }

    /// The next record.
    pub fn next_record(&mut self) -> Result<Option<&[u8]>> {
        if self.records.is_empty()
            && let Some(cut) = self.cursor.read(self.file, u64::MAX, &mut self.buffer)?
        {
            let block = self.buffer.newest(cut);
            block.padded()[..cut.len].clone_into(&mut self.text);
            self.records.extend(block.records().map(|(record, offset)| {
                let start = (offset - cut.offset) as usize;
                start..start + record.len()
            }));
            self.buffer.discard();
        }
        Ok(self.records.pop_front().map(|range| &self.text[range]))
    }
}
