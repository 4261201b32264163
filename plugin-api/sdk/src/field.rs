//! The [`Field`] trait, which turns Rust values into the bytes of a key or a value.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;

use crate::{Datum, Record};

/// A key or a value to emit. [`Output`](crate::Output) calls [`lend`](Self::lend) once for each emit, and a
/// tuple calls [`write`](Self::write) on its parts.
///
/// | Type | Emitted as |
/// |---|---|
/// | bytes, text, [`Datum`], [`Record`] | the same bytes, without a copy |
/// | numbers, `char`, `format_args!` | text |
/// | tuples | their parts, joined with tabs |
/// | [`Absent`], `None` | absent; in a tuple, empty |
/// | [`Packed`](crate::Packed) | binary, for a reducer to [`unpack`](crate::unpack) |
pub trait Field {
    /// Whether it is or holds a [`Packed`](crate::Packed) value.
    #[doc(hidden)]
    const IS_PACKED: bool = false;

    /// Appends its bytes to `buffer`.
    fn write(&self, buffer: &mut Vec<u8>);

    /// Shows its bytes to `reader`. A type that already holds them need not use `scratch`.
    #[inline]
    fn lend<R>(&self, scratch: &mut Vec<u8>, reader: impl FnOnce(Datum) -> R) -> R {
        scratch.clear();
        self.write(scratch);
        reader(Datum::new(scratch))
    }
}

/// No key, or no value. Output leaves it out along with its separator.
#[derive(Debug, Clone, Copy)]
pub struct Absent;

macro_rules! lend_without_copy {
    ($([$($generics:tt)*] $type:ty: |$this:ident| $datum:expr;)*) => {$(
        impl<$($generics)*> Field for $type {
            #[inline]
            fn write(&self, buffer: &mut Vec<u8>) {
                let $this = self;
                buffer.extend_from_slice(&$datum);
            }

            #[inline(always)]
            fn lend<R>(&self, _: &mut Vec<u8>, reader: impl FnOnce(Datum) -> R) -> R {
                let $this = self;
                reader($datum)
            }
        }
    )*};
}

lend_without_copy! {
    [] [u8]: |bytes| Datum::new(bytes);
    [const N: usize] [u8; N]: |bytes| Datum::new(bytes);
    [] Vec<u8>: |bytes| Datum::new(bytes);
    [] Cow<'_, [u8]>: |bytes| Datum::new(bytes);
    [] str: |text| Datum::new(text.as_bytes());
    [] String: |text| Datum::new(text.as_bytes());
    [] Cow<'_, str>: |text| Datum::new(text.as_bytes());
    [] Record<'_>: |record| Datum::new(record);
    [] Datum<'_>: |datum| *datum;
    [] Absent: |_absent| Datum::ABSENT;
}

impl<T: Field + ?Sized> Field for &T {
    const IS_PACKED: bool = T::IS_PACKED;

    #[inline]
    fn write(&self, buffer: &mut Vec<u8>) {
        T::write(self, buffer);
    }

    #[inline(always)]
    fn lend<R>(&self, scratch: &mut Vec<u8>, reader: impl FnOnce(Datum) -> R) -> R {
        T::lend(self, scratch, reader)
    }
}

impl<T: Field> Field for Option<T> {
    const IS_PACKED: bool = T::IS_PACKED;

    #[inline]
    fn write(&self, buffer: &mut Vec<u8>) {
        if let Some(field) = self {
            field.write(buffer);
        }
    }

    #[inline]
    fn lend<R>(&self, scratch: &mut Vec<u8>, reader: impl FnOnce(Datum) -> R) -> R {
        match self {
            Some(field) => field.lend(scratch, reader),
            None => reader(Datum::ABSENT),
        }
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Field for $type {
            #[inline]
            fn write(&self, buffer: &mut Vec<u8>) {
                buffer.extend_from_slice(itoa::Buffer::new().format(*self).as_bytes());
            }

            #[inline]
            fn lend<R>(&self, _: &mut Vec<u8>, reader: impl FnOnce(Datum) -> R) -> R {
                reader(Datum::new(itoa::Buffer::new().format(*self).as_bytes()))
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

macro_rules! displayed {
    ($($type:ty),*) => {$(
        impl Field for $type {
            fn write(&self, buffer: &mut Vec<u8>) {
                write!(buffer, "{self}").expect("a vector takes every write");
            }
        }
    )*};
}

displayed!(f32, f64, char, fmt::Arguments<'_>);

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<A: Field, $($part: Field),*> Field for (A, $($part),*) {
            const IS_PACKED: bool = A::IS_PACKED $(|| $part::IS_PACKED)*;

            #[inline]
            fn write(&self, buffer: &mut Vec<u8>) {
                self.0.write(buffer);
                $(
                    buffer.push(b'\t');
                    self.$index.write(buffer);
                )*
            }
        }
    )*};
}

tuples! {
    (B 1)
    (B 1, C 2)
    (B 1, C 2, D 3)
    (B 1, C 2, D 3, E 4)
    (B 1, C 2, D 3, E 4, F 5)
    (B 1, C 2, D 3, E 4, F 5, G 6)
    (B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn emitted(field: impl Field) -> Option<Vec<u8>> {
        field.lend(&mut b"stale".to_vec(), |datum| datum.optional().map(<[u8]>::to_vec))
    }

    #[test]
    fn a_tuple_is_its_parts_between_tabs() {
        assert_eq!(emitted(("a", -7, Absent, 1.5, b"z")).unwrap(), b"a\t-7\t\t1.5\tz");
    }

    #[test]
    fn absent_differs_from_empty() {
        assert_eq!(emitted(None::<&str>), None);
        assert_eq!(emitted(Absent), None);
        assert_eq!(emitted(""), Some(Vec::new()));
    }

    #[test]
    fn bytes_are_not_copied() {
        let bytes = &b"some key"[..];
        assert_eq!(Some(bytes).lend(&mut Vec::new(), |datum| datum.as_ptr()), bytes.as_ptr());
    }
}
