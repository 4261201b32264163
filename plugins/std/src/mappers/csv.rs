//! `std.csv` maps the columns of CSV records. It rejects a record whose fields may have been misread.

use std::collections::HashMap;

use partita_csv::sniff::{self, USUAL_DELIMITERS};
use partita_csv::{CsvFile, Malformed, Splitter};
use partita_sdk::prelude::*;
use partita_sdk::schema::File;
use partita_table::notation::Verdict;
use partita_table::{Arena, Field, InferredType};

use super::table::{Scanned, Scanner};
use crate::columns::{
    BLANK_RECORDS, COLUMNS, ColumnChoice, ColumnRef, ColumnSource, DROP, Divider, FoundColumn, KEY, Names,
    ORDER, RENAME, REPEATED_HEADERS, RepeatedHeader, Row, SELECT, Selection, TableFile, TableSurvey, VALUE,
    WHERE, Warning,
};

pub const DELIMITER: Opt =
    Opt::text("delimiter", "one character (default: the comma, semicolon, tab or | that fits the header)");

pub struct Csv {
    splitter: Splitter,
    /// The index in the file of each slot's column.
    indexes: Vec<usize>,
    /// How many of a record's first fields the job looks at.
    fields_read: usize,
    /// How many fields the header has, or `usize::MAX` if there is no header.
    header_width: usize,
    /// How many fields may hold data. A record with data beyond them is rejected.
    data_width: usize,
    repeated_header: Option<RepeatedHeader>,
    /// Set where whole records are kept, and this file writes them unlike the input's first.
    rewriter: Option<Rewriter>,
    /// Whether the selection takes each record in the row form.
    gives_rows: bool,
    /// Whether the input keeps a quoted line break inside its record.
    format_is_csv: bool,
    /// Whether a record of empty fields is a row of nulls, and not blank.
    keeps_empty_rows: bool,
    /// Whether `""` is a row, as it is in a table of one column, where an empty line would be none.
    keeps_lone_null: bool,
    /// For each field of a record, whether `""` is the empty string there, and not null.
    empty_strings: Vec<bool>,
    options: Options,
    survey: TableSurvey,
}

#[derive(Clone, Copy)]
struct Options {
    delimiter: Option<u8>,
    /// `None` leaves it to each file's header.
    trim: Option<bool>,
}

impl Options {
    fn read(setup: &Setup, trims_by_default: bool) -> Result<Self> {
        let delimiter = match setup.option::<Option<String>>("delimiter")?.as_ref().map(String::as_bytes) {
            None => None,
            Some(&[byte]) if !b"\"\\\r\n\0".contains(&byte) => Some(byte),
            Some(br"\t") => return Err(super::unescaped_tab()),
            Some(_) => {
                let message = r#"give one ASCII character, such as ";" or "\t", but no quote or backslash"#;
                return Err(Error::option("delimiter", message));
            }
        };
        Ok(Self {
            delimiter,
            trim: setup.option::<Option<bool>>("trim")?.or(trims_by_default.then_some(true)),
        })
    }

    /// The divider for a file of this dialect, or for standard CSV if the host gave none.
    fn divider(self, file: Option<CsvFile>, header: Option<&[u8]>, names: Vec<Vec<u8>>) -> CsvDivider {
        let standard = CsvFile { delimiter: self.delimiter.unwrap_or(b','), ..CsvFile::STANDARD };
        let file = file.unwrap_or(standard);
        let trims = self.trim.unwrap_or_else(|| header.is_some_and(|header| sniff::is_padded(header, file)));
        CsvDivider { splitter: Splitter::new(file, trims), options: self, names }
    }
}

struct CsvDivider {
    splitter: Splitter,
    options: Options,
    /// The columns that the job seeks by name.
    names: Vec<Vec<u8>>,
}

impl Divider for CsvDivider {
    fn fields(&mut self, record: &[u8]) -> Result<Vec<Vec<u8>>, String> {
        self.splitter.values(record).map_err(|why| format!("the header is not CSV: {why}"))
    }

    fn fields_of_header(&mut self, record: &[u8]) -> Result<Vec<Vec<u8>>, String> {
        let file = self.splitter.file();
        let delimiter = self.options.delimiter.or_else(|| sniff::header_delimiter(record, &self.names, file));
        let file = CsvFile { delimiter: delimiter.unwrap_or(file.delimiter), ..file };
        self.options.divider(Some(file), Some(record), Vec::new()).fields(record)
    }

    #[inline]
    fn visit(&mut self, record: &[u8], mut each: impl FnMut(usize, &[u8])) -> bool {
        let (splitter, mut value) = (&mut self.splitter, Vec::new());
        let count = splitter.split(record).map_or(0, |()| splitter.count());
        (0..count).fold(true, |are_quoted, index| {
            let field = splitter.field(record, index);
            if field.has_escapes {
                value.clear();
                splitter.unquote(&record[field.text.clone()], &mut value);
            }
            each(index, if field.has_escapes { &value } else { &record[field.text] });
            // A delimiter at the end of each line makes no field.
            are_quoted
                && (field.quoted || index > 0 && index + 1 == count && splitter.file().trailing_delimiter)
        })
    }

    fn delimiter(&self, _record: &[u8]) -> Vec<u8> {
        vec![self.splitter.file().delimiter]
    }
}

/// Gives a slot to each column that is read, so that the others cost nothing.
struct CsvSource<'a> {
    table: &'a TableFile,
    slots: HashMap<usize, usize>,
    indexes: Vec<usize>,
    /// Whether a whole record can be turned into its row in one pass.
    gives_rows: bool,
}

impl CsvSource<'_> {
    fn with_slot(&mut self, found: FoundColumn) -> FoundColumn {
        let slot = *self.slots.entry(found.slot).or_insert(self.indexes.len());
        self.indexes.extend((slot == self.indexes.len()).then_some(found.slot));
        FoundColumn { slot, ..found }
    }
}

impl ColumnSource for CsvSource<'_> {
    fn find(&mut self, option: &str, column: &ColumnRef) -> Result<FoundColumn> {
        Ok(self.with_slot(self.table.find(option, column)?))
    }

    fn all(&mut self, read: bool) -> Vec<FoundColumn> {
        self.table.all().into_iter().map(|found| if read { self.with_slot(found) } else { found }).collect()
    }

    fn records_are_rows(&self) -> bool {
        self.gives_rows
    }

    fn has(&self, name: &[u8]) -> bool {
        self.table.has(name)
    }

    fn sampled(&self) -> Vec<(Vec<u8>, InferredType)> {
        self.table.sampled()
    }

    fn verdicts(&self) -> Vec<(Vec<u8>, Verdict)> {
        self.table.verdicts()
    }

    fn warnings(&self) -> Vec<Warning> {
        self.table.warnings.clone()
    }

    fn names(&self) -> Names {
        self.table.names()
    }

    fn header(&self, columns: Option<&[FoundColumn]>) -> Vec<u8> {
        let delimiter = self.table.delimiter.first().copied().unwrap_or(b',');
        self.table.header(columns, |name, text| partita_csv::write_field(name, delimiter, b'"', text))
    }
}

/// Writes a file's records with the columns and the delimiter of its input's first file.
struct Rewriter {
    file_indexes: Vec<usize>,
    delimiter: u8,
    text: Vec<u8>,
}

impl Rewriter {
    fn rewrite(&mut self, record: &[u8], splitter: &Splitter) -> Result<&[u8]> {
        self.text.clear();
        for &file_index in &self.file_indexes {
            if file_index < splitter.count() {
                let written = &record[splitter.written(file_index)];
                match splitter.file().quote {
                    _ if splitter.field(record, file_index).quoted || !written.contains(&self.delimiter) => {
                        self.text.extend_from_slice(written);
                    }
                    Some(quote) => partita_csv::write_field(written, self.delimiter, quote, &mut self.text),
                    None => {
                        let (number, delimiter) = (file_index + 1, char::from(self.delimiter));
                        return Err(Error::reject(format_args!(
                            "field {number} holds {delimiter:?}, the delimiter of the input's first file, and there are no quotes"
                        )));
                    }
                }
            }
            self.text.push(self.delimiter);
        }
        self.text.pop();
        Ok(&self.text)
    }
}

/// Rejects a record whose first field may well end at another delimiter, as that of `a;1,50` does.
fn expect_commas(record: &[u8]) -> Result {
    match record.iter().find(|&&byte| byte == b'"' || byte != b'|' && USUAL_DELIMITERS.contains(&byte)) {
        Some(&other @ (b';' | b'\t')) if !super::is_blank(record) => Err(Error::reject(format_args!(
            r#"no header shows the delimiter, and it may not be a comma: pass --delimiter, or set `delimiter`, to {:?} or ",""#,
            char::from(other).to_string()
        ))),
        _ => Ok(()),
    }
}

#[inline(never)]
fn unquoted<'a>(splitter: &Splitter, written: &[u8], arena: &'a Arena) -> &'a [u8] {
    arena.text(|value| splitter.unquote(written, value))
}

impl Csv {
    #[cold]
    fn reject_malformed(&self, malformed: Malformed) -> Error {
        match malformed {
            Malformed::Unclosed(_) if !self.format_is_csv => Error::reject(format_args!(
                r#"{malformed}: if it holds a line break, leave out input.format = "lines""#
            )),
            _ => Error::reject(malformed),
        }
    }

    /// Looks at every field of a record that may have been misread. Gives whether it holds anything.
    #[inline(never)]
    fn check(&mut self, record: &[u8]) -> Result<bool> {
        self.splitter.split(record).map_err(|malformed| self.reject_malformed(malformed))?;
        let is_row = self.keeps_empty_rows && self.splitter.count() == self.header_width
            || self.keeps_lone_null && record == br#""""#;
        if !is_row && (self.splitter.is_empty_from(record, 0) || super::is_blank(record)) {
            return Ok(false);
        }
        if self.splitter.count() > self.data_width {
            self.check_width(record)?;
        }
        if self.splitter.has_special()
            && !self.splitter.file().certain_quotes
            && self.splitter.may_be_several_rows(record)
        {
            return Err(Error::reject(
                r#"a quote joins several lines, each of which is a whole row by itself. If quotes are ordinary text in this file, set `quote = ""` in [input], or pass --set input.quote=; if this is one row, set `quote = '"'`, or pass --set 'input.quote="'"#,
            ));
        }
        Ok(true)
    }

    /// Rejects a record that is wider than its table, unless the extra fields are empty. Beyond the header,
    /// even empty ones pass only if the file has trailing delimiters.
    #[cold]
    fn check_width(&self, record: &[u8]) -> Result {
        let (count, file) = (self.splitter.count(), self.splitter.file());
        if count > self.header_width
            && !(file.trailing_delimiter && self.splitter.is_empty_from(record, self.header_width))
        {
            return Err(Error::reject(format_args!(
                "the record has {count} fields and the header only {}: a field that holds {:?} needs quotes",
                self.header_width,
                char::from(file.delimiter)
            )));
        }
        if self.splitter.is_empty_from(record, self.data_width) {
            Ok(())
        } else {
            Err(super::too_wide(count, self.data_width))
        }
    }
}

impl Scanner for Csv {
    const ABOUT: &str = "Picks the key, value and order from the columns of a CSV file";
    const OPTIONS: &[Opt] = &[
        KEY,
        VALUE,
        ORDER,
        COLUMNS,
        WHERE,
        SELECT,
        DROP,
        RENAME,
        DELIMITER,
        Opt::boolean("trim", "whether spaces around a field without quotes are dropped (default: true)"),
    ];

    fn new(setup: &Setup, choice: &ColumnChoice) -> Result<(Self, Selection)> {
        let options = Options::read(setup, !choice.for_any_table)?;
        let mut divider = options.divider(setup.csv(), setup.header(), Vec::new());
        let table = TableFile::new(setup, choice, &mut divider)?;
        // Where every field has quotes, so has a null. In a table of one column, it needs them to be a row at all.
        let quotes_nulls =
            table.quotes_all && setup.header().is_none_or(|header| divider.visit(header, |_, _| ()));
        let (splitter, has_empty_strings) =
            (divider.splitter, choice.for_any_table && !quotes_nulls && table.width() > 1);
        let mut source = CsvSource {
            table: &table,
            slots: HashMap::new(),
            indexes: Vec::new(),
            gives_rows: choice.for_any_table && !splitter.trims() && table.is_in_order(),
        };
        let selection = Selection::new(choice, setup, &mut source)?;
        let header_width = table.header_width().unwrap_or(usize::MAX);
        let delimiter = table.delimiter.first().copied().unwrap_or(splitter.file().delimiter);
        let differs = || !table.is_in_order() || delimiter != splitter.file().delimiter;
        let rewriter = (selection.keeps_text && differs()).then(|| Rewriter {
            file_indexes: table.file_indexes(),
            delimiter,
            text: Vec::new(),
        });
        let scanner = Self {
            splitter,
            fields_read: match rewriter {
                Some(_) => usize::MAX,
                None if selection.takes_rows => usize::MAX,
                None => source.indexes.iter().filter_map(|index| index.checked_add(1)).max().unwrap_or(0),
            },
            indexes: source.indexes,
            header_width,
            data_width: if selection.loses_extra_fields || rewriter.is_some() {
                table.width()
            } else {
                header_width
            },
            gives_rows: selection.takes_rows,
            repeated_header: table.repeated_header().filter(|_| !choice.table.machine_written),
            keeps_empty_rows: choice.table.machine_written,
            empty_strings: if has_empty_strings {
                table.text_fields(|name| choice.is_string(name))
            } else {
                Vec::new()
            },
            keeps_lone_null: choice.for_any_table && header_width == 1,
            rewriter,
            format_is_csv: setup.is_csv(),
            options,
            survey: TableSurvey::new(choice, setup, true),
        };
        Ok((scanner, selection))
    }

    fn declare(&self, declaration: Declaration) -> Result<Declaration> {
        Ok(Declaration {
            reads_csv: true,
            delimiter: self.options.delimiter,
            names: self.survey.names(),
            surveys: self.survey.is_needed(),
            notes: self.survey.notes()?,
            ..declaration
        })
    }

    fn survey(&mut self, file: &File, records: &mut Values) -> Result<bool> {
        let mut divider = self.options.divider(file.csv, file.header, self.survey.names());
        self.survey.visit(file, records, &mut divider)
    }

    #[inline(always)]
    fn scan<'a>(&mut self, record: &'a [u8], row: &mut Row<'a>) -> Result<Scanned> {
        let file = self.splitter.file();
        if file.assumed_delimiter {
            expect_commas(record)?;
        }
        if let Some(header) = self.repeated_header.as_ref().filter(|header| header.may_match(record))
            && header.confirm(record, |text| self.splitter.values(text).ok())?
        {
            return Ok(Scanned::PassedOver(REPEATED_HEADERS));
        }
        self.splitter
            .split_first(record, self.fields_read)
            .map_err(|malformed| self.reject_malformed(malformed))?;
        let is_filler =
            |byte: &u8| byte.is_ascii_whitespace() || *byte == file.delimiter || Some(*byte) == file.quote;
        let is_doubtful = record.iter().all(is_filler)
            || self.splitter.count() > self.data_width
            || self.splitter.has_special() && !file.certain_quotes;
        if is_doubtful && !self.check(record)? {
            return Ok(Scanned::PassedOver(BLANK_RECORDS));
        }
        let Self { splitter, indexes, empty_strings, .. } = self;
        // A field that is pushed goes through the stack, and its copy from there stalls. That costs up to a twentieth of a job.
        row.fields.extend(indexes.iter().map(|&index| {
            if index >= splitter.count() {
                return Field::MISSING;
            }
            let field = splitter.field(record, index);
            match &record[field.text] {
                text if field.has_escapes => Field::text(unquoted(splitter, text, row.arena)),
                [] if field.quoted && empty_strings.get(index) == Some(&true) => Field::string(&[]),
                text => Field::text(text),
            }
        }));
        if let Some(rewriter) = &mut self.rewriter {
            row.text = row.arena.copy(rewriter.rewrite(record, splitter)?);
        }
        if self.gives_rows {
            row.text = row.arena.text(|as_row| {
                splitter.append_row(record, empty_strings, as_row);
                // Any fields beyond the table's are empty, and so are those that the record lacks.
                as_row.resize(
                    (as_row.len() + self.data_width).saturating_sub(splitter.count()),
                    partita_sdk::row::TAB,
                );
            });
        }
        Ok(Scanned::Row)
    }
}
