//! Tests a compiled plugin against the contract in `partita.h`.
//!
//! This process never loads the plugin. Each check loads it afresh in a worker process, so a check that
//! crashes or hangs is reported like any other, and the next one starts clean.

mod any_instance;
mod batches;
mod check;
mod edge_cases;
mod findings;
mod fold;
mod guard_page;
mod job_step;
mod made_up_rows;
mod partitioner;
mod purity;
mod reply;
mod runner;
mod sample_file;
mod samples;
mod session;
mod speed;
mod subject;

use std::path::PathBuf;

use check::Check;
use findings::Findings;
use samples::Samples;
use session::Session;

use partita_job::{Job, Overrides};
use partita_loader::BUILT_IN;
use partita_runtime::error::{Place, Result};
use partita_runtime::text;

/// What to verify, and with which samples.
#[derive(clap::Args)]
pub struct Request {
    /// The library's file, or a plugin's name, such as `std`
    #[arg(required_unless_present = "job")]
    library: Option<PathBuf>,
    /// Verify the components that this job takes from plugins, on its own options and rows
    #[arg(long, value_name = "JOB", conflicts_with_all = ["with", "records", "keys", "values"])]
    job: Option<PathBuf>,
    /// Give a component an option, as in `prefix.prefixes=["136"]`. Repeatable
    #[arg(long, value_name = "COMPONENT.OPTION=VALUE")]
    with: Vec<String>,
    /// Verify only this component. Repeatable
    #[arg(long, value_name = "NAME")]
    component: Vec<String>,
    /// Run only this check. Repeatable
    #[arg(long, value_name = "NAME")]
    check: Vec<Check>,
    /// Give mappers this file's lines, and the other components what the mappers make of them
    #[arg(long, value_name = "FILE")]
    records: Option<PathBuf>,
    /// The first line of --records is its header
    #[arg(long, requires = "records")]
    header: bool,
    /// Give partitioners and reducers this file's lines as keys
    #[arg(long, value_name = "FILE")]
    keys: Option<PathBuf>,
    /// Give partitioners and reducers this file's lines as values
    #[arg(long, value_name = "FILE")]
    values: Option<PathBuf>,
    /// Repeat the samples of an earlier run [default: a new seed]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// Fail a check that takes longer
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    time_limit: std::num::NonZeroU32,
    /// Fail if a check is skipped
    #[arg(long)]
    strict: bool,
    /// Look for a named plugin in this folder first. Repeatable
    #[arg(long, value_name = "DIR")]
    plugins: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Runs the checks and prints their results. Fails if any check does.
pub fn run(request: Request) -> Result<()> {
    let seed = request.seed.unwrap_or_else(|| fastrand::u32(..1_000_000));
    let (session, mut findings) = (Session { request: &request, seed }, Findings::new(seed, request.json));
    if let Some(path) = &request.job {
        let overrides = Overrides { plugins: request.plugins.clone(), ..Overrides::default() };
        findings.library = text::path(path);
        session.verify_job(Job::load(path, &overrides)?, &mut findings)?;
    } else {
        let path = session::find_library(
            request.library.as_deref().expect("the command needs one"),
            &request.plugins,
        )?;
        findings.library = path.as_deref().map_or_else(|| BUILT_IN.to_owned(), text::path);
        session.verify_library(path.as_deref(), Samples::new(&request, seed)?, &mut findings)?;
    }
    findings.conclude(request.strict)
}

/// A place that points at the whole of a flag's argument. `text` must be escaped already.
fn flag_place(flag: &str, text: String) -> Place {
    Place { origin: flag.to_owned(), line: 0, span: 0..text.len(), text }
}
