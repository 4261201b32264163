//! `std.fields` maps the fields between blanks or a delimiter. It knows no quoting.

use memchr::memmem::Finder;
use partita_sdk::prelude::*;
use partita_sdk::row;
use partita_sdk::schema::File;

use super::is_blank;
use crate::columns::{
    BLANK_RECORDS, COLUMNS, ColumnChoice, ColumnRef, ColumnSource, Divider, FoundColumn, KEY, Names, ORDER,
    RepeatedHeader, Row, Selection, TableFile, TableSurvey, VALUE, WHERE,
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
    fn split(&self, record: &[u8], width: usize, row: &mut Row) {
        #[inline(always)]
        fn fill<'a>(row: &mut Row, record: &[u8], width: usize, mut fields: impl Iterator<Item = &'a [u8]>) {
            row.clear();
            for _ in 0..width {
                let Some(field) = fields.next() else { break };
                row.push_slice(record, field);
            }
        }
        match self {
            Self::Blanks => fill(row, record, width, scan::fields(record)),
            Self::Byte(byte) => fill(row, record, width, scan::delimited(record, *byte)),
            Self::Text(finder) => {
                let mut start = 0;
                let fields = finder
                    .find_iter(record)
                    .chain([record.len()])
                    .map(|end| &record[std::mem::replace(&mut start, end + finder.needle().len())..end]);
                fill(row, record, width, fields);
            }
        }
    }
}

impl Divider for &Delimiter {
    fn fields(&mut self, record: &[u8]) -> Result<Vec<Vec<u8>>, String> {
        let mut row = Row::default();
        self.split(record, usize::MAX, &mut row);
        Ok((0..row.len()).filter_map(|slot| Some(row.get(record, slot)?.text.to_vec())).collect())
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

    fn rest(&mut self, first: FoundColumn) -> Vec<FoundColumn> {
        self.table.rest(first)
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
    selection: Selection,
    /// How many fields to look for.
    width: usize,
    /// How many fields may hold data. A record with data beyond them is rejected.
    data_width: usize,
    /// Whether some key or value is a row, and so must know of a record's special bytes.
    writes_rows: bool,
    repeated_header: Option<RepeatedHeader>,
    /// Set where whole records are kept, and this file has its columns unlike the input's first.
    rewriter: Option<Rewriter>,
    row: Row,
    survey: TableSurvey,
}

/// Writes a file's records with the columns of its input's first file.
struct Rewriter {
    file_indexes: Vec<usize>,
    delimiter: Vec<u8>,
    text: Vec<u8>,
}

impl Rewriter {
    fn rewrite(&mut self, record: &[u8], row: &Row) -> &[u8] {
        self.text.clear();
        for &file_index in &self.file_indexes {
            self.text.extend_from_slice(row.get(record, file_index).map_or(&[], |field| field.text));
            self.text.extend_from_slice(&self.delimiter);
        }
        &self.text[..self.text.len() - self.delimiter.len()]
    }
}

impl Component for Fields {
    const ABOUT: &str = "Picks the key, value and order from fields between blanks or a delimiter";
    const OPTIONS: &[Opt] = &[
        KEY,
        VALUE,
        ORDER,
        COLUMNS,
        WHERE,
        Opt::text("delimiter", "what stands between fields (default: any run of spaces and tabs)"),
    ];
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        let (delimiter, choice) = (Delimiter::read(setup)?, ColumnChoice::read_with_rest(setup)?);
        let table = TableFile::new(setup, &choice, &mut &delimiter)?;
        let mut source =
            FieldsSource { table: &table, delimiter: &delimiter, has_header: setup.has_header(), width: 0 };
        let selection = Selection::new(&choice, setup, &mut source)?;
        let rewriter = (selection.keeps_text && !table.is_in_order()).then(|| Rewriter {
            file_indexes: table.file_indexes(),
            delimiter: table.delimiter.clone(),
            text: Vec::new(),
        });
        if matches!(delimiter, Delimiter::Blanks)
            && rewriter.is_some()
            && table.file_indexes().contains(&FoundColumn::MISSING)
        {
            return Err(Error::new(format_args!(
                "{} lacks a column that another file has, and between blanks no field can be empty: set output.format = \"csv\"",
                setup.file().unwrap_or_default()
            )));
        }
        Ok(Self {
            width: if selection.reads_to_end || rewriter.is_some() { usize::MAX } else { source.width },
            data_width: if selection.loses_extra_fields || rewriter.is_some() {
                table.width()
            } else {
                usize::MAX
            },
            writes_rows: selection.writes_rows(),
            delimiter,
            selection,
            repeated_header: table.repeated_header(),
            rewriter,
            row: Row::new(setup),
            survey: TableSurvey::new(&choice, setup),
        })
    }

    fn declare(&self) -> Result<Declaration> {
        let delimiter = if let Delimiter::Byte(byte) = self.delimiter { Some(byte) } else { None };
        let (surveys, notes) = (self.survey.is_needed(), self.survey.notes()?);
        Ok(Declaration { delimiter, surveys, notes, ..self.selection.declaration() })
    }

    fn survey(&mut self, file: &File, records: &mut Values) -> Result<bool> {
        self.survey.visit(file, records, &mut &self.delimiter)
    }
}

impl Mapper for Fields {
    #[inline]
    fn map(&mut self, record: Record, out: &mut Output) -> Result {
        if is_blank(&record) {
            return out.count(BLANK_RECORDS, 1);
        }
        if let Some(header) = self.repeated_header.as_ref().filter(|header| header.may_match(&record))
            && header.confirm(&record, |text| (&self.delimiter).fields(text).ok(), out)?
        {
            return Ok(());
        }
        let row = &mut self.row;
        self.delimiter.split(&record, self.width, row);
        row.has_special = self.writes_rows && scan::contains(&record, row::SPECIAL);
        if (self.data_width..row.len())
            .any(|slot| row.get(&record, slot).is_some_and(|field| !field.is_null()))
        {
            return Err(super::too_wide(row.len(), self.data_width));
        }
        let text = self.rewriter.as_mut().map_or(&*record, |rewriter| rewriter.rewrite(&record, row));
        self.selection.emit(&record, text, row, out)
    }

    fn finish(&mut self, out: &mut Output) -> Result {
        self.selection.finish(out)
    }
}
