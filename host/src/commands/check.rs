//! The flags of `partita check`.

use partita_runtime::error::Result;
use partita_store::commit::Existing;

use super::job_args::JobArgs;
use crate::check;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,
    /// Judge the output folder as `run --overwrite` would
    #[arg(long)]
    overwrite: bool,
}

pub fn run(args: Args) -> Result<()> {
    check::check(args.job.load()?, if args.overwrite { Existing::Overwrite } else { Existing::Refuse })
}
