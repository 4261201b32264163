//! Delta's types, in the JSON of its schemas, beside Partita's.

use partita_table::{Arena, DataType, Field, Member, Unit};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub data_type: DataType,
    /// Its name in the files, and its type with the members' names there. They differ under column mapping.
    pub physical_name: String,
    pub physical_type: DataType,
}

impl Column {
    /// One whose files know it by its own name.
    pub fn unmapped(name: &str, data_type: &DataType) -> Self {
        let (name, data_type) = (name.to_owned(), data_type.clone());
        Self { physical_name: name.clone(), physical_type: data_type.clone(), name, data_type }
    }

    /// The type that it has in some file, with the table's names for the members of structs.
    pub fn with_logical_names(&self, stored: &DataType) -> DataType {
        renamed(stored, &self.physical_type, &self.data_type)
    }
}

fn renamed(stored: &DataType, physical: &DataType, logical: &DataType) -> DataType {
    use DataType::*;
    let member = |[own, physical, logical]: [&Member; 3]| Member {
        data_type: renamed(&own.data_type, &physical.data_type, &logical.data_type),
        ..*own
    };
    match (stored, physical, logical) {
        (List(own), List(physical), List(logical)) => List(member([own, physical, logical]).into()),
        (Map(key, own), Map(physical_key, physical), Map(logical_key, logical)) => {
            Map(renamed(key, physical_key, logical_key).into(), member([own, physical, logical]).into())
        }
        (Struct(members), Struct(physical), Struct(logical)) => {
            let named = |(name, own): &(std::string::String, Member)| {
                let found = physical.iter().zip(logical).find(|((known, _), _)| known == name);
                found.map_or((name.clone(), own.clone()), |((_, physical), (name, logical))| {
                    (name.clone(), member([own, physical, logical]))
                })
            };
            Struct(members.iter().map(named).collect())
        }
        _ => stored.clone(),
    }
}

const NAMED: [(&str, DataType); 13] = [
    ("boolean", DataType::Boolean),
    ("byte", DataType::Signed(8)),
    ("short", DataType::Signed(16)),
    ("integer", DataType::Signed(32)),
    ("long", DataType::Signed(64)),
    ("float", DataType::Float(32)),
    ("double", DataType::Float(64)),
    ("date", DataType::Date),
    ("timestamp", DataType::Timestamp(Unit::Micros, true)),
    ("timestamp_ntz", DataType::Timestamp(Unit::Micros, false)),
    ("string", DataType::String),
    ("binary", DataType::Binary),
    ("void", DataType::Null),
];

pub(crate) fn maps_columns(metadata: &Value) -> bool {
    metadata["configuration"]["delta.columnMapping.mode"].as_str().is_some_and(|mode| mode != "none")
}

/// The fields of the schema in a table's `metadata`.
pub(crate) fn fields(metadata: &Value) -> Vec<Value> {
    let schema: Value =
        serde_json::from_str(metadata["schemaString"].as_str().unwrap_or_default()).unwrap_or_default();
    schema["fields"].as_array().cloned().unwrap_or_default()
}

pub(crate) fn columns(metadata: &Value) -> Result<Vec<Column>, String> {
    let is_mapped = maps_columns(metadata);
    let column = |field: &Value| {
        let unknown =
            || format!("its column {} has the type {}, which Partita lacks", field["name"], field["type"]);
        let (name, member) = read_field(field, false).ok_or_else(unknown)?;
        let (physical_name, physical) = read_field(field, is_mapped).ok_or_else(unknown)?;
        Ok(Column { name, data_type: member.data_type, physical_name, physical_type: physical.data_type })
    };
    fields(metadata).iter().map(column).collect()
}

fn read_field(field: &Value, is_physical: bool) -> Option<(String, Member)> {
    let name =
        if is_physical { &field["metadata"]["delta.columnMapping.physicalName"] } else { &field["name"] };
    Some((name.as_str()?.into(), read_member(&field["type"], is_physical)?))
}

/// Every member may be null, since writers make them optional whatever the schema says.
fn read_member(own: &Value, is_physical: bool) -> Option<Member> {
    let inner = |key: &str| read_member(&own[key], is_physical);
    let data_type = match (own.as_str(), own["type"].as_str()) {
        (Some(name), _) if name.starts_with("decimal") => name.replace(' ', "").parse().ok()?,
        (Some(name), _) => NAMED.into_iter().find(|(known, _)| *known == name)?.1,
        (_, Some("array")) => DataType::List(inner("elementType")?.into()),
        (_, Some("map")) => DataType::Map(inner("keyType")?.data_type.into(), inner("valueType")?.into()),
        _ => {
            let members = own["fields"].as_array()?.iter().map(|field| read_field(field, is_physical));
            DataType::Struct(members.collect::<Option<_>>()?)
        }
    };
    Some(Member { data_type, nullable: true })
}

/// The field of a column. An error is the type in it that Delta lacks.
pub(crate) fn field<'t>(name: &str, data_type: &'t DataType) -> Result<Value, &'t DataType> {
    Ok(json!({"name": name, "type": written(data_type)?, "nullable": true, "metadata": {}}))
}

/// The type as which Delta's readers take a column that Parquet stores as this one.
fn written(data_type: &DataType) -> Result<Value, &DataType> {
    use DataType::*;
    let alike = match data_type {
        Decimal(..=38, _) => return Ok(data_type.to_string().into()),
        List(element) => {
            return Ok(
                json!({"type": "array", "elementType": written(&element.data_type)?, "containsNull": true}),
            );
        }
        Map(key, value) => {
            let (key, value) = (written(key)?, written(&value.data_type)?);
            return Ok(json!({"type": "map", "keyType": key, "valueType": value, "valueContainsNull": true}));
        }
        Struct(members) => {
            let fields = members.iter().map(|(name, member)| field(name, &member.data_type));
            return Ok(json!({"type": "struct", "fields": fields.collect::<Result<Vec<_>, _>>()?}));
        }
        Unsigned(64) => return Ok("decimal(20,0)".into()),
        Unsigned(bits) => Signed(2 * bits),
        Timestamp(Unit::Millis, is_utc) => Timestamp(Unit::Micros, *is_utc),
        Int96 => Timestamp(Unit::Micros, true),
        Null | Enum | Json => String,
        Fixed(_) => Binary,
        other => other.clone(),
    };
    NAMED.iter().find(|(_, known)| *known == alike).map(|(name, _)| (*name).into()).ok_or(data_type)
}

/// Whether Delta has one type for both.
pub fn is_same_type(one: &DataType, other: &DataType) -> bool {
    one == other || written(one).is_ok_and(|own| written(other) == Ok(own))
}

/// A value of a partition column in the one spelling that both a folder and the log take, unless it is none of this type.
pub fn partition_value(text: &str, data_type: &DataType) -> Option<String> {
    if data_type.is_verbatim() {
        return Some(text.into());
    }
    let arena = Arena::default();
    let value =
        Field::text(text.as_bytes()).to_binary(data_type, data_type, &arena)?.to_text(data_type, &arena);
    let text = str::from_utf8(value.bytes).ok()?;
    Some(match data_type {
        DataType::Timestamp(..) | DataType::Int96 => text.trim_end_matches('Z').replace('T', " "),
        _ => text.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_written_as_the_one_that_holds_its_values() {
        let cases = [
            ("uint32", Some("int64")),
            ("uint64", Some("decimal(20,0)")),
            ("timestamp(ms)", Some("timestamp")),
            (
                "map<string, list<struct<a: decimal(9,2)>>>",
                Some("map<string, list<struct<a: decimal(9,2)>>>"),
            ),
            ("timestamp(ns)", None),
            ("list<uuid>", None),
            ("decimal(39,0)", None),
        ];
        for (own, expected) in cases {
            let read =
                written(&own.parse().unwrap()).ok().map(|json| read_member(&json, false).unwrap().data_type);
            assert_eq!(read.map(String::from).as_deref(), expected, "{own}");
        }
    }
}
