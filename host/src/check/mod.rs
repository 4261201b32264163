//! Tries a job on a sample of its input, and predicts the sizes of its partitions. The output is never
//! touched, and plugins run only in a worker process.

mod folders;
mod forecast;
mod key_counts;
mod which;

use std::cell::RefCell;

use folders::FolderCounter;
use forecast::Forecast;
pub use which::partitions_of;

use crate::chain::{self, Chain};
use crate::engine::{self, DryRun, Ending, Program};
use crate::input::Plan;
use crate::machine::Resources;
use partita_job::Job;
use partita_loader::rows::{KeyView, Viewer};
use partita_runtime::console;
use partita_runtime::error::Result;
use partita_runtime::monitor::{Stage, monitor};
use partita_runtime::supervisor::{self, Options};
use partita_shuffle::Mapped;
use partita_store::commit::{self, Existing};

/// This many records estimate each of a hundred even partitions to within a tenth of its size.
const SAMPLE_RECORDS: u64 = 100_000;

/// Prints what a sample says about the job. Fails if the sample proves that a run would fail.
pub fn check(job: Job, existing: Existing) -> Result<()> {
    let (mut chain, temp) = (Chain::new(job), std::env::temp_dir());
    let (plan, inputs) = chain.plan(chain::plan_of, &temp)?;
    // An unusable output is only a warning, because a job is often checked again after it has run.
    let output_error = commit::preflight(chain.output(), existing, &inputs).err();
    let mut plan = RefCell::new(plan);
    let _scratch = chain.bind(&plan, None, &temp)?;
    for index in 0..chain.last() {
        let forecast = check_step(&chain, index, &plan).and_then(Forecast::verdict);
        forecast.map_err(|error| chain.blame(index, error))?;
        plan = chain::plan_of(&chain.job(index + 1))?.into();
    }
    let blame = |error| chain.blame(chain.last(), error);
    let forecast = check_step(&chain, chain.last(), &plan).map_err(blame)?;
    if let Some(output_error) = output_error {
        log::warn!(
            "{output_error}{}",
            output_error.help.as_ref().map(|help| format!(": {help}")).unwrap_or_default()
        );
    }
    forecast.verdict().map_err(blame)
}

/// Gives a step the rows that a sample makes, for the steps after it.
pub fn substitute_sample(chain: &Chain, index: usize, plan: &mut Plan) -> Result<()> {
    try_sample(chain, index, plan).map(drop)
}

/// Tries one step, and prints its forecast.
fn check_step(chain: &Chain, index: usize, plan: &RefCell<Plan>) -> Result<Forecast> {
    let line_finder = |file: &str, offset| plan.borrow().find_line(file, offset);
    let options = Options { progress: true, line_finder: Some(&line_finder), ..Options::default() };
    let forecast = supervisor::supervise(options, || try_sample(chain, index, &mut plan.borrow_mut()))?;
    let source =
        if chain.sources(index).next().is_some() { ", on the rows that the samples have given" } else { "" };
    let heading =
        chain.title(index).map(|title| format!("{}In {title}{source}:\n", if index > 0 { "\n" } else { "" }));
    console::print(format!("{}{forecast}", heading.unwrap_or_default())).map(|()| forecast)
}

fn try_sample(chain: &Chain, index: usize, plan: &mut Plan) -> Result<Forecast> {
    let settings = Resources::default().settings(&std::env::temp_dir());
    let program = Program::load(chain.job(index), plan, &settings.temp)?;
    program.log_advice();
    let ((encoders, headers), ending) = (program.encoders(plan)?, Ending::new(&program, plan)?);
    monitor().begin(Stage::Sampling, 0);
    plan.spool(&settings.temp)?;
    let mut router = program.router(&engine::sample(&program, plan, &settings)?)?;
    let coverage = plan.sample_coverage(SAMPLE_RECORDS);
    let mut forecast = Forecast::new(&program, coverage);
    let mut keys = key_counts::KeyCounts::default();
    let (mut dry_run, mut view) = (DryRun::default(), KeyView::new(&program.keys, Viewer::TextOrField));
    let counts = engine::map_sample(&program, plan, SAMPLE_RECORDS, &settings.temp, &mut |record, input| {
        forecast.mapped += 1;
        if program.reducers == 0 {
            dry_run.add(record, input, 0);
            return Ok(());
        }
        let answer = router.answer(record.key, record.routed_value)?;
        let key = view.of(record.key);
        let bytes = Mapped { key, ..record }.weight();
        if let Some(size) =
            usize::try_from(answer).ok().and_then(|answer| forecast.partitions.get_mut(answer))
        {
            size.records += 1;
            size.bytes += bytes;
            dry_run.add(record, input, answer as u32);
        } else {
            forecast.illegal += 1;
            if forecast.first_illegal.is_none() {
                forecast.first_illegal = router.route(record.key, record.routed_value).err();
            }
        }
        keys.add(key, bytes, answer);
        Ok(())
    })?;
    router.finish()?;
    forecast.most_key_bytes = keys.most_bytes();
    // Among millions of rare keys, some recur in a partial sample by chance. Scaling up would make them
    // look heavy, so a key must then occur more often to be shown.
    forecast.heaviest = keys.heaviest(if coverage < 1.0 { 10 } else { 2 });
    (forecast.read, forecast.rejected, forecast.first_reject) =
        (counts.records_in, counts.rejected, counts.first_reject);
    let mut folders = ending.layout().map(FolderCounter::new);
    let coverage = coverage * dry_run.share_kept();
    let mut lines = (index < chain.last()).then_some(headers.main);
    let reduced = dry_run.reduce(&program, &encoders, lines.is_some(), &mut |row| {
        lines.iter_mut().for_each(|lines| lines.extend(row.iter().chain(b"\n")));
        folders.as_mut().map_or(Ok(()), |folders| folders.add(row))
    });
    lines.map_or(Ok(()), |lines| chain.substitute_sample(index, &lines))?;
    (forecast.reducer_error, forecast.folders) =
        (reduced.err(), folders.and_then(|folders| folders.forecast(coverage)));
    Ok(forecast)
}
