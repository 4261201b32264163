//! The output formats. Each encodes rows as bytes, and knows nothing of files, threads or partitions.
//!
//! To add one, implement [`RowFormat`], and name it in [`create`], [`extension`] and `job::OutputFormat`.

mod csv;
mod json;
mod text;

use partita_sdk::{Column, Schema};

use crate::error::{Error, Result};
use crate::job::{Output, OutputFormat, Write};
use crate::plugin::Datum;

/// One way to encode rows. It is made once for a job, before any record is read, and then shared by all
/// threads. Every call gets the [`Table`] that it was made for.
pub trait RowFormat: Send + Sync {
    /// The line that names the columns, without its line end, or `None` if the format has no such line.
    /// It is asked for once, if the job wants a header, and starts every file.
    fn header(&self, table: &Table) -> Option<Vec<u8>>;

    /// As `header`, but called instead of it when the job gives its own `line`. An error refuses the job.
    fn given_header(&self, table: &Table, line: &str) -> Result<Option<Vec<u8>>>;

    /// Appends one row and its line end to `line`. It is called for each record, by the thread that
    /// made it. An error means that the format cannot hold the row, and fails the job.
    fn append(&self, table: &Table, record: Record, line: &mut Vec<u8>, scratch: &mut Vec<u8>) -> Result<()>;

    /// The separator, if every line is just the key's bytes, the separator and the value's bytes. It is
    /// asked for once. With an answer, the encoder writes the lines itself and never calls `append`.
    fn plain_separator(&self, _table: &Table) -> Option<&[u8]> {
        None
    }
}

/// The format that `output` names, or why it cannot hold this table.
pub fn create(output: &Output, table: &Table) -> Result<Box<dyn RowFormat>> {
    let separator = output.separator.as_bytes();
    Ok(match output.format {
        OutputFormat::Text => {
            Box::new(text::Text::new(separator, table).map_err(|error| error.at(&output.place))?)
        }
        OutputFormat::Csv => Box::new(csv::Csv { delimiter: separator[0] }),
        OutputFormat::Jsonl => Box::new(json::JsonLines::new(table)?),
    })
}

/// What a format adds to the names of its files.
pub fn extension(format: OutputFormat) -> &'static str {
    match format {
        OutputFormat::Text => "",
        OutputFormat::Csv => ".csv",
        OutputFormat::Jsonl => ".jsonl",
    }
}

/// The key and the value of a record. A part that the job does not write is absent.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub key: Datum<'a>,
    pub value: Datum<'a>,
}

/// The columns of an output: the key's, and then the value's.
pub struct Table {
    pub key: Schema,
    pub value: Schema,
    /// Which of the two are written.
    pub write: Write,
}

impl Table {
    /// The schemas of the parts that are written and have columns.
    pub fn parts(&self) -> impl Iterator<Item = &Schema> {
        let written = [
            (self.write != Write::Value).then_some(&self.key),
            (self.write != Write::Key).then_some(&self.value),
        ];
        written.into_iter().flatten().filter(|schema| !schema.columns.is_empty())
    }

    /// The columns that are written.
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.parts().flat_map(|schema| &schema.columns)
    }

    /// Calls `each` for every column that is written. It gets the schema, the column, the field in the
    /// schema's form, and whether the column is the key's.
    #[inline(always)]
    pub fn each_field(
        &self,
        Record { key, value }: Record,
        mut each: impl FnMut(&Schema, &Column, &[u8], bool) -> Result<()>,
    ) -> Result<()> {
        for (schema, part, left_out) in [(&self.key, key, Write::Value), (&self.value, value, Write::Key)] {
            if self.write == left_out {
                continue;
            }
            let mut fields = schema.written_fields(part.into());
            for column in &schema.columns {
                each(schema, column, fields.next().unwrap_or_default(), left_out == Write::Value)?;
            }
            if fields.any(|extra| !extra.is_empty()) {
                let (row, columns) = (crate::text::excerpt(part.unwrap_or_default()), schema.columns.len());
                return Err(Error::failed(format!(
                    "`{row}` has more fields than the {columns} columns that are declared for it"
                )));
            }
        }
        Ok(())
    }
}
