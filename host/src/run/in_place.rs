//! Runs `partita delete` and `partita compact`, which have no input but their table.

use std::time::Instant;

use partita_delta::Operation;
use partita_job::{Job, JobOption};
use partita_runtime::error::{Error, Result};
use partita_runtime::supervisor::Interrupts;
use partita_runtime::text;
use partita_sdk::Column;
use partita_store::Manifest;
use partita_store::commit::{self, Change, Existing};

use super::{MOST_CONFLICTS, Request, RunResult, Runner, conclude, open_earlier, report_file};
use crate::change::{self, StoredTable};
use crate::report::{StepTotals, Summary};

/// Makes this `change` to the output of `job`, whose mapper has the condition and the order.
pub fn change(job: &Job, change: Change, request: &Request) -> Result<()> {
    let (started, mut conflicts) = (Instant::now(), 0..MOST_CONFLICTS);
    loop {
        match attempt(job.clone(), change, request, started) {
            Err(error) if error.is_conflict && conflicts.next().is_some() => {}
            result => return result,
        }
    }
}

fn attempt(mut job: Job, change: Change, request: &Request, started: Instant) -> Result<()> {
    let (local, interrupts) = (request.local(), Interrupts::catch()?);
    local.check_temp()?;
    let committer = commit::begin(&mut job.output, Existing::AddTo(change), &[], local.temp.as_deref())?;
    request
        .report
        .iter()
        .try_for_each(|report| report_file::check(report, job.output.folder(), [].iter()))?;
    let Some(earlier) = open_earlier(&*committer, &mut job.output, None)? else {
        return Err(Error::usage(format!("there is no table in {}", text::path(&job.output.path))));
    };
    let (output, folder) = (job.output.clone(), committer.folder());
    StoredTable::check(&output, change.flag)?;
    let condition = job.inputs[0].mapper.options.iter().find(|option| option.name == "where");
    condition.map_or(Ok(()), |condition| check_condition(condition, change.operation, &earlier.manifest))?;
    earlier.link_into(folder, |_, _| true)?;
    earlier.manifest.write(folder)?;

    let scratch = committer.scratch().to_owned();
    let mut runner = Runner::new(request, local.settings(&scratch), &scratch, committer.workspace());
    let mut table = StoredTable::open(job, folder, request.is_check)?;
    let changes = match change.operation {
        Operation::Compact => change::compact(&mut table, &mut runner)?,
        _ => change::delete(&mut table, &mut runner)?,
    };
    table.finish()?;
    let step = StepTotals { name: None, sources: Vec::new(), time: started.elapsed(), totals: table.totals };
    let mut summary = Summary::new(vec![step], 0, changes.files_rewritten as usize, &output.path);
    summary.is_unchanged = changes.files_rewritten == 0;
    let (files, columns, changes) = (table.files, Some(table.manifest.columns), Some(changes));
    let outcome = RunResult { output: &output, files, columns, changes, summary, warnings: Vec::new() };
    conclude(outcome, request, (committer, runner), interrupts, started)
}

/// Refuses a condition that names no column, or for a compaction another than those of the folders. The mapper reports other mistakes.
fn check_condition(condition: &JobOption, operation: Operation, manifest: &Manifest) -> Result<()> {
    let Ok(parsed) = partita_sql::parse(condition.value.as_str().unwrap_or_default()) else { return Ok(()) };
    let names = Vec::from_iter(parsed.syntax.columns().into_iter().map(|name| name.dotted()));
    let is_folder = |name: &&String| {
        manifest
            .partition_by
            .iter()
            .any(|own| Column::fold_name(own.as_bytes()) == Column::fold_name(name.as_bytes()))
    };
    let error = match names.iter().find(|name| operation == Operation::Compact && !is_folder(name)) {
        _ if names.is_empty() => {
            Error::usage("the condition names no column, so it is the same for every row")
                .help("write a column's name bare or in double quotes; single quotes make a string")
        }
        Some(name) => Error::usage(format!(
            "a compaction takes whole folders, and `{}` is no column of theirs",
            text::excerpt(name.as_bytes())
        )),
        None => return Ok(()),
    };
    Err(error.at(&condition.place))
}
