//! Runs a job from start to end: lists its input, has the engine or Spark write the files, commits
//! them, and reports.
//!
//! A run leaves the whole result in place, or else everything as it was. This process never loads a
//! plugin, so it outlives any crash and can clean up.

mod earlier_steps;
mod in_place;
mod last_step;
mod replaced;
mod report_file;
mod runner;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Instant;

use partita_delta::Operation;
use partita_job::{Input, Job, Output, StoredColumn};
use partita_runtime::console;
use partita_runtime::error::{Error, Kind, Result};
use partita_runtime::monitor::{Stage, monitor};
use partita_runtime::supervisor::{Interrupts, Options, supervise};
use partita_runtime::text;
use partita_store::FinishedFiles;
use partita_store::commit::{self, Change, Committer, Delivery, Existing};
use partita_table::DataType;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::in_place::change;
use self::last_step::{LastStep, StepResult};
use self::report_file::Draft;
pub use self::report_file::write_in_place as write_report;
pub use self::runner::Runner;
use crate::chain::{self, Chain};
use crate::dataset::{self, Addition, Earlier};
use crate::engine::Finished;
use crate::input::PipeCopies;
use crate::machine::Resources;
use crate::report::{Changes, StepTotals, Summary};
use crate::spark;

/// A job starts again at most this often for the types of its plugins' columns, each of which can only widen a few times.
const MOST_CORRECTIONS: usize = 32;

/// A change starts again at most this often because other programs have changed its table first.
const MOST_CONFLICTS: usize = 10;
/// With so many files, linking them takes each change of a plain folder about a second.
const MANY_FILES: u64 = 25_000;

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
    /// Whether a change is only counted, and not committed.
    pub is_check: bool,
}

impl Request {
    /// What the run may do with an earlier result.
    pub fn existing(&self) -> Existing {
        let (flag, operation) = match self.addition {
            Some(Addition::Append(_)) => ("--append", Operation::Append),
            Some(Addition::ReplacePartitions) => ("--replace-partitions", Operation::Replace),
            Some(Addition::Upsert(_)) => ("--upsert", Operation::Upsert),
            None if self.overwrite => return Existing::Overwrite,
            None => return Existing::Refuse,
        };
        Existing::AddTo(Change { flag, operation })
    }

    /// What this machine's own processes may use.
    fn local(&self) -> Resources {
        if self.spark.master.is_some() { Resources::default() } else { self.resources.clone() }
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
    if let Some(Addition::Upsert(key)) = &request.addition {
        job.output.upsert_key.clone_from(key);
    }
    let (mut corrections, mut conflicts) = (0..MOST_CORRECTIONS, 0..MOST_CONFLICTS);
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
        if pipes.are_whole() && error.is_conflict && conflicts.next().is_some() {
            log::debug!("starting again, since another program has changed the table");
            continue;
        } else if pipes.are_whole()
            && (keep_column(&mut job, &error)
                || corrections.next().is_some() && settle_types(&mut job, &error))
        {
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

/// Has the job reject the fields that would turn a column of its table into text, and tells whether it should start again.
fn keep_column(job: &mut Job, error: &Error) -> bool {
    let Some(kept) = error.kept_column.as_ref().filter(|kept| !job.inputs[0].kept_columns.contains(kept))
    else {
        return false;
    };
    log::debug!(
        "starting again, since the column `{}` must not become text",
        text::excerpt(kept.0.as_bytes())
    );
    job.inputs.iter_mut().for_each(|input| input.kept_columns.push(kept.clone()));
    true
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
    let local = request.local();
    local.check_temp()?;
    let (mut chain, temp) = (Chain::new(job), local.temp.clone().unwrap_or_else(std::env::temp_dir));
    let list = if request.spark.master.is_some() { spark::plan } else { chain::plan_of };
    let (mut plan, inputs) = chain.plan(
        |job| pipes.replay(list(job)?).inspect(|plan| *has_skipped |= plan.may_miss_columns(job)),
        &temp,
    )?;

    let interrupts = Interrupts::catch()?;
    let committer = commit::begin(chain.output(), request.existing(), &inputs, local.temp.as_deref())?;
    let (output, settings) = (chain.output().clone(), local.settings(committer.scratch()));
    if let Some(report) = &request.report {
        report_file::check(report, output.folder(), inputs.iter().chain([&request.job_file]))?;
    }
    let addition = request.addition.as_ref();
    let earlier =
        addition.map(|own| open_earlier(&*committer, chain.output(), Some(own))).transpose()?.flatten();
    earlier
        .iter()
        .try_for_each(|earlier| chain.follow_earlier(&earlier.manifest, output.partition_by.is_empty()))?;
    if addition == Some(&Addition::ReplacePartitions)
        && chain.output().partition_by.is_empty()
        && !output.by_key
    {
        return Err(Error::usage("--replace-partitions replaces folders, and the job writes none")
            .help("set `partition_by` in [output], or replace the whole result with --overwrite"));
    }
    if let Some(rows) = replaced::describe(request, &output, &*committer, earlier.as_ref()) {
        chain.note_replaced(&rows);
    }
    // An upsert reads its input again if a key repeats.
    if !output.upsert_key.is_empty() {
        plan.spool(&settings.temp)?;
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
    let (last, last_started) = (chain.last(), Instant::now());
    let step =
        LastStep { request, committer: &*committer, earlier: earlier.as_ref(), rejects: &steps.rejects };
    let StepResult { finished, changes } =
        step.run(&chain.job(last), plan, &mut runner).map_err(|error| chain.blame(last, error))?;
    let Finished {
        totals,
        reducers,
        files,
        columns,
        output: written,
        table_layout,
        is_dataset,
        reads_tables,
        ..
    } = finished;
    drop(rows_of_steps);
    let (name, sources) = (chain.name(last), chain.sources(last).collect());
    steps.totals.push(StepTotals { name, sources, time: last_started.elapsed(), totals });
    let warnings = Vec::from_iter(steps.totals.iter().flat_map(|step| step.totals.warnings.clone()));
    let mut summary = Summary::new(steps.totals, reducers, inputs.len(), &output.path);
    summary.create_table = dataset::create_table(&written, &columns, &table_layout);
    if earlier.is_some() && changes.is_none() {
        summary.is_unchanged = true;
        summary.notes.push("the batch has brought these same rows before, and has been compacted since");
    }
    let is_measured = is_dataset || reads_tables && output.folder().is_some();
    let columns = is_measured.then(|| if written.is_table() { columns } else { Vec::new() });
    let outcome = RunResult { output: &written, files, columns, changes, summary, warnings };
    conclude(outcome, request, (committer, runner), interrupts, started)
}

/// A whole result in the run's folder, and what is to be said of it.
struct RunResult<'a> {
    output: &'a Output,
    files: FinishedFiles,
    /// Its columns, if the summary is to give them and its sizes.
    columns: Option<Vec<StoredColumn>>,
    changes: Option<Changes>,
    summary: Summary,
    warnings: Vec<String>,
}

/// Commits a result unless nothing is to change, and reports.
fn conclude(
    RunResult { output, files, columns, changes, mut summary, warnings }: RunResult,
    request: &Request,
    (committer, mut runner): (Box<dyn Committer>, Runner),
    interrupts: Interrupts,
    started: Instant,
) -> Result<()> {
    summary.is_unchanged |= request.is_check;
    if changes.as_ref().is_some_and(|changes| changes.in_place.is_some()) {
        runner.wait_for_memory();
    }
    let sizes = finishing(|| {
        if !summary.is_unchanged {
            committer.prepare(&files, runner.settings.memory)?;
        }
        columns.as_ref().map(|_| dataset::measure(&files)).transpose()
    })?;
    let in_place = changes.as_ref().and_then(|changes| changes.in_place);
    if request.is_check {
        summary.notes.push("this is what the change would do; run it without --check to make it");
    } else if output.is_delta && in_place.is_some_and(|own| own.rows_deleted > 0) {
        summary.notes.push("old versions keep the deleted rows until a vacuum: see `partita vacuum`");
    } else if !output.is_delta
        && changes.is_some()
        && sizes.as_ref().is_some_and(|own| own.files.count >= MANY_FILES)
    {
        summary.notes.push("each change takes time for every file that stays: merge files with `partita compact`, or write the table with --format delta");
    }
    summary.plugins = std::mem::take(&mut runner.libraries);
    if let Some((columns, sizes)) = columns.zip(sizes) {
        summary = summary.with_dataset(columns, sizes, changes);
    }
    summary.end(started.elapsed());
    let draft = request.report.as_ref().map(|path| Draft::write(path, &summary.json(), output.sync));
    let draft = draft.transpose()?.flatten();
    interrupts.check()?;
    // A worker process that still has its spills open would keep NFS from removing their folder.
    drop(runner);
    let delivery = if summary.is_unchanged { Delivery::Whole } else { committer.commit(&files)? };
    let is_reported = draft.is_some_and(Draft::move_in);
    interrupts.succeed();

    warnings.iter().for_each(|warning| log::warn!("{warning}"));
    if request.is_check && request.report.is_none() {
        console::print(summary.to_string())?;
    } else if delivery == Delivery::Whole && log::log_enabled!(log::Level::Info) {
        console::tell(&summary.to_string());
    }
    if let Some(report) = request.report.as_ref().filter(|_| !is_reported) {
        report_file::write_in_place(report, &summary.json());
    }
    Ok(())
}

/// Has a child do some `work` on finished files.
fn finishing<T: Serialize + DeserializeOwned>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    supervise(Options { progress: true, ..Options::default() }, || {
        monitor().begin(Stage::Finishing, 0);
        work()
    })
}

/// Opens the result that a run changes. That may read objects, so a child does it.
fn open_earlier(
    committer: &dyn Committer,
    output: &mut Output,
    addition: Option<&Addition>,
) -> Result<Option<Earlier>> {
    let mut adjusted = output.clone();
    let earlier;
    (earlier, *output) =
        supervise(Options::default(), || Ok((Earlier::open(committer, &mut adjusted, addition)?, adjusted)))?;
    Ok(earlier)
}
