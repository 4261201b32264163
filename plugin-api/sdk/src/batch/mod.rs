//! Partitioners, functions and mappers on typed columns, whatever format those came from.
//!
//! | To write | A row at a time | A batch at a time |
//! |---|---|---|
//! | a partitioner | [`RowPartitioner`] | [`BatchComponent`] |
//! | a function | a plain `fn`, and [`function!`](crate::function) | the same |
//! | a mapper | [`RowMapper`] | the same |
//!
//! A component asks for its columns in `new`, with [`Setup::column`]. The host converts each to the type that is asked for, and
//! a row that does not fit is a bad record. With the feature `arrow`, a [`BatchComponent`] may use `arrow-rs`.

mod answer;
mod function;
mod read;
mod rows;

pub use answer::{Answer, Answers, Builder};
#[doc(hidden)]
pub use function::{Argument, Outcome, RowFunction};
pub(crate) use read::spell;
pub use read::{ColumnType, Date, Reader, Row, Timestamp};
pub(crate) use rows::{ByRowMapper, ByRowPartitioner};
pub use rows::{RowMapper, RowOutput, RowPartitioner};

use crate::boundary::binding::Request;
pub use crate::boundary::{Array, Batch, BatchOutput};
use crate::{Column, Component, Result, Setup};

/// What a [`BatchComponent`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Role {
    /// It gives one column of whole numbers, which it need not declare: each row's partition.
    Partitioner = partita_abi::batch::role::PARTITIONER,
    /// It is called in expressions, takes its arguments as columns, and writes one column.
    Function = partita_abi::batch::role::FUNCTION,
    /// It writes any columns, and may drop or repeat rows.
    Mapper = partita_abi::batch::role::MAPPER,
}

/// A component that takes many rows at a time.
pub trait BatchComponent: Component {
    /// What it is.
    const ROLE: Role;
    /// As [`RowMapper::KEEPS_COLUMNS`].
    const KEEPS_COLUMNS: bool = true;
    /// As [`RowMapper::REPEATS_ROWS`].
    const REPEATS_ROWS: bool = false;

    /// Gives `out` each of its columns. A row's result must depend only on that row and the options, because the host may
    /// batch, skip or repeat rows in any way.
    fn process(&mut self, batch: Batch, out: &mut BatchOutput) -> Result;

    /// As [`RowPartitioner::partitions`].
    fn partitions(&self) -> Option<u32> {
        None
    }
}

/// A column that a component may read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InputColumn {
    /// Its name. A function's argument is named as it was written.
    pub name: String,
    /// Its own type, as `input.types` names it. That of text is the one that all its rows fit.
    pub type_name: String,
}

/// What a component may read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Input {
    /// A mapper's input, a function's arguments, or for a partitioner the key's columns and then the value's.
    pub columns: Vec<InputColumn>,
    /// How many of them are the key's.
    pub key_count: usize,
    /// Whether this trial comes before the input is seen. Only a key's columns are then listed, and any name or type is accepted.
    pub is_provisional: bool,
    /// Whether the job's result stores the columns' types, as Parquet does and CSV does not.
    pub stores_types: bool,
}

impl Input {
    /// The index of the first column with this name, or else with one that differs only in letter case and outer spaces.
    pub fn position(&self, name: &str) -> Option<usize> {
        let (names, folded) =
            (self.columns.iter().map(|column| &column.name), Column::fold_name(name.as_bytes()));
        let alike = || names.clone().position(|known| Column::fold_name(known.as_bytes()) == folded);
        names.clone().position(|known| known == name).or_else(alike)
    }
}

/// These methods are for a [batch](self) component. Each column that it asks for is the next one of its batches.
impl Setup<'_> {
    /// Reads the column with this name as a `T`, such as `f64`, `str` or `[f32]`.
    pub fn column<T: ColumnType + ?Sized>(&self, name: &str) -> Result<Reader<T>> {
        self.read_named(name, Some(T::NAME)).map(Reader::new)
    }

    /// Reads the column with this index in the [input](Self::batch_input) as a `T`: a function's argument, or a key's column.
    pub fn column_at<T: ColumnType + ?Sized>(&self, index: usize) -> Result<Reader<T>> {
        self.read_at(index, Some(T::NAME)).map(Reader::new)
    }

    /// Reads a column as any type, or else as its own, and gives its index among [`Batch::columns`].
    pub fn read_named(&self, name: &str, type_name: Option<&str>) -> Result<usize> {
        self.request(Request::ReadNamed(name.as_bytes(), type_name.map(str::as_bytes)))
    }

    /// The same for the column with this index in the [input](Self::batch_input).
    pub fn read_at(&self, index: usize, type_name: Option<&str>) -> Result<usize> {
        self.request(Request::Read(index, type_name.map(str::as_bytes)))
    }

    /// Reads every column as its own type, after any others that it reads.
    pub fn read_all(&self) -> Result {
        self.request(Request::ReadAll).map(drop)
    }

    /// Declares the next column that it writes, whose values are `A`s.
    pub fn add_column<A: Answer>(&self, name: &str) -> Result {
        self.add_column_of(name, A::TYPE_NAME)
    }

    /// The same for a column of any type.
    pub fn add_column_of(&self, name: &str, type_name: &str) -> Result {
        self.request(Request::Write(name.as_bytes(), type_name.as_bytes())).map(drop)
    }
}
