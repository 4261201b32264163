//! Converts between the one Arrow type that a column has here, and those that other programs use for it.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType as Arrow, Field, TimeUnit};

use crate::{DataType, MAX_NESTING, Member, Unit, arrow_type};

/// The Arrow type in which every program takes a column: with no views, and no decimals of 64 bits.
pub fn usual_type(data_type: &DataType) -> Arrow {
    fn usual(arrow: &Arrow) -> Arrow {
        let field = |field: &Field| Arc::new(field.clone().with_data_type(usual(field.data_type())));
        match arrow {
            Arrow::Utf8View => Arrow::Utf8,
            Arrow::BinaryView => Arrow::Binary,
            Arrow::Decimal64(precision, scale) => Arrow::Decimal128(*precision, *scale),
            Arrow::List(element) => Arrow::List(field(element)),
            Arrow::Map(entry, is_sorted) => Arrow::Map(field(entry), *is_sorted),
            Arrow::Struct(members) => Arrow::Struct(members.iter().map(|member| field(member)).collect()),
            other => other.clone(),
        }
    }
    usual(&arrow_type(data_type))
}

/// The type of a column whose values another program has in `arrow`, if there is one.
pub fn data_type_of(arrow: &Arrow) -> Option<DataType> {
    within(arrow, MAX_NESTING)
}

/// Like [`data_type_of`], for an Arrow field, which may name an extension type.
pub fn data_type_of_field(field: &Field) -> Option<DataType> {
    match (field_within(field, MAX_NESTING)?, field.extension_type_name()) {
        (DataType::String, Some("arrow.json")) => Some(DataType::Json),
        (own, _) => Some(own),
    }
}

fn field_within(field: &Field, depth: usize) -> Option<DataType> {
    Some(match (within(field.data_type(), depth)?, field.extension_type_name()) {
        (DataType::Signed(8), Some("arrow.bool8")) => DataType::Boolean,
        (DataType::Fixed(16), Some("arrow.uuid")) => DataType::Uuid,
        (own, _) => own,
    })
}

fn within(arrow: &Arrow, depth: usize) -> Option<DataType> {
    let member = |field: &Field| {
        Some(Member { data_type: field_within(field, depth.checked_sub(1)?)?, nullable: field.is_nullable() })
    };
    let unit = |unit: &TimeUnit| match unit {
        TimeUnit::Second | TimeUnit::Millisecond => Unit::Millis,
        TimeUnit::Microsecond => Unit::Micros,
        TimeUnit::Nanosecond => Unit::Nanos,
    };
    let bits = || Some(8 * arrow.primitive_width()? as u8);
    Some(match arrow {
        Arrow::Null => DataType::Null,
        Arrow::Boolean => DataType::Boolean,
        _ if arrow.is_signed_integer() => DataType::Signed(bits()?),
        _ if arrow.is_unsigned_integer() => DataType::Unsigned(bits()?),
        _ if arrow.is_floating() => DataType::Float(bits()?),
        Arrow::Decimal32(precision, scale)
        | Arrow::Decimal64(precision, scale)
        | Arrow::Decimal128(precision, scale)
        | Arrow::Decimal256(precision, scale) => format!("decimal({precision},{scale})").parse().ok()?,
        Arrow::Date32 | Arrow::Date64 => DataType::Date,
        Arrow::Time32(own) | Arrow::Time64(own) => DataType::Time(unit(own), false),
        Arrow::Timestamp(own, zone) => DataType::Timestamp(unit(own), zone.is_some()),
        Arrow::Duration(own) => DataType::Duration(3 * *own as u8),
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => DataType::String,
        Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView => DataType::Binary,
        Arrow::FixedSizeBinary(width @ 1..) => DataType::Fixed(width.cast_unsigned()),
        Arrow::List(element)
        | Arrow::LargeList(element)
        | Arrow::FixedSizeList(element, _)
        | Arrow::ListView(element)
        | Arrow::LargeListView(element) => DataType::List(member(element)?.into()),
        Arrow::Map(entry, _)
            if let Arrow::Struct(parts) = entry.data_type()
                && let [key, value] = &parts[..] =>
        {
            DataType::Map(member(key)?.data_type.into(), member(value)?.into())
        }
        Arrow::Struct(members) if !members.is_empty() => DataType::Struct(
            members.iter().map(|own| Some((own.name().clone(), member(own)?))).collect::<Option<_>>()?,
        ),
        Arrow::Dictionary(_, values) => within(values, depth)?,
        Arrow::RunEndEncoded(_, values) => within(values.data_type(), depth)?,
        _ => return None,
    })
}

/// Gives an array another Arrow type for the same values. It fails if that does not hold one.
pub fn convert(array: &ArrayRef, wanted: &Arrow) -> Result<ArrayRef, ArrowError> {
    cast_with_options(array, wanted, &CastOptions { safe: false, ..CastOptions::default() })
}
