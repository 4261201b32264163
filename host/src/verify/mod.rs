//! Tests a compiled plugin against the contract in `partita.h`.
//!
//! This process never loads the plugin. Each check loads it afresh in a worker process, so a check that
//! crashes or hangs is reported like any other, and the next one starts clean.

mod any_instance;
mod check;
mod edge_cases;
mod findings;
mod fold;
mod guard_page;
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

pub use check::Check;
use findings::Findings;
use samples::Samples;
use session::Session;

use partita_runtime::error::{Place, Result};

/// What to verify, and with which samples. Each field is the flag of `partita verify` with its name.
pub struct Request {
    pub library: PathBuf,
    pub with: Vec<String>,
    pub component: Vec<String>,
    pub check: Vec<Check>,
    pub records: Option<PathBuf>,
    pub header: bool,
    pub keys: Option<PathBuf>,
    pub values: Option<PathBuf>,
    pub seed: Option<u32>,
    pub time_limit: std::num::NonZeroU32,
    pub strict: bool,
    pub plugins: Vec<PathBuf>,
    pub json: bool,
}

/// Runs the checks and prints their results. Fails if any check does.
pub fn run(request: Request) -> Result<()> {
    let seed = request.seed.unwrap_or_else(|| fastrand::u32(..1_000_000));
    let session = Session::new(&request)?;
    let samples = Samples::new(&request, seed)?;
    let mut findings = Findings::new(session.title(), seed, request.json);
    session.verify(samples, &mut findings)?;
    findings.conclude(request.strict)
}

/// A place that points at the whole of a flag's argument. `text` must be escaped already.
fn flag_place(flag: &str, text: String) -> Place {
    Place { origin: flag.to_owned(), line: 0, span: 0..text.len(), text }
}
