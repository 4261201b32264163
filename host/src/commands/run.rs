//! `partita run`.

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Instant;

use super::job_args::{JobArgs, find_line};
use super::report_file::{self, Draft};
use super::resources::Resources;
use crate::engine::{self, Program};
use crate::error::Result;
use crate::input::Plan;
use crate::output::Staging;
use crate::report::{Summary, console};
use crate::spark::{self, Means, Submission};
use crate::supervisor::{self, Interrupts, Options};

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
    let (summary, reported) = produce(&args)?;
    if log::log_enabled!(log::Level::Info) {
        console::tell(&summary.to_string());
    }
    if let Some(report) = args.report.as_ref().filter(|_| !reported) {
        report_file::write_in_place(report, &summary.json());
    }
    Ok(())
}

/// Leaves the whole result in place, or else everything as it was. Tells whether the report is in place too.
fn produce(args: &Args) -> Result<(Summary, bool)> {
    let started = Instant::now();
    let job = args.job.load()?;
    let on_spark = args.spark.master.is_some();
    let plan = RefCell::new(if on_spark { spark::plan(&job)? } else { Plan::new(&job)? });
    let inputs: Vec<_> = plan.borrow().files().iter().map(|file| file.path.clone()).collect();
    let (output, sync) = (job.output.path.clone(), job.output.sync);

    let interrupts = Interrupts::catch()?;
    let staging = Staging::begin(&job.output, args.overwrite, &inputs)?;
    // On Spark the flags describe a task, on another machine.
    let here = if on_spark { &Resources::default() } else { &args.resources };
    let settings = here.settings(staging.scratch())?;
    if let Some(report) = &args.report {
        report_file::check(report, &output, inputs.iter().chain([&args.job.path]))?;
    }
    let line_finder = |file: &str, offset| find_line(&plan.borrow(), file, offset);
    let options = Options { progress: true, line_finder: Some(&line_finder), ..Options::default() };
    let ((totals, reducers), worker) = if on_spark {
        let Resources { threads, memory, ref temp, no_combine } = args.resources;
        let temp = temp.as_deref().and_then(|temp| std::path::absolute(temp).ok());
        let means = Means { threads, memory, temp, combine: !no_combine };
        let submission =
            Submission { flags: &args.spark, job_file: &args.job.path, job, means, settings: &settings };
        (submission.run(&plan, &staging, options)?, None)
    } else {
        let (result, worker) = supervisor::supervise_eagerly(options, || {
            let program = Program::load(job)?;
            program.advise();
            let (plan, folder) = (&mut plan.borrow_mut(), staging.folder());
            let totals =
                engine::run(&program, plan, &settings, folder, &|error| supervisor::fail_now(error))?;
            Ok((totals, program.reducers))
        })?;
        (result, Some(worker))
    };
    let summary = Summary::new(totals, reducers, inputs.len(), &output, started.elapsed());
    let draft = match &args.report {
        Some(report) => Draft::write(report, &summary.json(), sync)?,
        None => None,
    };
    interrupts.check()?;
    staging.commit()?;
    let reported = draft.is_some_and(Draft::move_in);
    drop(worker);
    interrupts.succeed();
    Ok((summary, reported))
}
