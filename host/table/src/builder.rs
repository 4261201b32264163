//! Makes an Arrow array of binary fields.

use std::sync::Arc;

use arrow_array::builder::{BinaryViewBuilder, BooleanBufferBuilder, NullBufferBuilder};
use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, FixedSizeBinaryArray, ListArray, MapArray, NullArray, StructArray,
    make_array,
};
use arrow_buffer::{Buffer, MutableBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType as Arrow};

use crate::{DataType, Field, arrow_type, packed};

/// Gathers the values of one column, in its [`arrow_type()`].
pub struct ArrayBuilder {
    arrow: Arrow,
    nulls: NullBufferBuilder,
    values: Buffers,
}

enum Buffers {
    Null,
    Bits(BooleanBufferBuilder),
    Fixed(MutableBuffer, usize),
    Views(BinaryViewBuilder),
    List(Vec<i32>, Box<ArrayBuilder>),
    Struct(Vec<ArrayBuilder>),
}

impl ArrayBuilder {
    /// An empty column of this type.
    pub fn new(data_type: &DataType) -> Self {
        Self::of(&arrow_type(data_type))
    }

    fn of(arrow: &Arrow) -> Self {
        let values = match arrow {
            Arrow::Null => Buffers::Null,
            Arrow::Boolean => Buffers::Bits(BooleanBufferBuilder::new(0)),
            Arrow::Utf8View | Arrow::BinaryView => Buffers::Views(BinaryViewBuilder::new()),
            Arrow::List(element) | Arrow::Map(element, _) => {
                Buffers::List(vec![0], Self::of(element.data_type()).into())
            }
            Arrow::Struct(members) => {
                Buffers::Struct(members.iter().map(|member| Self::of(member.data_type())).collect())
            }
            Arrow::FixedSizeBinary(width) => Buffers::Fixed(MutableBuffer::new(0), *width as usize),
            _ => Buffers::Fixed(
                MutableBuffer::new(0),
                arrow.primitive_width().expect("every other type is primitive"),
            ),
        };
        Self { arrow: arrow.clone(), nulls: NullBufferBuilder::new(0), values }
    }

    /// Adds a field that is null, or binary and of its type.
    #[inline]
    pub fn push(&mut self, field: Field) {
        self.nulls.append(!field.is_null());
        match &mut self.values {
            Buffers::Null => {}
            Buffers::Bits(bits) => bits.append(field.bytes == [1]),
            Buffers::Fixed(bytes, width) if field.is_null() => bytes.extend_zeros(*width),
            Buffers::Fixed(bytes, _) => bytes.extend_from_slice(field.bytes),
            Buffers::Views(views) => views.append_value(field.bytes),
            Buffers::List(offsets, elements) => {
                elements.push_elements(field.bytes);
                offsets.push(elements.nulls.len() as i32);
            }
            Buffers::Struct(members) => {
                let mut fields = field.bytes;
                members.iter_mut().for_each(|member| member.push(packed::take(&mut fields)));
            }
        }
    }

    #[inline(never)]
    fn push_elements(&mut self, list: &[u8]) {
        match (&mut self.values, packed::dense_elements(list)) {
            (Buffers::Fixed(bytes, _), Some((width, dense))) => {
                bytes.extend_from_slice(dense);
                self.nulls.append_n_non_nulls(dense.len() / width);
            }
            _ => packed::elements(list).for_each(|element| self.push(element)),
        }
    }

    /// The array. It fails if a string is not UTF-8, or a member that may not be null is.
    pub fn finish(mut self) -> Result<ArrayRef, ArrowError> {
        let (rows, nulls) = (self.nulls.len(), self.nulls.finish());
        Ok(match (self.values, self.arrow) {
            (Buffers::Null, _) => Arc::new(NullArray::new(rows)),
            (Buffers::Bits(mut bits), _) => Arc::new(BooleanArray::new(bits.finish(), nulls)),
            (Buffers::Fixed(bytes, width), arrow) => {
                let array = FixedSizeBinaryArray::try_new(width as i32, Buffer::from(bytes), nulls)?;
                make_array(array.into_data().into_builder().data_type(arrow).build()?)
            }
            (Buffers::Views(mut views), arrow) => {
                let array = make_array(views.finish().into_data().into_builder().nulls(nulls).build()?);
                if arrow == Arrow::BinaryView {
                    array
                } else {
                    Arc::new(array.as_binary_view().clone().to_string_view()?)
                }
            }
            (Buffers::List(offsets, elements), arrow) => {
                let (offsets, elements) = (OffsetBuffer::new(offsets.into()), elements.finish()?);
                match arrow {
                    Arrow::List(field) => Arc::new(ListArray::try_new(field, offsets, elements, nulls)?),
                    Arrow::Map(field, _) => Arc::new(MapArray::try_new(
                        field,
                        offsets,
                        elements.as_struct().clone(),
                        nulls,
                        false,
                    )?),
                    _ => unreachable!("only lists and maps have elements"),
                }
            }
            (Buffers::Struct(members), arrow) => {
                let Arrow::Struct(fields) = arrow else { unreachable!("only structs have members") };
                let members = members.into_iter().map(Self::finish).collect::<Result<_, _>>()?;
                Arc::new(StructArray::try_new_with_length(fields, members, nulls, rows)?)
            }
        })
    }
}
