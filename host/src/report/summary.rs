//! A finished run's figures, for people and as JSON.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use indicatif::HumanCount;
use partita_job::{Output, StoredColumn};
use partita_loader::LibraryUsed;
use partita_runtime::text;
use serde::Serialize;

use super::steps::{self, StepFigures, StepTotals};
use super::{Changes, Chart, DatasetSizes, PartitionSize, counted};

/// The report's version. It rises only if a field is removed or changes its meaning, not if one is added.
const FORMAT: u32 = 1;
/// The summary lists this many columns, on lines of about this width.
const SHOWN_COLUMNS: usize = 100;
const LINE_WIDTH: usize = 100;

/// What a run did. It displays as the closing summary, and serializes as the report.
#[derive(Debug, Serialize)]
pub struct Summary {
    format: u32,
    version: &'static str,
    output: String,
    seconds: f64,
    reducers: u32,
    files_in: u64,
    files_skipped: u64,
    row_groups_skipped: u64,
    rows_skipped: u64,
    bytes_in: u64,
    records_in: u64,
    records_rejected: u64,
    records_mapped: u64,
    records_out: u64,
    bytes_out: u64,
    records_named: u64,
    spills: u64,
    spilled_bytes: u64,
    merge_passes: u64,
    counters: BTreeMap<String, i64>,
    partitions: Vec<PartitionSize>,
    pub plugins: Vec<LibraryUsed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    steps: Vec<StepFigures>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    columns: Vec<ShownColumn>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dataset: Option<DatasetSizes>,
    /// The statement that shows Spark a result with buckets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create_table: Option<String>,
    #[serde(flatten)]
    changes: Option<Changes>,
    #[serde(skip)]
    pub notes: Vec<&'static str>,
    /// Whether the output has stayed as it was.
    #[serde(skip)]
    pub is_unchanged: bool,
}

#[derive(Debug, Serialize)]
struct ShownColumn {
    name: String,
    #[serde(rename = "type")]
    data_type: String,
}

impl Summary {
    /// Sums up a run of these steps, which have `files_in` files. The last has this many reducers.
    pub fn new(steps: Vec<StepTotals>, reducers: u32, files_in: usize, output: &Path) -> Self {
        let figures = steps.iter().filter(|_| steps.len() > 1).map(StepTotals::figures).collect();
        let totals = steps::whole(steps);
        let size = |partition| totals.partitions.get(&partition).copied().unwrap_or_default();
        Self {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION"),
            output: output.to_string_lossy().into(),
            seconds: 0.0,
            reducers,
            files_in: (files_in as u64).saturating_sub(totals.files_skipped),
            files_skipped: totals.files_skipped,
            row_groups_skipped: totals.row_groups_skipped,
            rows_skipped: totals.rows_skipped,
            bytes_in: totals.bytes_in,
            records_in: totals.records_in,
            records_rejected: totals.rejected.iter().sum(),
            records_mapped: totals.records_mapped,
            records_out: totals.records_out(),
            bytes_out: totals.partitions.values().map(|size| size.bytes).sum(),
            records_named: totals.records_named,
            spills: totals.spills,
            spilled_bytes: totals.spilled_bytes,
            merge_passes: totals.merge_passes,
            partitions: (0..reducers).map(size).collect(),
            counters: totals.counters,
            plugins: Vec::new(),
            steps: figures,
            columns: Vec::new(),
            dataset: None,
            create_table: None,
            changes: None,
            notes: Vec::new(),
            is_unchanged: false,
        }
    }

    /// Notes how long the run has taken.
    pub fn end(&mut self, time: Duration) {
        self.seconds = time.as_micros() as f64 / 1e6;
    }

    /// Adds the columns and the sizes of a dataset, and what the run has changed in it.
    pub fn with_dataset(
        self,
        columns: Vec<StoredColumn>,
        dataset: DatasetSizes,
        changes: Option<Changes>,
    ) -> Self {
        let shown = |StoredColumn { name, data_type, .. }| ShownColumn {
            name,
            data_type: data_type.map_or("text".into(), String::from),
        };
        Self { columns: columns.into_iter().map(shown).collect(), dataset: Some(dataset), changes, ..self }
    }

    fn write_columns(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = String::from("  columns  ");
        for (index, ShownColumn { name, data_type }) in self.columns.iter().enumerate().take(SHOWN_COLUMNS) {
            let comma = if index + 1 < self.columns.len() { "," } else { "" };
            let entry =
                format!(" {} {}{comma}", text::excerpt(name.as_bytes()), text::excerpt(data_type.as_bytes()));
            if index > 0 && line.chars().count() + entry.chars().count() > LINE_WIDTH {
                writeln!(f, "{}", std::mem::replace(&mut line, " ".repeat(11)))?;
            }
            line += &entry;
        }
        match self.columns.len().saturating_sub(SHOWN_COLUMNS) {
            0 => writeln!(f, "{line}"),
            more => writeln!(f, "{line} and {more} more"),
        }
    }

    /// The text that `--report` writes.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("numbers and strings always serialize") + "\n"
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (output, here) = (Path::new(&self.output), std::env::current_dir().unwrap_or_default());
        let nearby = output.strip_prefix(here).ok().filter(|rest| *rest != Path::new(""));
        let (output, rejects) = match &*self.output {
            Output::STANDARD => ("to standard output".into(), "above"),
            _ => (text::path(nearby.unwrap_or(output)), "in _rejected"),
        };
        match self.is_unchanged {
            true => writeln!(f, "Left {output} as it was, in {:.3} s", self.seconds)?,
            false => writeln!(f, "Wrote {output} in {:.3} s", self.seconds)?,
        }
        let records = |count| counted(count, "record");
        let files = counted(self.files_in, "file");
        writeln!(f, "  in        {}, {}, from {files}", records(self.records_in), ByteSize(self.bytes_in))?;
        let skipped = [
            (self.files_skipped, "file"),
            (self.row_groups_skipped, "row group"),
            (self.rows_skipped, "row"),
        ];
        let skipped = Vec::from_iter(
            skipped.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| counted(count, what)),
        );
        if !skipped.is_empty() {
            writeln!(f, "  skipped   {}, which `where` rules out", skipped.join(" and "))?;
        }
        if self.records_rejected > 0 {
            writeln!(f, "  rejected  {}, listed {rejects}", records(self.records_rejected))?;
        }
        match self.steps.is_empty() {
            true => writeln!(f, "  mapped    {}", records(self.records_mapped))?,
            false => steps::write_lines(&self.steps, f)?,
        }
        writeln!(f, "  out       {}, {}", records(self.records_out), ByteSize(self.bytes_out))?;
        if self.records_named > 0 {
            writeln!(f, "  named     {}", records(self.records_named))?;
        }
        self.changes.iter().try_for_each(|changes| changes.write_lines(f))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "  note      {note}"))?;
        self.dataset.iter().try_for_each(|sizes| sizes.write_lines(f))?;
        if !self.columns.is_empty() {
            self.write_columns(f)?;
        }
        self.create_table.iter().try_for_each(|statement| writeln!(f, "  in Spark  {statement}"))?;
        match self.spills {
            0 => writeln!(f, "  spills    none")?,
            spills => {
                let (spills, bytes) = (HumanCount(spills), ByteSize(self.spilled_bytes));
                writeln!(f, "  spills    {spills}, {bytes}, extra merge passes: {}", self.merge_passes)?;
            }
        }
        for LibraryUsed { name, path, version, sha256 } in &self.plugins {
            writeln!(
                f,
                "  plugin    {}, {path}\n            SHA-256 {sha256}",
                format!("{name} {version}").trim_end()
            )?;
        }
        for (name, amount) in &self.counters {
            let sign = if *amount < 0 { "-" } else { "" };
            writeln!(
                f,
                "  counter   {} = {sign}{}",
                text::printable(name),
                HumanCount(amount.unsigned_abs())
            )?;
        }
        self.dataset
            .iter()
            .filter(|sizes| sizes.folders.count > 0)
            .try_for_each(|sizes| sizes.write_chart(f))?;
        let has_chart = self.partitions.len() > usize::from(self.dataset.is_some());
        if has_chart { write!(f, "\n{}", Chart(&self.partitions)) } else { Ok(()) }
    }
}
