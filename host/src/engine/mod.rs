//! A job, from its input to its files.

mod components;
mod counters;
mod held;
mod intake;
mod mapping;
mod program;
mod reducing;
mod rehearsal;
mod sample;
mod sides;
mod slice;
mod split;
mod turns;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use components::{Components, Notes};
pub use mapping::cure_for_rejects;
pub use program::Program;
pub use rehearsal::Rehearsal;
pub use sample::{Sample, SampleCounts, map_sample, sample};
pub use sides::Task;

use crate::board::{Stage, board};
use crate::crew::Crew;
use crate::error::{Error, Result};
use crate::input::{Feed, Plan};
use crate::output::{Folder, Layouts};
use crate::plugin::Component;
use crate::report::Totals;
pub use crate::shuffle::Router;
use crate::shuffle::{Budget, Runs};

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

/// Fills and seals `folder`, and gives the figures and the length of each file's header. `on_failure`
/// hears of a worker's failure at once, before the others stop.
pub fn run(
    program: &Program,
    plan: &mut Plan,
    settings: &Settings,
    folder: &Path,
    on_failure: &(dyn Fn(&Error) + Sync),
) -> Result<(Totals, u64)> {
    let (crew, mut totals) = (&Crew::new(on_failure), Totals::default());
    let sample = sample(program, plan, settings)?;
    let run = Run::new(Task { program, plan, settings, folder, crew })?;
    log::debug!("{:?}", run.budget);

    board().begin(Stage::Mapping, plan.stored_bytes());
    let collected = mapping::map(&run, &Feed::all(plan), &sample, &mut totals)?;
    log::debug!("mapped and sorted {} records", totals.records_mapped);
    if program.partitions() > 0 {
        let runs = Runs::gather(collected, &run.budget, crew, &mut totals)?;
        reducing::reduce(&run, &runs, 0..program.partitions(), &mut totals)?;
        log::debug!("reduced {} records or states", runs.records());
        runs.free(crew)?;
    }
    run.folder.seal(plan, run.budget.workers)?;
    Ok((settle(totals)?, run.header_len))
}

/// Checks the sum of a run's figures, and numbers a map-only job's parts as sealing does.
pub fn settle(mut totals: Totals) -> Result<Totals> {
    totals.partitions = (0..).zip(totals.partitions.into_values()).collect();
    counters::check_count(totals.counters.len()).map(|()| totals)
}

/// What every stage of a run shares.
struct Run<'a> {
    program: &'a Program,
    plan: &'a Plan,
    settings: &'a Settings,
    crew: &'a Crew<'a>,
    budget: Budget,
    folder: Folder,
    layouts: Arc<Layouts>,
    /// How many bytes of each part file are its header.
    header_len: u64,
}

impl<'a> Run<'a> {
    fn new(Task { program, plan, settings, folder, crew }: Task<'a>) -> Result<Self> {
        let budget = match std::env::var(TINY_BUDGET).ok().and_then(|bytes| bytes.parse().ok()) {
            Some(bytes) => Budget::exactly(bytes, settings.threads),
            None => Budget::new(settings.memory, settings.threads),
        };
        let (layouts, headers) = program.layouts(plan)?;
        let (header_len, folder) =
            (headers.main.len() as u64, Folder::new(folder, &program.job.output, headers));
        Ok(Self { program, plan, settings, crew, budget, folder, layouts, header_len })
    }
}

#[cold]
fn output_error(component: &Component, cause: Error) -> Error {
    let error = Error::failed(format!("{component}: {cause}"));
    cause.help.iter().fold(error, Error::help)
}
