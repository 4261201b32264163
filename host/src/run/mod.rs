//! Runs a job from start to end: lists its input, has the engine or Spark write the files, commits
//! them, and reports.
//!
//! A run leaves the whole result in place, or else everything as it was. This process never loads a
//! plugin, so it outlives any crash and can clean up.

mod earlier_steps;
mod last_step;
mod replaced;
mod report_file;
mod runner;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Instant;

use partita_job::{Input, Job, Output};
use partita_runtime::console;
use partita_runtime::error::{Error, Kind, Result};
use partita_runtime::supervisor::{Interrupts, Options, supervise};
use partita_runtime::text;
use partita_store::commit::{self, Delivery, Existing};
use partita_table::DataType;

use self::last_step::Prepared;
use self::report_file::Draft;
use self::runner::Runner;
use crate::chain::{self, Chain};
use crate::dataset::{self, Addition, Earlier};
use crate::engine::Finished;
use crate::input::PipeCopies;
use crate::machine::Resources;
use crate::report::{StepTotals, Summary};
use crate::spark;

/// A job starts again at most this often for the types of its plugins' columns, each of which can only widen a few times.
const MOST_CORRECTIONS: usize = 32;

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
    let (started, mut pipes) = (Instant::now(), PipeCopies::default());
    // A pipe that has been looked at may not be there for another attempt.
    let has_pipes = inputs_of(&mut job).flat_map(|input| &input.paths).any(crate::input::is_pipe);
    inputs_of(&mut job).for_each(|input| {
        (input.skips_folders, input.guesses_members) =
            (!has_pipes, !has_pipes && request.spark.master.is_none())
    });
    let mut corrections = 0..MOST_CORRECTIONS;
    loop {
        let mut has_skipped = false;
        let Err(error) = attempt(job.clone(), request, started, &mut pipes, &mut has_skipped) else {
            return Ok(());
        };
        // The job may name a column that only the skipped input has.
        if error.needs_all_input || error.kind == Kind::Usage && has_skipped {
            log::debug!("starting again, with the input that was skipped");
            inputs_of(&mut job)
                .for_each(|input| (input.skips_folders, input.guesses_members) = (false, false));
            continue;
        }
        if pipes.are_whole() && corrections.next().is_some() && settle_types(&mut job, &error) {
            continue;
        }
        let is_new = |column: &&String| pipes.are_whole() && !job.inputs[0].with_words.contains(column);
        let Some(column) = error.wrong_guess.as_ref().filter(is_new) else { return Err(error) };
        log::debug!("starting again, since the column `{}` has words", text::excerpt(column.as_bytes()));
        inputs_of(&mut job).for_each(|input| input.with_words.push(column.clone()));
    }
}

/// Gives the job the types that an attempt has found for the columns of plugins, and tells whether it should start again.
fn settle_types(job: &mut Job, error: &Error) -> bool {
    let step = if error.step < job.earlier_steps.len() { &mut job.earlier_steps[error.step] } else { job };
    let mut is_new = false;
    for (name, data_type) in
        error.wrong_types.iter().filter_map(|(name, own)| Some((name, own.parse::<DataType>().ok()?)))
    {
        log::debug!("starting again, since the column `{}` is {data_type}", text::excerpt(name.as_bytes()));
        is_new |= step.settled_types.insert(name.clone(), data_type.clone()) != Some(data_type);
    }
    is_new
}

/// The inputs of all steps.
fn inputs_of(job: &mut Job) -> impl Iterator<Item = &mut Input> {
    job.earlier_steps.iter_mut().flat_map(|step| &mut step.inputs).chain(&mut job.inputs)
}

/// Runs `job` once.
fn attempt(
    job: Job,
    request: &Request,
    started: Instant,
    pipes: &mut PipeCopies,
    has_skipped: &mut bool,
) -> Result<()> {
    if request.addition == Some(Addition::ReplacePartitions)
        && job.output.partition_by.is_empty()
        && !job.output.by_key
    {
        return Err(Error::usage("--replace-partitions replaces folders, and the job writes none")
            .help("set `partition_by` in [output], or replace the whole result with --overwrite"));
    }
    let on_spark = request.spark.master.is_some();
    let local = if on_spark { &Resources::default() } else { &request.resources };
    local.check_temp()?;
    let (mut chain, temp) = (Chain::new(job), local.temp.clone().unwrap_or_else(std::env::temp_dir));
    let list = if on_spark { spark::plan } else { chain::plan_of };
    let (plan, inputs) = chain.plan(
        |job| pipes.replay(list(job)?).inspect(|plan| *has_skipped |= plan.may_miss_columns(job)),
        &temp,
    )?;

    let interrupts = Interrupts::catch()?;
    let committer = commit::begin(chain.output(), request.existing(), &inputs, local.temp.as_deref())?;
    let (output, settings) = (chain.output().clone(), local.settings(committer.scratch()));
    if let Some(report) = &request.report {
        report_file::check(report, output.folder(), inputs.iter().chain([&request.job_file]))?;
    }
    let earlier = committer.earlier().filter(|_| request.addition.is_some());
    let earlier = earlier.map(|folder| open_earlier(folder, chain.output())).transpose()?.flatten();
    chain.follow_earlier()?;
    if let Some(rows) = replaced::describe(request, &output, &*committer, earlier.as_ref()) {
        chain.note_replaced(&rows);
    }

    pipes.keep(&plan, &settings.temp);
    let plan = RefCell::new(plan);
    let rows_of_steps = chain.bind(
        &plan,
        output.folder().filter(|_| local.temp.is_none()).map(|_| committer.scratch()),
        &settings.temp,
    )?;

    let scratch = committer.scratch().to_owned();
    let mut runner = Runner::new(request, settings, &scratch, committer.workspace());
    let (mut steps, plan) = earlier_steps::run(&chain, plan.into_inner(), &mut runner)?;
    let (last, last_started, addition) = (chain.last(), Instant::now(), request.addition.as_ref());
    let Prepared {
        finished: Finished { totals, reducers, files, columns, output: written, table_layout, .. },
        sizes,
        changes,
    } = last_step::prepare(
        chain.job(last),
        plan,
        &mut runner,
        &*committer,
        addition,
        earlier.as_ref(),
        &steps.rejects,
    )
    .map_err(|error| chain.blame(last, error))?;
    drop(rows_of_steps);
    let (name, sources) = (chain.name(last), chain.sources(last).collect());
    steps.totals.push(StepTotals { name, sources, time: last_started.elapsed(), totals });
    let warnings = Vec::from_iter(steps.totals.iter().flat_map(|step| step.totals.warnings.clone()));
    let mut summary = Summary::new(steps.totals, reducers, inputs.len(), &output.path, started.elapsed());
    summary.plugins = std::mem::take(&mut runner.libraries);
    summary.create_table = dataset::create_table(&written, &columns, &table_layout);
    if let Some(sizes) = sizes {
        summary = summary.with_dataset(if written.is_table() { columns } else { Vec::new() }, sizes, changes);
    }
    let draft = request.report.as_ref().map(|path| Draft::write(path, &summary.json(), output.sync));
    let draft = draft.transpose()?.flatten();
    interrupts.check()?;
    // A worker process that still has its spills open would keep NFS from removing their folder.
    drop(runner);
    let delivery = committer.commit(&files)?;
    let is_reported = draft.is_some_and(Draft::move_in);
    interrupts.succeed();

    warnings.iter().for_each(|warning| log::warn!("{warning}"));
    if delivery == Delivery::Whole && log::log_enabled!(log::Level::Info) {
        console::tell(&summary.to_string());
    }
    if let Some(report) = request.report.as_ref().filter(|_| !is_reported) {
        report_file::write_in_place(report, &summary.json());
    }
    Ok(())
}

/// Opens the result that a run adds to. That may read objects, so a child does it.
fn open_earlier(folder: &Path, output: &mut Output) -> Result<Option<Earlier>> {
    let mut adjusted = output.clone();
    let earlier;
    (earlier, *output) =
        supervise(Options::default(), || Ok((Earlier::open(folder, &mut adjusted)?, adjusted)))?;
    Ok(earlier)
}
