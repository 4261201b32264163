//! Packs slices, vectors and arrays, which share one form, and options.
//!
//! The compact form of a list is its length and then its items. In the ordered form, a 1 stands before each item
//! and a 0 after the last. A list of bytes has the forms of a text.

use super::text::Length;
use super::tuples::shape;
use super::{Pack, Unpack};
use crate::Datum;

const LIST: u32 = 16;
const OPTION: u32 = 17;

impl<T: Pack> Pack for [T] {
    const SHAPE: u32 = if T::SHAPE == u8::SHAPE { Datum::SHAPE } else { shape(&[LIST, T::SHAPE]) };

    #[inline]
    fn packed_len(&self) -> usize {
        Length(Some(self.len())).packed_len() + self.iter().map(T::packed_len).sum::<usize>()
    }

    #[inline]
    fn pack(&self, space: &mut &mut [u8]) {
        if let Some(bytes) = T::as_bytes_of(self) {
            return Datum::new(bytes).pack(space);
        }
        Length(Some(self.len())).pack(space);
        self.iter().for_each(|item| item.pack(space));
    }

    #[inline]
    fn write_order(&self, order: &mut Vec<u8>) {
        if let Some(bytes) = T::as_bytes_of(self) {
            return Datum::new(bytes).write_order(order);
        }
        self.iter().for_each(|item| Some(item).write_order(order));
        order.push(0);
    }
}

macro_rules! as_slice {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Pack for $type {
            const SHAPE: u32 = <[T]>::SHAPE;

            #[inline]
            fn packed_len(&self) -> usize {
                self[..].packed_len()
            }

            #[inline]
            fn pack(&self, space: &mut &mut [u8]) {
                self[..].pack(space);
            }

            #[inline]
            fn write_order(&self, order: &mut Vec<u8>) {
                self[..].write_order(order);
            }
        }
    )*};
}

as_slice! {
    [T: Pack] Vec<T>;
    [T: Pack, const N: usize] [T; N];
}

impl<'a, T: Unpack<'a>> Unpack<'a> for Vec<T> {
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let len = Length::take(bytes)?.0?;
        // A length that the bytes cannot hold must not claim memory.
        let mut items = Self::with_capacity(len.min(bytes.len()));
        for _ in 0..len {
            items.push(T::take(bytes)?);
        }
        Some(items)
    }
}

impl<'a, T: Unpack<'a>, const N: usize> Unpack<'a> for [T; N] {
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        Vec::take(bytes)?.try_into().ok()
    }
}

/// `None` sorts first.
impl<T: Pack> Pack for Option<T> {
    const SHAPE: u32 = shape(&[OPTION, T::SHAPE]);

    #[inline]
    fn packed_len(&self) -> usize {
        1 + self.as_ref().map_or(0, T::packed_len)
    }

    #[inline]
    fn pack(&self, space: &mut &mut [u8]) {
        self.is_some().pack(space);
        self.iter().for_each(|value| value.pack(space));
    }

    #[inline]
    fn write_order(&self, order: &mut Vec<u8>) {
        self.is_some().write_order(order);
        self.iter().for_each(|value| value.write_order(order));
    }
}

impl<'a, T: Unpack<'a>> Unpack<'a> for Option<T> {
    #[inline]
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        Some(if bool::take(bytes)? { Some(T::take(bytes)?) } else { None })
    }
}
