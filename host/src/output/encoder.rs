//! Applies the output format to a job's columns: which parts of a record are written, and under which header.

use partita_sdk::Schema;
use serde::{Deserialize, Serialize};

use super::format::{self, Record, RowFormat, Table};
use crate::error::Result;
use crate::job::{Header, Output, OutputFormat, Write};
use crate::plugin::Datum;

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
    /// The encoders of a job whose last component emits these keys and values.
    pub fn new(output: &Output, key: Schema, value: Schema) -> Result<Self> {
        let named = Encoder::new(output, Schema::undeclared("key"), Schema::undeclared("value"))?;
        Ok(Self { main: Encoder::new(output, key, value)?, named, by_key: output.by_key })
    }

    /// Builds the files' headers. `input_header` names the values if no component declares their columns.
    pub fn headers(&self, output: &Output, input_header: Option<&[u8]>) -> Result<Headers> {
        let line = |encoder: &Encoder| -> Result<Vec<u8>> {
            let line = match (&output.header, input_header) {
                (Header::None, _) => None,
                (Header::Text(line), _) => {
                    let Encoder { format, table, .. } = &self.main;
                    format.given_header(table, line).map_err(|error| error.at(&output.place))?
                }
                (Header::Names, Some(header)) if encoder.table.value.undeclared => Some(header.to_vec()),
                (Header::Names, _) => {
                    encoder.table.columns().next().and(encoder.format.header(&encoder.table))
                }
            };
            Ok(line.map(|line| [&line[..], b"\n"].concat()).unwrap_or_default())
        };
        Ok(Headers { main: line(&self.main)?, named: line(&self.named)? })
    }
}

/// Writes the records of one kind of file.
pub struct Encoder {
    pub(super) table: Table,
    format: Box<dyn RowFormat>,
    /// The format's [`plain_separator`](RowFormat::plain_separator).
    plain_separator: Option<Box<[u8]>>,
}

impl Encoder {
    fn new(output: &Output, key: Schema, value: Schema) -> Result<Self> {
        // In a table, a whole record has its key among its columns.
        let has_key = output.format != OutputFormat::Text && value.whole_record;
        let write = if output.write == Write::Both && has_key { Write::Value } else { output.write };
        let table = Table { key, value, write };
        let format = format::create(output, &table)?;
        Ok(Self { plain_separator: format.plain_separator(&table).map(Box::from), table, format })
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
