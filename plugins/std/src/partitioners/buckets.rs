//! The partitioners that agree with the buckets of Spark SQL and of Iceberg. Each hashes a column as the type that the result stores.

use partita_sdk::batch::{Array, Role};
use partita_sdk::prelude::*;
use partita_sdk::{Batch, BatchComponent, BatchOutput};
use partita_table::{DataType, Unit, scalar};

use super::systems::{KeyType, TYPE};
use super::{hashes, masked_remainder};

const OPTIONS: &[Opt] =
    &[TYPE, Opt::list("columns", "the names of the columns to hash (default: the key's)")];

/// Asks for the columns to hash, and gives their types. `system` has those for which `can_hash` holds.
fn read_columns(setup: &Setup, system: &str, can_hash: fn(&DataType) -> bool) -> Result<Vec<DataType>> {
    let (input, stated) = (setup.batch_input()?, setup.option::<Option<KeyType>>("type")?);
    let schemas = [setup.key_schema()?, setup.value_schema()?];
    let columns = Vec::from_iter(schemas.iter().flat_map(|schema| &schema.columns));
    let names = setup.option::<Option<Vec<String>>>("columns")?;
    let mut types = Vec::new();
    for number in 0..names.as_ref().map_or(input.key_count, Vec::len) {
        let name = names.as_ref().map(|names| &names[number]);
        let index = name.map_or(Some(number), |name| input.position(name));
        let unstored = index
            .filter(|_| !input.stores_types)
            .and_then(|index| columns.get(index).copied())
            .map(KeyType::of);
        let wanted = stated.or(unstored).map(|own| match own {
            KeyType::String => "binary",
            KeyType::Int => "int32",
            KeyType::Long => "int64",
        });
        match name {
            Some(name) => setup.read_named(name, wanted)?,
            None => setup.read_at(number, wanted)?,
        };
        let own = index.filter(|_| !input.is_provisional).map(|index| &input.columns[index]);
        let data_type: DataType =
            wanted.or(own.map(|own| &*own.type_name)).unwrap_or("string").parse().map_err(Error::new)?;
        if let Some(own) = own.filter(|_| !can_hash(&data_type)) {
            return Err(Error::usage(format_args!(
                "{system} cannot hash the column {:?}, which is {data_type}: give it another type with --type or in input.types, or choose another column",
                own.name
            )));
        }
        types.push(data_type);
    }
    Ok(types)
}

/// The fewest bytes of big-endian two's complement that hold a little-endian number, as Java's `BigInteger` has them.
fn shortest(value: &[u8]) -> Vec<u8> {
    let mut bytes = value;
    while let [rest @ .., last] = bytes
        && rest.last().is_some_and(|next| *last == (next.cast_signed() >> 7).cast_unsigned())
    {
        bytes = rest;
    }
    bytes.iter().rev().copied().collect()
}

fn micros(value: &[u8], unit: Unit) -> i64 {
    (i128::from(scalar::signed(value)) * i128::from(unit.nanos())).div_euclid(1000) as i64
}

/// The types of its columns, and the reducer count.
pub struct Spark(Vec<DataType>, u32);

impl Spark {
    fn can_hash(data_type: &DataType) -> bool {
        match data_type {
            DataType::List(element) => Self::can_hash(&element.data_type),
            DataType::Struct(members) => members.iter().all(|(_, member)| Self::can_hash(&member.data_type)),
            DataType::Float(16)
            | DataType::Decimal(39.., _)
            | DataType::Time(..)
            | DataType::Timestamp(Unit::Nanos, _) => false,
            DataType::Int96
            | DataType::Interval
            | DataType::Uuid
            | DataType::Geometry(_)
            | DataType::Geography(..) => false,
            DataType::Map(..) | DataType::Variant(_) => false,
            _ => true,
        }
    }

    /// Mixes one value into `hash`. Spark reads an unsigned number as the next wider type.
    #[inline]
    fn mix(hash: u32, data_type: &DataType, array: &Array, row: usize) -> u32 {
        let int = |number: i32| hashes::spark(&number.to_le_bytes(), hash);
        let long = |number: i64| hashes::spark(&number.to_le_bytes(), hash);
        let value = || array.bytes(row);
        match data_type {
            _ if array.is_null(row) => hash,
            DataType::Boolean | DataType::Signed(..=32) | DataType::Date => {
                int(scalar::signed(value()) as i32)
            }
            DataType::Unsigned(..=16) => int(scalar::word(value()) as i32),
            DataType::Signed(_) | DataType::Unsigned(32) | DataType::Duration(_) => {
                long(scalar::word(value()).cast_signed())
            }
            DataType::Unsigned(_) => hashes::spark(&shortest(&[value(), &[0]].concat()), hash),
            DataType::Timestamp(unit, _) => long(micros(value(), *unit)),
            // Both zeros are one value, and so are all NaNs.
            DataType::Float(32) => {
                let float = f32::from_bits(scalar::word(value()) as u32) + 0.0;
                int(if float.is_nan() { 0x7fc0_0000 } else { float.to_bits().cast_signed() })
            }
            DataType::Float(_) => {
                let double = f64::from_bits(scalar::word(value())) + 0.0;
                long(if double.is_nan() { 0x7ff8 << 48 } else { double.to_bits().cast_signed() })
            }
            DataType::Decimal(..=18, _) => long(scalar::signed(&value()[..8])),
            DataType::Decimal(..) => hashes::spark(&shortest(value()), hash),
            DataType::List(element) => array
                .elements(row)
                .fold(hash, |hash, index| Self::mix(hash, &element.data_type, &array.children()[0], index)),
            DataType::Struct(members) => members
                .iter()
                .zip(array.children())
                .fold(hash, |hash, ((_, member), own)| Self::mix(hash, &member.data_type, own, row)),
            _ => hashes::spark(value(), hash),
        }
    }
}

impl Component for Spark {
    const ABOUT: &str = "The partition or bucket that Spark SQL picks for the key's columns";
    const OPTIONS: &[Opt] = OPTIONS;
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self(read_columns(setup, "Spark", Self::can_hash)?, setup.reducers()))
    }
}

impl BatchComponent for Spark {
    const ROLE: Role = Role::Partitioner;

    fn process(&mut self, batch: Batch, out: &mut BatchOutput) -> Result {
        let mut hashes = vec![hashes::SPARK_SEED; batch.rows()];
        for (data_type, array) in self.0.iter().zip(batch.columns()) {
            hashes
                .iter_mut()
                .enumerate()
                .for_each(|(row, hash)| *hash = Self::mix(*hash, data_type, array, row));
        }
        out.column(hashes.into_iter().map(|hash| hash.cast_signed().rem_euclid(self.1.cast_signed())))
    }
}

/// The type of its column, and the reducer count.
pub struct Iceberg(DataType, u32);

impl Iceberg {
    fn can_hash(data_type: &DataType) -> bool {
        use DataType::*;
        matches!(
            data_type,
            Null | Signed(_)
                | Unsigned(..=32)
                | Duration(_)
                | Decimal(..=38, _)
                | Date
                | Time(..)
                | Timestamp(..)
        ) || matches!(data_type, String | Enum | Json | Uuid | Binary | Fixed(_))
    }

    fn hash(&self, value: &[u8]) -> u32 {
        let long = |number: i64| hashes::iceberg(&number.to_le_bytes());
        match self.0 {
            DataType::Signed(_) | DataType::Duration(_) | DataType::Date => long(scalar::signed(value)),
            DataType::Unsigned(_) => long(scalar::word(value).cast_signed()),
            DataType::Time(unit, _) | DataType::Timestamp(unit, _) => long(micros(value, unit)),
            DataType::Decimal(..) => hashes::iceberg(&shortest(value)),
            _ => hashes::iceberg(value),
        }
    }
}

impl Component for Iceberg {
    const ABOUT: &str = "The bucket that Iceberg's bucket transform picks for the key";
    const OPTIONS: &[Opt] = OPTIONS;
    const USES_SCHEMA: bool = true;

    fn new(setup: &Setup) -> Result<Self> {
        match &read_columns(setup, "Iceberg", Self::can_hash)?[..] {
            [] => Ok(Self(DataType::Null, setup.reducers())),
            [only] => Ok(Self(only.clone(), setup.reducers())),
            all => Err(Error::usage(format_args!(
                "Iceberg's bucket is of one column, not {}: name it in `columns`",
                all.len()
            ))),
        }
    }
}

impl BatchComponent for Iceberg {
    const ROLE: Role = Role::Partitioner;

    fn process(&mut self, batch: Batch, out: &mut BatchOutput) -> Result {
        // Iceberg gives a null no bucket at all, so it goes with the empty string.
        let hash = |row| match batch.columns().first().filter(|array| !array.is_null(row)) {
            Some(array) => self.hash(array.bytes(row)),
            None => hashes::iceberg(b""),
        };
        out.column((0..batch.rows()).map(|row| masked_remainder(hash(row), self.1)))
    }
}
