//! Foretells how many folders a dataset will have, from a sample of its rows.

use std::collections::HashMap;
use std::fmt;

use indicatif::HumanCount;
use partita_runtime::error::Result;
use partita_runtime::text;
use partita_sdk::row::TAB;
use partita_sdk::scan;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::dataset::{Intake, Layout};
use crate::report::counted;

/// A folder for this share of the rows is one for nearly every row.
const TOO_MANY: f64 = 0.5;
/// In a table of fewer rows, so many folders do no harm.
const FEW_ROWS: u64 = 20;

/// How often each of some values has come, by its hash.
#[derive(Default, Clone)]
struct Counts(HashMap<u64, u32>);

impl Counts {
    fn add(&mut self, value: &[u8]) {
        *self.0.entry(XxHash3_64::oneshot(value)).or_default() += 1;
    }

    /// How many different values all the rows have, if the sample covers this fraction of them. This is Chao
    /// and Lin's estimate for a sample without replacement: values that came once stand for those not seen.
    fn estimate(&self, coverage: f64) -> u64 {
        let [once, twice] =
            [1, 2].map(|times| self.0.values().filter(|count| **count == times).count() as f64);
        let unseen = if once > 0.0 && coverage < 1.0 {
            once * once / (2.0 * twice + once * coverage / (1.0 - coverage))
        } else {
            0.0
        };
        self.0.len() as u64 + unseen.round() as u64
    }
}

/// Counts the folders of a sample's rows, and the values of each of their columns.
pub struct FolderCounter<'l> {
    layout: &'l Layout,
    intake: Intake<'l>,
    rows: u64,
    folders: Counts,
    columns: Vec<Counts>,
}

impl<'l> FolderCounter<'l> {
    pub fn new(layout: &'l Layout) -> Self {
        let columns = vec![Counts::default(); layout.output.partition_by.len()];
        Self { layout, intake: Intake::new(layout), rows: 0, folders: Counts::default(), columns }
    }

    /// Takes a row, or fails as a run would.
    pub fn add(&mut self, row: &[u8]) -> Result<()> {
        let folder = self.layout.folder_values(self.intake.take(row, 0)?);
        self.rows += 1;
        self.folders.add(folder);
        self.columns
            .iter_mut()
            .zip(scan::delimited(folder, TAB))
            .for_each(|(counts, value)| counts.add(value));
        Ok(())
    }

    /// The forecast, if the job has folders.
    pub fn forecast(self, coverage: f64) -> Option<FolderForecast> {
        let names = self.layout.output.partition_by.iter().map(|name| text::excerpt(name.as_bytes()));
        let columns: Vec<_> =
            names.zip(self.columns.iter().map(|counts| counts.estimate(coverage))).collect();
        let (rows, is_exact) = ((self.rows as f64 / coverage).round() as u64, coverage >= 1.0);
        (!columns.is_empty()).then(|| FolderForecast {
            rows,
            folders: self.folders.estimate(coverage),
            columns,
            is_exact,
        })
    }
}

/// The folders to expect from the whole input.
#[derive(Serialize, Deserialize)]
pub struct FolderForecast {
    rows: u64,
    folders: u64,
    /// Each column of `partition_by`, with its number of values.
    columns: Vec<(String, u64)>,
    is_exact: bool,
}

impl FolderForecast {
    /// Warns if nearly every row would get a folder of its own.
    pub fn warn(&self) {
        let is_too_many = |count: u64| self.rows >= FEW_ROWS && count as f64 > TOO_MANY * self.rows as f64;
        let cause = match self.columns.iter().find(|(_, values)| is_too_many(*values)) {
            Some((name, _)) => format!("the column `{name}`"),
            None if is_too_many(self.folders) => "these columns together".into(),
            None => return,
        };
        log::warn!(
            "{cause} would give a folder for nearly every row: partition by fewer values, and sort by the rest"
        );
    }
}

impl fmt::Display for FolderForecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (about, mean) = (if self.is_exact { "" } else { "about " }, self.rows / self.folders.max(1));
        writeln!(
            f,
            "\nExpected: {about}{}, with {} in each on average",
            counted(self.folders, "folder"),
            counted(mean, "row")
        )?;
        self.columns.iter().try_for_each(|(name, values)| {
            writeln!(f, "  {:>14} values of {name}", HumanCount(*values).to_string())
        })
    }
}
