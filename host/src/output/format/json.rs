//! JSON Lines: each row is an object, with real numbers and nulls where the type is known.

use std::collections::HashSet;

use partita_runtime::error::{Error, Result, SET_ENCODING};
use partita_runtime::text;
use partita_sdk::row::{self, STRING_MARK};
use partita_sdk::{Column, Form, Schema, Type};
use partita_table::{Written, bytes, parse_boolean};
use serde::de::IgnoredAny;

use super::{OutputSchema, Record, RowFormat};

pub struct JsonLines {
    member_starts: Vec<Vec<u8>>,
    is_binary: Vec<bool>,
}

impl JsonLines {
    pub fn new(table: &OutputSchema) -> Result<Self> {
        Ok(Self { member_starts: member_starts(table.columns())?, is_binary: super::binary_columns(table) })
    }
}

impl RowFormat for JsonLines {
    fn header(&self, _table: &OutputSchema) -> Option<Vec<u8>> {
        None
    }

    fn append(
        &self,
        table: &OutputSchema,
        record: Record,
        line: &mut Vec<u8>,
        scratch: &mut Vec<u8>,
    ) -> Result<()> {
        let mut starts = self.member_starts.iter().zip(&self.is_binary);
        line.push(b'{');
        table.each_field(record, |schema, column, written, is_key| {
            let (start, is_binary) = starts.next().expect("each column has a name");
            line.extend_from_slice(start);
            match is_binary.then(|| schema.value(written)).flatten() {
                Some(bytes) => {
                    scratch.clear();
                    bytes::write_escaped(&bytes, scratch);
                    write_string(scratch, line)
                }
                None => write_field(schema, column, written, is_key, line),
            }
            .map(|()| line.push(b','))
        })?;
        line.pop_if(|last| *last == b',');
        line.extend_from_slice(b"}\n");
        Ok(())
    }
}

/// Encodes each column's name as `"name":`. An object has no name twice, so a repeated one gets a number.
fn member_starts<'a>(columns: impl Iterator<Item = &'a Column>) -> Result<Vec<Vec<u8>>> {
    let mut taken = HashSet::new();
    let start = |column: &Column| {
        let (mut name, mut start) = (column.name.clone(), Vec::new());
        for number in 2.. {
            if taken.insert(name.clone()) {
                break;
            }
            name = [&column.name, format!("_{number}").as_bytes()].concat();
        }
        write_string(&name, &mut start)?;
        start.push(b':');
        Ok(start)
    };
    columns.map(start).collect()
}

/// Appends one field as JSON. `written` is the field in the form of `schema`.
#[inline]
fn write_field(
    schema: &Schema,
    column: &Column,
    written: &[u8],
    is_key: bool,
    line: &mut Vec<u8>,
) -> Result<()> {
    let Some(field) = schema.value(written) else {
        line.extend_from_slice(b"null");
        return Ok(());
    };
    let is_json = || serde_json::from_slice::<IgnoredAny>(&field).is_ok();
    match (column.kind, &*field) {
        // The JSON of a typed column may be laid out on several lines, and no parser has checked it.
        (Type::Json, _)
            if column.exact.as_deref() == Some("json") && !written.starts_with(&[STRING_MARK]) =>
        {
            match is_json() {
                true => line.extend(
                    field.iter().map(|&byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }),
                ),
                false => write_string(&field, line)?,
            }
        }
        (Type::Json, _) if schema.form == Form::Text || !written.starts_with(&[STRING_MARK]) => {
            line.extend_from_slice(&field)
        }
        (Type::Boolean, _)
            if column.exact.is_some()
                && let Some(boolean) = parse_boolean(&field) =>
        {
            line.extend_from_slice(if boolean { b"true" } else { b"false" })
        }
        (Type::Boolean, b"true" | b"false") => line.extend_from_slice(&field),
        // The type of a key that is grouped as text was inferred from its first records, and may not hold.
        (Type::Number, [b'-' | b'0'..=b'9', ..]) if is_key && !column.by_value && is_json() => {
            line.extend_from_slice(&field)
        }
        (Type::Number, _)
            if (!is_key || column.by_value)
                && let Some(number) = Written::parse(&field) =>
        {
            number.write_json(line)
        }
        (Type::Number | Type::Date | Type::Time, _) if !column.no_markers && row::is_null_marker(&field) => {
            line.extend_from_slice(b"null")
        }
        _ => write_string(&field, line)?,
    }
    Ok(())
}

#[inline]
fn write_string(field: &[u8], line: &mut Vec<u8>) -> Result<()> {
    let Ok(field) = str::from_utf8(field) else {
        return Err(Error::failed(format!(
            "JSON cannot hold `{}`, which is not UTF-8 text",
            text::excerpt(field)
        ))
        .help(SET_ENCODING));
    };
    serde_json::to_writer(line, field).expect("a vector takes every write");
    Ok(())
}
