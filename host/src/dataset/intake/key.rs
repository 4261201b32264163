//! Writes a row's key in the shuffle: the values of its folders, and then its number.

use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_sdk::row::{self, TAB};
use partita_sdk::scan;
use partita_store::hive::{self, MAX_FOLDER_LEN};
use partita_table::{DataType, Encoding, Field, TextForm, number, parse_boolean, time};

use super::Intake;

impl Intake<'_> {
    #[inline(always)]
    pub(super) fn write_key(&mut self, row: &[u8], number: u32) -> Result<()> {
        let mut text = std::mem::take(&mut self.text);
        self.key.clear();
        for index in 0..self.folder_columns.len() {
            self.key.extend((index > 0).then_some(TAB));
            let ((span, encoding), data_type) =
                (self.folder_fields[index].clone(), &self.folder_columns[index].data_type);
            text.clear();
            match (encoding, &row[span.clone()]) {
                (Encoding::Null, _) => continue,
                (Encoding::Binary, bytes) if !data_type.is_verbatim() => {
                    Field::binary(bytes).write(data_type, TextForm::Verbatim, &mut text)
                }
                (_, bytes) if !self.layout.is_packed && scan::contains(bytes, *b"\\") => {
                    row::append_value(
                        &row[span.start - usize::from(encoding == Encoding::String)..span.end],
                        &mut text,
                    );
                }
                (_, bytes) => {
                    self.add_folder(index, bytes)?;
                    continue;
                }
            }
            self.add_folder(index, &text)?;
        }
        if self.layout.has_numbers() {
            self.key.extend_from_slice(&number.to_be_bytes());
        }
        self.text = text;
        Ok(())
    }

    /// Adds a folder's value to the key, spelled so that rows of one folder have one key.
    #[inline(always)]
    fn add_folder(&mut self, index: usize, value: &[u8]) -> Result<()> {
        let column = &mut self.folder_columns[index];
        let value = if column.takes_markers { value.trim_ascii() } else { value };
        if column.takes_markers && !value.last().is_some_and(u8::is_ascii_digit) && row::is_null_marker(value)
        {
            self.totals.guessed_folders.insert(column.field);
            return Ok(());
        } else if value.len() > column.surely_short {
            check_length(&self.layout.output.partition_by[index], value)?;
        }
        if column.data_type.is_binary() && str::from_utf8(value).is_err() {
            return Err(not_a_folder(&self.layout.output.partition_by[index], value));
        } else if let Some(stored) = column.stored.of(value) {
            self.key.extend_from_slice(stored);
            return Ok(());
        } else if column
            .canonical_type
            .as_ref()
            .and_then(|exact| write_plainly(exact, value, &mut self.key))
            .is_some()
        {
            return Ok(());
        }
        if column.stored.has_t {
            row::write_field(value, &mut self.key);
            return Ok(());
        }
        let is_guessed_time = column.takes_markers
            && value.get(10) == Some(&b'T')
            && self.layout.output.is_typed()
            && time::parse_timestamp(value).is_some();
        self.totals.guessed_folders.extend(is_guessed_time.then_some(column.field));
        let start = self.key.len();
        row::write_field(value, &mut self.key);
        // Hive and Spark know a timestamp only with a space in it.
        if let Some(mark) = self.key[start..]
            .iter_mut()
            .take_while(|_| column.is_timestamp || is_guessed_time)
            .find(|byte| **byte == b'T')
        {
            *mark = b' ';
        }
        // Spark would read a time that has no zone as local time.
        let needs_zone = column.data_type == DataType::Int96 && !column.stored.lacks_zone;
        self.key.extend((needs_zone && value.last().is_some_and(u8::is_ascii_digit)).then_some(b'Z'));
        Ok(())
    }
}

/// Appends a number or a boolean as it is read from Parquet, so that `01` and `1` have one folder.
fn write_plainly(exact: &DataType, value: &[u8], key: &mut Vec<u8>) -> Option<()> {
    match *exact {
        DataType::Boolean => key.extend_from_slice(if parse_boolean(value)? { b"true" } else { b"false" }),
        DataType::Float(_) => number::write_float(number::parse_float::<f64>(value)?, key),
        _ => {
            let scale = if let DataType::Decimal(_, scale) = *exact { scale } else { 0 };
            number::write_wide_decimal(number::unscaled(value, scale)?, scale, key);
        }
    }
    Some(())
}

#[cold]
fn not_a_folder(column: &str, value: &[u8]) -> Error {
    let (column, value) = (text::excerpt(column.as_bytes()), text::excerpt(value));
    Error::failed(format!(
        "in the column `{column}`, `{value}` is not UTF-8, so no reader would take its folder"
    ))
    .help("partition by a column of text or numbers")
}

#[cold]
fn check_length(column: &str, value: &[u8]) -> Result<()> {
    if hive::folder(column.as_bytes(), Some(&value[..value.len().min(MAX_FOLDER_LEN)])).len()
        <= MAX_FOLDER_LEN
    {
        return Ok(());
    }
    let (column, value) = (text::excerpt(column.as_bytes()), text::excerpt(value));
    Err(Error::failed(format!(
        "in the column `{column}`, `{value}` is too long for a folder, whose name has at most {MAX_FOLDER_LEN} bytes"
    ))
    .help("partition by a column with shorter values"))
}
