//! Runs the last step of a job, and then whatever its files need to become a whole result.

use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;

use partita_job::{ComponentUse, Format, Input, Job, Output, Reducers, Write};
use partita_runtime::error::{Error, IoContext, Result};
use partita_sdk::Column;
use partita_store::Contents;
use partita_store::commit::Committer;
use partita_table::DataType;

use super::Request;
use super::runner::Runner;
use crate::change::{self, StoredTable};
use crate::dataset::{self, Earlier, Merge};
use crate::engine::Finished;
use crate::input::Plan;
use crate::output::PartForm;
use crate::report::Changes;

/// A whole result in the run's folder.
pub struct StepResult {
    pub finished: Finished,
    /// What has become of an earlier result that the run adds to. It is `None` too if that has the run's rows already.
    pub changes: Option<Changes>,
}

/// What the last step needs of its run.
#[derive(Clone, Copy)]
pub struct LastStep<'a> {
    pub request: &'a Request,
    pub committer: &'a dyn Committer,
    pub earlier: Option<&'a Earlier>,
    /// The files of the records that earlier steps have rejected.
    pub rejects: &'a [PathBuf],
}

impl LastStep<'_> {
    /// Writes the whole result into the committer's folder.
    pub fn run(self, job: &Job, plan: Plan, runner: &mut Runner) -> Result<StepResult> {
        let (plan, folder) = (RefCell::new(plan), self.committer.folder());
        let mut written = self.write(job, &plan, runner)?;
        if job.output.upsert_key.is_empty() {
            return Ok(written);
        }
        let mut can_go_back = is_row_by_row(job);
        loop {
            let (Finished { output, totals, .. }, settings) = (&written.finished, &runner.settings);
            StoredTable::check(output, "--upsert")?;
            let mut table = StoredTable::open(
                Job { output: output.clone(), ..job.clone() },
                folder,
                self.request.is_check,
            )?;
            let found = change::find_superseded(&table, totals.records_out(), settings)?;
            if found.has_repeats() && std::mem::take(&mut can_go_back) {
                let repeats =
                    change::find_repeats_in_input(job, &plan, &table, totals.records_out(), settings)?;
                plan.borrow_mut().remove_records(&repeats);
                fs::remove_dir_all(folder).and_then(|()| fs::create_dir(folder)).cannot("empty", folder)?;
                written = self.write(job, &plan, runner)?;
                continue;
            }
            let appended =
                written.changes.unwrap_or(Changes { rows_added: totals.records_out(), ..Changes::default() });
            written.changes = Some(change::remove_superseded(&mut table, found, appended, runner)?);
            return table.finish().map(|()| written);
        }
    }

    /// Writes the job's rows, and adds what stays of the earlier result.
    fn write(self, job: &Job, plan: &RefCell<Plan>, runner: &mut Runner) -> Result<StepResult> {
        let Self { request, committer, earlier, rejects } = self;
        let mut finished = runner.run(job.clone(), plan, committer.folder())?;
        if finished.form == PartForm::Rows {
            finished = write_dataset(job.clone(), finished, runner, committer)?;
        }
        let Finished { output, files, columns, totals, table_layout: layout, is_dataset, .. } = &finished;
        check_routed_types(&finished)?;
        if *is_dataset || output.location().is_some() {
            runner.wait_for_memory();
        }
        let (threads, addition) = (runner.settings.writers(output), request.addition.as_ref());
        let complete = || {
            super::earlier_steps::prepend_rejects(rejects, files.root())?;
            if output.format.is_columnar() {
                dataset::convert_named_outputs(files, output, threads)?;
            }
            let merge = Merge { output, files, columns, totals, layout, addition, threads, committer };
            match earlier {
                Some(earlier) => merge.with(earlier),
                None if *is_dataset => merge.alone().map(|()| None),
                None => Ok(None),
            }
        };
        let changes = if *is_dataset || !rejects.is_empty() { super::finishing(complete)? } else { None };
        Ok(StepResult { finished, changes })
    }
}

/// Whether each row of a job is made of one record, and each record makes at most one.
fn is_row_by_row(job: &Job) -> bool {
    let unnests = |entry: &toml::Value| {
        let parsed = entry.as_str().and_then(|entry| partita_sql::parse(entry).ok());
        parsed.is_some_and(|parsed| parsed.syntax.as_call().is_some_and(|(call, _)| call.name == "unnest"))
    };
    let mut columns =
        job.inputs.iter().filter_map(|input| input.mapper.option("columns")?.as_array()).flatten();
    partita_job::copies_rows(job) && !columns.any(unnests)
}

/// Fails if the partitioner has taken a column for another type than the result stores.
fn check_routed_types(Finished { output, columns, table_layout, .. }: &Finished) -> Result<()> {
    let wrong = table_layout.types.iter().filter(|_| output.is_typed()).filter_map(|(name, routed)| {
        let stored = columns
            .iter()
            .find(|column| Column::fold_name(column.name.as_bytes()) == Column::fold_name(name.as_bytes()))?;
        let data_type = stored.data_type.as_ref().filter(|own| ![routed, &DataType::Json].contains(own))?;
        // A column of nulls alone is placed alike in any type.
        stored
            .inferred
            .is_none_or(|inferred| inferred.has_values() || inferred.has_markers())
            .then(|| (name.clone(), data_type.to_string()))
    });
    Some(Vec::from_iter(wrong))
        .filter(|wrong| !wrong.is_empty())
        .map_or(Ok(()), |wrong| Err(Error::wrong_types(wrong)))
}

/// Turns the row files that reducers have written into a dataset. That takes a step of its own, since folders
/// and types depend on all the rows.
fn write_dataset(
    job: Job,
    first: Finished,
    runner: &mut Runner,
    committer: &dyn Committer,
) -> Result<Finished> {
    let mut row_files = Vec::new();
    first.files.for_each_folder(&mut |_, files| {
        row_files.extend(
            files
                .iter()
                .filter(|file| matches!(file.contents, Contents::Part(_)))
                .map(|file| file.path.clone()),
        );
        Ok(())
    })?;
    row_files.sort();
    let step = Job {
        reducers: Reducers::Count(1),
        inputs: vec![Input { header: true, ..Input::of_own_files(row_files.clone(), Format::Rows) }],
        partitioner: ComponentUse::built_in("hash"),
        reducer: ComponentUse::built_in("identity"),
        output: Output {
            rewrites: Some(first.files.root().into()),
            write: Write::Value,
            ..first.output.clone()
        },
        ..job
    };
    let plan = crate::chain::plan_of(&step)?;
    let mut second = runner.run(step, &plan.into(), committer.folder())?;
    row_files.iter().try_for_each(|file| fs::remove_file(file).cannot("remove", file))?;
    second.totals = first.totals.followed_by(second.totals);
    Ok(Finished {
        totals: second.totals,
        files: second.files,
        columns: second.columns,
        form: second.form,
        ..first
    })
}
