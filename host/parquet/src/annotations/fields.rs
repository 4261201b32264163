//! Arrow's fields, which say what Parquet cannot: a time's zone, a duration, a category, a list's fixed size, an extension.

use std::sync::Arc;

use arrow_schema::{DataType as Arrow, Field, FieldRef, Schema, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use parquet::arrow::{
    ARROW_SCHEMA_META_KEY, PARQUET_FIELD_ID_META_KEY, encode_arrow_schema, parquet_to_arrow_schema,
};
use parquet::file::metadata::FileMetaData;
use partita_table::DataType;
use partita_table::arrow_type;

use crate::Column;
use crate::error::catching;
use crate::tree::Node;

/// The fields that a file's Arrow schema states, and those that its Parquet schema alone would give.
pub struct ArrowFields {
    stated: Schema,
    inferred: Schema,
}

/// The fields that a file states. A schema that is damaged or does not fit counts as none.
fn stated(file: &FileMetaData) -> Option<Schema> {
    let pairs = file
        .key_value_metadata()
        .filter(|pairs| pairs.iter().any(|pair| pair.key == ARROW_SCHEMA_META_KEY))?;
    let schema = catching(|| Ok(parquet_to_arrow_schema(file.schema_descr(), Some(pairs))?)).ok()?;
    (schema.fields().len() == file.schema().get_fields().len()).then_some(schema)
}

impl ArrowFields {
    pub fn of(file: &FileMetaData) -> Option<Self> {
        Some(Self {
            stated: stated(file)?,
            inferred: parquet_to_arrow_schema(file.schema_descr(), None).ok()?,
        })
    }

    /// The field with this index, unless it is the one that would be inferred.
    pub fn encoded(&self, index: usize) -> Option<String> {
        let stated = self.stated.field(index);
        (stated != self.inferred.field(index)).then(|| encode(stated.clone().with_nullable(true)))
    }
}

pub fn encode(field: Field) -> String {
    encode_arrow_schema(&Schema::new(vec![field]))
}

pub fn decode(encoded: &str) -> Option<Field> {
    let schema =
        arrow_ipc::convert::try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    schema.fields().first().map(|field| (**field).clone())
}

/// The field of a column of this type, if its `own` is a timestamp in another zone than UTC.
pub fn with_zone_of(own: &Field, data_type: &DataType) -> Option<String> {
    match (own.data_type(), arrow_type(data_type)) {
        (Arrow::Timestamp(_, zone), Arrow::Timestamp(unit, utc)) if *zone != utc => {
            Some(encode(Field::new(own.name(), Arrow::Timestamp(unit, zone.clone()), true)))
        }
        _ => None,
    }
}

/// The field of a column of durations, which Parquet stores as plain numbers.
pub fn of_duration(column: &Column) -> Option<Field> {
    matches!(column.data_type, DataType::Duration(_))
        .then(|| Field::new(&column.name, arrow_type(&column.data_type), true))
}

/// The field for a column that also gets other rows. Unless those have had the same field, which `is_shared` tells, one that
/// limits its values no longer holds. A category's codes may grow in any case.
pub fn for_more_rows(encoded: &str, is_shared: bool) -> Option<String> {
    widened(&decode(encoded)?.into(), is_shared).map(|field| encode((*field).clone()))
}

fn widened(field: &FieldRef, is_shared: bool) -> Option<FieldRef> {
    let child = |child| widened(child, is_shared);
    let data_type = match field.data_type() {
        _ if !is_shared && field.metadata().keys().any(|key| key != PARQUET_FIELD_ID_META_KEY) => {
            return None;
        }
        Arrow::FixedSizeList(..) if !is_shared => return None,
        Arrow::FixedSizeList(element, size) => Arrow::FixedSizeList(child(element)?, *size),
        Arrow::List(element) => Arrow::List(child(element)?),
        Arrow::LargeList(element) => Arrow::LargeList(child(element)?),
        Arrow::Map(entry, is_sorted) => Arrow::Map(child(entry)?, *is_sorted && is_shared),
        Arrow::Struct(members) => Arrow::Struct(members.iter().map(child).collect::<Option<_>>()?),
        Arrow::Dictionary(code, values) if code.primitive_width() < Some(4) => {
            Arrow::Dictionary(Arrow::Int32.into(), values.clone())
        }
        other => other.clone(),
    };
    Some(Arc::new((**field).clone().with_data_type(data_type)))
}

/// Makes durations of the whole numbers that a file's Arrow schema calls so. `nodes` are its columns.
pub fn mark_durations<'a>(file: &FileMetaData, nodes: impl Iterator<Item = Option<&'a mut Node>>) {
    let Some(schema) = stated(file) else { return };
    for (node, field) in nodes.zip(schema.fields()).filter_map(|(node, field)| Some((node?, field))) {
        for (leaf, arrow) in node.leaf_types_mut().into_iter().zip(leaves(field.data_type())) {
            if let (DataType::Signed(64), Arrow::Duration(unit)) = (&leaf, arrow) {
                *leaf = DataType::Duration(match unit {
                    TimeUnit::Second => 0,
                    TimeUnit::Millisecond => 3,
                    TimeUnit::Microsecond => 6,
                    TimeUnit::Nanosecond => 9,
                });
            }
        }
    }
}

fn leaves(data_type: &Arrow) -> Vec<&Arrow> {
    match data_type {
        Arrow::List(inner)
        | Arrow::LargeList(inner)
        | Arrow::ListView(inner)
        | Arrow::LargeListView(inner)
        | Arrow::FixedSizeList(inner, _)
        | Arrow::Map(inner, _) => leaves(inner.data_type()),
        Arrow::Struct(members) => members.iter().flat_map(|member| leaves(member.data_type())).collect(),
        Arrow::Dictionary(_, values) => leaves(values),
        leaf => vec![leaf],
    }
}
