//! `partita verify`: holds a compiled plugin to the contract.
//!
//! This process never loads the plugin. Each check loads it afresh in a worker, so a check that
//! crashes or hangs is reported like any other, and the next one starts clean.

mod callee;
mod check;
mod driver;
mod fence;
mod findings;
mod fold;
mod odd;
mod partitioner;
mod purity;
mod reply;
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

use crate::error::{Place, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The library's file, or a plugin's name, such as `std`
    library: PathBuf,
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

pub fn run(args: Args) -> Result<()> {
    let seed = args.seed.unwrap_or_else(|| fastrand::u32(..1_000_000));
    let session = Session::new(&args)?;
    let samples = Samples::new(&args, seed)?;
    let mut findings = Findings::new(session.title(), seed, args.json);
    session.verify(samples, &mut findings)?;
    findings.conclude(args.strict)
}

/// The whole of a flag's printable argument.
fn flag_place(flag: &str, text: String) -> Place {
    Place { origin: flag.to_owned(), line: 0, span: 0..text.len(), text }
}
