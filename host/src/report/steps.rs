//! The figures of each step of a job, and those of the whole that follow from them.

use std::fmt;
use std::time::Duration;

use indicatif::HumanCount;
use partita_runtime::text;
use serde::Serialize;

use super::Totals;

/// What one step has done.
pub struct StepTotals {
    pub name: Option<String>,
    /// The earlier steps whose rows it has read, once for each input.
    pub sources: Vec<usize>,
    pub time: Duration,
    pub totals: Totals,
}

/// A step in the summary and the report.
#[derive(Debug, Serialize)]
pub struct StepFigures {
    name: Option<String>,
    seconds: f64,
    records_in: u64,
    records_rejected: u64,
    records_mapped: u64,
    records_out: u64,
    spills: u64,
    spilled_bytes: u64,
}

impl StepTotals {
    pub fn figures(&self) -> StepFigures {
        let totals = &self.totals;
        StepFigures {
            name: self.name.clone(),
            seconds: self.time.as_micros() as f64 / 1e6,
            records_in: totals.records_in,
            records_rejected: totals.rejected.iter().sum(),
            records_mapped: totals.records_mapped,
            records_out: totals.records_out(),
            spills: totals.spills,
            spilled_bytes: totals.spilled_bytes,
        }
    }
}

/// The figures of the whole job: what it has read of files, what its last step has written, and the sums of the rest.
pub fn whole(steps: Vec<StepTotals>) -> Totals {
    let passed_on = steps
        .iter()
        .flat_map(|step| &step.sources)
        .flat_map(|source| steps[*source].totals.partitions.values());
    let (records, bytes) =
        passed_on.fold((0, 0), |(records, bytes), size| (records + size.records, bytes + size.bytes));
    let mut whole = Totals::default();
    for step in steps {
        whole.partitions.clear();
        whole.add(step.totals);
    }
    Totals {
        records_in: whole.records_in.saturating_sub(records),
        bytes_in: whole.bytes_in.saturating_sub(bytes),
        ..whole
    }
}

/// The summary's line for each step.
pub fn write_lines(steps: &[StepFigures], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    for (number, step) in (1..).zip(steps) {
        let name = step
            .name
            .as_ref()
            .map(|name| format!("{}: ", text::excerpt(name.as_bytes())))
            .unwrap_or_default();
        let [read, written] = [step.records_in, step.records_out].map(HumanCount);
        writeln!(f, "  step {number:<4} {name}{read} in, {written} out, {:.3} s", step.seconds)?;
    }
    Ok(())
}
