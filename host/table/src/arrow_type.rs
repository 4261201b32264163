//! The Arrow type in which the values of a column move.

use std::sync::Arc;

use arrow_array::{ArrayRef, PrimitiveArray, downcast_primitive};
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::{DataType as Arrow, Field, Fields, TimeUnit};

use crate::{DataType, Member, Unit};

/// The bytes of an `INT96` and of an `INTERVAL`. Arrow has no type that holds every value of either.
const LEGACY_WIDTH: i32 = 12;

/// The one type that arrays of this column have.
pub fn arrow_type(data_type: &DataType) -> Arrow {
    let field =
        |name: &str, member: &Member| Field::new(name, arrow_type(&member.data_type), member.nullable);
    match *data_type {
        DataType::Null => Arrow::Null,
        DataType::Boolean => Arrow::Boolean,
        DataType::Signed(8) => Arrow::Int8,
        DataType::Signed(16) => Arrow::Int16,
        DataType::Signed(32) => Arrow::Int32,
        DataType::Signed(_) => Arrow::Int64,
        DataType::Unsigned(8) => Arrow::UInt8,
        DataType::Unsigned(16) => Arrow::UInt16,
        DataType::Unsigned(32) => Arrow::UInt32,
        DataType::Unsigned(_) => Arrow::UInt64,
        DataType::Float(16) => Arrow::Float16,
        DataType::Float(32) => Arrow::Float32,
        DataType::Float(_) => Arrow::Float64,
        DataType::Decimal(precision @ ..=18, scale) => Arrow::Decimal64(precision, scale.cast_signed()),
        DataType::Decimal(precision @ ..=38, scale) => Arrow::Decimal128(precision, scale.cast_signed()),
        DataType::Decimal(precision, scale) => Arrow::Decimal256(precision, scale.cast_signed()),
        DataType::Date => Arrow::Date32,
        DataType::Time(Unit::Millis, _) => Arrow::Time32(TimeUnit::Millisecond),
        DataType::Time(unit, _) => Arrow::Time64(time_unit(unit)),
        DataType::Timestamp(unit, is_utc) => Arrow::Timestamp(time_unit(unit), is_utc.then(|| "UTC".into())),
        DataType::Duration(0) => Arrow::Duration(TimeUnit::Second),
        DataType::Duration(3) => Arrow::Duration(TimeUnit::Millisecond),
        DataType::Duration(6) => Arrow::Duration(TimeUnit::Microsecond),
        DataType::Duration(_) => Arrow::Duration(TimeUnit::Nanosecond),
        DataType::Int96 | DataType::Interval => Arrow::FixedSizeBinary(LEGACY_WIDTH),
        DataType::String | DataType::Enum | DataType::Json => Arrow::Utf8View,
        DataType::Uuid => Arrow::FixedSizeBinary(16),
        DataType::Fixed(len) => Arrow::FixedSizeBinary(len.cast_signed()),
        DataType::Binary | DataType::Bson | DataType::Geometry(_) | DataType::Geography(..) => {
            Arrow::BinaryView
        }
        DataType::List(ref element) => Arrow::List(field("element", element).into()),
        DataType::Map(ref key, ref value) => {
            let entry = Fields::from(vec![Field::new("key", arrow_type(key), false), field("value", value)]);
            Arrow::Map(Arc::new(Field::new("key_value", Arrow::Struct(entry), false)), false)
        }
        DataType::Struct(ref members) | DataType::Variant(ref members) => {
            Arrow::Struct(members.iter().map(|(name, member)| field(name, member)).collect())
        }
    }
}

/// The array of a primitive type that has these values.
pub fn primitive_array(words: Buffer, nulls: Option<NullBuffer>, data_type: &Arrow) -> ArrayRef {
    macro_rules! array {
        ($type:ty) => {
            Arc::new(PrimitiveArray::<$type>::new(words.into(), nulls).with_data_type(data_type.clone()))
        };
    }
    downcast_primitive!(data_type => (array), _ => unreachable!("{data_type} is not primitive"))
}

fn time_unit(unit: Unit) -> TimeUnit {
    match unit {
        Unit::Millis => TimeUnit::Millisecond,
        Unit::Micros => TimeUnit::Microsecond,
        Unit::Nanos => TimeUnit::Nanosecond,
    }
}
