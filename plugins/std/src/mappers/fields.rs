//! `std.fields` maps the fields between blanks or a delimiter. It knows no quoting.

use memchr::memmem::Finder;
use partita_sdk::prelude::*;
use partita_sdk::schema::File;
use partita_table::Field;
use partita_table::notation::Verdict;

use super::is_blank;
use super::table::{Scanned, Scanner};
use crate::columns::{
    BLANK_RECORDS, COLUMNS, ColumnChoice, ColumnRef, ColumnSource, DROP, Divider, FoundColumn, KEY, Names,
    ORDER, RENAME, REPEATED_HEADERS, RepeatedHeader, Row, SELECT, Selection, TableFile, TableSurvey, VALUE,
    WHERE, Warning,
};

enum Delimiter {
    Blanks,
    Byte(u8),
    Text(Box<Finder<'static>>),
}

impl Delimiter {
    fn read(setup: &Setup) -> Result<Self> {
        Ok(match setup.option::<Option<String>>("delimiter")?.as_ref().map(String::as_bytes) {
            None => Self::Blanks,
            Some([]) => {
                return Err(Error::option("delimiter", "it is empty: leave it out to split at blanks"));
            }
            Some(br"\t") => return Err(super::unescaped_tab()),
            Some(&[byte]) => Self::Byte(byte),
            Some(text) => Self::Text(Box::new(Finder::new(text).into_owned())),
        })
    }

    /// Whether no field can hold a tab.
    fn is_tab_or_blanks(&self) -> bool {
        matches!(self, Self::Blanks | Self::Byte(b'\t'))
    }

    /// Finds the first `width` fields, and looks no further.
    #[inline(always)]
    fn split<'a>(&self, record: &'a [u8], width: usize, row: &mut Vec<Field<'a>>) {
        #[inline(always)]
        fn fill<'a>(row: &mut Vec<Field<'a>>, width: usize, mut fields: impl Iterator<Item = &'a [u8]>) {
            for _ in 0..width {
                let Some(field) = fields.next() else { break };
                row.push(Field::text(field));
            }
        }
        match self {
            Self::Blanks => fill(row, width, scan::fields(record)),
            Self::Byte(byte) => fill(row, width, scan::delimited(record, *byte)),
            Self::Text(finder) => {
                let mut start = 0;
                let fields = finder
                    .find_iter(record)
                    .chain([record.len()])
                    .map(|end| &record[std::mem::replace(&mut start, end + finder.needle().len())..end]);
                fill(row, width, fields);
            }
        }
    }
}

impl Divider for &Delimiter {
    fn fields(&mut self, record: &[u8]) -> Result<Vec<Vec<u8>>, String> {
        let mut row = Vec::new();
        self.split(record, usize::MAX, &mut row);
        Ok(row.into_iter().map(|field| field.bytes.to_vec()).collect())
    }

    fn delimiter(&self, record: &[u8]) -> Vec<u8> {
        match self {
            Delimiter::Blanks => vec![if record.contains(&b'\t') { b'\t' } else { b' ' }],
            Delimiter::Byte(byte) => vec![*byte],
            Delimiter::Text(finder) => finder.needle().to_vec(),
        }
    }
}

/// A column source whose slots are the record's fields in order.
struct FieldsSource<'a> {
    table: &'a TableFile,
    delimiter: &'a Delimiter,
    has_header: bool,
    /// How many slots the chosen columns need.
    width: usize,
}

impl ColumnSource for FieldsSource<'_> {
    fn find(&mut self, option: &str, column: &ColumnRef) -> Result<FoundColumn> {
        self.table.find(option, column).inspect(|found| self.width = self.width.max(found.slot + 1))
    }

    fn all(&mut self, _read: bool) -> Vec<FoundColumn> {
        self.table.all()
    }

    fn has(&self, name: &[u8]) -> bool {
        self.table.has(name)
    }

    fn rest(&mut self, first: FoundColumn) -> Vec<FoundColumn> {
        self.table.rest(first)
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
        self.table.header(columns, |name, text| text.extend_from_slice(name))
    }

    fn is_verbatim(&self) -> bool {
        true
    }

    fn fits_text(&self) -> bool {
        self.delimiter.is_tab_or_blanks()
    }

    fn is_ragged(&self) -> bool {
        !self.has_header
    }
}

pub struct Fields {
    delimiter: Delimiter,
    /// How many fields to look for.
    width: usize,
    /// How many fields may hold data. A record with data beyond them is rejected.
    data_width: usize,
    repeated_header: Option<RepeatedHeader>,
    /// Set where whole records are kept, and this file has its columns unlike the input's first.
    rewriter: Option<Rewriter>,
    survey: TableSurvey,
}

/// Writes a file's records with the columns of its input's first file.
struct Rewriter {
    file_indexes: Vec<usize>,
    delimiter: Vec<u8>,
}

impl Rewriter {
    fn write(&self, fields: &[Field], text: &mut Vec<u8>) {
        for &file_index in &self.file_indexes {
            text.extend_from_slice(fields.get(file_index).map_or(&[], |field| field.bytes));
            text.extend_from_slice(&self.delimiter);
        }
        text.truncate(text.len() - self.delimiter.len());
    }
}

impl Scanner for Fields {
    const ABOUT: &str = "Picks the key, value and order from fields between blanks or a delimiter";
    const OPTIONS: &[Opt] = &[
        KEY,
        VALUE,
        ORDER,
        COLUMNS,
        WHERE,
        SELECT,
        DROP,
        RENAME,
        Opt::text("delimiter", "what stands between fields (default: any run of spaces and tabs)"),
    ];

    fn choose(setup: &Setup) -> Result<ColumnChoice> {
        ColumnChoice::read_with_rest(setup)
    }

    fn new(setup: &Setup, choice: &ColumnChoice) -> Result<(Self, Selection)> {
        let delimiter = Delimiter::read(setup)?;
        let table = TableFile::new(setup, choice, &mut &delimiter)?;
        let mut source =
            FieldsSource { table: &table, delimiter: &delimiter, has_header: setup.has_header(), width: 0 };
        let selection = Selection::new(choice, setup, &mut source)?;
        let rewriter = (selection.keeps_text && !table.is_in_order())
            .then(|| Rewriter { file_indexes: table.file_indexes(), delimiter: table.delimiter.clone() });
        if matches!(delimiter, Delimiter::Blanks)
            && rewriter.is_some()
            && table.file_indexes().contains(&FoundColumn::MISSING)
        {
            return Err(Error::new(format_args!(
                "{} lacks a column that another file has, and between blanks no field can be empty: set output.format = \"csv\"",
                setup.file().unwrap_or_default()
            )));
        }
        let scanner = Self {
            width: if selection.reads_to_end || rewriter.is_some() { usize::MAX } else { source.width },
            data_width: if selection.loses_extra_fields || rewriter.is_some() {
                table.width()
            } else {
                usize::MAX
            },
            delimiter,
            repeated_header: table.repeated_header(),
            rewriter,
            survey: TableSurvey::new(choice, setup, false),
        };
        Ok((scanner, selection))
    }

    fn declare(&self, declaration: Declaration) -> Result<Declaration> {
        let delimiter = if let Delimiter::Byte(byte) = self.delimiter { Some(byte) } else { None };
        let (surveys, notes) = (self.survey.is_needed(), self.survey.notes()?);
        Ok(Declaration { delimiter, surveys, notes, ..declaration })
    }

    fn survey(&mut self, file: &File, records: &mut Values) -> Result<bool> {
        self.survey.visit(file, records, &mut &self.delimiter)
    }

    #[inline(always)]
    fn scan<'a>(&mut self, record: &'a [u8], row: &mut Row<'a>) -> Result<Scanned> {
        if is_blank(record) {
            return Ok(Scanned::PassedOver(BLANK_RECORDS));
        }
        if let Some(header) = self.repeated_header.as_ref().filter(|header| header.may_match(record))
            && header.confirm(record, |text| (&self.delimiter).fields(text).ok())?
        {
            return Ok(Scanned::PassedOver(REPEATED_HEADERS));
        }
        let start = row.fields.len();
        self.delimiter.split(record, self.width, &mut row.fields);
        let fields = &row.fields[start..];
        if fields.len() > self.data_width && fields[self.data_width..].iter().any(|field| !field.is_null()) {
            return Err(super::too_wide(fields.len(), self.data_width));
        }
        if let Some(rewriter) = &self.rewriter {
            row.text = row.arena.text(|text| rewriter.write(fields, text));
        }
        Ok(Scanned::Row)
    }
}
