//! Finds a null where a table's schema allows none. Other readers fail on such a table.

use partita_parquet::Reader;
use partita_table::{DataType, Physical, Values};
use serde_json::Value;

use crate::{DataFile, Definition, Statistics, schema};

/// The name of a column that is or holds such a null in a new `file`, which has this `entry`.
pub fn column_with_forbidden_null(
    table: &Definition,
    (file, statistics): (&Reader, &Statistics),
    entry: &DataFile,
) -> partita_parquet::Result<Option<String>> {
    for field in schema::fields(&table.metadata).iter().filter(|field| is_restricted(field)) {
        let name = field["name"].as_str().unwrap_or_default();
        let has_null =
            match (entry.partition_values.get(name), file.columns().position(|(own, _)| own == name)) {
                (Some(value), _) => value.is_none(),
                (None, Some(column)) if field["type"].is_object() => any_row_breaks(file, column, field)?,
                (None, _) => statistics.null_count.get(name).is_some_and(|count| *count > 0),
            };
        if has_null {
            return Ok(Some(name.into()));
        }
    }
    Ok(None)
}

/// Whether a part of a schema forbids a null anywhere.
fn is_restricted(part: &Value) -> bool {
    let mut inner = ["type", "elementType", "valueType"]
        .iter()
        .map(|key| &part[key])
        .chain(part["fields"].as_array().into_iter().flatten());
    part.is_object()
        && (["nullable", "containsNull", "valueContainsNull"].iter().any(|key| part[key] == false)
            || inner.any(is_restricted))
}

fn any_row_breaks(file: &Reader, column: usize, field: &Value) -> partita_parquet::Result<bool> {
    for group in 0..file.row_groups().len() {
        let mut batches = file.batches((group, None), &[Some(column)], &[], u32::MAX.into())?;
        while let Some(batch) = batches.read()? {
            let values = Physical::of(&batch.arrays[0]);
            if (0..batch.rows)
                .any(|row| breaks((&values, &batch.types[0]), row, (&field["type"], &field["nullable"])))
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Whether the value with this index breaks the rules of its type in the `schema`, or is null and not `nullable`.
fn breaks(
    (array, data_type): (&Physical, &DataType),
    index: usize,
    (schema, nullable): (&Value, &Value),
) -> bool {
    let elements = |offsets| Physical::elements(offsets, index..index + 1);
    match (&array.values, data_type) {
        _ if array.is_null(index) => *nullable == false,
        (Values::List(offsets, all), DataType::List(element)) => elements(offsets).any(|own| {
            breaks((all, &element.data_type), own, (&schema["elementType"], &schema["containsNull"]))
        }),
        (Values::List(offsets, entries), DataType::Map(_, value))
            if let Values::Struct(entry) = &entries.values =>
        {
            elements(offsets).any(|own| {
                breaks(
                    (&entry[1], &value.data_type),
                    own,
                    (&schema["valueType"], &schema["valueContainsNull"]),
                )
            })
        }
        (Values::Struct(arrays), DataType::Struct(members)) => {
            schema["fields"].as_array().into_iter().flatten().any(|field| {
                let found = arrays.iter().zip(members).find(|(_, (name, _))| field["name"] == **name);
                found.map_or(field["nullable"] == false, |(own, (_, member))| {
                    breaks((own, &member.data_type), index, (&field["type"], &field["nullable"]))
                })
            })
        }
        _ => false,
    }
}
