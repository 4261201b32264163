//! Runs a [batch](crate::batch) component on the columns of a test.

use std::ops::Range;

use super::Harness;
use crate::batch::Answer;
use crate::boundary::{Instance, Processed};
use crate::{Entry, Error, Result};

/// What a batch component has made of a test's rows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rows {
    /// Each row that it has made: the index of its source row, and the values that it writes, as text. A date or a time is its count.
    pub rows: Vec<(usize, Vec<Option<String>>)>,
    /// The index of each rejected row, and the reason.
    pub rejected: Vec<(usize, String)>,
}

impl Rows {
    /// Each row's values between tabs. A null is `NULL`.
    pub fn lines(&self) -> Vec<String> {
        let line = |values: &[Option<String>]| {
            Vec::from_iter(values.iter().map(|value| value.as_deref().unwrap_or("NULL"))).join("\t")
        };
        self.rows.iter().map(|(_, values)| line(values)).collect()
    }

    /// Has `instance` process some more `rows`.
    fn add(&mut self, instance: &mut Instance, rows: Range<usize>) -> Result {
        let Processed { columns, sources, rejected } = instance.process(rows.clone())?;
        let sources = sources.unwrap_or_else(|| (0..rows.len() as u32).collect());
        let declared = if instance.is_batch_partitioner() { 1 } else { instance.written_columns() };
        if !sources.is_empty() && columns.len() != declared
            || columns.iter().any(|column| column.len() != sources.len())
        {
            return Err(Error::new(format_args!(
                "it must give {declared} columns of {} values",
                sources.len()
            )));
        }
        for (index, source) in sources.into_iter().map(|source| source as usize).enumerate() {
            if !rejected.iter().any(|(row, _)| *row == source) {
                self.rows.push((
                    rows.start + source,
                    columns.iter().map(|column| column[index].clone()).collect(),
                ));
            }
        }
        self.rejected.extend(rejected.into_iter().map(|(row, reason)| (rows.start + row, reason)));
        Ok(())
    }
}

impl Harness {
    /// Adds a column for a [batch](crate::batch) component, or a function's next argument. Its values must be of the type that it
    /// is read as.
    pub fn column<A: Answer>(mut self, name: &str, values: impl IntoIterator<Item = A>) -> Self {
        let mut column = A::builder();
        values.into_iter().for_each(|value| value.append_to(&mut column));
        self.config.columns.push((name.into(), column));
        self
    }

    /// Gives those columns to a batch component: all at once, and then a row at a time, which must change nothing. An illegal
    /// partition is an error.
    pub fn process(&self, entry: Entry) -> Result<Rows> {
        let count = self.config.columns.first().map_or(0, |(_, column)| column.rows);
        if count == 0 || self.config.columns.iter().any(|(_, column)| column.rows != count) {
            return Err(Error::new("the test needs columns of one length, with at least one row"));
        }
        let (mut instance, mut together, mut apart) = (self.create(entry)?, Rows::default(), Rows::default());
        together.add(&mut instance, 0..count)?;
        (0..count).try_for_each(|row| apart.add(&mut instance, row..row + 1))?;
        if together != apart {
            return Err(Error::new(format_args!(
                "it makes {together:?} of one batch, but {apart:?} of single rows"
            )));
        }
        let is_legal =
            |answer: &String| answer.parse().is_ok_and(|partition: u32| partition < self.config.reducers);
        match together.lines().into_iter().find(|answer| instance.is_batch_partitioner() && !is_legal(answer))
        {
            Some(answer) => {
                Err(Error::new(format_args!("{answer} is no partition among {}", self.config.reducers)))
            }
            None => Ok(together),
        }
    }
}
