//! Makes a function for expressions of a plain `fn`.

use super::{Answer, Batch, BatchOutput, ColumnType, Date, Reader, Row, Timestamp};
use crate::{Error, Result, Setup};

/// The [`Entry`](crate::Entry) of a plain `fn`, which expressions then call as `PLUGIN.NAME(...)`.
///
/// It takes up to six arguments, each a [`ColumnType`]'s value or an `Option` of one. A null for any other gives a null. It
/// returns an [`Answer`], or a `Result` of one, whose [`Error::reject`] makes the row a bad record.
///
/// ```
/// use partita_sdk::prelude::*;
///
/// fn initial(name: &str) -> Option<String> {
///     name.chars().next().map(String::from)
/// }
///
/// export!(function!(initial, "The first letter of a name"));
/// ```
#[macro_export]
macro_rules! function {
    ($function:ident, $about:expr $(,)?) => {{
        struct PartitaFunction;
        impl $crate::Component for PartitaFunction {
            const ABOUT: &'static str = $about;

            fn new(setup: &$crate::Setup) -> $crate::Result<Self> {
                $crate::batch::RowFunction::bind(&$function, setup).map(|()| Self)
            }
        }
        impl $crate::BatchComponent for PartitaFunction {
            const ROLE: $crate::batch::Role = $crate::batch::Role::Function;

            fn process(&mut self, batch: $crate::Batch, out: &mut $crate::BatchOutput) -> $crate::Result {
                $crate::batch::RowFunction::apply(&$function, &batch, out)
            }
        }
        $crate::Entry::batch::<PartitaFunction>(stringify!($function))
    }};
}

/// A function's parameter.
pub trait Argument {
    /// The name of its column's type.
    const NAME: &'static str;
    /// The same type, borrowed from a batch.
    type Borrowed<'a>;

    /// It in the column with this index, unless that makes the result null.
    fn of<'a>(row: Row<'a>, column: usize) -> Option<Self::Borrowed<'a>>;
}

macro_rules! arguments {
    ($($argument:ty: $column:ty),*) => {$(
        impl Argument for $argument {
            const NAME: &'static str = <$column as ColumnType>::NAME;
            type Borrowed<'a> = <$column as ColumnType>::Value<'a>;

            #[inline]
            fn of<'a>(row: Row<'a>, column: usize) -> Option<Self::Borrowed<'a>> {
                row.get(&Reader::<$column>::new(column))
            }
        }
    )*};
}

arguments!(bool: bool, i32: i32, i64: i64, f32: f32, f64: f64, Date: Date, Timestamp: Timestamp, &str: str);
arguments!(&[u8]: [u8], &[i32]: [i32], &[i64]: [i64], &[f32]: [f32], &[f64]: [f64]);

impl<A: Argument> Argument for Option<A> {
    const NAME: &'static str = A::NAME;
    type Borrowed<'a> = Option<A::Borrowed<'a>>;

    #[inline]
    fn of<'a>(row: Row<'a>, column: usize) -> Option<Self::Borrowed<'a>> {
        Some(A::of(row, column))
    }
}

/// What a function returns.
pub trait Outcome {
    /// Its value.
    type Answer: Answer;

    /// That, or why it has none.
    fn into_result(self) -> Result<Self::Answer>;
}

impl<A: Answer> Outcome for A {
    type Answer = A;

    fn into_result(self) -> Result<A> {
        Ok(self)
    }
}

impl<A: Answer> Outcome for Result<A> {
    type Answer = A;

    fn into_result(self) -> Self {
        self
    }
}

/// A `fn` with this signature.
pub trait RowFunction<Signature> {
    /// Declares its arguments and its result.
    fn bind(&self, setup: &Setup) -> Result;

    /// Calls it for each row.
    fn apply(&self, batch: &Batch, out: &mut BatchOutput) -> Result;
}

fn bind(setup: &Setup, arguments: &[&str], result: &str) -> Result {
    let count = setup.batch_input()?.columns.len();
    if count != arguments.len() {
        let (wanted, ending) = (arguments.len(), if arguments.len() == 1 { "" } else { "s" });
        return Err(Error::usage(format_args!(
            "it takes {wanted} argument{ending} ({}), not {count}",
            arguments.join(", ")
        )));
    }
    (0..).zip(arguments).try_for_each(|(index, name)| setup.read_at(index, Some(name)).map(drop))?;
    setup.add_column_of("", result)
}

macro_rules! functions {
    ($(($($name:ident $index:tt),+))*) => {$(
        // The first bound names the parameters' types, and the second lets them borrow from any batch.
        impl<Function, R: Outcome, $($name: Argument),+> RowFunction<fn($($name),+) -> R> for Function
        where
            Function: Fn($($name),+) -> R + for<'a> Fn($($name::Borrowed<'a>),+) -> R,
        {
            fn bind(&self, setup: &Setup) -> Result {
                bind(setup, &[$($name::NAME),+], R::Answer::TYPE_NAME)
            }

            fn apply(&self, batch: &Batch, out: &mut BatchOutput) -> Result {
                fn call<R, $($name: Argument),+>(function: &impl for<'a> Fn($($name::Borrowed<'a>),+) -> R, row: Row) -> Option<R> {
                    Some(function($($name::of(row, $index)?),+))
                }
                let answers = out.each_row(batch, |row| call::<R, $($name),+>(self, row).map(R::into_result).transpose())?;
                out.column(answers)
            }
        }
    )*};
}

functions! {
    (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
}
