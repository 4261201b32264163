//! Runs a job in this process, from its input to its files.
//!
//! [`Components`] loads a job's plugins, and a [`Program`] binds them to the input's columns. [`run`] then
//! takes the partitioner's sample, maps every split, and reduces every partition. The engine knows no
//! component by name, and its output does not depend on its [`Settings`].

mod components;
mod counters;
mod dry_run;
mod emit_check;
mod map_phase;
mod map_task;
mod pending;
mod program;
mod reduce_phase;
mod reduce_task;
mod remote;
mod sample;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use components::{Components, Notes};
pub use dry_run::DryRun;
pub use map_phase::help_for_rejects;
pub use program::{Program, Sample};
pub use remote::RemoteTask;
pub use sample::{map_sample, sample};

use crate::error::{Error, Result};
use crate::input::{Plan, SplitQueue};
use crate::monitor::{Stage, monitor};
use crate::output::{Encoders, FinishedFiles, Folder};
use crate::plugin::Component;
use crate::report::Totals;
use crate::shuffle::{Budget, SortedRuns};
use crate::threads::ThreadGroup;

/// For tests: a budget in bytes that replaces `--memory` and has no lower limit, so that a few
/// kilobytes of input fill the channels, spill, and need merge passes.
const TINY_BUDGET: &str = "PARTITA_TINY_BUDGET";

/// What a run may use. None of it changes the output.
#[derive(Debug, Clone)]
pub struct Settings {
    /// The most threads.
    pub threads: usize,
    /// The memory budget, in bytes.
    pub memory: u64,
    /// The folder for spills.
    pub temp: PathBuf,
    /// Whether a fold may combine records before they are sorted.
    pub combine: bool,
}

/// A job whose files are written, and wait to be committed.
#[derive(Serialize, Deserialize)]
pub struct Finished {
    pub totals: Totals,
    pub reducers: u32,
    pub files: FinishedFiles,
}

/// Runs the job into `folder`. `on_failure` is told of a thread's failure at once, before the other
/// threads have stopped.
pub fn run(
    program: &Program,
    plan: &mut Plan,
    settings: &Settings,
    folder: &Path,
    on_failure: &(dyn Fn(&Error) + Sync),
) -> Result<Finished> {
    let (thread_group, mut totals) = (&ThreadGroup::new(on_failure), Totals::default());
    let sample = sample(program, plan, settings)?;
    let execution = Execution::new(RemoteTask { program, plan, settings, folder, thread_group })?;
    log::debug!("{:?}", execution.budget);

    monitor().begin(Stage::Mapping, plan.stored_bytes());
    let collected = map_phase::map(&execution, SplitQueue::all(plan), &sample, &mut totals)?;
    log::debug!("mapped and sorted {} records", totals.records_mapped);
    if program.partitions() > 0 {
        let runs = SortedRuns::gather(collected, &execution.budget, thread_group, &mut totals)?;
        reduce_phase::reduce(&execution, &runs, 0..program.partitions(), &mut totals)?;
        log::debug!("reduced {} records or states", runs.records());
        runs.free(thread_group)?;
    }
    let files = execution.folder.seal(plan, execution.budget.workers)?;
    Ok(Finished { totals: check_totals(totals)?, reducers: program.reducers, files })
}

/// Checks a run's totals against the limit on counters, and renumbers a map-only job's parts from 0 to match
/// the sealed files.
pub fn check_totals(mut totals: Totals) -> Result<Totals> {
    totals.partitions = (0..).zip(totals.partitions.into_values()).collect();
    counters::check_count(totals.counters.len()).map(|()| totals)
}

/// What the map phase and the reduce phase of one run share.
struct Execution<'a> {
    program: &'a Program,
    plan: &'a Plan,
    settings: &'a Settings,
    thread_group: &'a ThreadGroup<'a>,
    budget: Budget,
    folder: Folder,
    encoders: Arc<Encoders>,
}

impl<'a> Execution<'a> {
    fn new(RemoteTask { program, plan, settings, folder, thread_group }: RemoteTask<'a>) -> Result<Self> {
        let budget = match std::env::var(TINY_BUDGET).ok().and_then(|bytes| bytes.parse().ok()) {
            Some(bytes) => Budget::exactly(bytes, settings.threads),
            None => Budget::new(settings.memory, settings.threads),
        };
        let (encoders, headers) = program.encoders(plan)?;
        let folder = Folder::new(folder, &program.job.output, headers);
        Ok(Self { program, plan, settings, thread_group, budget, folder, encoders })
    }
}

/// Adds to an output format's error the name of the component that emitted the record.
#[cold]
fn output_error(component: &Component, cause: Error) -> Error {
    let error = Error::failed(format!("{component}: {cause}"));
    cause.help.iter().fold(error, Error::help)
}
