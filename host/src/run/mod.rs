//! Runs a job from start to end: lists its input, has the engine or Spark write the files, commits
//! them, and reports.
//!
//! A run leaves the whole result in place, or else everything as it was. This process never loads a
//! plugin, so it outlives any crash and can clean up.

mod report_file;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Instant;

use self::report_file::Draft;
use crate::commit::{self, Committer, Delivery};
use crate::engine::{self, Finished, Program, Settings};
use crate::error::Result;
use crate::input::Plan;
use crate::job::Job;
use crate::machine::Resources;
use crate::report::{Summary, console};
use crate::spark::{self, Submission, TaskResources};
use crate::supervisor::{self, Interrupts, Options, WorkerProcess};

/// How to run a job. None of it changes the rows that are written.
pub struct Request {
    /// The file that the job was read from.
    pub job_file: PathBuf,
    /// Whether an earlier result may be replaced.
    pub overwrite: bool,
    /// What the run may use. On Spark it describes one task.
    pub resources: Resources,
    /// Where the report goes, if anywhere.
    pub report: Option<PathBuf>,
    /// Whether to run on Spark, and how.
    pub spark: spark::Flags,
}

/// Runs `job`, and prints its summary.
pub fn run(mut job: Job, request: &Request) -> Result<()> {
    let started = Instant::now();
    let on_spark = request.spark.master.is_some();
    let plan = if on_spark { spark::plan(&job)? } else { Plan::new(&job)? };
    let inputs: Vec<_> = plan.files().iter().map(|file| file.path.clone()).collect();
    let local = if on_spark { &Resources::default() } else { &request.resources };
    local.check_temp()?;

    let interrupts = Interrupts::catch()?;
    let committer = commit::begin(&mut job.output, request.overwrite, &inputs, local.temp.as_deref())?;
    let (output, settings) = (job.output.clone(), local.settings(committer.scratch()));
    if let Some(report) = &request.report {
        report_file::check(report, output.folder(), inputs.iter().chain([&request.job_file]))?;
    }

    let plan = RefCell::new(plan);
    let line_finder = |file: &str, offset| plan.borrow().find_line(file, offset);
    let options = Options { progress: true, line_finder: Some(&line_finder), ..Options::default() };
    let (finished, process) = if on_spark {
        (run_on_spark(job, request, &settings, &plan, &*committer, options)?, None)
    } else {
        let (finished, process) = run_locally(job, &settings, &plan, &*committer, options)?;
        // The worker process frees its memory during the commit. A commit to standard output starts another
        // worker process, so this one must be gone first.
        (finished, Some(process).filter(|_| output.folder().is_some()))
    };

    let Finished { totals, reducers, files } = finished;
    let summary = Summary::new(totals, reducers, inputs.len(), &output.path, started.elapsed());
    let draft = request.report.as_ref().map(|path| Draft::write(path, &summary.json(), output.sync));
    let draft = draft.transpose()?.flatten();
    interrupts.check()?;
    let delivery = committer.commit(&files)?;
    let is_reported = draft.is_some_and(Draft::move_in);
    drop(process);
    interrupts.succeed();

    if delivery == Delivery::Whole && log::log_enabled!(log::Level::Info) {
        console::tell(&summary.to_string());
    }
    if let Some(report) = request.report.as_ref().filter(|_| !is_reported) {
        report_file::write_in_place(report, &summary.json());
    }
    Ok(())
}

fn run_locally(
    job: Job,
    settings: &Settings,
    plan: &RefCell<Plan>,
    committer: &dyn Committer,
    options: Options,
) -> Result<(Finished, WorkerProcess)> {
    supervisor::supervise_eagerly(options, || {
        if job.output.folder().is_none() {
            commit::divert_printing()?;
        }
        let plan = &mut plan.borrow_mut();
        let program = Program::load(job, plan, &settings.temp)?;
        program.log_advice();
        let finished =
            engine::run(&program, plan, settings, committer.folder(), &|error| supervisor::fail_now(error))?;
        committer.prepare(&finished.files)?;
        Ok(finished)
    })
}

fn run_on_spark(
    job: Job,
    request: &Request,
    settings: &Settings,
    plan: &RefCell<Plan>,
    committer: &dyn Committer,
    options: Options,
) -> Result<Finished> {
    let Resources { threads, memory, ref temp, no_combine } = request.resources;
    let temp = temp.as_deref().and_then(|temp| std::path::absolute(temp).ok());
    let resources = TaskResources { threads, memory, temp, combine: !no_combine };
    Submission { flags: &request.spark, job_file: &request.job_file, job, resources, settings }
        .run(plan, committer, options)
}
