//! The lines of a [row file](crate::rows::row_file), and the rows that a dataset takes.

use partita_sdk::row::{self, TAB};
use partita_sdk::{Column, Form, Type};

use super::text::Text;
use super::{Record, RowFormat, Table};
use crate::error::Result;
use crate::job::Write;
use crate::rows::row_file;

/// Writes all the columns of a record as one row.
pub struct Rows;

/// Writes a record's line of text as the only field of a row.
pub struct WrappedText(pub Text);

impl RowFormat for Rows {
    fn header(&self, table: &Table) -> Option<Vec<u8>> {
        // An input with no header or record has shown no columns.
        Some(row_file::header(table.row_columns().iter().filter(|_| !table.value.provisional)))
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
            schema.copy_field(written, line);
            line.push(TAB);
            Ok(())
        })?;
        line.truncate(start.max(line.len().saturating_sub(1)));
        line.push(b'\n');
        Ok(())
    }

    fn plain_separator(&self, table: &Table) -> Option<&[u8]> {
        // A whole record is known to have no more fields than columns.
        (table.write == Write::Value && table.value.whole_record && table.value.form == Form::Row)
            .then_some(&[])
    }
}

impl RowFormat for WrappedText {
    fn header(&self, _table: &Table) -> Option<Vec<u8>> {
        Some(row_file::header([&Column::new("line", Type::Text)]))
    }

    fn append(&self, table: &Table, record: Record, line: &mut Vec<u8>, scratch: &mut Vec<u8>) -> Result<()> {
        let start = line.len();
        self.0.append(table, record, line, scratch)?;
        scratch.clear();
        scratch.extend(line.drain(start..));
        row::write_field(&scratch[..scratch.len() - 1], line);
        line.push(b'\n');
        Ok(())
    }
}
