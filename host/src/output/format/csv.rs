//! CSV as RFC 4180 has it, with LF line ends. A null is an empty field, and the empty string is `""`.

use partita_csv::{CsvFile, Splitter};
use partita_job::Write;
use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_sdk::row::{self, STRING_MARK, TAB};
use partita_sdk::{Form, scan};
use partita_table::bytes;

use super::{OutputSchema, Record, RowFormat};

pub struct Csv {
    delimiter: u8,
    is_binary: Vec<bool>,
    /// The number of columns, if a record is one row that has no binary column.
    row_width: Option<usize>,
}

impl Csv {
    pub fn new(delimiter: u8, table: &OutputSchema) -> Self {
        let is_binary = super::binary_columns(table);
        let is_one_row =
            table.write == Write::Value && table.value.form == Form::Row && !is_binary.contains(&true);
        Self {
            delimiter,
            row_width: is_one_row.then_some(is_binary.len()).filter(|width| *width > 1),
            is_binary,
        }
    }

    /// Appends the fields of a row, and gives how many they are. Most need no quotes, and are copied many at a
    /// time.
    #[inline(always)]
    fn append_row(&self, row: &[u8], line: &mut Vec<u8>) -> usize {
        let (mut copied, mut count, mut field_start) = (0, 1, 0);
        // Whether the window before ended in a tab, as if one stood before the row.
        let mut after_tab = 1;
        for window in (0..row.len()).step_by(64) {
            let (tabs, spaces) = (scan::positions(row, window, [TAB]), scan::positions(row, window, *b" "));
            let last = (row.len() - window).min(64) - 1;
            let ends_field = u64::from(row.get(window + 64).is_none_or(|next| *next == TAB)) << last;
            let outer_spaces = spaces & (tabs << 1 | after_tab | tabs >> 1 | ends_field);
            let mut special = scan::positions(row, window, [self.delimiter, b'"', b'\\', STRING_MARK])
                & !tabs
                | outer_spaces;
            let start_before = |bits: u64, field_start| {
                bits.checked_ilog2().map_or(field_start, |tab| window + tab as usize + 1)
            };
            while special != 0 {
                let at = special.trailing_zeros();
                special &= special - 1;
                if window + (at as usize) < copied {
                    continue;
                }
                let start = start_before(tabs & ((1 << at) - 1), field_start);
                let written = scan::delimited(&row[start..], TAB).next().unwrap_or_default();
                self.append_plain(&row[copied..start], line);
                partita_csv::write_field(
                    &row::read_field(written).unwrap_or_default(),
                    self.delimiter,
                    b'"',
                    line,
                );
                copied = start + written.len();
            }
            (count, field_start, after_tab) =
                (count + tabs.count_ones() as usize, start_before(tabs, field_start), tabs >> 63);
        }
        self.append_plain(&row[copied..], line);
        count
    }

    #[inline(always)]
    fn append_plain(&self, fields: &[u8], line: &mut Vec<u8>) {
        let delimiter = self.delimiter;
        line.extend(fields.iter().map(|&byte| if byte == TAB { delimiter } else { byte }));
    }

    fn line_of<'a>(&self, names: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
        let mut line = Vec::new();
        for name in names {
            partita_csv::write_field(name, self.delimiter, b'"', &mut line);
            line.push(self.delimiter);
        }
        line.pop();
        line
    }
}

impl RowFormat for Csv {
    fn header(&self, table: &OutputSchema) -> Option<Vec<u8>> {
        Some(self.line_of(table.columns().map(|column| &column.name[..])))
    }

    /// The line must have a name for each column, between delimiters or tabs.
    fn given_header(&self, table: &OutputSchema, line: &str) -> Result<Option<Vec<u8>>> {
        let between = if line.contains('\t') { row::TAB } else { self.delimiter };
        let names =
            Splitter::new(CsvFile { delimiter: between, ..CsvFile::STANDARD }, false).values(line.as_bytes());
        let names = names.map_err(|why| Error::usage(format!("the output's header is not CSV: {why}")))?;
        if names.len() != table.columns().count() && !table.value.provisional {
            let own = text::excerpt(&self.header(table).unwrap_or_default());
            return Err(Error::usage(format!(
                "the output's header has {} names, and its columns are `{own}`",
                names.len()
            ))
            .help("give `header` in [output] a name for each column, or leave it out"));
        }
        Ok(Some(if between == self.delimiter {
            line.into()
        } else {
            self.line_of(names.iter().map(Vec::as_slice))
        }))
    }

    fn append(
        &self,
        table: &OutputSchema,
        record: Record,
        line: &mut Vec<u8>,
        scratch: &mut Vec<u8>,
    ) -> Result<()> {
        let start = line.len();
        if let (Some(width), Some(row)) = (self.row_width, record.value) {
            if self.append_row(row, line) == width {
                line.push(b'\n');
                return Ok(());
            }
            line.truncate(start);
        }
        let mut is_binary = self.is_binary.iter();
        table.each_field(record, |schema, _, written, _| {
            match (schema.value(written), is_binary.next()) {
                (Some(field), Some(true)) => {
                    scratch.clear();
                    bytes::write_escaped(&field, scratch);
                    partita_csv::write_field(scratch, self.delimiter, b'"', line);
                }
                (Some(field), _) => partita_csv::write_field(&field, self.delimiter, b'"', line),
                (None, _) => {}
            }
            line.push(self.delimiter);
            Ok(())
        })?;
        line.truncate(start.max(line.len().saturating_sub(1)));
        // A lone null would make an empty line, which most readers pass over.
        line.extend_from_slice(if line.len() == start { b"\"\"\n" } else { b"\n" });
        Ok(())
    }
}
