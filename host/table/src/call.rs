//! A plugin's function, mapper or partitioner that takes batches, as the code that calls it sees it.

use std::collections::BTreeMap;

use arrow_array::ArrayRef;
use partita_sdk::{Column, Error, Result};

use crate::{Array, DataType, InferredType};

/// A column that a plugin may read.
#[derive(Debug, Clone, Default)]
pub struct Offer {
    /// Its name and its type.
    pub column: Column,
    /// For text that is typed by its rows, what the first of those have shown.
    pub sampled: Option<InferredType>,
}

/// What a plugin has made of some rows.
#[derive(Debug, Default, PartialEq)]
pub struct Processed {
    /// The columns that it writes. They have the values of rejected rows too.
    pub columns: Vec<ArrayRef>,
    /// For a mapper, the index of the row that each of its own was made of.
    pub sources: Option<Vec<u32>>,
    /// Why some rows are bad, by their indexes. One that is no rejection fails the job, and ends the others.
    pub failures: BTreeMap<u32, Error>,
}

/// What a plugin has declared.
#[derive(Debug, Clone, Default)]
pub struct Signature {
    /// The index among the offers of each column that it reads.
    pub reads: Vec<usize>,
    /// The name and the type of each that it writes.
    pub writes: Vec<(String, DataType)>,
    /// Whether a mapper's rows have the columns of their source rows too.
    pub keeps_columns: bool,
    /// Whether a mapper may make several rows of one.
    pub repeats_rows: bool,
}

/// An instance that is bound to its columns.
pub trait BatchCall {
    /// What it has declared.
    fn signature(&self) -> &Signature;

    /// Has it work on so many `rows` of the columns that it reads.
    fn process(&mut self, columns: &[Array], rows: usize) -> Processed;
}

/// The plugins that one component of `std` may call.
pub trait Callable {
    /// The function with this dotted name, bound to these arguments. With none, it only checks that there is such a function.
    fn function(&self, name: &str, arguments: Option<Vec<Offer>>) -> Result<Option<Box<dyn BatchCall>>>;

    /// Whether a plugin's mapper takes the rows of this one first.
    fn has_mapper(&self) -> bool;

    /// The plugin's mapper, bound to these columns.
    fn mapper(&self, columns: Vec<Offer>) -> Result<Box<dyn BatchCall>>;
}
