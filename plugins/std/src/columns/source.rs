//! What a mapper tells a selection about the columns of its input.

use partita_sdk::{Column, Result};
use partita_table::InferredType;
use partita_table::notation::Verdict;

use super::{ColumnRef, Warning};

/// The names of an input's columns.
pub enum Names {
    /// These, and `column1` and so on by number.
    Listed(Vec<Vec<u8>>),
    /// Any, since its header has not been seen.
    Unknown,
    /// Any, and JSON pointers too.
    Pointers,
}

/// A column of the input, and the slot of the [`Row`](super::Row) that holds it.
#[derive(Clone)]
pub struct FoundColumn {
    pub slot: usize,
    pub column: Column,
}

impl FoundColumn {
    /// The slot of a column that the instance's file lacks.
    pub const MISSING: usize = usize::MAX;
}

/// What a mapper knows of its input's columns. [`Selection::new`](super::Selection::new) asks it about those that the job needs.
pub trait ColumnSource {
    /// Finds `column`, and gives it a slot. `option` is the option that names it, for errors.
    fn find(&mut self, option: &str, column: &ColumnRef) -> Result<FoundColumn>;

    /// Every column of the input, for a whole record. Unless `read` is set, they need no slots.
    fn all(&mut self, read: bool) -> Vec<FoundColumn>;

    /// Whether it is known to have a column with this name.
    fn has(&self, _name: &[u8]) -> bool {
        false
    }

    /// The names that an expression may use.
    fn names(&self) -> Names;

    /// Whether the input has not been seen yet, so that its columns may have any types.
    fn is_provisional(&self) -> bool {
        false
    }

    /// What the first rows have shown of each column of text, by its name.
    fn sampled(&self) -> Vec<(Vec<u8>, InferredType)> {
        Vec::new()
    }

    /// How to read each column that has another notation, by its name.
    fn verdicts(&self) -> Vec<(Vec<u8>, Verdict)> {
        Vec::new()
    }

    /// What is to be said of the columns that have strays.
    fn warnings(&self) -> Vec<Warning> {
        Vec::new()
    }

    /// Whether its columns have types of their own.
    fn is_typed(&self) -> bool {
        false
    }

    /// Whether the scanner can give each record in the row form, at less cost than its fields.
    fn records_are_rows(&self) -> bool {
        false
    }

    /// The columns from this one to the last. Only a source that takes `..` is asked.
    fn rest(&mut self, first: FoundColumn) -> Vec<FoundColumn> {
        vec![first]
    }

    /// The header that the input would write over these columns, or with `None` over the whole record.
    fn header(&self, columns: Option<&[FoundColumn]>) -> Vec<u8>;

    /// Whether the text form writes its fields with no escapes.
    fn is_verbatim(&self) -> bool {
        false
    }

    /// Whether no field can hold a tab or be an empty string, so that the text form loses nothing.
    fn fits_text(&self) -> bool {
        false
    }

    /// Whether records may have any number of fields, which are the row's slots in order.
    fn is_ragged(&self) -> bool {
        false
    }
}
