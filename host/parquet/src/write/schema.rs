//! Builds the Parquet schema of a column from its type.

use std::sync::Arc;

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{Type, TypePtr};
use partita_table::{DataType, Member, Unit};

use crate::tree::EDGES;

/// The field of a column, or of a part of one. `ids` gives each node's field id, depth first.
pub fn field(
    name: &str,
    data_type: &DataType,
    nullable: bool,
    ids: &mut dyn FnMut() -> Option<i32>,
) -> Result<TypePtr> {
    let repetition = if nullable { Repetition::OPTIONAL } else { Repetition::REQUIRED };
    let id = ids();
    let group = |name, repetition, logical, id, fields| {
        let group = Type::group_type_builder(name).with_repetition(repetition).with_logical_type(logical);
        group.with_id(id).with_fields(fields).build().map(Arc::new)
    };
    let (logical, fields) = match data_type {
        DataType::List(element) => (
            Some(LogicalType::List),
            vec![group("list", Repetition::REPEATED, None, None, vec![member("element", element, ids)?])?],
        ),
        DataType::Map(key, value) => {
            let entry = vec![field("key", key, false, ids)?, member("value", value, ids)?];
            (Some(LogicalType::Map), vec![group("key_value", Repetition::REPEATED, None, None, entry)?])
        }
        DataType::Struct(members) | DataType::Variant(members) => (
            matches!(data_type, DataType::Variant(_)).then(|| LogicalType::variant(Some(1))),
            members.iter().map(|(name, part)| member(name, part, ids)).collect::<Result<_>>()?,
        ),
        _ => return leaf(name, data_type, repetition, id).map(Arc::new),
    };
    group(name, repetition, logical, id, fields)
}

fn member(name: &str, member: &Member, ids: &mut dyn FnMut() -> Option<i32>) -> Result<TypePtr> {
    field(name, &member.data_type, member.nullable, ids)
}

/// The field of a type that is not nested.
pub fn leaf(name: &str, data_type: &DataType, repetition: Repetition, id: Option<i32>) -> Result<Type> {
    let plain =
        |physical| Type::primitive_type_builder(name, physical).with_repetition(repetition).with_id(id);
    let annotated = |physical, logical| plain(physical).with_logical_type(Some(logical));
    let fixed = |len| plain(Physical::FIXED_LEN_BYTE_ARRAY).with_length(len);
    let whole = |is_short| if is_short { Physical::INT32 } else { Physical::INT64 };
    let unit = |unit| match unit {
        Unit::Millis => TimeUnit::MILLIS,
        Unit::Micros => TimeUnit::MICROS,
        Unit::Nanos => TimeUnit::NANOS,
    };
    match *data_type {
        DataType::Null => annotated(Physical::INT32, LogicalType::Unknown),
        DataType::Boolean => plain(Physical::BOOLEAN),
        DataType::Signed(bits @ 32..) => plain(whole(bits == 32)),
        DataType::Signed(bits) => annotated(Physical::INT32, LogicalType::integer(bits as i8, true)),
        DataType::Unsigned(bits) => annotated(whole(bits <= 32), LogicalType::integer(bits as i8, false)),
        DataType::Float(16) => fixed(2).with_logical_type(Some(LogicalType::Float16)),
        DataType::Float(32) => plain(Physical::FLOAT),
        DataType::Float(_) => plain(Physical::DOUBLE),
        DataType::Decimal(precision, scale) => {
            let (precision, scale) = (i32::from(precision), i32::from(scale));
            let bytes = ((f64::from(precision) * std::f64::consts::LOG2_10 + 1.0) / 8.0).ceil() as i32;
            let stored = if precision <= 18 { plain(whole(precision <= 9)) } else { fixed(bytes) };
            let logical = LogicalType::decimal(scale, precision);
            stored.with_logical_type(Some(logical)).with_precision(precision).with_scale(scale)
        }
        DataType::Date => annotated(Physical::INT32, LogicalType::Date),
        DataType::Time(of, utc) => annotated(whole(of == Unit::Millis), LogicalType::time(utc, unit(of))),
        DataType::Timestamp(of, utc) => annotated(Physical::INT64, LogicalType::timestamp(utc, unit(of))),
        DataType::Duration(_) => plain(Physical::INT64),
        DataType::Int96 => plain(Physical::INT96),
        DataType::Interval => fixed(12).with_converted_type(ConvertedType::INTERVAL),
        DataType::String => annotated(Physical::BYTE_ARRAY, LogicalType::String),
        DataType::Enum => annotated(Physical::BYTE_ARRAY, LogicalType::Enum),
        DataType::Json => annotated(Physical::BYTE_ARRAY, LogicalType::Json),
        DataType::Bson => annotated(Physical::BYTE_ARRAY, LogicalType::Bson),
        DataType::Geometry(ref system) => {
            annotated(Physical::BYTE_ARRAY, LogicalType::geometry(system.clone()))
        }
        DataType::Geography(ref system, edges) => {
            let edges = edges.and_then(|number| EDGES.get(usize::from(number)).copied());
            annotated(Physical::BYTE_ARRAY, LogicalType::geography(system.clone(), edges))
        }
        DataType::Uuid => fixed(16).with_logical_type(Some(LogicalType::Uuid)),
        DataType::Fixed(len) => fixed(len as i32),
        _ => plain(Physical::BYTE_ARRAY),
    }
    .build()
}
