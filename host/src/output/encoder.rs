//! Applies the output format to a job's columns: which parts of a record are written, and under which header.

use partita_job::{Header, Output, OutputFormat, Write};
use partita_loader::Datum;
use partita_runtime::error::Result;
use partita_sdk::Schema;
use serde::{Deserialize, Serialize};

use super::format::{self, OutputSchema, Record, RowForm, RowFormat};

/// What a job's part files are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum PartForm {
    /// Files in the output's format, which each [`Part`](super::Part) writes as its records come.
    Final,
    /// [Row files](partita_loader::rows::row_file), from which a later step makes a dataset.
    Rows,
    /// The files of a dataset, which no `Part` writes.
    Dataset,
    /// The same, where reducers write them as their rows come.
    Direct,
}

impl PartForm {
    /// Whether the step itself writes a dataset.
    pub fn is_dataset(self) -> bool {
        matches!(self, Self::Dataset | Self::Direct)
    }
}

/// What each file starts with, line end included. It is empty where there is no header.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Headers {
    /// The header of the part files.
    pub main: Vec<u8>,
    /// The header of the named outputs.
    pub named: Vec<u8>,
}

/// The encoders of a job's files.
pub struct Encoders {
    /// The encoder of the part files.
    pub main: Encoder,
    /// The encoder of the named outputs, for which no component declares columns.
    pub named: Encoder,
    /// Whether each key gets a folder.
    pub by_key: bool,
}

impl Encoders {
    /// The encoders of a job whose last component emits these keys and values. For a dataset, the main one
    /// makes rows. The values may be packed.
    pub fn new(output: &Output, [key, value]: [Schema; 2], is_packed: bool, form: PartForm) -> Result<Self> {
        let [named_key, named_value] = ["key", "value"].map(Schema::undeclared);
        let format = if form == PartForm::Final { output.format } else { OutputFormat::Rows };
        let row_form = match (form, output.format) {
            (PartForm::Dataset | PartForm::Direct, format) if format.is_columnar() => RowForm::Packed,
            (PartForm::Dataset, _) => RowForm::Text,
            _ => RowForm::File,
        };
        let (main, named) = (
            OutputSchema { is_packed, ..OutputSchema::new(output, key, value) },
            OutputSchema::new(output, named_key, named_value),
        );
        Ok(Self {
            main: Encoder::of_format(format, row_form, output, main)?,
            named: Encoder::of_format(output.named_format(), RowForm::File, output, named)?,
            by_key: output.by_key,
        })
    }

    /// Builds the files' headers. `input_header` names the values if no component declares their columns.
    pub fn headers(&self, output: &Output, input_header: Option<&[u8]>) -> Result<Headers> {
        if output.format.is_columnar() {
            return Ok(Headers { main: Vec::new(), named: self.named.row_file_header() });
        }
        let OutputSchema { key, value, .. } = &self.main.table;
        let main = Encoder::new(output, key.clone(), value.clone())?;
        let header = |encoder: &Encoder| match (&output.header, input_header) {
            (Header::Names, Some(header)) if encoder.table.value.undeclared => Ok([header, b"\n"].concat()),
            // A dataset checks the line against the columns that its files end up with.
            (Header::Text(_), _) if output.format == OutputFormat::Csv && output.asks_for_dataset() => {
                Ok(encoder.names())
            }
            (Header::Text(_), _) => main.header(output),
            _ => encoder.header(output),
        };
        Ok(Headers { main: header(&main)?, named: header(&self.named)? })
    }
}

/// Writes the records of one kind of file.
pub struct Encoder {
    pub(super) table: OutputSchema,
    format: Box<dyn RowFormat>,
    /// The format's [`plain_separator`](RowFormat::plain_separator).
    plain_separator: Option<Box<[u8]>>,
}

impl Encoder {
    /// An encoder of the output's format.
    pub fn new(output: &Output, key: Schema, value: Schema) -> Result<Self> {
        Self::of_format(output.format, RowForm::File, output, OutputSchema::new(output, key, value))
    }

    fn of_format(format: OutputFormat, form: RowForm, output: &Output, table: OutputSchema) -> Result<Self> {
        let format = format::create(format, form, output, &table)?;
        Ok(Self { plain_separator: format.plain_separator(&table).map(Box::from), table, format })
    }

    /// The header that `output` asks for, with its line end.
    pub fn header(&self, output: &Output) -> Result<Vec<u8>> {
        match &output.header {
            Header::None => Ok(Vec::new()),
            Header::Names => Ok(self.names()),
            Header::Text(line) => self
                .format
                .given_header(&self.table, line)
                .map(ended)
                .map_err(|error| error.at(&output.place)),
        }
    }

    fn names(&self) -> Vec<u8> {
        ended(self.table.columns().next().and(self.format.header(&self.table)))
    }

    /// The header of an encoder of rows, with its line end.
    pub fn row_file_header(&self) -> Vec<u8> {
        ended(self.format.header(&self.table))
    }

    /// Whether an encoder of rows takes each record's value for its row.
    #[inline(always)]
    pub fn keeps_values(&self) -> bool {
        self.plain_separator.is_some() && self.table.write == Write::Value
    }

    /// The row that an encoder of rows makes of a record, unless nothing of that is written. It is in `buffer` only
    /// if the record does not have it as it is.
    #[inline(always)]
    pub fn row<'a>(
        &self,
        key: Datum,
        value: Datum<'a>,
        buffer: &'a mut Vec<u8>,
        scratch: &mut Vec<u8>,
    ) -> Result<Datum<'a>> {
        if self.keeps_values() {
            return Ok(value);
        }
        let Some(record) = self.select(key, value) else { return Ok(None) };
        buffer.clear();
        self.format.append(&self.table, record, buffer, scratch)?;
        Ok(buffer.strip_suffix(b"\n"))
    }

    /// Appends the line of a record that has only a value.
    #[inline(always)]
    pub fn append_value(&self, value: &[u8], line: &mut Vec<u8>, scratch: &mut Vec<u8>) -> Result<()> {
        self.append(Record { key: None, value: Some(value) }, line, scratch)
    }

    /// Keeps the parts of a record that the job writes. If none is left there is no line, as in Hadoop.
    #[inline(always)]
    pub(super) fn select<'a>(&self, key: Datum<'a>, value: Datum<'a>) -> Option<Record<'a>> {
        let write = self.table.write;
        let (key, value) = (key.filter(|_| write != Write::Value), value.filter(|_| write != Write::Key));
        key.or(value).map(|_| Record { key, value })
    }

    /// Appends a record's line.
    #[inline(always)]
    pub(super) fn append(&self, record: Record, line: &mut Vec<u8>, scratch: &mut Vec<u8>) -> Result<()> {
        let (Some(separator), Record { key, value }) = (&self.plain_separator, record) else {
            return self.format.append(&self.table, record, line, scratch);
        };
        line.extend_from_slice(key.or(value).unwrap_or_default());
        if let (Some(_), Some(value)) = (key, value) {
            match **separator {
                // This spares the usual case a call to `memcpy`.
                [byte] => line.push(byte),
                _ => line.extend_from_slice(separator),
            }
            line.extend_from_slice(value);
        }
        line.push(b'\n');
        Ok(())
    }
}

fn ended(line: Option<Vec<u8>>) -> Vec<u8> {
    line.map(|line| [&line[..], b"\n"].concat()).unwrap_or_default()
}
