//! Packs a tuple as its parts, one after another.

use super::{Pack, Unpack};

/// Hashes the parts' shapes. The result differs for any two tuples of up to four numbers or texts, and for
/// nearly all others.
pub(super) const fn shape(parts: &[u32]) -> u32 {
    let (mut shape, mut index) = (0_u32, 0);
    while index < parts.len() {
        shape = shape.wrapping_mul(31).wrapping_add(parts[index]);
        index += 1;
    }
    shape
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<$($part: Pack),*> Pack for ($($part,)*) {
            const SHAPE: u32 = shape(&[$($part::SHAPE),*]);

            #[inline]
            fn packed_len(&self) -> usize {
                0 $(+ self.$index.packed_len())*
            }

            #[inline(always)]
            fn pack(&self, space: &mut &mut [u8]) {
                $(self.$index.pack(space);)*
            }

            #[inline]
            fn write_order(&self, order: &mut Vec<u8>) {
                $(self.$index.write_order(order);)*
            }
        }

        impl<'a, $($part: Unpack<'a>),*> Unpack<'a> for ($($part,)*) {
            #[inline(always)]
            fn take(bytes: &mut &'a [u8]) -> Option<Self> {
                Some(($($part::take(bytes)?,)*))
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
