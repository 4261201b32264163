//! `partita run`.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::job_args::{JobArgs, find_line};
use super::report_file::{self, Draft};
use super::resources::Resources;
use crate::engine::{self, Program, Settings};
use crate::error::Result;
use crate::input::Plan;
use crate::job::{Job, Output};
use crate::output::{Printout, Staging};
use crate::report::{Summary, Totals, console};
use crate::spark::{self, Means, Submission};
use crate::supervisor::{self, Interrupts, Options, Worker};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,
    /// Replace an earlier result, once the new one is whole
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    resources: Resources,
    /// Write the run's figures to this file as JSON; `-` is standard output
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    spark: spark::Flags,
}

pub fn run(args: Args) -> Result<()> {
    let started = Instant::now();
    let job = args.job.load()?;
    let plan = if args.spark.master.is_some() { spark::plan(&job)? } else { Plan::new(&job)? };
    let inputs = plan.files().iter().map(|file| file.path.clone()).collect();
    let run = Run { args: &args, started, plan: RefCell::new(plan), inputs };
    let ending = if job.output.folder().is_some() { run.write_folder(job)? } else { run.print(job)? };
    if ending.was_taken && log::log_enabled!(log::Level::Info) {
        console::tell(&ending.summary.to_string());
    }
    if let Some(report) = args.report.as_ref().filter(|_| !ending.is_reported) {
        report_file::write_in_place(report, &ending.summary.json());
    }
    Ok(())
}

struct Run<'a> {
    args: &'a Args,
    started: Instant,
    plan: RefCell<Plan>,
    inputs: Vec<PathBuf>,
}

/// How a run that succeeded has ended.
struct Ending {
    summary: Summary,
    /// Whether the report is in place.
    is_reported: bool,
    /// False if the reader of standard output left early, as `head` does.
    was_taken: bool,
}

/// What filling a folder has given.
#[derive(Serialize, Deserialize)]
struct Filled {
    totals: Totals,
    reducers: u32,
    header_len: u64,
}

impl Run<'_> {
    /// Leaves the whole result in place, or else everything as it was.
    fn write_folder(&self, job: Job) -> Result<Ending> {
        let (args, output) = (self.args, job.output.clone());
        let on_spark = args.spark.master.is_some();
        let interrupts = Interrupts::catch()?;
        let staging = Staging::begin(&output, args.overwrite, &self.inputs)?;
        // On Spark the flags describe a task, on another machine.
        let here = if on_spark { &Resources::default() } else { &args.resources };
        let settings = here.settings(staging.scratch())?;
        self.check_report(&output)?;
        let ((totals, reducers), worker) = if on_spark {
            let Resources { threads, memory, ref temp, no_combine } = args.resources;
            let temp = temp.as_deref().and_then(|temp| std::path::absolute(temp).ok());
            let means = Means { threads, memory, temp, combine: !no_combine };
            let submission =
                Submission { flags: &args.spark, job_file: &args.job.path, job, means, settings: &settings };
            (self.watched(|options| submission.run(&self.plan, &staging, options))?, None)
        } else {
            let (filled, worker) = self.fill(job, &settings, staging.folder())?;
            ((filled.totals, filled.reducers), Some(worker))
        };
        let (summary, draft) = self.sum_up(totals, reducers, &output)?;
        interrupts.check()?;
        staging.commit()?;
        let is_reported = draft.is_some_and(Draft::move_in);
        drop(worker);
        interrupts.succeed();
        Ok(Ending { summary, is_reported, was_taken: true })
    }

    /// Prints the records once the job has succeeded.
    fn print(&self, mut job: Job) -> Result<Ending> {
        let settings = self.args.resources.settings(&std::env::temp_dir())?;
        self.check_report(&job.output)?;
        let interrupts = Interrupts::catch()?;
        let printout = Printout::begin(&mut job.output, &settings.temp)?;
        let output = job.output.clone();
        let (Filled { totals, reducers, header_len }, worker) =
            self.fill(job, &settings, printout.folder())?;
        drop(worker);
        let (summary, draft) = self.sum_up(totals, reducers, &output)?;
        interrupts.check()?;
        // A worker prints, so that a signal is heeded even while nobody reads.
        let was_taken = supervisor::supervise(Options::default(), || printout.print(header_len))?;
        let is_reported = draft.is_some_and(Draft::move_in);
        drop(printout);
        interrupts.succeed();
        Ok(Ending { summary, is_reported, was_taken })
    }

    /// Runs the job in a worker on this machine.
    fn fill(&self, job: Job, settings: &Settings, folder: &Path) -> Result<(Filled, Worker)> {
        let work = || {
            if job.output.folder().is_none() {
                Printout::divert_printing()?;
            }
            let plan = &mut self.plan.borrow_mut();
            let program = Program::load(job, plan, &settings.temp)?;
            program.advise();
            let (totals, header_len) =
                engine::run(&program, plan, settings, folder, &|error| supervisor::fail_now(error))?;
            Ok(Filled { totals, reducers: program.reducers, header_len })
        };
        self.watched(|options| supervisor::supervise_eagerly(options, work))
    }

    fn watched<T>(&self, work: impl FnOnce(Options) -> T) -> T {
        let line_finder = |file: &str, offset| find_line(&self.plan.borrow(), file, offset);
        work(Options { progress: true, line_finder: Some(&line_finder), ..Options::default() })
    }

    fn check_report(&self, output: &Output) -> Result<()> {
        let Some(report) = &self.args.report else { return Ok(()) };
        report_file::check(report, output.folder(), self.inputs.iter().chain([&self.args.job.path]))
    }

    fn sum_up(&self, totals: Totals, reducers: u32, output: &Output) -> Result<(Summary, Option<Draft<'_>>)> {
        let summary = Summary::new(totals, reducers, self.inputs.len(), &output.path, self.started.elapsed());
        let draft = match &self.args.report {
            Some(report) => Draft::write(report, &summary.json(), output.sync)?,
            None => None,
        };
        Ok((summary, draft))
    }
}
