//! Runs a job in this process, from its input to its files.
//!
//! [`Components`] loads a job's plugins, and a [`Program`] binds them to the input's columns. [`run`] then
//! takes the partitioner's sample, maps every split, and reduces every partition. The engine knows no
//! component by name, and its output does not depend on its [`Settings`].

mod components;
mod counters;
mod dataset_phase;
mod dry_run;
mod emit_check;
mod ending;
mod join_filter;
mod map_phase;
mod map_task;
mod offers;
mod pending;
mod program;
mod reduce_phase;
mod reduce_task;
mod remote;
mod routing;
mod row_shuffler;
mod sample;
mod scan;
mod split_results;
mod survey;
mod table_task;
pub mod warnings;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use components::{Components, Notes, declared_partitions};
pub use dry_run::DryRun;
pub use ending::{Ending, Finished};
pub use program::Program;
pub use remote::{Pieces, RemoteTask};
pub use routing::BatchRouter;
pub use sample::{map_first, map_sample, sample};
pub use scan::{Position, Scan};
pub use split_results::help_for_rejects;

use crate::dataset::{self, Bypass, FileFormat, Layout, Setting};
use crate::input::Plan;
use crate::output::{Encoders, Folder, PartForm};
use crate::report::{DatasetTotals, Totals};
use partita_job::Output;
use partita_loader::Component;
use partita_runtime::error::{Error, Result};
use partita_runtime::monitor::{Stage, monitor};
use partita_runtime::threads::ThreadGroup;
use partita_shuffle::{Budget, Collected, SortedRuns};
use partita_store::objects;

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

impl Settings {
    /// How many threads may write the files of a dataset. They take at most half of the memory, unless one needs
    /// more.
    pub fn writers(&self, output: &Output) -> usize {
        ((self.memory / 2 / dataset::writer_memory(output)) as usize).clamp(1, self.threads)
    }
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
    let format = execution.layout().and_then(Layout::early_format);
    let bypass = format.as_ref().and_then(|format| execution.bypass(format));
    let collected = map_phase::map(&execution, None, &sample, bypass.as_ref(), &mut totals)?;
    let spilled = bypass.as_ref().and_then(Bypass::end);
    log::debug!("mapped and sorted {} records", totals.records_mapped);
    if program.partitions() > 0 {
        let runs = execution.gather(collected, &mut totals)?;
        (totals.spills, totals.spilled_bytes) =
            (totals.spills + u64::from(spilled.is_some()), totals.spilled_bytes + spilled.unwrap_or(0));
        execution.reduce(
            &runs,
            0..program.partitions(),
            &totals.dataset.clone(),
            bypass.as_ref(),
            &mut totals,
        )?;
        log::debug!("reduced {} records or states", runs.records());
        runs.free(thread_group)?;
    }
    drop(bypass);
    execution.ending.finish(folder, plan, totals, execution.budget.workers)
}

/// What the map phase and the reduce phase of one run share.
struct Execution<'a> {
    program: &'a Program,
    plan: &'a Plan,
    settings: &'a Settings,
    thread_group: &'a ThreadGroup<'a>,
    budget: Budget,
    /// How many threads write a dataset.
    writers: usize,
    ending: Ending,
    folder: Folder,
    encoders: Arc<Encoders>,
}

impl<'a> Execution<'a> {
    fn new(RemoteTask { program, plan, settings, folder, thread_group }: RemoteTask<'a>) -> Result<Self> {
        partita_runtime::memory::keep_some_free(settings.memory / settings.threads as u64);
        let (ending, writers) = (Ending::new(program, plan)?, settings.writers(&program.job.output));
        let for_writers = if program.form.is_dataset() {
            writers as u64 * dataset::writer_memory(&program.job.output)
        } else {
            0
        };
        let reads_objects = plan.files().iter().any(|file| file.object.is_some());
        let memory = settings.memory
            - if reads_objects { objects::reserve_memory(settings.memory, settings.threads) } else { 0 };
        let budget = match std::env::var(TINY_BUDGET).ok().and_then(|bytes| bytes.parse().ok()) {
            Some(bytes) => Budget::exactly(bytes, settings.threads),
            None => Budget::new(memory - for_writers.min(settings.memory / 2), settings.threads),
        };
        let (folder, encoders) = (ending.folder(folder), program.encoders(plan)?.0);
        Ok(Self { program, plan, settings, thread_group, budget, writers, ending, folder, encoders })
    }

    /// The plan of the dataset, if mapped records go straight into one.
    fn layout(&self) -> Option<&Layout> {
        self.ending.layout().filter(|_| self.program.form == PartForm::Dataset)
    }

    /// The bypass of a dataset whose files have this format. It has most of the memory of the stores, which are empty while it is open.
    fn bypass<'f>(&'f self, format: &'f FileFormat) -> Option<Bypass<'f>> {
        let Self { thread_group, budget: Budget { workers, store, .. }, writers, .. } = *self;
        let (layout, result, temp) = (self.layout()?, &self.folder, &*self.settings.temp);
        let (memory, writers) = (workers * store / 4 * 3, writers.min(workers));
        Some(Bypass::new(Setting { layout, format, result, thread_group, temp, memory, workers, writers }))
    }

    /// Makes one set of runs of what the workers have `collected`, and counts its spills.
    fn gather(&self, collected: Vec<Collected>, totals: &mut Totals) -> Result<SortedRuns> {
        let runs = SortedRuns::gather(collected, &self.budget, self.thread_group)?;
        let spilled = runs.spilled;
        (totals.spills, totals.spilled_bytes, totals.merge_passes) =
            (spilled.runs, spilled.bytes, spilled.merge_passes);
        Ok(runs)
    }

    /// Turns these partitions of `runs` into files. `seen` is what all rows of a dataset have shown.
    fn reduce(
        &self,
        runs: &SortedRuns,
        partitions: Range<u32>,
        seen: &DatasetTotals,
        bypass: Option<&Bypass>,
        totals: &mut Totals,
    ) -> Result<()> {
        match self.layout() {
            Some(layout) => dataset_phase::write(self, layout, seen, bypass, runs, partitions)
                .map(|written| totals.add(written)),
            None => reduce_phase::reduce(self, runs, partitions, totals),
        }
    }
}

/// Adds to an output format's error the name of the component that emitted the record.
#[cold]
fn output_error(component: &Component, cause: Error) -> Error {
    let error = Error::failed(format!("{component}: {cause}"));
    cause.help.iter().fold(error, Error::help)
}
