//! How a record becomes a line of text, CSV or JSON, and which header stands over such lines.

use partita_csv::{CsvFile, Splitter};
use partita_sdk::{Column, Form, Schema, row};

use super::{Headers, json};
use crate::error::{Error, Result};
use crate::job::{Header, Output, OutputFormat, Write};
use crate::plugin::Datum;
use crate::text;

const USE_CSV: &str =
    r#"set `format = "csv"` in [output], which quotes fields and takes `separator` as its delimiter"#;

/// The layouts of a job's files.
pub struct Layouts {
    /// That of the part files.
    pub main: Layout,
    /// That of the named outputs, for which no component declares columns.
    pub named: Layout,
    /// Whether each key gets a folder.
    pub by_key: bool,
}

impl Layouts {
    /// The layouts of a job whose last component emits these keys and values.
    pub fn new(output: &Output, key: Schema, value: Schema) -> Result<Self> {
        let named = Layout::new(output, Schema::undeclared("key"), Schema::undeclared("value"))?;
        Ok(Self { main: Layout::new(output, key, value)?, named, by_key: output.by_key })
    }

    /// The files' headers. `input_header` stands for the names of values that are declared by no one.
    pub fn headers(&self, output: &Output, input_header: Option<&[u8]>) -> Result<Headers> {
        let line = |layout: &Layout| -> Result<Vec<u8>> {
            let line = match (&output.header, input_header) {
                _ if output.format == OutputFormat::Jsonl => None,
                (Header::None, _) => None,
                (Header::Text(line), _) => {
                    Some(self.main.given_header(line).map_err(|error| error.at(&output.place))?)
                }
                (Header::Names, Some(header)) if layout.value.undeclared => Some(header.to_vec()),
                (Header::Names, _) => layout.names(),
            };
            Ok(line.map(|line| [&line[..], b"\n"].concat()).unwrap_or_default())
        };
        Ok(Headers { main: line(&self.main)?, named: line(&self.named)? })
    }
}

/// How the records of one kind of file are written.
pub struct Layout {
    pub(super) key: Schema,
    value: Schema,
    write: Write,
    format: Format,
}

enum Format {
    Text {
        separator: Box<[u8]>,
        /// Whether the key and the value are their own text form, and can hold anything.
        is_direct: bool,
        /// A comma or a semicolon between two fields, which makes readers take the file for CSV.
        csv_like: Option<u8>,
    },
    Csv(u8),
    /// With what starts each column's member.
    Json(Vec<Vec<u8>>),
}

/// The key and the value of a record, of those that are written.
#[derive(Clone, Copy)]
pub(super) struct Selected<'a>(Datum<'a>, Datum<'a>);

impl Layout {
    fn new(output: &Output, key: Schema, value: Schema) -> Result<Self> {
        // In a table, a whole record has its key among its columns.
        let has_key = output.format != OutputFormat::Text && value.whole_record;
        let write = if output.write == Write::Both && has_key { Write::Value } else { output.write };
        let mut layout = Self { key, value, write, format: Format::Json(Vec::new()) };
        let separator = output.separator.as_bytes();
        layout.format = match output.format {
            OutputFormat::Text => {
                let csv_like = layout.csv_like(separator).map_err(|error| error.at(&output.place))?;
                let is_direct = layout.parts().all(|schema| schema.form == Form::Text) && csv_like.is_none();
                Format::Text { separator: separator.into(), is_direct, csv_like }
            }
            OutputFormat::Csv => Format::Csv(separator[0]),
            OutputFormat::Jsonl => Format::Json(json::member_starts(layout.columns())?),
        };
        Ok(layout)
    }

    /// The schemas of the parts that are written and have columns.
    fn parts(&self) -> impl Iterator<Item = &Schema> {
        let written = [
            (self.write != Write::Value).then_some(&self.key),
            (self.write != Write::Key).then_some(&self.value),
        ];
        written.into_iter().flatten().filter(|schema| !schema.columns.is_empty())
    }

    fn columns(&self) -> impl Iterator<Item = &Column> {
        self.parts().flat_map(|schema| &schema.columns)
    }

    /// Refuses a separator that would make text look like CSV where tabs stand between some fields.
    fn csv_like(&self, separator: &[u8]) -> Result<Option<u8>> {
        let &[mark @ (b',' | b';')] = separator else { return Ok(None) };
        if self.parts().count() < 2 || self.parts().any(|schema| schema.undeclared) {
            return Ok(None);
        } else if self.parts().any(|schema| schema.header().contains(&row::TAB)) {
            let mark = char::from(mark);
            return Err(Error::usage(format!(
                r#"in text, `{mark}` would stand only between the key and the value, and tabs between their fields: format = "csv" writes CSV"#
            ))
            .help(USE_CSV));
        }
        Ok(Some(mark))
    }

    /// The header that names the columns, if there are any.
    fn names(&self) -> Option<Vec<u8>> {
        self.columns().next()?;
        Some(match &self.format {
            Format::Text { separator, .. } => {
                self.parts().map(Schema::header).collect::<Vec<_>>().join(&**separator)
            }
            Format::Csv(delimiter) => csv_line(self.columns().map(|column| &column.name[..]), *delimiter),
            Format::Json(_) => return None,
        })
    }

    /// The job's own header. For CSV it must have a name for each column, between delimiters or tabs.
    fn given_header(&self, line: &str) -> Result<Vec<u8>> {
        let Format::Csv(delimiter) = self.format else { return Ok(line.into()) };
        let between = if line.contains('\t') { row::TAB } else { delimiter };
        let names =
            Splitter::new(CsvFile { delimiter: between, ..CsvFile::STANDARD }, false).values(line.as_bytes());
        let names = names.map_err(|why| Error::usage(format!("the output's header is not CSV: {why}")))?;
        if names.len() != self.columns().count() && !self.value.provisional {
            let own = text::excerpt(&self.names().unwrap_or_default());
            return Err(Error::usage(format!(
                "the output's header has {} names, and its columns are `{own}`",
                names.len()
            ))
            .help("give `header` in [output] a name for each column, or leave it out"));
        }
        Ok(if between == delimiter {
            line.into()
        } else {
            csv_line(names.iter().map(Vec::as_slice), delimiter)
        })
    }

    /// A record with nothing to write makes no line, as in Hadoop.
    #[inline(always)]
    pub(super) fn select<'a>(&self, key: Datum<'a>, value: Datum<'a>) -> Option<Selected<'a>> {
        let (key, value) =
            (key.filter(|_| self.write != Write::Value), value.filter(|_| self.write != Write::Key));
        key.or(value).map(|_| Selected(key, value))
    }

    /// Appends a line.
    #[inline(always)]
    pub(super) fn append(&self, record: Selected, line: &mut Vec<u8>, scratch: &mut Vec<u8>) -> Result<()> {
        let (Format::Text { separator, is_direct: true, .. }, Selected(key, value)) = (&self.format, record)
        else {
            return self.append_any(record, line, scratch);
        };
        line.extend_from_slice(key.or(value).unwrap_or_default());
        if let (Some(_), Some(value)) = (key, value) {
            match **separator {
                // Spares the usual case a call to `memcpy`.
                [byte] => line.push(byte),
                _ => line.extend_from_slice(separator),
            }
            line.extend_from_slice(value);
        }
        line.push(b'\n');
        Ok(())
    }

    #[inline(never)]
    fn append_any(&self, record: Selected, line: &mut Vec<u8>, scratch: &mut Vec<u8>) -> Result<()> {
        match &self.format {
            Format::Text { separator, csv_like, .. } => {
                let Selected(key, value) = record;
                for (schema, part, ends_in) in
                    [(&self.key, key, value.map(|_| &**separator)), (&self.value, value, None)]
                {
                    let Some(part) = part.map(|part| schema.text(part, scratch)) else { continue };
                    if let Some(mark) = csv_like.filter(|mark| !schema.whole_record && part.contains(mark)) {
                        let (field, mark) = (text::excerpt(part), char::from(mark));
                        return Err(Error::failed(format!(
                            "the field `{field}` holds the separator `{mark}`, and text has no quotes"
                        ))
                        .help(USE_CSV));
                    }
                    line.extend_from_slice(part);
                    line.extend_from_slice(ends_in.unwrap_or_default());
                }
            }
            &Format::Csv(delimiter) => {
                let start = line.len();
                self.each_field(record, |schema, _, written, _| {
                    schema
                        .value(written)
                        .into_iter()
                        .for_each(|field| partita_csv::write_field(&field, delimiter, b'"', line));
                    line.push(delimiter);
                    Ok(())
                })?;
                // A lone null would make an empty line, which most readers pass over.
                line.truncate(start.max(line.len().saturating_sub(1)));
                line.extend_from_slice(if line.len() == start { b"\"\"" } else { b"" });
            }
            Format::Json(starts) => {
                let mut starts = starts.iter();
                line.push(b'{');
                self.each_field(record, |schema, column, written, is_key| {
                    line.extend_from_slice(starts.next().expect("each column has a name"));
                    json::write_field(schema, column, written, is_key, line).map(|()| line.push(b','))
                })?;
                line.pop_if(|last| *last == b',');
                line.push(b'}');
            }
        }
        line.push(b'\n');
        Ok(())
    }

    /// Shows `each` every column that is written: its schema, itself, its field as the schema has it,
    /// and whether it is the key's.
    #[inline(always)]
    fn each_field(
        &self,
        Selected(key, value): Selected,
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
                let (row, columns) = (text::excerpt(part.unwrap_or_default()), schema.columns.len());
                return Err(Error::failed(format!(
                    "`{row}` has more fields than the {columns} columns that are declared for it"
                )));
            }
        }
        Ok(())
    }
}

fn csv_line<'a>(names: impl Iterator<Item = &'a [u8]>, delimiter: u8) -> Vec<u8> {
    let mut line = Vec::new();
    for name in names {
        partita_csv::write_field(name, delimiter, b'"', &mut line);
        line.push(delimiter);
    }
    line.pop();
    line
}
