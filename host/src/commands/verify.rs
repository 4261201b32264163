//! The flags of `partita verify`.

use std::path::PathBuf;

use partita_runtime::error::Result;

use crate::verify::{self, Check, Request};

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
    let Args {
        library,
        with,
        component,
        check,
        records,
        header,
        keys,
        values,
        seed,
        time_limit,
        strict,
        plugins,
        json,
    } = args;
    verify::run(Request {
        library,
        with,
        component,
        check,
        records,
        header,
        keys,
        values,
        seed,
        time_limit,
        strict,
        plugins,
        json,
    })
}
