//! Reaches into a field that holds JSON, as nested Parquet values do too.

use std::collections::BTreeMap;

use partita_sdk::{Error, Result};
use partita_table::DataType;
use serde_json::value::RawValue;

use crate::{Arena, Field, Value};

fn field<'a>(json: &'a RawValue, arena: &'a Arena) -> Result<Field<'a>> {
    Ok(match json.get().as_bytes() {
        b"null" => Field::NULL,
        [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => Field::string(inner),
        [b'"', ..] => {
            let string: String = serde_json::from_str(json.get()).map_err(Error::reject)?;
            Field::string(arena.copy(string.as_bytes()))
        }
        text => Field::text(text),
    })
}

/// The member of an object with this name. Any other JSON has a null there.
pub(crate) fn member<'a>(object: Value<'a>, name: &str, arena: &'a Arena) -> Result<Field<'a>> {
    let Some(text) = object.text().filter(|text| text.trim_ascii_start().starts_with(b"{")) else {
        return Ok(Field::NULL);
    };
    let members: BTreeMap<String, &RawValue> = serde_json::from_slice(text)
        .map_err(|cause| Error::reject(format_args!("{object} is not JSON: {cause}")))?;
    members.get(name).map_or(Ok(Field::NULL), |member| field(member, arena))
}

/// The elements of a list, or of an array in JSON. A null has none.
pub(crate) fn elements<'a>(list: Value<'a>, arena: &'a Arena) -> Result<Vec<Field<'a>>> {
    match list {
        Value::Null => Ok(Vec::new()),
        Value::List(items) => Ok(items.iter().map(|item| item.field(arena)).collect()),
        _ => {
            let items: Vec<&RawValue> =
                serde_json::from_slice(list.text().unwrap_or_default()).map_err(|_| {
                    Error::reject(format_args!("{list} is not a JSON array; string_split() divides text"))
                })?;
            items.into_iter().map(|item| field(item, arena)).collect()
        }
    }
}

/// The element with this number, which counts from 1, or from the end if it is negative.
pub(crate) fn element<'a>(list: Value<'a>, number: Value, arena: &'a Arena) -> Result<Field<'a>> {
    if number.is_null() {
        return Ok(Field::NULL);
    }
    let (elements, number) = (elements(list, arena)?, number.whole()?);
    let index = usize::try_from(if number < 0 { elements.len() as i64 + number } else { number - 1 });
    Ok(index.ok().and_then(|index| elements.get(index)).copied().unwrap_or(Field::NULL))
}

/// The type of a part of a nested value, as its JSON has it. Bytes are spelled with escapes there.
pub(crate) fn part_type(data_type: &DataType) -> DataType {
    if data_type.is_binary() { DataType::String } else { data_type.clone() }
}
