//! The flags of `partita streaming`.

use partita_job::Overrides;
use partita_runtime::console;
use partita_runtime::error::Result;

use super::run::RunArgs;
use crate::{run, streaming};

#[derive(clap::Args)]
#[command(mut_arg("input", |input| input.required(true).num_args(1..).help("Files, folders or globs, with commas between them. Repeatable")))]
#[command(mut_arg("output", |output| output.required(true)))]
pub struct Args {
    /// Print the job as TOML, and do not run it
    #[arg(long)]
    print_job: bool,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    hadoop: streaming::HadoopFlags,
}

pub fn run(mut args: Args) -> Result<()> {
    let mut job = args.hadoop.job(&mut args.overrides)?;
    if args.print_job {
        return console::print(job.text(&args.overrides)?);
    }
    run::run(job.build(&args.overrides)?, &args.run.request("streaming".into()))
}
