//! The rows that a dataset takes, and the lines of a [row file](partita_loader::rows::row_file).

use partita_job::Write;
use partita_loader::rows::row_file;
use partita_runtime::error::Result;
use partita_sdk::row::{self, TAB};
use partita_sdk::{Column, Form, Type};
use partita_table::{DataType, Field, TextForm, packed};

use super::text::Text;
use super::{OutputSchema, Record, RowFormat};

/// How [`RowFileFormat`] writes each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowForm {
    /// In the row form, for the files of a dataset that are text.
    Text,
    /// Packed, for Parquet.
    Packed,
    /// Packed, and escaped as the one field of a line.
    File,
}

/// Writes a record as one row.
pub struct RowFileFormat {
    pub form: RowForm,
    /// Whether the values are packed.
    pub takes_packed: bool,
    /// With this, the row's one field is the record's line of text. Otherwise it has the record's columns.
    pub text: Option<Text>,
}

impl RowFileFormat {
    #[inline(always)]
    fn write(&self, table: &OutputSchema, record: Record, row: &mut Vec<u8>) -> Result<()> {
        let start = row.len();
        if let Some(text) = &self.text {
            text.append(table, record, row, &mut Vec::new())?;
            let line = row.split_off(start);
            match (self.form, &line[..line.len() - 1]) {
                (RowForm::Text, line) => row::write_field(line, row),
                (_, line) => packed::push(Field::string(line).unmarked(), row),
            }
        } else if self.form == RowForm::Text {
            table.each_field(record, |schema, _, written, _| {
                schema.copy_field(written, row);
                row.push(TAB);
                Ok(())
            })?;
            row.truncate(start.max(row.len().saturating_sub(1)));
        } else {
            let (value, text) = if self.takes_packed { (record.value, None) } else { (None, record.value) };
            table.each_field(Record { value: text, ..record }, |schema, _, written, is_key| {
                if is_key || value.is_none() {
                    packed::push_written(schema.form, written, row);
                }
                Ok(())
            })?;
            row.extend_from_slice(value.unwrap_or_default());
        }
        Ok(())
    }
}

impl RowFormat for RowFileFormat {
    fn header(&self, table: &OutputSchema) -> Option<Vec<u8>> {
        let columns =
            if self.text.is_some() { vec![Column::new("line", Type::Text)] } else { table.row_columns() };
        // An input with no header or record has shown no columns.
        Some(row_file::header(columns.iter().filter(|_| self.text.is_some() || !table.value.provisional)))
    }

    fn append(
        &self,
        table: &OutputSchema,
        record: Record,
        line: &mut Vec<u8>,
        scratch: &mut Vec<u8>,
    ) -> Result<()> {
        if self.form == RowForm::File {
            scratch.clear();
            self.write(table, record, scratch)?;
            row::write_field(scratch, line);
        } else {
            self.write(table, record, line)?;
        }
        line.push(b'\n');
        Ok(())
    }

    fn plain_separator(&self, table: &OutputSchema) -> Option<&[u8]> {
        let is_as_it_comes = match self.form {
            // A whole record is known to have no more fields than columns.
            RowForm::Text => table.value.whole_record && table.value.form == Form::Row,
            RowForm::Packed => self.takes_packed,
            RowForm::File => false,
        };
        (table.write == Write::Value && self.text.is_none() && is_as_it_comes).then_some(&[])
    }
}

/// Gives a format of text the row form of values that are packed.
pub struct Unpacking {
    pub inner: Box<dyn RowFormat>,
    pub types: Vec<DataType>,
}

impl RowFormat for Unpacking {
    fn header(&self, table: &OutputSchema) -> Option<Vec<u8>> {
        self.inner.header(table)
    }

    fn given_header(&self, table: &OutputSchema, line: &str) -> Result<Option<Vec<u8>>> {
        self.inner.given_header(table, line)
    }

    fn append(
        &self,
        table: &OutputSchema,
        record: Record,
        line: &mut Vec<u8>,
        text: &mut Vec<u8>,
    ) -> Result<()> {
        text.clear();
        packed::write_text(record.value.unwrap_or_default(), &self.types, TextForm::MarkedRow, text);
        self.inner.append(
            table,
            Record { value: record.value.map(|_| &text[..]), ..record },
            line,
            &mut Vec::new(),
        )
    }
}
