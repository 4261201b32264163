//! A plugin that takes text in its own type gets the type of the first rows. All rows are then judged as it gets them, and the
//! job starts again if they show another.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use partita_table::{DataType, InferredType};
use serde::{Deserialize, Serialize};

/// The type that plugins have got a column as, and what its rows have shown.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guess {
    pub(super) data_type: DataType,
    pub(super) inferred: InferredType,
    /// Whether the type is that of an earlier attempt or result, and so stands for as long as it holds the rows.
    pub(super) is_known: bool,
    /// Whether rows have been dropped, since it does not hold them.
    pub(super) is_refuted: bool,
}

impl Guess {
    /// Adds it to those of other instances.
    pub fn add_to(&self, name: &str, all: &mut BTreeMap<String, Self>) {
        let ours = all.entry(name.into()).or_insert_with(|| self.clone());
        (ours.inferred, ours.is_refuted) =
            (ours.inferred.join(self.inferred), ours.is_refuted || self.is_refuted);
    }

    /// The column's type, if that is another.
    pub fn correction(&self) -> Option<DataType> {
        let holds_rows =
            self.is_known && self.inferred.beside(&self.data_type).as_ref() == Some(&self.data_type);
        Some(self.inferred.data_type()).filter(|right| {
            self.is_refuted || self.inferred.has_values() && *right != self.data_type && !holds_rows
        })
    }
}

/// The guesses of one job, by the names of their columns.
#[derive(Default)]
pub struct Guesses {
    /// The types that earlier attempts have found.
    pub(crate) settled: BTreeMap<String, DataType>,
    made: Mutex<BTreeMap<String, Guess>>,
}

impl Guesses {
    pub fn new(settled: BTreeMap<String, DataType>) -> Self {
        Self { settled, made: Mutex::default() }
    }

    pub(super) fn add(&self, name: &str, guess: &Guess) {
        guess.add_to(name, &mut self.made.lock().unwrap_or_else(PoisonError::into_inner));
    }

    /// Whether the job must start again, so that no bad record counts.
    pub fn is_any_refuted(&self) -> bool {
        self.made.lock().unwrap_or_else(PoisonError::into_inner).values().any(|guess| guess.is_refuted)
    }

    /// The guesses of the instances that have ended.
    pub fn made(&self) -> BTreeMap<String, Guess> {
        self.made.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
