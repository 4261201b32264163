//! An array as its buffers, whatever its values mean.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryViewArray, downcast_primitive_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;

/// The buffers of an array, which it shares with that array.
#[derive(Debug, Clone)]
pub struct Physical {
    /// Which values are null, if any is.
    pub nulls: Option<NullBuffer>,
    /// The values, with a place for each null.
    pub values: Values,
}

/// Arrow's physical layouts.
#[derive(Debug, Clone)]
pub enum Values {
    /// Nothing but nulls, in a column of any type.
    Null,
    /// A bit for each value.
    Bits(BooleanBuffer),
    /// This many bytes for each value.
    Fixed(Buffer, usize),
    /// Bytes of any length, wherever they lie.
    Views(BinaryViewArray),
    /// Where each list starts among the elements. A map is a list of structs.
    List(OffsetBuffer<i32>, Box<Physical>),
    /// The members.
    Struct(Vec<Physical>),
}

impl Physical {
    /// The buffers of an array of one of the [`arrow_type`](crate::arrow_type())s.
    pub fn of(array: &dyn Array) -> Self {
        let list =
            |offsets: &OffsetBuffer<i32>, elements| Values::List(offsets.clone(), Self::of(elements).into());
        let values = downcast_primitive_array!(
            array => {
                let width = array.data_type().primitive_width().expect("a primitive has a width");
                Values::Fixed(array.values().inner().clone(), width)
            }
            DataType::Null => Values::Null,
            DataType::Boolean => Values::Bits(array.as_boolean().values().clone()),
            DataType::FixedSizeBinary(width) => {
                Values::Fixed(array.as_fixed_size_binary().values().clone(), *width as usize)
            }
            DataType::Utf8View => Values::Views(array.as_string_view().clone().to_binary_view()),
            DataType::BinaryView => Values::Views(array.as_binary_view().clone()),
            DataType::List(_) => list(array.as_list().offsets(), &**array.as_list::<i32>().values()),
            DataType::Map(..) => list(array.as_map().offsets(), array.as_map().entries()),
            DataType::Struct(_) => Values::Struct(array.as_struct().columns().iter().map(|member| Self::of(member)).collect()),
            other => unreachable!("no column moves as {other}"),
        );
        Self { nulls: array.nulls().filter(|nulls| nulls.null_count() > 0).cloned(), values }
    }

    /// Whether the value with this index is null.
    #[inline(always)]
    pub fn is_null(&self, index: usize) -> bool {
        matches!(self.values, Values::Null) || self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(index))
    }

    /// The bytes of a value that is not nested. A bit is one byte.
    #[inline(always)]
    pub fn bytes(&self, index: usize) -> &[u8] {
        match &self.values {
            Values::Fixed(bytes, width) => &bytes[index * width..][..*width],
            Values::Views(views) => views.value(index),
            Values::Bits(bits) if bits.value(index) => &[1],
            Values::Bits(_) => &[0],
            Values::Null | Values::List(..) | Values::Struct(_) => &[],
        }
    }

    /// The indexes of the elements of these lists.
    #[inline(always)]
    pub fn elements(offsets: &OffsetBuffer<i32>, lists: Range<usize>) -> Range<usize> {
        offsets[lists.start] as usize..offsets[lists.end] as usize
    }

    /// About how many bytes these values take.
    pub(crate) fn size_of(&self, indexes: Range<usize>) -> usize {
        match &self.values {
            Values::Null | Values::Bits(_) => indexes.len(),
            Values::Fixed(_, width) => indexes.len() * width,
            Values::Views(views) => views.views()[indexes].iter().map(|view| 1 + *view as u32 as usize).sum(),
            Values::List(offsets, elements) => {
                indexes.len() + elements.size_of(Self::elements(offsets, indexes))
            }
            Values::Struct(members) => members.iter().map(|member| member.size_of(indexes.clone())).sum(),
        }
    }
}
