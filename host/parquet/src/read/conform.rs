//! Has the `parquet` crate read each column as its one [`arrow_type`], however the file stores it.
//!
//! The crate is shown a schema with the file's levels and physical types, in which lists and maps have today's layout. Left
//! to itself, it would drop the months of an `INTERVAL`, and overflow on an `INT96` before 1677.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type, Decimal256Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, ListArray, MapArray, PrimitiveArray, StructArray, make_array,
};
use arrow_buffer::i256;
use arrow_schema::{DataType as Arrow, Field, TimeUnit};
use parquet::basic::{LogicalType, Repetition, Type as Stored};
use parquet::schema::types::{ColumnDescriptor, Type, TypePtr};
use partita_table::DataType;
use partita_table::{Physical, arrow_type};
use partita_table::{Unit, scalar, time};

use crate::tree::{Node, Shape};
use crate::write::schema;
use crate::{Error, Result};

/// The Parquet field and the Arrow field with which the crate reads `node`, whose column has these `leaves`.
pub fn fields(name: &str, node: &Node, leaves: &[&ColumnDescriptor]) -> Result<(TypePtr, Field)> {
    let repetition = if node.nullable { Repetition::OPTIONAL } else { Repetition::REQUIRED };
    let group = |name: &str, repetition, logical, fields| {
        Type::group_type_builder(name)
            .with_repetition(repetition)
            .with_logical_type(logical)
            .with_fields(fields)
            .build()
    };
    let members = |members: &mut dyn Iterator<Item = (&str, &Node)>| -> Result<(Vec<_>, Vec<_>)> {
        members.map(|(name, member)| fields(name, member, leaves)).collect()
    };
    let (stored, arrow) = match &node.shape {
        Shape::Leaf(data_type) => leaf(name, data_type, repetition, leaves[node.leaves.start])?,
        Shape::List(element, _) => {
            let (stored, arrow) = fields("element", element, leaves)?;
            let repeated = group("list", Repetition::REPEATED, None, vec![stored])?;
            (
                group(name, repetition, Some(LogicalType::List), vec![repeated.into()])?,
                Arrow::List(arrow.into()),
            )
        }
        // Some writers let a key be null, which Arrow's maps do not, so the entries are read as a list.
        Shape::Map(entry, _) => {
            let (stored, arrow) = members(&mut ["key", "value"].into_iter().zip(&**entry))?;
            let entry = group("element", Repetition::REQUIRED, None, stored)?;
            let repeated = group("list", Repetition::REPEATED, None, vec![entry.into()])?;
            let arrow = Arrow::List(Field::new("element", Arrow::Struct(arrow.into()), false).into());
            (group(name, repetition, Some(LogicalType::List), vec![repeated.into()])?, arrow)
        }
        Shape::Struct { members: own, .. } => {
            let (stored, arrow) = members(&mut own.iter().map(|(name, member)| (&**name, member)))?;
            (group(name, repetition, None, stored)?, Arrow::Struct(arrow.into()))
        }
    };
    Ok((stored.into(), Field::new(name, arrow, node.nullable)))
}

fn leaf(
    name: &str,
    data_type: &DataType,
    repetition: Repetition,
    file: &ColumnDescriptor,
) -> Result<(Type, Arrow)> {
    let bare = |stored| Type::primitive_type_builder(name, stored).with_repetition(repetition);
    Ok(match (data_type, file.physical_type()) {
        (DataType::Decimal(..), Stored::INT32) => (bare(Stored::INT32).build()?, Arrow::Int32),
        (DataType::Decimal(..), Stored::INT64) => (bare(Stored::INT64).build()?, Arrow::Int64),
        (DataType::Decimal(..), Stored::BYTE_ARRAY) => (bare(Stored::BYTE_ARRAY).build()?, Arrow::BinaryView),
        (DataType::Decimal(..) | DataType::Interval | DataType::Int96, stored) => {
            let width = if stored == Stored::INT96 { 12 } else { file.type_length() };
            (bare(Stored::FIXED_LEN_BYTE_ARRAY).with_length(width).build()?, Arrow::FixedSizeBinary(width))
        }
        _ => {
            let usual = schema::leaf(name, data_type, repetition, None)?;
            if usual.get_physical_type() != file.physical_type() && *data_type != DataType::Null {
                return Err(Error::Damaged(format!(
                    "a column of the type {data_type} is stored as {}",
                    file.physical_type()
                )));
            }
            (usual, arrow_type(data_type))
        }
    })
}

/// Gives an array that was read by [`fields`] the type that it has everywhere else.
pub fn array(read: ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    let wanted = arrow_type(data_type);
    let members = |read: &StructArray, types: &mut dyn Iterator<Item = &DataType>, fields| -> Result<_> {
        let columns =
            read.columns().iter().zip(types).map(|(member, data_type)| array(member.clone(), data_type));
        Ok(StructArray::try_new(fields, columns.collect::<Result<_>>()?, read.nulls().cloned())?)
    };
    Ok(match (data_type, wanted) {
        (&DataType::Time(unit, _), wanted) if *read.data_type() == wanted => check_times(read, unit)?,
        (_, wanted) if *read.data_type() == wanted && !data_type.is_nested() => read,
        (DataType::List(element), Arrow::List(field)) => {
            let (_, offsets, elements, nulls) = read.as_list::<i32>().clone().into_parts();
            Arc::new(ListArray::try_new(field, offsets, array(elements, &element.data_type)?, nulls)?)
        }
        (DataType::Map(key, value), Arrow::Map(ref field, _))
            if let Arrow::Struct(entry) = field.data_type() =>
        {
            let (_, offsets, entries, nulls) = read.as_list::<i32>().clone().into_parts();
            let entries =
                members(entries.as_struct(), &mut [&**key, &value.data_type].into_iter(), entry.clone())?;
            Arc::new(MapArray::try_new(field.clone(), offsets, entries, nulls, false)?)
        }
        (DataType::Struct(own) | DataType::Variant(own), Arrow::Struct(fields)) => {
            Arc::new(members(read.as_struct(), &mut own.iter().map(|(_, member)| &member.data_type), fields)?)
        }
        (_, wanted @ Arrow::Decimal64(..)) => match read.as_primitive_opt::<Int64Type>() {
            Some(wholes) => Arc::new(wholes.reinterpret_cast::<Decimal64Type>().with_data_type(wanted)),
            None => decimals::<Decimal64Type>(&read, wanted, |whole| whole.to_i128()?.try_into().ok())?,
        },
        (&DataType::Duration(digits), wanted) if let Arrow::Duration(unit) = read.data_type() => {
            durations(&read, *unit, digits, wanted)?
        }
        (_, wanted @ Arrow::Decimal128(..)) => decimals::<Decimal128Type>(&read, wanted, i256::to_i128)?,
        (_, wanted @ Arrow::Decimal256(..)) => decimals::<Decimal256Type>(&read, wanted, Some)?,
        _ => {
            return Err(Error::Damaged(format!(
                "a column of the type {data_type} holds {}",
                read.data_type()
            )));
        }
    })
}

/// Refuses a time that is not within a day, and so has no text.
pub fn check_times(read: ArrayRef, unit: Unit) -> Result<ArrayRef> {
    let times = Physical::of(&read);
    let mut counts =
        (0..read.len()).filter(|row| !times.is_null(*row)).map(|row| scalar::signed(times.bytes(row)));
    let outside = counts.find(|count| !(0..=time::DAY / unit.nanos()).contains(count));
    outside.map_or(Ok(read), |count| Err(Error::Damaged(format!("{count} is no time of day"))))
}

/// Counts durations again, in the unit of which a second has 10 to the power of `digits`.
fn durations(read: &ArrayRef, unit: TimeUnit, digits: u8, wanted: Arrow) -> Result<ArrayRef> {
    let (own, new) = (1000_i128.pow(unit as u32), 10_i128.pow(digits.into()));
    let counts =
        PrimitiveArray::<Int64Type>::from(read.to_data().into_builder().data_type(Arrow::Int64).build()?);
    let counts = counts.try_unary::<_, Int64Type, _>(|count| {
        let scaled = Some(i128::from(count) * new)
            .filter(|scaled| scaled % own == 0)
            .and_then(|scaled| (scaled / own).try_into().ok());
        scaled.ok_or_else(|| {
            Error::Refused(format!(
                "the duration of {count} {unit} does not fit the type {}",
                DataType::Duration(digits)
            ))
        })
    })?;
    Ok(make_array(counts.into_data().into_builder().data_type(wanted).build()?))
}

/// Reads decimals from whole numbers, or from bytes in big-endian two's complement.
fn decimals<T: ArrowPrimitiveType>(
    read: &ArrayRef,
    wanted: Arrow,
    narrow: impl Fn(i256) -> Option<T::Native>,
) -> Result<ArrayRef> {
    let (stored, is_whole) = (Physical::of(read), read.data_type().is_integer());
    let unscaled = |bytes: &[u8]| match *bytes {
        [a, b, c, d] if is_whole => Some(i256::from(i32::from_le_bytes([a, b, c, d]))),
        _ if is_whole => Some(i64::from_le_bytes(bytes.try_into().ok()?).into()),
        [first, ref rest @ ..] if bytes.len() <= size_of::<i128>() => {
            let high = i128::from(first.cast_signed());
            Some(i256::from_i128(rest.iter().fold(high, |high, low| high << 8 | i128::from(*low))))
        }
        // A writer may pad a number to any length.
        _ => bytes.iter().skip(1).try_fold(i256::from(bytes.first()?.cast_signed()), |high, low| {
            high.checked_mul(256.into())?.checked_add(i32::from(*low).into())
        }),
    };
    let value = |row| {
        if stored.is_null(row) { Some(T::Native::default()) } else { narrow(unscaled(stored.bytes(row))?) }
    };
    let values = (0..read.len()).map(value).collect::<Option<Vec<_>>>();
    let values = values.ok_or_else(|| Error::Damaged("a decimal has more digits than its type".into()))?;
    Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), stored.nulls).with_data_type(wanted)))
}
