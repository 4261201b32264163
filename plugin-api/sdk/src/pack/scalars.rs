//! Numbers and `bool`. The compact form is little-endian; the ordered one is big-endian, with
//! negatives moved below positives.

use super::{Pack, Unpack, put};

macro_rules! numbers {
    ($($type:ty, $shape:literal, |$number:ident| $ordered:expr $(, $more:item)?;)*) => {$(
        impl Pack for $type {
            const SHAPE: u32 = $shape;

            #[inline]
            fn packed_len(&self) -> usize {
                size_of::<Self>()
            }

            #[inline(always)]
            fn pack(&self, space: &mut &mut [u8]) {
                put(space, &self.to_le_bytes());
            }

            #[inline]
            fn write_order(&self, order: &mut Vec<u8>) {
                let $number = *self;
                order.extend_from_slice(&$ordered.to_be_bytes());
            }

            $($more)?
        }

        impl Unpack<'_> for $type {
            #[inline(always)]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let (number, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_le_bytes(*number))
            }
        }
    )*};
}

numbers! {
    u8, 1, |number| number, #[inline(always)] fn as_bytes_of(list: &[u8]) -> Option<&[u8]> { Some(list) };
    u16, 2, |number| number;
    u32, 3, |number| number;
    u64, 4, |number| number;
    u128, 5, |number| number;
    usize, 6, |number| number as u64;
    i8, 7, |number| number ^ i8::MIN;
    i16, 8, |number| number ^ i16::MIN;
    i32, 9, |number| number ^ i32::MIN;
    i64, 10, |number| number ^ i64::MIN;
    i128, 11, |number| number ^ i128::MIN;
    f32, 12, |number| sortable_bits(number.into());
    f64, 13, |number| sortable_bits(number);
}

/// Maps a float to an integer that sorts as the float does, with NaN last.
#[inline]
fn sortable_bits(number: f64) -> u64 {
    if number.is_nan() {
        return u64::MAX;
    }
    // Adding zero turns -0.0 into 0.0.
    let bits = (number + 0.0).to_bits();
    if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }
}

impl Pack for bool {
    const SHAPE: u32 = 14;

    #[inline]
    fn packed_len(&self) -> usize {
        1
    }

    #[inline]
    fn pack(&self, space: &mut &mut [u8]) {
        u8::from(*self).pack(space);
    }

    #[inline]
    fn write_order(&self, order: &mut Vec<u8>) {
        order.push(u8::from(*self));
    }
}

impl Unpack<'_> for bool {
    #[inline]
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        u8::take(bytes)?.try_into().ok()
    }
}
