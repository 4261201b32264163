//! The output formats. Each encodes rows as bytes, and knows nothing of files, threads or partitions.
//!
//! To add one, implement [`RowFormat`], and name it in [`create`], `file_name.rs` and `job::OutputFormat`.

mod csv;
mod json;
mod rows;
mod text;

use partita_sdk::{Column, Schema, Type};
use partita_table::DataType;

pub use self::rows::RowForm;
use partita_job::{Output, OutputFormat, Write};
use partita_loader::Datum;
use partita_runtime::error::{Error, Result};

/// One way to encode rows. It is made once for a job, before any record is read, and then shared by all
/// threads. Every call gets the [`OutputSchema`] that it was made for.
pub trait RowFormat: Send + Sync {
    /// The line that names the columns, without its line end, or `None` if the format has no such line.
    /// It is asked for once, if the job wants a header, and starts every file.
    fn header(&self, table: &OutputSchema) -> Option<Vec<u8>>;

    /// As `header`, but called instead of it when the job gives its own `line`. An error refuses the job.
    fn given_header(&self, table: &OutputSchema, _line: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.header(table))
    }

    /// Appends one row and its line end to `line`. It is called for each record, by the thread that
    /// made it. An error means that the format cannot hold the row, and fails the job.
    fn append(
        &self,
        table: &OutputSchema,
        record: Record,
        line: &mut Vec<u8>,
        scratch: &mut Vec<u8>,
    ) -> Result<()>;

    /// The separator, if every line is just the key's bytes, the separator and the value's bytes. It is
    /// asked for once. With an answer, the encoder writes the lines itself and never calls `append`.
    fn plain_separator(&self, _table: &OutputSchema) -> Option<&[u8]> {
        None
    }
}

/// The lines of `format`, or why it cannot hold this table. Those of rows have this `form`.
pub fn create(
    format: OutputFormat,
    form: RowForm,
    output: &Output,
    table: &OutputSchema,
) -> Result<Box<dyn RowFormat>> {
    let separator = output.separator.as_bytes();
    let text = || text::Text::new(separator, table).map_err(|error| error.at(&output.place));
    let inner: Box<dyn RowFormat> = match format {
        OutputFormat::Text => Box::new(text()?),
        OutputFormat::Csv => Box::new(csv::Csv::new(separator[0], table)),
        OutputFormat::Jsonl => Box::new(json::JsonLines::new(table)?),
        OutputFormat::Rows | OutputFormat::Parquet | OutputFormat::Arrow
            if output.is_table() && form != RowForm::Text =>
        {
            return Ok(Box::new(rows::RowFileFormat { form, takes_packed: table.is_packed, text: None }));
        }
        OutputFormat::Rows | OutputFormat::Parquet | OutputFormat::Arrow => Box::new(rows::RowFileFormat {
            form,
            takes_packed: false,
            text: (!output.is_table()).then(text).transpose()?,
        }),
    };
    let types = || table.value.columns.iter().map(DataType::of_fields).collect();
    Ok(if table.is_packed { Box::new(rows::Unpacking { inner, types: types() }) } else { inner })
}

/// For each column of `table`, whether it holds bytes that a format of text must spell.
fn binary_columns(table: &OutputSchema) -> Vec<bool> {
    table.columns().map(|column| DataType::of(column).is_some_and(|exact| exact.is_binary())).collect()
}

/// The key and the value of a record. A part that the job does not write is absent.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub key: Datum<'a>,
    pub value: Datum<'a>,
}

/// The columns of an output: the key's, and then the value's.
pub struct OutputSchema {
    pub key: Schema,
    pub value: Schema,
    /// Whether the values are packed rows, and not in the form of their schema.
    pub is_packed: bool,
    /// Which of the two are written.
    pub write: Write,
    /// Whether the values are a reducer's finished rows, which know the columns of their key.
    pub(super) is_rewritten: bool,
}

impl OutputSchema {
    /// What `output` writes of these keys and values.
    pub fn new(output: &Output, key: Schema, value: Schema) -> Self {
        // In a table, a whole record has its key among its columns.
        let has_key = output.is_table() && value.whole_record;
        Self {
            write: if output.write == Write::Both && has_key { Write::Value } else { output.write },
            is_packed: false,
            is_rewritten: output.rewrites.is_some(),
            key,
            value,
        }
    }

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

    /// The columns that are written, as those of one row. Those of a key that is grouped as text are `in_key`.
    pub fn row_columns(&self) -> Vec<Column> {
        let mut columns: Vec<_> = self.columns().cloned().collect();
        let key_width = if self.write == Write::Value { 0 } else { self.key.columns.len() };
        columns.iter_mut().for_each(|column| column.in_key &= self.is_rewritten);
        // The type of a key that is grouped as text was judged by its first records, and may not hold.
        for column in
            columns[..key_width].iter_mut().filter(|column| !column.by_value && column.exact.is_none())
        {
            if matches!(column.kind, Type::Number | Type::Boolean) {
                *column = Column::new(std::mem::take(&mut column.name), Type::Text);
            }
            column.in_key = true;
        }
        columns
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
                let (row, columns) =
                    (partita_runtime::text::excerpt(part.unwrap_or_default()), schema.columns.len());
                return Err(Error::failed(format!(
                    "`{row}` has more fields than the {columns} columns that are declared for it"
                )));
            }
        }
        Ok(())
    }
}
