//! Learns the columns of an input of tables, before any of it is mapped.

use partita_sdk::schema::File;
use partita_sdk::{Error, Result, Setup, Values};
use partita_table::InferredType;
use partita_table::notation::Verdict;
use serde::{Deserialize, Serialize};

use super::first_records::FirstRecords;
use super::header::file_error;
use super::header_checks::FileStart;
use super::judge::{FileFields, Judge};
use super::{ColumnChoice, ColumnRef, Divider, Header, Renames, Warning, numbered_name};
use crate::limits::MAX_COLUMNS;

/// How many records are read to find the width of a table whose header does not show it.
const WIDTH_RECORDS: usize = 1000;

type NamesAndDelimiter = (Vec<Vec<u8>>, Vec<u8>);

/// What a survey tells every instance of the mapper.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Notes {
    /// The input's columns: the first file's, then those that later files add. Some may have no name.
    pub names: Vec<Vec<u8>>,
    /// The first file's header, unless later files add columns or the job renames any.
    pub header: Option<Vec<u8>>,
    /// The first file's delimiter.
    pub delimiter: Vec<u8>,
    /// Whether each column's first rows hold numbers or times. It is empty unless the mapper guesses.
    pub null_markers: Vec<bool>,
    /// What those rows have shown of each, and how to read it if it has another notation.
    pub inferred: Vec<InferredType>,
    pub verdicts: Vec<Option<Verdict>>,
    /// What is to be said of the columns that have strays.
    pub warnings: Vec<Warning>,
    /// Whether those rows have had every field in quotes, where their header has.
    pub quotes_all: bool,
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
    renames: Renames,
    /// The text of `where`.
    condition: String,
    /// Whether the job needs the columns of every file, and not just those that it names.
    needs_all_files: bool,
    needs_width: bool,
    has_header: bool,
    /// Whether `has_header` is only a default, which each file must bear out.
    doubts_header: bool,
    /// The entries of `input.null`.
    nulls: Vec<Vec<u8>>,
    /// Whether the mapper reads any table. A file may then lack a column that another has, and markers may be null in any column.
    for_any_table: bool,
    /// Whether the job may need the values of columns that it does not name.
    needs_all_values: bool,
    columns: Header,
    /// It is there if the mapper guesses what its columns hold.
    judge: Option<Judge>,
    /// The names of the columns in which an earlier attempt has found words.
    with_words: Vec<Vec<u8>>,
    /// `None` until a file has shown its columns.
    notes: Option<Notes>,
}

impl TableSurvey {
    /// The survey of a mapper whose files are CSV, or have fields of another kind.
    pub fn new(choice: &ColumnChoice, setup: &Setup, is_csv: bool) -> Self {
        let (wants, table) = (setup.wants(), &choice.table);
        let is_whole = choice.is_whole() && (wants.text || wants.columns || wants.table);
        let guesses = choice.for_any_table || choice.names_in_expressions().next().is_some();
        let untyped = table.types.columns.iter().filter(|column| column.exact.is_none());
        let with_words = Vec::from_iter(untyped.map(|column| column.name.clone()));
        Self {
            judge: guesses.then(|| Judge::new(!with_words.is_empty())),
            with_words,
            for_any_table: choice.for_any_table,
            needs_all_values: choice.for_any_table && (table.uses.stores_types || choice.has_plugin_mapper),
            chosen: choice.columns().cloned().collect(),
            in_expressions: choice.names_in_expressions().collect(),
            renames: choice.renames.clone(),
            condition: choice.formulas.condition.iter().map(|formula| &*formula.parsed.text).collect(),
            needs_all_files: (is_whole || choice.for_any_table) && setup.has_header(),
            needs_width: is_whole
                || choice.has_rest()
                || choice.for_any_table
                || !choice.renames.0.is_empty(),
            has_header: setup.has_header(),
            doubts_header: is_csv && !table.header_is_known,
            nulls: setup.nulls(),
            columns: Header::default(),
            notes: None,
        }
    }

    /// Whether there is anything to learn.
    pub fn is_needed(&self) -> bool {
        self.has_header || self.doubts_header || self.needs_width || self.judge.is_some()
    }

    /// The columns that the job seeks by name.
    pub fn names(&self) -> Vec<Vec<u8>> {
        let chosen = self.chosen.iter().filter_map(|column| Some(column.name()?.into()));
        chosen
            .chain(self.in_expressions.clone())
            .chain(self.renames.0.keys().cloned().map(Vec::from))
            .collect()
    }

    /// Looks at a file, and answers whether it needs the next.
    pub fn visit(&mut self, file: &File, records: &mut Values, divider: &mut impl Divider) -> Result<bool> {
        let mut records = FirstRecords::new(records);
        let start = &mut FileStart { file, records: &mut records, divider, nulls: &self.nulls };
        let (names, delimiter) = match file.header {
            Some(text) => (self.names_in(text, start)?, start.divider.delimiter(text)),
            None if let Some(found) = self.unnamed_columns(start)? => found,
            None => return Ok(true),
        };
        let (known, header) = (self.columns.names().len(), Header::new(names));
        self.columns.extend(&header);
        match &mut self.notes {
            Some(notes) if self.columns.names().len() > known => notes.header = None,
            Some(_) => {}
            None => {
                let header = file.header.filter(|_| self.renames.0.is_empty()).map(Vec::from);
                self.notes = Some(Notes { header, delimiter, ..Notes::default() })
            }
        }
        let (guessed, width) = (Vec::from_iter(self.guessed()), self.columns.names().len());
        let needs = [guessed.clone(), if self.needs_all_values { (0..width).collect() } else { guessed }];
        let Some(judge) = &mut self.judge else { return Ok(self.needs_all_files) };
        let fields = FileFields { divider, indexes: &self.columns.indexes_of(&header), nulls: &self.nulls };
        judge.visit(file, records, fields, (width, &needs))?;
        Ok(self.needs_all_files || judge.is_open(&needs))
    }

    /// The indexes of the columns whose markers the job must know to be null or text.
    fn guessed(&self) -> impl Iterator<Item = usize> {
        let named = self.in_expressions.iter().map(|name| {
            let text = String::from_utf8_lossy(name);
            let by_number = ColumnRef::numbered(&text).filter(|_| !self.columns.has_name(name));
            by_number.unwrap_or_else(|| ColumnRef::Name(text.into()))
        });
        let all = named.chain(self.chosen.iter().filter(|_| self.for_any_table).cloned());
        all.filter_map(|column| self.columns.find(&column).ok())
            .filter(|index| *index < self.columns.names().len())
    }

    /// The columns of a file with no header, unless it is blank.
    fn unnamed_columns(&self, start: &mut FileStart<impl Divider>) -> Result<Option<NamesAndDelimiter>> {
        if self.doubts_header && !self.has_header {
            start.refuse_header_as_row()?;
        }
        let FileStart { records, divider, file, .. } = start;
        let Some(delimiter) = records.rows(1, |record| divider.delimiter(record))?.pop() else {
            return Ok(None);
        };
        let widths =
            records.rows(WIDTH_RECORDS, |record| divider.fields(record).map_or(1, |fields| fields.len()))?;
        let names = vec![Vec::new(); widths.into_iter().fold(1, usize::max).min(MAX_COLUMNS)];
        Ok(Some((self.renames.apply(names).map_err(|why| file_error(file.name, why))?, delimiter)))
    }

    /// The column names in the header `text`. It fails if a chosen column is not among them.
    fn names_in(&self, text: &[u8], start: &mut FileStart<impl Divider>) -> Result<Vec<Vec<u8>>> {
        let (divided, fail) = (start.divider.fields(text), |why: String| file_error(start.file.name, why));
        let own = divided.clone().unwrap_or_default();
        if own.len() > MAX_COLUMNS {
            return Err(fail(format!(
                "the header has {} columns, and the limit is {MAX_COLUMNS}",
                own.len()
            )));
        }
        let (file, header) = (start.file.name, Header::new(self.renames.apply(own.clone()).map_err(fail)?));
        let lacks_a_name = !self.chosen.iter().all(|column| header.has(column));
        let is_lone = own.iter().filter(|name| !name.is_empty()).count() <= 1;
        if lacks_a_name || is_lone && self.chosen.iter().all(|column| column.index().is_some()) {
            start.refuse_title(&header, &self.chosen)?;
        }
        let own_header = Header::new(own.clone());
        if self.doubts_header && !self.names().iter().any(|name| own_header.has_name(name)) {
            start.refuse_metadata(&own)?;
            start.refuse_row_as_header(&own)?;
        }
        divided.map_err(|why| file_error(file, why))?;
        for column in self.chosen.iter().filter(|column| !self.for_any_table || header.has(column)) {
            header.find(column).map_err(|why| file_error(file, why))?;
        }
        // A delimiter at the end of each line makes no column.
        let mut names = header.names().to_vec();
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
        if named < names.len() && self.needs_width {
            let with_data = |fields: Vec<Vec<u8>>| {
                fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
            };
            let widths = start
                .records
                .rows(WIDTH_RECORDS, |record| start.divider.fields(record).map_or(0, with_data))?;
            names.truncate(widths.into_iter().fold(named, usize::max));
        }
        Ok(names)
    }

    /// The notes for the mapper's instances, once a file has shown its columns.
    pub fn notes(&self) -> Result<Option<Vec<u8>>> {
        let Some(Notes { header, delimiter, .. }) = &self.notes else { return Ok(None) };
        for column in self.chosen.iter().filter(|_| self.has_header && self.for_any_table) {
            self.columns.find(column)?;
        }
        let names = self.columns.names().to_vec();
        let mut notes =
            Notes { names, header: header.clone(), delimiter: delimiter.clone(), ..Notes::default() };
        if let Some(judge) = &self.judge {
            (notes.inferred, notes.verdicts, notes.quotes_all) =
                (judge.inferred(), judge.verdicts(), judge.quotes_all);
            let guessed = Vec::from_iter(self.guessed());
            let name_of = |index| {
                Some(Vec::clone(&self.columns.names()[index]))
                    .filter(|name| !name.is_empty())
                    .unwrap_or(numbered_name(index))
            };
            for index in 0..notes.names.len() {
                let name = &name_of(index);
                let is_guessed = self.for_any_table || guessed.contains(&index);
                let has_words =
                    self.with_words.iter().any(|own| own == String::from_utf8_lossy(name).as_bytes());
                notes
                    .null_markers
                    .push(is_guessed && notes.inferred[index].data_type().takes_markers() && !has_words);
                notes.warnings.extend(
                    is_guessed.then(|| judge.warning(index, name, notes.verdicts[index].as_ref())).flatten(),
                );
            }
            notes.warnings.extend(judge.totals_warning(name_of, &self.condition));
        }
        serde_json::to_vec(&notes).map(Some).map_err(Error::from)
    }
}
