//! The flags of `partita run`.

use std::path::PathBuf;

use super::job_args::JobArgs;
use super::resources::ResourceArgs;
use crate::error::Result;
use crate::run::{self, Request};
use crate::spark;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,
    /// Replace an earlier result, once the new one is whole
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    resources: ResourceArgs,
    /// Write the run's figures to this file as JSON; `-` is standard output
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    spark: spark::Flags,
}

pub fn run(Args { job, overwrite, resources, report, spark }: Args) -> Result<()> {
    run::run(
        job.load()?,
        &Request { job_file: job.path, overwrite, resources: resources.into(), report, spark },
    )
}
