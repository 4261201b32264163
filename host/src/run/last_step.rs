//! Runs the last step of a job, and then whatever its files need to become a whole result.

use std::fs;
use std::path::PathBuf;

use partita_job::{ComponentUse, Format, Input, Job, Output, Reducers, Write};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::monitor::{Stage, monitor};
use partita_runtime::supervisor::{Options, supervise};
use partita_sdk::Column;
use partita_store::Contents;
use partita_store::commit::Committer;
use partita_table::DataType;

use super::runner::Runner;
use crate::dataset::{self, Addition, Earlier, Merge};
use crate::engine::Finished;
use crate::input::Plan;
use crate::output::PartForm;
use crate::report::{Changes, DatasetSizes};

/// A result that waits for its commit.
pub struct Prepared {
    pub finished: Finished,
    /// The sizes of a dataset.
    pub sizes: Option<DatasetSizes>,
    /// What has become of an earlier result that the run adds to.
    pub changes: Option<Changes>,
}

/// Writes the whole result into the committer's folder, and prepares its commit. `rejects` are the files
/// of the records that earlier steps have rejected.
pub fn prepare(
    job: Job,
    plan: Plan,
    runner: &mut Runner,
    committer: &dyn Committer,
    addition: Option<&Addition>,
    earlier: Option<&Earlier>,
    rejects: &[PathBuf],
) -> Result<Prepared> {
    let mut finished = runner.run(job.clone(), plan, committer.folder())?;
    if finished.form == PartForm::Rows {
        finished = write_dataset(job, finished, runner, committer)?;
    }
    let Finished { output, files, columns, totals, reads_tables, table_layout: layout, .. } = &finished;
    check_routed_types(&finished)?;
    let is_dataset = finished.is_dataset;
    if is_dataset || output.location().is_some() {
        runner.wait_for_memory();
    }
    let threads = runner.settings.writers(output);
    let (sizes, changes) = supervise(Options { progress: true, ..Options::default() }, || {
        monitor().begin(Stage::Finishing, 0);
        super::earlier_steps::prepend_rejects(rejects, files.root())?;
        if output.format.is_columnar() {
            dataset::convert_named_outputs(files, output, threads)?;
        }
        let merge = Merge { output, files, columns, totals, layout, addition, threads };
        let changes = match earlier {
            Some(earlier) => Some(merge.with(earlier)?),
            None if is_dataset => merge.alone().map(|()| None)?,
            None => None,
        };
        committer.prepare(files, runner.settings.memory)?;
        let is_measured = is_dataset || *reads_tables && output.folder().is_some();
        Ok((is_measured.then(|| dataset::measure(files)).transpose()?, changes))
    })?;
    Ok(Prepared { finished, sizes, changes })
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
    let mut second = runner.run(step, plan, committer.folder())?;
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
