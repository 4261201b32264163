//! Bytes and text, which share one form.
//!
//! The compact form starts with 0 for absent, or with the length plus one: in a byte if it fits
//! below [`LONG`], else in the eight bytes after that. The ordered form writes a zero byte as
//! `00 FF`, and ends in `00 01`; absent is `00 00`.

use super::{Pack, Unpack, put};
use crate::{Datum, Record};

const LONG: u8 = 0xff;

/// The length of a text or a list, or `None` for the absent text.
#[derive(Clone, Copy)]
pub(super) struct Length(pub Option<usize>);

impl Length {
    #[inline]
    fn number(self) -> u64 {
        self.0.map_or(0, |len| len as u64 + 1)
    }

    #[inline]
    pub fn packed_len(self) -> usize {
        if self.number() < LONG.into() { 1 } else { 9 }
    }

    #[inline]
    pub fn pack(self, space: &mut &mut [u8]) {
        match self.number() {
            short if short < LONG.into() => (short as u8).pack(space),
            long => (LONG, long).pack(space),
        }
    }

    #[inline]
    pub fn take(bytes: &mut &[u8]) -> Option<Self> {
        let number = match u8::take(bytes)? {
            LONG => u64::take(bytes)?,
            short => short.into(),
        };
        Some(Self(usize::try_from(number).ok()?.checked_sub(1)))
    }
}

impl Pack for Datum<'_> {
    const SHAPE: u32 = 15;

    #[inline]
    fn packed_len(&self) -> usize {
        Length(self.optional().map(<[u8]>::len)).packed_len() + self.len()
    }

    #[inline]
    fn pack(&self, space: &mut &mut [u8]) {
        Length(self.optional().map(<[u8]>::len)).pack(space);
        put(space, self);
    }

    #[inline]
    fn write_order(&self, order: &mut Vec<u8>) {
        for run in self.split_inclusive(|&byte| byte == 0) {
            order.extend_from_slice(run);
            if run.ends_with(&[0]) {
                order.push(0xff);
            }
        }
        order.extend_from_slice(&[0, u8::from(!self.is_absent())]);
    }
}

impl<'a> Unpack<'a> for Datum<'a> {
    #[inline]
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        match Length::take(bytes)?.0 {
            Some(len) => bytes.split_off(..len).map(Self::new),
            None => Some(Self::ABSENT),
        }
    }
}

macro_rules! as_datum {
    ($($type:ty),*) => {$(
        impl Pack for $type {
            const SHAPE: u32 = Datum::SHAPE;

            #[inline]
            fn packed_len(&self) -> usize {
                Datum::new(self.as_ref()).packed_len()
            }

            #[inline]
            fn pack(&self, space: &mut &mut [u8]) {
                Datum::new(self.as_ref()).pack(space);
            }

            #[inline]
            fn write_order(&self, order: &mut Vec<u8>) {
                Datum::new(self.as_ref()).write_order(order);
            }
        }
    )*};
}

as_datum!(str, String, Record<'_>);

impl<'a> Unpack<'a> for &'a [u8] {
    #[inline]
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        Datum::take(bytes)?.optional()
    }
}

impl<'a> Unpack<'a> for &'a str {
    #[inline]
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        str::from_utf8(Unpack::take(bytes)?).ok()
    }
}

impl Unpack<'_> for String {
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        <&str>::take(bytes).map(Self::from)
    }
}
