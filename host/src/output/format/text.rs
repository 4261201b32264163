//! Lines of text, as Hadoop writes them: the key, a separator and the value, with no quoting.

use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_sdk::{Form, Schema, row};

use super::{OutputSchema, Record, RowFormat};

const USE_CSV: &str =
    r#"set `format = "csv"` in [output], which quotes fields and takes `separator` as its delimiter"#;

pub struct Text {
    separator: Box<[u8]>,
    /// The separator, if it is a comma or a semicolon between two fields. Readers take such a file for
    /// CSV, so no field may hold it.
    csv_like: Option<u8>,
}

impl Text {
    /// Refuses a separator that would make the text look like CSV where tabs stand between some fields.
    pub fn new(separator: &[u8], table: &OutputSchema) -> Result<Self> {
        let has_two_known_parts =
            table.parts().count() == 2 && table.parts().all(|schema| !schema.undeclared);
        let csv_like = match *separator {
            [mark @ (b',' | b';')] if has_two_known_parts => Some(mark),
            _ => None,
        };
        if let Some(mark) = csv_like.map(char::from)
            && table.parts().any(|schema| schema.header().contains(&row::TAB))
        {
            return Err(Error::usage(format!(
                r#"in text, `{mark}` would stand only between the key and the value, and tabs between their fields: format = "csv" writes CSV"#
            ))
            .help(USE_CSV));
        }
        Ok(Self { separator: separator.into(), csv_like })
    }
}

impl RowFormat for Text {
    fn header(&self, table: &OutputSchema) -> Option<Vec<u8>> {
        Some(table.parts().map(Schema::header).collect::<Vec<_>>().join(&*self.separator))
    }

    fn given_header(&self, _table: &OutputSchema, line: &str) -> Result<Option<Vec<u8>>> {
        Ok(Some(line.into()))
    }

    fn append(
        &self,
        table: &OutputSchema,
        record: Record,
        line: &mut Vec<u8>,
        scratch: &mut Vec<u8>,
    ) -> Result<()> {
        let after_key = record.value.map(|_| &*self.separator);
        for (schema, part, after) in [(&table.key, record.key, after_key), (&table.value, record.value, None)]
        {
            let Some(part) = part.map(|part| schema.text(part, scratch)) else { continue };
            if let Some(mark) = self.csv_like.filter(|mark| !schema.whole_record && part.contains(mark)) {
                let (field, mark) = (text::excerpt(part), char::from(mark));
                return Err(Error::failed(format!(
                    "the field `{field}` holds the separator `{mark}`, and text has no quotes"
                ))
                .help(USE_CSV));
            }
            line.extend_from_slice(part);
            line.extend_from_slice(after.unwrap_or_default());
        }
        line.push(b'\n');
        Ok(())
    }

    fn plain_separator(&self, table: &OutputSchema) -> Option<&[u8]> {
        let is_plain = table.parts().all(|schema| schema.form == Form::Text) && self.csv_like.is_none();
        is_plain.then_some(&self.separator)
    }
}
