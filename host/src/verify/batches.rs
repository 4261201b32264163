//! The checks of a component of typed columns. Each has new instances work on one batch in several ways, and compares the results.

use std::collections::BTreeMap;

use partita_loader::{BatchInstance, Fault, Role};
use partita_runtime::text;
use partita_table::call::{BatchCall, Processed};
use partita_table::{Arena, Array, Frame};

use super::check::{Check, Outcome, Status, Step};
use super::reply::refusal;

/// Only so many rows of a batch are also tried alone.
const SINGLE_ROWS: usize = 200;

/// What precedes the reason of a component that has failed on a row.
pub const FAILED_THE_JOB: &str = "it failed the job: ";

/// What has been made of each row, as text, or why it has been refused.
type Results = BTreeMap<u32, Result<Vec<String>, String>>;

/// One batch, and the instance that it was meant for.
pub struct Trial<'a> {
    model: &'a BatchInstance,
    rows: Frame<'a>,
}

impl<'a> Trial<'a> {
    pub fn new(model: &'a BatchInstance, columns: &[Array<'a>], rows: usize) -> Self {
        Self { model, rows: Frame { columns: columns.into(), ids: (0..rows as u32).collect(), source: &[] } }
    }

    /// Runs one check, and gives how many rows were not refused.
    pub fn run(&self, check: Check, reducers: u32) -> Step<usize> {
        let (all, mut instance) = (self.rows.ids.clone(), self.model.twin()?);
        let expected = self.results(&mut instance, &all)?;
        let variations = match check {
            Check::Range => return self.range(&expected, reducers, instance.partitions),
            Check::Batching => {
                let (reversed, halves) =
                    (Vec::from_iter(all.iter().rev().copied()), all.chunks(all.len().div_ceil(2)));
                let singles = all.chunks(1).take(SINGLE_ROWS).map(|row| (row.to_vec(), "alone"));
                Vec::from_iter(
                    singles
                        .chain(halves.map(|half| (half.to_vec(), "in half of that batch")))
                        .chain([(reversed, "in that batch reversed")]),
                )
            }
            _ => {
                instance = self.model.twin()?;
                vec![(all.clone(), "from another instance"), (all, "when it was asked again")]
            }
        };
        for (rows, how) in variations {
            for (row, result) in self.results(&mut instance, &rows)? {
                if result.as_ref().ok() != expected[&row].as_ref().ok() {
                    let (shown, [first, second]) =
                        (self.show(row), [&expected[&row], &result].map(show_result));
                    return Err(Status::Failed.because(format!(
                        "{shown} gave {first} in a batch of {}, but {second} {how}",
                        self.rows.rows()
                    )));
                }
            }
        }
        accepted(&expected)
    }

    fn range(&self, results: &Results, reducers: u32, declared: u32) -> Step<usize> {
        let most = if declared > 0 { declared.min(reducers) } else { reducers };
        let is_legal = |answer: &String| answer.parse().is_ok_and(|partition: u32| partition < most);
        match results
            .iter()
            .find(|(_, result)| result.as_ref().is_ok_and(|answers| !answers.iter().all(is_legal)))
        {
            Some((row, result)) => Err(Status::Failed.because(format!(
                "with {most} partitions, {} got {}",
                self.show(*row),
                show_result(result)
            ))),
            None => accepted(results),
        }
    }

    fn results(&self, instance: &mut BatchInstance, rows: &[u32]) -> Step<Results> {
        let (batch, arena) = (self.rows.take(rows.into()), Arena::default());
        let Processed { columns, sources, failures } = instance.process_unseen(&batch.columns, batch.rows());
        if let Some((row, failure)) = failures.iter().find(|(_, failure)| !failure.is_rejection()) {
            let (message, shown) = (failure.message(), self.show(rows[*row as usize]));
            let status = if message.contains("panicked at ") { Status::Crashed } else { Status::Failed };
            refusal(Fault::from(failure.clone()), format_args!("on {shown}"))?;
            return Err(
                status.because(format!("on {shown}, {FAILED_THE_JOB}{}", text::printable_lines(message)))
            );
        }
        let columns = Vec::from_iter(
            columns
                .into_iter()
                .map(|values| Array::of_arrow(values, &arena))
                .zip(&instance.signature().writes),
        );
        let mut results = Results::from_iter(rows.iter().map(|row| (*row, Ok(Vec::new()))));
        for (index, source) in
            sources.unwrap_or_else(|| (0..rows.len() as u32).collect()).into_iter().enumerate()
        {
            let values = columns
                .iter()
                .map(|(values, (_, data_type))| show_field(values.field(index).to_text(data_type, &arena)));
            results.entry(rows[source as usize]).and_modify(|made| {
                made.iter_mut().for_each(|made| made.push(Vec::from_iter(values.clone()).join(", ")))
            });
        }
        results.extend(
            failures
                .into_iter()
                .map(|(row, reason)| (rows[row as usize], Err(text::printable(reason.message())))),
        );
        Ok(results)
    }

    fn show(&self, row: u32) -> String {
        let values = self.model.show_row(&self.rows.columns, row as usize);
        format!("the row ({})", text::excerpt(values.as_bytes()))
    }
}

fn show_field(field: partita_table::Field) -> String {
    if field.is_null() { "NULL".into() } else { text::printable(field.bytes) }
}

fn show_result(result: &Result<Vec<String>, String>) -> String {
    match result {
        Ok(rows) if rows.is_empty() => "no row".into(),
        Ok(rows) => format!("`{}`", text::excerpt(rows.join("`, `").as_bytes())),
        Err(reason) => format!("a refusal ({reason})"),
    }
}

fn accepted(results: &Results) -> Step<usize> {
    match (
        results.values().filter(|result| result.is_ok()).count(),
        results.values().find_map(|result| result.as_ref().err()),
    ) {
        (0, Some(reason)) => Err(Status::Skipped
            .because(format!("it refused every row, as in: {reason}; give it a job's own with --job"))),
        (count, _) => Ok(count),
    }
}

/// The outcome of a check of a component in this `role`, of whose rows so many were not refused.
pub fn passed(role: Role, rows: usize, source: &str) -> Outcome {
    match rows {
        0 => Status::Skipped.because(format!("no row reached the {role}")),
        _ => Status::Passed.because(format!("{rows} {source}")),
    }
}
