//! Reads the values of a row as Rust's types.

use std::marker::PhantomData;

use super::Array;
use crate::{Error, Result};

/// A day, as the days since 1970 began.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub i32);

/// A day and a time, as the microseconds since 1970 began. One with a zone is in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub i64);

/// What a column can be read as: `bool`, `i32`, `i64`, `f32`, `f64`, `str`, `[u8]`, [`Date`], [`Timestamp`], or a slice of
/// one of those numbers. A list that has a null is a bad record.
pub trait ColumnType {
    /// Its name in `input.types`.
    const NAME: &'static str;
    /// One value.
    type Value<'a>;

    #[doc(hidden)]
    fn read<'a>(array: &Array<'a>, row: usize) -> Self::Value<'a>;
}

macro_rules! column_types {
    ($($type:ty, $name:literal, $value:ty, |$array:ident, $row:ident| $read:expr;)*) => {$(
        impl ColumnType for $type {
            const NAME: &'static str = $name;
            type Value<'a> = $value;

            #[inline]
            fn read<'a>($array: &Array<'a>, $row: usize) -> $value {
                $read
            }
        }
    )*};
}

column_types! {
    bool, "boolean", bool, |array, row| array.bytes(row) == [1];
    i32, "int32", i32, |array, row| array.numbers(row..row + 1)[0];
    i64, "int64", i64, |array, row| array.numbers(row..row + 1)[0];
    f32, "float", f32, |array, row| array.numbers(row..row + 1)[0];
    f64, "double", f64, |array, row| array.numbers(row..row + 1)[0];
    Date, "date", Date, |array, row| Date(i32::read(array, row));
    Timestamp, "timestamp", Timestamp, |array, row| Timestamp(i64::read(array, row));
    str, "string", &'a str, |array, row| str::from_utf8(array.bytes(row)).expect("Arrow's strings are UTF-8");
    [u8], "binary", &'a [u8], |array, row| array.bytes(row);
    [i32], "list<int32 not null>", &'a [i32], |array, row| array.children()[0].numbers(array.elements(row));
    [i64], "list<int64 not null>", &'a [i64], |array, row| array.children()[0].numbers(array.elements(row));
    [f32], "list<float not null>", &'a [f32], |array, row| array.children()[0].numbers(array.elements(row));
    [f64], "list<double not null>", &'a [f64], |array, row| array.children()[0].numbers(array.elements(row));
}

/// A column that a component reads as a `T`. [`Setup::column`](crate::Setup::column) makes one.
#[derive(Debug)]
pub struct Reader<T: ?Sized>(usize, PhantomData<T>);

impl<T: ?Sized> Reader<T> {
    pub(super) fn new(index: usize) -> Self {
        Self(index, PhantomData)
    }
}

/// One row of a batch.
#[derive(Debug, Clone, Copy)]
pub struct Row<'a> {
    pub(crate) columns: &'a [Array<'a>],
    pub(crate) index: usize,
}

impl<'a> Row<'a> {
    /// Its index in the batch.
    pub fn index(self) -> usize {
        self.index
    }

    /// Its value in a column, unless that is null.
    #[inline]
    pub fn get<T: ColumnType + ?Sized>(self, column: &Reader<T>) -> Option<T::Value<'a>> {
        let array = &self.columns[column.0];
        (!array.is_null(self.index)).then(|| T::read(array, self.index))
    }

    /// The same, where a null makes the row a bad record.
    #[inline]
    pub fn require<T: ColumnType + ?Sized>(self, column: &Reader<T>) -> Result<T::Value<'a>> {
        self.get(column).ok_or_else(|| {
            Error::reject(format_args!("the column {:?} is null", self.columns[column.0].name()))
        })
    }
}

/// A value as a test shows it, unless it is null. A date or a time is its count.
pub(crate) fn spell(array: &Array, row: usize) -> Option<String> {
    (!array.is_null(row)).then(|| match array.format() {
        "b" => bool::read(array, row).to_string(),
        "i" | "tdD" => i32::read(array, row).to_string(),
        "l" | "tsu:" => i64::read(array, row).to_string(),
        "f" => f32::read(array, row).to_string(),
        "g" => f64::read(array, row).to_string(),
        "u" => str::read(array, row).into(),
        "+l" => {
            let elements =
                array.elements(row).map(|index| spell(&array.children()[0], index).unwrap_or("null".into()));
            format!("[{}]", Vec::from_iter(elements).join(","))
        }
        _ => array.bytes(row).escape_ascii().to_string(),
    })
}
