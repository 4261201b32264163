//! Partitioners and mappers that are written a row at a time.

use super::{Answers, Batch, BatchComponent, BatchOutput, Builder, Role, Row};
use crate::{Component, Error, Opt, Result, Setup};

/// Picks each row's partition, and so its output file, from typed columns.
pub trait RowPartitioner: Component {
    /// The answer must depend only on the row and the options. One outside `0..reducers` fails the job, and
    /// [`Error::reject`] makes the row a bad record.
    fn partition(&self, row: Row, reducers: u32) -> Result<i64>;

    /// How many partitions it fills, if that does not depend on the reducer count. `partita split` and
    /// `reducers = "auto"` then take that many.
    fn partitions(&self) -> Option<u32> {
        None
    }
}

/// Makes rows of rows. It [declares](Setup::add_column) the columns that it writes.
pub trait RowMapper: Component {
    /// Whether each of its rows also has the columns of its source row, apart from those whose names it writes.
    const KEEPS_COLUMNS: bool = true;
    /// Whether it may emit several rows for one.
    const REPEATS_ROWS: bool = false;

    /// What it emits must depend only on the row and the options. [`Error::reject`] makes the row a bad record.
    fn map(&self, row: Row, out: &mut RowOutput) -> Result;
}

/// Takes the rows of a [`RowMapper`].
#[derive(Default)]
pub struct RowOutput {
    source: u32,
    sources: Vec<u32>,
    columns: Vec<Builder>,
}

impl RowOutput {
    /// Emits a row, with a value for each declared column.
    pub fn emit(&mut self, values: impl Answers) -> Result {
        values.push_all(&mut self.columns, self.sources.is_empty())?;
        self.sources.push(self.source);
        match self.columns.last() {
            Some(last) if last.rows != self.sources.len() => {
                Err(Error::misuse("its rows differ in their lengths"))
            }
            _ => Ok(()),
        }
    }
}

/// A partitioner, and the job's reducer count.
pub(crate) struct ByRowPartitioner<T>(T, u32);

impl<T: RowPartitioner> Component for ByRowPartitioner<T> {
    const ABOUT: &'static str = T::ABOUT;
    const OPTIONS: &'static [Opt] = T::OPTIONS;

    fn new(setup: &Setup) -> Result<Self> {
        Ok(Self(T::new(setup)?, setup.reducers()))
    }
}

impl<T: RowPartitioner> BatchComponent for ByRowPartitioner<T> {
    const ROLE: Role = Role::Partitioner;

    fn process(&mut self, batch: Batch, out: &mut BatchOutput) -> Result {
        let answers = out.each_row(&batch, |row| self.0.partition(row, self.1))?;
        out.column(answers)
    }

    fn partitions(&self) -> Option<u32> {
        self.0.partitions()
    }
}

pub(crate) struct ByRowMapper<T>(T);

impl<T: RowMapper> Component for ByRowMapper<T> {
    const ABOUT: &'static str = T::ABOUT;
    const OPTIONS: &'static [Opt] = T::OPTIONS;

    fn new(setup: &Setup) -> Result<Self> {
        T::new(setup).map(Self)
    }
}

impl<T: RowMapper> BatchComponent for ByRowMapper<T> {
    const ROLE: Role = Role::Mapper;
    const KEEPS_COLUMNS: bool = T::KEEPS_COLUMNS;
    const REPEATS_ROWS: bool = T::REPEATS_ROWS;

    fn process(&mut self, batch: Batch, out: &mut BatchOutput) -> Result {
        let mut rows = RowOutput::default();
        out.each_row(&batch, |row| {
            rows.source = row.index as u32;
            self.0.map(row, &mut rows)
        })?;
        out.sources(&rows.sources)?;
        rows.columns.iter().try_for_each(|column| out.built_column(column))
    }
}
