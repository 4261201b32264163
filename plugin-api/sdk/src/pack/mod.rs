//! Binary forms of numbers, text, tuples and lists: a compact one to read back, and one that sorts.

mod lists;
mod scalars;
mod text;
mod tuples;

use crate::{Datum, Error, Field, Result};

/// Integers, floats, `bool`, bytes, text, and [`Desc`], `Option`, tuples, arrays and vectors of them: what can be
/// [`Packed`], kept in a fold's [`State`](crate::State), or given as a record's
/// [order](crate::Output::emit_ordered).
pub trait Pack {
    /// A number that identifies the type, so that [`unpack`] can refuse a value of another type.
    const SHAPE: u32;

    /// How many bytes [`pack`](Self::pack) writes.
    fn packed_len(&self) -> usize;

    /// Writes the compact form at the start of `space`, and moves `space` past it.
    fn pack(&self, space: &mut &mut [u8]);

    /// Appends bytes that compare as the values do. None is a prefix of another of its type, so
    /// several in a row compare as a tuple. Floats run from minus infinity to NaN, with both zeros
    /// equal.
    fn write_order(&self, order: &mut Vec<u8>);

    /// A list of them as bytes, if they are bytes. Such a list has the forms of a text.
    #[doc(hidden)]
    #[inline(always)]
    fn as_bytes_of(_list: &[Self]) -> Option<&[u8]>
    where
        Self: Sized,
    {
        None
    }
}

/// A type that can be read back from its compact form. Bytes and text borrow from it.
pub trait Unpack<'a>: Pack + Sized {
    /// Reads one from the start of `bytes`, and moves `bytes` past it.
    fn take(bytes: &mut &'a [u8]) -> Option<Self>;
}

/// Makes the value that it wraps sort in descending order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Desc<T>(pub T);

/// A value that goes from mapper to reducer in binary, with no printing and parsing between them.
/// It starts with a tag for its type, so [`unpack`] refuses text and other types.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Packed<T>(pub T);

const TAG_LEN: usize = 4;
/// Packed values up to this long are built on the stack.
const STACK_BYTES: usize = 40;

/// The bytes that start a packed value. The first never occurs in UTF-8, so no text is taken for one.
const fn type_tag(shape: u32) -> [u8; TAG_LEN] {
    (shape << 8 | 0xff).to_le_bytes()
}

impl<'a, T: Unpack<'a>> Packed<T> {
    /// Reads the value in `bytes`, or returns `None` unless they were packed from this same type.
    #[inline]
    pub fn read(bytes: &'a [u8]) -> Option<T> {
        let (found, rest) = bytes.split_first_chunk()?;
        if *found == type_tag(T::SHAPE) { take_all(rest) } else { None }
    }
}

impl<T: Pack> Packed<T> {
    #[inline(always)]
    fn fill(&self, mut space: &mut [u8]) {
        put(&mut space, &type_tag(T::SHAPE));
        self.0.pack(&mut space);
    }
}

impl<T: Pack> Field for Packed<T> {
    const IS_PACKED: bool = true;

    fn write(&self, buffer: &mut Vec<u8>) {
        let start = buffer.len();
        buffer.resize(start + TAG_LEN + self.0.packed_len(), 0);
        self.fill(&mut buffer[start..]);
    }

    #[inline(always)]
    fn lend<R>(&self, scratch: &mut Vec<u8>, reader: impl FnOnce(Datum) -> R) -> R {
        let mut small = [0; STACK_BYTES];
        let bytes = if let Some(space) = small.get_mut(..TAG_LEN + self.0.packed_len()) {
            self.fill(space);
            space
        } else {
            scratch.clear();
            self.write(scratch);
            scratch.as_mut_slice()
        };
        reader(Datum::new(bytes))
    }
}

/// Reads a value that was emitted as [`Packed`] of this same type. Any other is an error.
#[inline]
pub fn unpack<'a, T: Unpack<'a>>(value: Datum<'a>) -> Result<T> {
    Packed::read(value.bytes()).ok_or_else(|| {
        let wanted = std::any::type_name::<T>();
        Error::new(format_args!("the value {value} is not a packed {wanted}: is this the right mapper?"))
    })
}

/// Reads a `T` that fills `bytes` exactly.
#[inline(always)]
pub(crate) fn take_all<'a, T: Unpack<'a>>(mut bytes: &'a [u8]) -> Option<T> {
    T::take(&mut bytes).filter(|_| bytes.is_empty())
}

#[inline(always)]
fn put(space: &mut &mut [u8], bytes: &[u8]) {
    let (start, rest) = std::mem::take(space).split_at_mut(bytes.len());
    start.copy_from_slice(bytes);
    *space = rest;
}

impl<T: Pack + ?Sized> Pack for &T {
    const SHAPE: u32 = T::SHAPE;

    #[inline]
    fn packed_len(&self) -> usize {
        T::packed_len(self)
    }

    #[inline]
    fn pack(&self, space: &mut &mut [u8]) {
        T::pack(self, space);
    }

    #[inline]
    fn write_order(&self, order: &mut Vec<u8>) {
        T::write_order(self, order);
    }
}

impl<T: Pack> Pack for Desc<T> {
    const SHAPE: u32 = T::SHAPE;

    #[inline]
    fn packed_len(&self) -> usize {
        self.0.packed_len()
    }

    #[inline]
    fn pack(&self, space: &mut &mut [u8]) {
        self.0.pack(space);
    }

    #[inline]
    fn write_order(&self, order: &mut Vec<u8>) {
        let start = order.len();
        self.0.write_order(order);
        order[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}
