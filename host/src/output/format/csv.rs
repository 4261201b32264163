//! CSV as RFC 4180 has it, with LF line ends. A null is an empty field, and the empty string is `""`.

use partita_csv::{CsvFile, Splitter};
use partita_sdk::row;

use super::{Record, RowFormat, Table};
use crate::error::{Error, Result};
use crate::text;

pub struct Csv {
    pub delimiter: u8,
}

impl Csv {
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
    fn header(&self, table: &Table) -> Option<Vec<u8>> {
        Some(self.line_of(table.columns().map(|column| &column.name[..])))
    }

    /// The line must have a name for each column, between delimiters or tabs.
    fn given_header(&self, table: &Table, line: &str) -> Result<Option<Vec<u8>>> {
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
        table: &Table,
        record: Record,
        line: &mut Vec<u8>,
        _scratch: &mut Vec<u8>,
    ) -> Result<()> {
        let start = line.len();
        table.each_field(record, |schema, _, written, _| {
            if let Some(field) = schema.value(written) {
                partita_csv::write_field(&field, self.delimiter, b'"', line);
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
