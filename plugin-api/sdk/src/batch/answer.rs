//! Gathers Rust's values into a column.

use std::ffi::CStr;

use super::{Date, Timestamp};
use crate::{Error, Result};

/// The buffers of an Arrow array that is being made.
#[derive(Debug, Clone)]
pub struct Builder {
    pub(crate) type_name: &'static str,
    pub(crate) format: &'static CStr,
    pub(crate) rows: usize,
    pub(crate) valid: Vec<u8>,
    pub(crate) offsets: Vec<i32>,
    pub(crate) bytes: Vec<u8>,
    pub(crate) elements: Option<Box<Builder>>,
}

type Layout = (&'static CStr, Option<fn() -> Builder>);

#[inline]
fn push_bit(bits: &mut Vec<u8>, index: usize, bit: bool) {
    if index.is_multiple_of(8) {
        bits.push(0);
    }
    bits[index / 8] |= u8::from(bit) << (index % 8);
}

impl Builder {
    fn end_at(&mut self, offset: usize) {
        self.offsets.push(offset.try_into().expect("a column of one batch has less than 2 GiB"));
    }
}

/// What a component can write: `bool`, `i32`, `i64`, `f32`, `f64`, text, bytes, [`Date`], [`Timestamp`], a `Vec` or a slice
/// of those numbers or of `String`, or an `Option` of any of them.
pub trait Answer {
    /// The name of its type in `input.types`.
    const TYPE_NAME: &'static str;

    /// Arrow's format for it, and how to make a column of its elements if it is a list.
    #[doc(hidden)]
    const LAYOUT: Layout;

    /// An empty column of its type.
    #[doc(hidden)]
    fn builder() -> Builder {
        let ((format, elements), (valid, bytes)) = (Self::LAYOUT, Default::default());
        let elements = elements.map(|builder| builder().into());
        Builder { type_name: Self::TYPE_NAME, format, rows: 0, valid, offsets: vec![0], bytes, elements }
    }

    /// Appends the bytes of a value, or those that stand in a null's place.
    #[doc(hidden)]
    fn write(value: Option<&Self>, column: &mut Builder);

    #[doc(hidden)]
    fn is_null(&self) -> bool {
        false
    }

    #[doc(hidden)]
    #[inline]
    fn append_to(&self, column: &mut Builder) {
        Self::write(Some(self), column);
        push_bit(&mut column.valid, column.rows, !self.is_null());
        column.rows += 1;
    }
}

macro_rules! answers {
    ($($type:ty, $name:expr, $layout:expr, |$value:ident, $column:ident| $write:expr;)*) => {$(
        impl Answer for $type {
            const TYPE_NAME: &'static str = $name;
            const LAYOUT: Layout = $layout;

            #[inline]
            fn write($value: Option<&Self>, $column: &mut Builder) {
                $write
            }
        }
    )*};
}

macro_rules! numbers {
    ($($type:ty, $name:literal, $format:literal;)*) => {$(
        answers! {
            $type, $name, ($format, None), |value, column| column.bytes.extend(value.copied().unwrap_or_default().to_le_bytes());
            [$type], concat!("list<", $name, ">"), (c"+l", Some(<$type>::builder)), |value, column| write_list(value, column);
        }
    )*};
}

numbers! {
    i32, "int32", c"i";
    i64, "int64", c"l";
    f32, "float", c"f";
    f64, "double", c"g";
}

answers! {
    bool, "boolean", (c"b", None), |value, column| push_bit(&mut column.bytes, column.rows, value == Some(&true));
    Date, "date", (c"tdD", None), |value, column| i32::write(value.map(|date| &date.0), column);
    Timestamp, "timestamp", (c"tsu:", None), |value, column| i64::write(value.map(|time| &time.0), column);
    str, "string", (c"u", None), |value, column| <[u8]>::write(value.map(str::as_bytes), column);
    String, str::TYPE_NAME, str::LAYOUT, |value, column| str::write(value.map(String::as_str), column);
    [String], "list<string>", (c"+l", Some(str::builder)), |value, column| write_list(value, column);
    [u8], "binary", (c"z", None), |value, column| {
        column.bytes.extend_from_slice(value.unwrap_or_default());
        column.end_at(column.bytes.len());
    };
}

fn write_list<A: Answer>(list: Option<&[A]>, column: &mut Builder) {
    let elements = column.elements.as_mut().expect("a list has elements");
    list.unwrap_or_default().iter().for_each(|element| element.append_to(elements));
    let end = elements.rows;
    column.end_at(end);
}

impl<T> Answer for Vec<T>
where
    [T]: Answer,
{
    const TYPE_NAME: &'static str = <[T]>::TYPE_NAME;
    const LAYOUT: Layout = <[T]>::LAYOUT;

    fn write(value: Option<&Self>, column: &mut Builder) {
        <[T]>::write(value.map(Vec::as_slice), column);
    }
}

impl<A: Answer + ?Sized> Answer for &A {
    const TYPE_NAME: &'static str = A::TYPE_NAME;
    const LAYOUT: Layout = A::LAYOUT;

    #[inline]
    fn write(value: Option<&Self>, column: &mut Builder) {
        A::write(value.copied(), column);
    }

    fn is_null(&self) -> bool {
        A::is_null(self)
    }
}

impl<A: Answer> Answer for Option<A> {
    const TYPE_NAME: &'static str = A::TYPE_NAME;
    const LAYOUT: Layout = A::LAYOUT;

    #[inline]
    fn write(value: Option<&Self>, column: &mut Builder) {
        A::write(value.and_then(Option::as_ref), column);
    }

    fn is_null(&self) -> bool {
        self.as_ref().is_none_or(A::is_null)
    }
}

/// The values of one row that a mapper emits: an [`Answer`], a tuple of them, or `()` for none.
pub trait Answers {
    /// Appends them to their columns, which the first row makes.
    #[doc(hidden)]
    fn push_all(&self, columns: &mut Vec<Builder>, is_first: bool) -> Result;
}

fn push_one<A: Answer>(value: &A, column: Option<&mut Builder>) -> Result {
    let column = column.filter(|column| column.type_name == A::TYPE_NAME);
    column
        .map(|column| value.append_to(column))
        .ok_or_else(|| Error::misuse("its rows differ in their types"))
}

impl<A: Answer> Answers for A {
    fn push_all(&self, columns: &mut Vec<Builder>, is_first: bool) -> Result {
        (self,).push_all(columns, is_first)
    }
}

impl Answers for () {
    fn push_all(&self, _: &mut Vec<Builder>, _: bool) -> Result {
        Ok(())
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),+))*) => {$(
        impl<$($name: Answer),+> Answers for ($($name,)+) {
            fn push_all(&self, columns: &mut Vec<Builder>, is_first: bool) -> Result {
                if is_first {
                    *columns = vec![$($name::builder()),+];
                }
                $(push_one(&self.$index, columns.get_mut($index))?;)+
                Ok(())
            }
        }
    )*};
}

tuples! {
    (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6) (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
