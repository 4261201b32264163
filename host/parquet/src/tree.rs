//! Reads a Parquet schema as a tree of lists, maps and structs, with the levels that tell a null from an
//! empty list. It follows the format's rules for the layouts of older writers.

use std::ops::Range;

use parquet::basic::{
    ConvertedType, EdgeInterpolationAlgorithm as Edges, LogicalType, Repetition, TimeUnit, Type as Physical,
};
use parquet::schema::types::Type;
use partita_table::{DataType, MAX_NESTING, MAX_PRECISION, Member, Unit};

/// A column, or a part of a nested one.
#[derive(Debug, Clone)]
pub struct Node {
    pub shape: Shape,
    pub nullable: bool,
    /// The definition level from which it is not null.
    pub defined: i16,
    /// The indexes of the leaves under it, among those of its column. There is at least one.
    pub leaves: Range<usize>,
    pub id: Option<i32>,
}

#[derive(Debug, Clone)]
pub enum Shape {
    Leaf(DataType),
    /// A list's element, and the repetition level of each element but the first.
    List(Box<Node>, i16),
    /// A map's key and value, and the repetition level of each entry but the first.
    Map(Box<[Node; 2]>, i16),
    Struct {
        members: Vec<(String, Node)>,
        is_variant: bool,
    },
}

/// Where in a column a node is being built.
#[derive(Clone, Copy, Default)]
struct Levels {
    defined: i16,
    repeated: i16,
    depth: usize,
    first_leaf: usize,
}

impl Levels {
    fn inside_list(self) -> Self {
        Self { defined: self.defined + 1, repeated: self.repeated + 1, depth: self.depth + 1, ..self }
    }
}

fn is_repeated(field: &Type) -> bool {
    field.get_basic_info().repetition() == Repetition::REPEATED
}

impl Node {
    /// The tree of a top-level column, or what it has that cannot be read.
    pub fn of(field: &Type) -> Result<Self, String> {
        Self::field(field, Levels::default())
    }

    fn field(field: &Type, at: Levels) -> Result<Self, String> {
        if !is_repeated(field) {
            return Self::value(field, field.is_optional(), at);
        }
        let element = Self::value(field, false, at.inside_list())?;
        let leaves = element.leaves.clone();
        Ok(Self {
            shape: Shape::List(element.into(), at.repeated + 1),
            nullable: false,
            defined: at.defined,
            leaves,
            id: None,
        })
    }

    /// The node of one value of `field`, whether or not the field repeats.
    fn value(field: &Type, nullable: bool, at: Levels) -> Result<Self, String> {
        if at.depth > MAX_NESTING {
            return Err(format!("more than {MAX_NESTING} levels of nesting"));
        }
        let at = Levels { defined: at.defined + i16::from(nullable), ..at };
        let shape = if field.is_primitive() { Shape::Leaf(leaf_type(field)?) } else { group(field, at)? };
        let end = match &shape {
            Shape::Leaf(_) => at.first_leaf + 1,
            Shape::List(element, _) => element.leaves.end,
            Shape::Map(entry, _) => entry[1].leaves.end,
            Shape::Struct { members, .. } => members.last().ok_or("a struct with no members")?.1.leaves.end,
        };
        let id = field.get_basic_info().has_id().then(|| field.get_basic_info().id());
        Ok(Self { shape, nullable, defined: at.defined, leaves: at.first_leaf..end, id })
    }

    pub fn data_type(&self) -> DataType {
        let member = |node: &Node| Member { data_type: node.data_type(), nullable: node.nullable };
        match &self.shape {
            Shape::Leaf(data_type) => data_type.clone(),
            Shape::List(element, _) => DataType::List(member(element).into()),
            Shape::Map(entry, _) => DataType::Map(entry[0].data_type().into(), member(&entry[1]).into()),
            Shape::Struct { members, is_variant } => {
                let members = members.iter().map(|(name, node)| (name.clone(), member(node))).collect();
                if *is_variant { DataType::Variant(members) } else { DataType::Struct(members) }
            }
        }
    }

    /// The field id of each node, from this one on and depth first.
    pub fn ids(&self) -> Vec<Option<i32>> {
        let children: Vec<_> = match &self.shape {
            Shape::Leaf(_) => Vec::new(),
            Shape::List(element, _) => element.ids(),
            Shape::Map(entry, _) => entry.iter().flat_map(Self::ids).collect(),
            Shape::Struct { members, .. } => members.iter().flat_map(|(_, node)| node.ids()).collect(),
        };
        [self.id].into_iter().chain(children).collect()
    }

    /// The type of each leaf under it, in order.
    pub fn leaf_types_mut(&mut self) -> Vec<&mut DataType> {
        match &mut self.shape {
            Shape::Leaf(data_type) => vec![data_type],
            Shape::List(element, _) => element.leaf_types_mut(),
            Shape::Map(entry, _) => entry.iter_mut().flat_map(Self::leaf_types_mut).collect(),
            Shape::Struct { members, .. } => {
                members.iter_mut().flat_map(|(_, node)| node.leaf_types_mut()).collect()
            }
        }
    }
}

/// How the edges of a `GEOGRAPHY` may run, in the order of Parquet's numbers for them.
pub const EDGES: [Edges; 5] =
    [Edges::SPHERICAL, Edges::VINCENTY, Edges::THOMAS, Edges::ANDOYER, Edges::KARNEY];

fn group(field: &Type, at: Levels) -> Result<Shape, String> {
    let (info, inside) = (field.get_basic_info(), at.inside_list());
    let is_list = info.converted_type() == ConvertedType::LIST;
    let is_map = matches!(info.converted_type(), ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE);
    let repeated = match field.get_fields() {
        [only] if (is_list || is_map) && is_repeated(only) => only,
        fields => {
            let (mut members, mut first_leaf) = (Vec::new(), at.first_leaf);
            for member in fields {
                let node = Node::field(member, Levels { depth: at.depth + 1, first_leaf, ..at })?;
                first_leaf = node.leaves.end;
                members.push((member.name().to_owned(), node));
            }
            let is_variant = matches!(info.logical_type_ref(), Some(LogicalType::Variant(_)));
            return Ok(Shape::Struct { members, is_variant });
        }
    };
    // Older writers leave out the middle level of a list, and name the element in one of these ways.
    let is_element = repeated.name() == "array" || repeated.name() == format!("{}_tuple", field.name());
    let element = match if repeated.is_group() { repeated.get_fields() } else { &[] } {
        [key, value] if is_map => {
            let key = Node::field(key, inside)?;
            let value = Node::field(value, Levels { first_leaf: key.leaves.end, ..inside })?;
            return Ok(Shape::Map([key, value].into(), inside.repeated));
        }
        [element] if !is_element && !is_repeated(element) => Node::field(element, inside)?,
        _ => Node::value(repeated, false, inside)?,
    };
    Ok(Shape::List(element.into(), inside.repeated))
}

fn leaf_type(field: &Type) -> Result<DataType, String> {
    let unit = |unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => Unit::Millis,
        TimeUnit::MICROS => Unit::Micros,
        TimeUnit::NANOS => Unit::Nanos,
    };
    // The crate fills in the older annotation wherever one says as much as the newer.
    Ok(match field.get_basic_info().logical_type_ref() {
        Some(LogicalType::Time(time)) => DataType::Time(unit(&time.unit), time.is_adjusted_to_u_t_c),
        Some(LogicalType::Timestamp(time)) => {
            DataType::Timestamp(unit(&time.unit), time.is_adjusted_to_u_t_c)
        }
        Some(LogicalType::Unknown) => DataType::Null,
        Some(LogicalType::Uuid) => DataType::Uuid,
        Some(LogicalType::Float16) => DataType::Float(16),
        Some(LogicalType::Geometry(geometry)) => DataType::Geometry(geometry.crs.clone()),
        Some(LogicalType::Geography(geography)) => {
            let number =
                |edges| EDGES.iter().position(|known| *known == edges).ok_or("edges of an unknown kind");
            DataType::Geography(
                geography.crs.clone(),
                geography.algorithm.map(number).transpose()?.map(|n| n as u8),
            )
        }
        // A type that is newer than the crate is read as it is stored, as the format asks.
        _ => return annotated_type(field),
    })
}

fn annotated_type(field: &Type) -> Result<DataType, String> {
    use ConvertedType as Annotation;
    Ok(match field.get_basic_info().converted_type() {
        Annotation::UTF8 => DataType::String,
        Annotation::ENUM => DataType::Enum,
        Annotation::JSON => DataType::Json,
        Annotation::BSON => DataType::Bson,
        Annotation::DATE => DataType::Date,
        Annotation::INTERVAL => DataType::Interval,
        Annotation::TIME_MILLIS => DataType::Time(Unit::Millis, true),
        Annotation::TIME_MICROS => DataType::Time(Unit::Micros, true),
        Annotation::TIMESTAMP_MILLIS => DataType::Timestamp(Unit::Millis, true),
        Annotation::TIMESTAMP_MICROS => DataType::Timestamp(Unit::Micros, true),
        Annotation::INT_8 => DataType::Signed(8),
        Annotation::INT_16 => DataType::Signed(16),
        Annotation::UINT_8 => DataType::Unsigned(8),
        Annotation::UINT_16 => DataType::Unsigned(16),
        Annotation::UINT_32 => DataType::Unsigned(32),
        Annotation::UINT_64 => DataType::Unsigned(64),
        Annotation::DECIMAL if field.get_precision() > MAX_PRECISION.into() => {
            return Err(format!("a decimal of more than {MAX_PRECISION} digits"));
        }
        Annotation::DECIMAL => DataType::Decimal(field.get_precision() as u8, field.get_scale() as u8),
        _ => match (field.get_physical_type(), field) {
            (Physical::BOOLEAN, _) => DataType::Boolean,
            (Physical::INT32, _) => DataType::Signed(32),
            (Physical::INT64, _) => DataType::Signed(64),
            (Physical::INT96, _) => DataType::Int96,
            (Physical::FLOAT, _) => DataType::Float(32),
            (Physical::DOUBLE, _) => DataType::Float(64),
            (Physical::FIXED_LEN_BYTE_ARRAY, Type::PrimitiveType { type_length: len @ 1.., .. }) => {
                DataType::Fixed(*len as u32)
            }
            _ => DataType::Binary,
        },
    })
}
