//! Runs a job from start to end: lists its input, has the engine or Spark write the files, commits
//! them, and reports.
//!
//! A run leaves the whole result in place, or else everything as it was. This process never loads a
//! plugin, so it outlives any crash and can clean up.

mod report_file;
mod runner;
mod steps;

use std::path::PathBuf;
use std::time::Instant;

use self::report_file::Draft;
use self::runner::Runner;
use self::steps::Prepared;
use crate::commit::{self, Delivery, Existing};
use crate::dataset::{Addition, Earlier};
use crate::engine::Finished;
use crate::error::{Error, Result};
use crate::input::Plan;
use crate::job::Job;
use crate::machine::Resources;
use crate::report::{Summary, console};
use crate::spark;
use crate::supervisor::Interrupts;

/// How to run a job. None of it changes the rows that are written.
pub struct Request {
    /// The file that the job was read from.
    pub job_file: PathBuf,
    /// Whether an earlier result may be replaced.
    pub overwrite: bool,
    /// How the rows join an earlier result, if they do.
    pub addition: Option<Addition>,
    /// What the run may use. On Spark it describes one task.
    pub resources: Resources,
    /// Where the report goes, if anywhere.
    pub report: Option<PathBuf>,
    /// Whether to run on Spark, and how.
    pub spark: spark::Flags,
}

impl Request {
    /// What the run may do with an earlier result.
    pub fn existing(&self) -> Existing {
        match self.addition {
            Some(Addition::Append(_)) => Existing::AddTo("--append"),
            Some(Addition::ReplacePartitions) => Existing::AddTo("--replace-partitions"),
            None if self.overwrite => Existing::Overwrite,
            None => Existing::Refuse,
        }
    }
}

/// Runs `job`, and prints its summary.
pub fn run(mut job: Job, request: &Request) -> Result<()> {
    let started = Instant::now();
    if request.addition == Some(Addition::ReplacePartitions)
        && job.output.partition_by.is_empty()
        && !job.output.by_key
    {
        return Err(Error::usage("--replace-partitions replaces folders, and the job writes none")
            .help("set `partition_by` in [output], or replace the whole result with --overwrite"));
    }
    let on_spark = request.spark.master.is_some();
    let plan = if on_spark { spark::plan(&job)? } else { Plan::new(&job)? };
    let inputs: Vec<_> = plan.files().iter().map(|file| file.path.clone()).collect();
    let local = if on_spark { &Resources::default() } else { &request.resources };
    local.check_temp()?;

    let interrupts = Interrupts::catch()?;
    let committer = commit::begin(&mut job.output, request.existing(), &inputs, local.temp.as_deref())?;
    let (output, settings) = (job.output.clone(), local.settings(committer.scratch()));
    if let Some(report) = &request.report {
        report_file::check(report, output.folder(), inputs.iter().chain([&request.job_file]))?;
    }
    let earlier = committer.earlier().filter(|_| request.addition.is_some());
    let earlier = earlier.map(|folder| Earlier::open(folder, &mut job.output)).transpose()?.flatten();

    let mut runner = Runner::new(request, settings);
    let Prepared {
        finished: Finished { totals, reducers, files, columns, output: written, .. },
        sizes,
        changes,
    } = steps::prepare(job, plan, &mut runner, &*committer, request.addition.as_ref(), earlier.as_ref())?;
    let mut summary = Summary::new(totals, reducers, inputs.len(), &output.path, started.elapsed());
    if let Some(sizes) = sizes {
        summary = summary.with_dataset(if written.is_table() { columns } else { Vec::new() }, sizes, changes);
    }
    let draft = request.report.as_ref().map(|path| Draft::write(path, &summary.json(), output.sync));
    let draft = draft.transpose()?.flatten();
    interrupts.check()?;
    let delivery = committer.commit(&files)?;
    let is_reported = draft.is_some_and(Draft::move_in);
    drop(runner);
    interrupts.succeed();

    if delivery == Delivery::Whole && log::log_enabled!(log::Level::Info) {
        console::tell(&summary.to_string());
    }
    if let Some(report) = request.report.as_ref().filter(|_| !is_reported) {
        report_file::write_in_place(report, &summary.json());
    }
    Ok(())
}
