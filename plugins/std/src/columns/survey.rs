//! Learns the columns of an input of tables, before any of it is mapped.

use std::collections::VecDeque;

use partita_sdk::schema::File;
use partita_sdk::{Error, Result, Setup, Values};
use partita_table::InferredType;
use serde::{Deserialize, Serialize};

use super::header::file_error;
use super::markers::{SAMPLE_BYTES, SAMPLE_ROWS};
use super::{ColumnChoice, ColumnRef, Header, numbered_name};
use crate::limits::MAX_COLUMNS;

/// How many records are read to find the width of a table whose header does not show it.
const WIDTH_RECORDS: usize = 1000;
/// Only this much of a record is divided to find a width, since each field is copied.
const WIDTH_BYTES: usize = 4 << 20;
/// How many records below a title are searched for the true header.
const TITLE_RECORDS: usize = 100;

/// How a mapper divides the records of one file. The survey calls it for headers and first records, and
/// [`TableFile`](super::TableFile) for its header. Mapping does not use it for ordinary records.
pub trait Divider {
    /// The record's fields, or why it has none.
    fn fields(&mut self, record: &[u8]) -> Result<Vec<Vec<u8>>, String>;

    /// Like `fields`, for a record that may be the true header, and so may have another delimiter.
    fn fields_of_header(&mut self, record: &[u8]) -> Result<Vec<Vec<u8>>, String> {
        self.fields(record)
    }

    /// The delimiter that this record uses.
    fn delimiter(&self, record: &[u8]) -> Vec<u8>;
}

/// What a survey tells every instance of the mapper.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Notes {
    /// The input's columns: the first file's, then those that later files add. Some may have no name.
    pub names: Vec<Vec<u8>>,
    /// The first file's header, unless later files add columns.
    pub header: Option<Vec<u8>>,
    /// The first file's delimiter.
    pub delimiter: Vec<u8>,
    /// Whether each column's first rows hold numbers or times. It is empty unless the mapper guesses.
    pub null_markers: Vec<bool>,
    /// What those rows have shown of each.
    pub inferred: Vec<InferredType>,
}

impl Notes {
    /// Reads the notes from `setup`. They are empty until there has been a survey.
    pub fn of(setup: &Setup) -> Result<Self> {
        Ok(setup.notes().map(serde_json::from_slice).transpose()?.unwrap_or_default())
    }
}

/// What a survey needs to learn, and what it has learned so far.
#[derive(Debug)]
pub struct TableSurvey {
    chosen: Vec<ColumnRef>,
    in_expressions: Vec<Vec<u8>>,
    /// Whether the job needs the columns of every file, and not just those that it names.
    needs_all_files: bool,
    needs_width: bool,
    has_header: bool,
    /// The entries of `input.null`.
    nulls: Vec<Vec<u8>>,
    /// Whether a file may lack a column that the job names, as long as another has it.
    may_lack_columns: bool,
    columns: Header,
    /// What each column's fields have been, and how many more rows and bytes are to be judged.
    inferred: Vec<InferredType>,
    unjudged: (usize, usize),
    guesses: bool,
    /// Whether markers may be null in any column, and not only in those that expressions read.
    guesses_all: bool,
    /// The names of the columns in which an earlier attempt has found words.
    with_words: Vec<Vec<u8>>,
    /// `None` until a file has shown its columns.
    notes: Option<Notes>,
}

impl TableSurvey {
    pub fn new(choice: &ColumnChoice, setup: &Setup) -> Self {
        let wants = setup.wants();
        let is_whole = choice.is_whole() && (wants.text || wants.columns || wants.table);
        let guesses = choice.for_any_table || choice.names_in_expressions().next().is_some();
        let untyped = choice.table.types.columns.iter().filter(|column| column.exact.is_none());
        Self {
            guesses,
            guesses_all: choice.for_any_table,
            with_words: untyped.map(|column| column.name.clone()).collect(),
            chosen: choice.columns().cloned().collect(),
            in_expressions: choice.names_in_expressions().collect(),
            needs_all_files: (is_whole || choice.for_any_table) && setup.has_header(),
            needs_width: is_whole || choice.has_rest() || choice.for_any_table,
            has_header: setup.has_header(),
            nulls: setup.nulls(),
            may_lack_columns: choice.for_any_table,
            columns: Header::default(),
            inferred: Vec::new(),
            unjudged: if guesses { (SAMPLE_ROWS, SAMPLE_BYTES) } else { (0, 0) },
            notes: None,
        }
    }

    /// Whether there is anything to learn.
    pub fn is_needed(&self) -> bool {
        self.has_header || self.needs_width || self.guesses
    }

    /// The columns that the job seeks by name.
    pub fn names(&self) -> Vec<Vec<u8>> {
        self.chosen
            .iter()
            .filter_map(|column| Some(column.name()?.into()))
            .chain(self.in_expressions.clone())
            .collect()
    }

    /// Looks at a file, and answers whether it needs the next.
    pub fn visit(&mut self, file: &File, records: &mut Values, divider: &mut impl Divider) -> Result<bool> {
        let mut judged = Vec::new();
        while self.is_judging()
            && let Some(record) = records.next()?
        {
            self.unjudged = (self.unjudged.0 - 1, self.unjudged.1.saturating_sub(record.data.len()));
            judged.push(record.data.to_vec());
        }
        let records = &mut Records { first: judged.iter().map(Vec::as_slice).collect(), rest: records };
        let (names, delimiter) = match file.header {
            Some(text) => (self.names_in(file, text, records, divider)?, divider.delimiter(text)),
            None => {
                let Some((width, delimiter)) = widest(records, divider)? else { return Ok(true) };
                (vec![Vec::new(); width.min(MAX_COLUMNS)], delimiter)
            }
        };
        let known = self.columns.names().len();
        let header = Header::new(names);
        self.columns.extend(&header);
        let indexes = self.columns.indexes_of(&header);
        if self.guesses {
            self.inferred.resize(self.columns.names().len(), InferredType::default());
        }
        self.judge(&header, &indexes, judged.iter().filter_map(|record| divider.fields(record).ok()));
        let mut undecided = self.undecided();
        while !undecided.is_empty()
            && let Some(record) = records.rest.next()?
        {
            self.judge(&header, &indexes, divider.fields(&record.data).ok().into_iter());
            undecided.retain(|index| !self.inferred[*index].has_values());
        }
        match &mut self.notes {
            Some(notes) if self.columns.names().len() > known => notes.header = None,
            Some(_) => {}
            None => {
                self.notes = Some(Notes { header: file.header.map(Vec::from), delimiter, ..Notes::default() })
            }
        }
        Ok(self.needs_all_files || self.is_judging() || !undecided.is_empty())
    }

    /// The indexes of the columns whose markers the job must know to be null or text.
    fn guessed(&self) -> impl Iterator<Item = usize> {
        let column = |name: &Vec<u8>| {
            let text = String::from_utf8_lossy(name);
            let by_number = ColumnRef::numbered(&text).filter(|_| !self.columns.has_name(name));
            by_number.unwrap_or_else(|| ColumnRef::Name(text.into()))
        };
        let named = self.in_expressions.iter().map(column);
        let all = named.chain(self.chosen.iter().filter(|_| self.guesses_all).cloned());
        all.filter_map(|column| self.columns.find(&column).ok()).filter(|index| *index < self.inferred.len())
    }

    /// Those of them that have had nothing but nulls and markers so far.
    fn undecided(&self) -> Vec<usize> {
        self.guessed().filter(|index| !self.inferred[*index].has_values()).collect()
    }

    fn takes_markers(&self, index: usize) -> bool {
        let name = Some(self.columns.names()[index].clone()).filter(|name| !name.is_empty());
        (self.guesses_all || self.guessed().any(|guessed| guessed == index))
            && self.inferred[index].data_type().takes_markers()
            && !self.with_words.contains(
                &String::from_utf8_lossy(&name.unwrap_or_else(|| numbered_name(index))).as_bytes().to_vec(),
            )
    }

    fn is_judging(&self) -> bool {
        self.unjudged.0 > 0 && self.unjudged.1 > 0
    }

    /// Adds to the inferred types some rows of a file with this header, whose columns have these `indexes` in the input.
    fn judge(
        &mut self,
        header: &Header,
        indexes: &[Option<usize>],
        rows: impl Iterator<Item = Vec<Vec<u8>>>,
    ) {
        // A header that is repeated may start with a byte-order mark.
        let is_header = |fields: &Vec<Vec<u8>>| {
            let mut named = fields.iter().zip(header.names()).filter(|(_, name)| !name.is_empty()).peekable();
            named.peek().is_some() && named.all(|(field, name)| field.ends_with(name))
        };
        for fields in rows.filter(|fields| !is_header(fields)) {
            for (field, index) in fields.iter().zip(indexes).filter(|(field, _)| !self.nulls.contains(field))
            {
                index.iter().for_each(|&index| self.inferred[index].add_text(field));
            }
        }
    }

    /// The column names in the header `text`. It fails if a chosen column is not among them.
    fn names_in(
        &self,
        file: &File,
        text: &[u8],
        records: &mut Records,
        divider: &mut impl Divider,
    ) -> Result<Vec<Vec<u8>>> {
        let divided = divider.fields(text);
        if let Some(count) = divided.as_ref().ok().map(Vec::len).filter(|count| *count > MAX_COLUMNS) {
            return Err(file_error(
                file.name,
                format_args!("the header has {count} columns, and the limit is {MAX_COLUMNS}"),
            ));
        }
        let header = Header::new(divided.clone().unwrap_or_default());
        let lacks_a_name = !self.chosen.iter().all(|column| header.has(column));
        let is_lone = header.names().iter().filter(|name| !name.is_empty()).count() <= 1;
        if lacks_a_name || is_lone && self.chosen.iter().all(|column| column.index().is_some()) {
            self.refuse_title(file, &header, records, divider)?;
        }
        let mut names = divided.map_err(|why| file_error(file.name, why))?;
        self.chosen
            .iter()
            .filter(|column| !self.may_lack_columns || header.has(column))
            .try_for_each(|column| header.find(column).map(drop))
            .map_err(|why| file_error(file.name, why))?;
        // A delimiter at the end of each line makes no column.
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
        if named < names.len() && self.needs_width {
            names.truncate(widest_with_data(records, divider)?.max(named));
        }
        Ok(names)
    }

    /// Fails with the right `skip_lines` if `header` is a title, and the true header stands below it.
    fn refuse_title(
        &self,
        file: &File,
        header: &Header,
        records: &mut Records,
        divider: &mut impl Divider,
    ) -> Result {
        let by_name = self.chosen.iter().any(|column| column.index().is_none());
        let width = header.names().len();
        let mut skip_lines = file.skipped_lines + lines(file.header.unwrap_or_default());
        // Where columns go by number, only the file's shape can tell a title.
        let mut looks_like_title =
            width > 2 || self.chosen.iter().any(|column| column.index() >= Some(width));
        for _ in 0..TITLE_RECORDS {
            let Some(record) = records.next()? else { break };
            let below = Header::new(divider.fields_of_header(record).unwrap_or_default());
            let filled = below.names().iter().filter(|name| !name.trim_ascii().is_empty()).count();
            let is_header = match by_name {
                true => self.chosen.iter().all(|column| below.has(column)),
                false => looks_like_title && filled > 1 && filled == below.names().len(),
            };
            if is_header {
                let (line, title) =
                    (skip_lines + 1, file.header.map(partita_sdk::Datum::new).unwrap_or_default());
                let hint = format!("set input.skip_lines = {skip_lines}");
                return Err(file_error(
                    file.name,
                    format_args!("{title} is not the header, which is on line {line}: {hint}"),
                ));
            } else if !by_name && filled > 1 {
                break;
            }
            looks_like_title |= filled == 0;
            skip_lines += lines(record);
        }
        Ok(())
    }

    /// The notes for the mapper's instances, once a file has shown its columns.
    pub fn notes(&self) -> Result<Option<Vec<u8>>> {
        let Some(Notes { header, delimiter, .. }) = &self.notes else { return Ok(None) };
        for column in self.chosen.iter().filter(|_| self.has_header && self.may_lack_columns) {
            self.columns.find(column)?;
        }
        let notes = Notes {
            names: self.columns.names().to_vec(),
            header: header.clone(),
            delimiter: delimiter.clone(),
            null_markers: (0..self.inferred.len()).map(|index| self.takes_markers(index)).collect(),
            inferred: self.inferred.clone(),
        };
        serde_json::to_vec(&notes).map(Some).map_err(Error::from)
    }
}

/// A file's records, of which the first have been read already.
struct Records<'a> {
    first: VecDeque<&'a [u8]>,
    rest: &'a mut Values,
}

impl Records<'_> {
    fn next(&mut self) -> Result<Option<&[u8]>> {
        match self.first.pop_front() {
            Some(record) => Ok(Some(record)),
            None => Ok(self.rest.next()?.map(|record| record.data.bytes())),
        }
    }
}

/// How many lines a record takes.
fn lines(record: &[u8]) -> u64 {
    let ends_line =
        |&at: &usize| record[at] == b'\n' || record[at] == b'\r' && record.get(at + 1) != Some(&b'\n');
    1 + (0..record.len()).filter(ends_line).count() as u64
}

/// The most fields in any of the first records that are not blank, and the delimiter of the first.
fn widest(records: &mut Records, divider: &mut impl Divider) -> Result<Option<(usize, Vec<u8>)>> {
    let mut found: Option<(usize, Vec<u8>)> = None;
    let mut seen = 0;
    while seen < WIDTH_RECORDS
        && let Some(record) = records.next()?
    {
        let fields = divider.fields(&record[..record.len().min(WIDTH_BYTES)]).unwrap_or_default();
        if !record.trim_ascii().is_empty() {
            let (width, _) = found.get_or_insert_with(|| (1, divider.delimiter(record)));
            (*width, seen) = (fields.len().max(*width), seen + 1);
        }
    }
    Ok(found)
}

/// The most fields in any of the first records, up to the last that is not empty.
fn widest_with_data(records: &mut Records, divider: &mut impl Divider) -> Result<usize> {
    let mut width = 0;
    for _ in 0..WIDTH_RECORDS {
        let Some(record) = records.next()? else { break };
        let fields = divider.fields(&record[..record.len().min(WIDTH_BYTES)]).unwrap_or_default();
        width = width.max(fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1));
    }
    Ok(width)
}
