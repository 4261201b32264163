//! The flags of `partita head`.

use partita_job::{Output, Overrides};
use partita_runtime::error::Result;

use super::table_args::TableArgs;
use crate::head;

#[derive(clap::Args)]
#[command(mut_arg("paths", |paths| paths.required(true)))]
pub struct Args {
    #[command(flatten)]
    table: TableArgs,
    /// How many rows to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 10, help_heading = None)]
    rows: usize,
    /// Set a key of a job's `[input]` or `[mapper]`, as in `input.skip_lines=2`. Repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

pub fn run(Args { table, rows, set }: Args) -> Result<()> {
    let mut job = table.job()?;
    let overrides =
        Overrides { input: table.paths, output: Some(Output::STANDARD.into()), set, ..Overrides::default() };
    head::print(job.build(&overrides)?, rows)
}
