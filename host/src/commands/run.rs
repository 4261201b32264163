//! The flags of `partita run`.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use partita_runtime::error::Result;

use super::job_args::JobArgs;
use super::resources::ResourceArgs;
use crate::dataset::Addition;
use crate::run::{self, Request};
use crate::spark;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    run: RunArgs,
}

/// The flags that say how to run a job, whatever it is.
#[derive(clap::Args)]
#[command(next_help_heading = "If the output exists")]
pub struct RunArgs {
    /// Replace an earlier result, once the new one is whole
    #[arg(long, group = "existing")]
    overwrite: bool,
    /// Add to an earlier result. The same rows a second time are refused
    #[arg(long, group = "existing")]
    append: bool,
    /// With --append: name these rows, and replace any that were added under this name
    #[arg(long, value_name = "NAME", requires = "append", value_parser = NonEmptyStringValueParser::new())]
    batch: Option<String>,
    /// Replace the folders of an earlier result that this run writes, and keep the others
    #[arg(long, group = "existing")]
    replace_partitions: bool,
    /// Replace the rows of an earlier result that have the same values in these columns, wherever they lie, and add the others
    #[arg(long, value_name = "COLUMNS", group = "existing", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    upsert: Vec<String>,
    #[command(flatten)]
    execution: ExecutionArgs,
}

/// The flags that say where a job runs, with what, and where its figures go.
#[derive(clap::Args)]
#[command(next_help_heading = "Running")]
pub struct ExecutionArgs {
    #[command(flatten)]
    resources: ResourceArgs,
    /// Write the run's figures to this file as JSON; `-` is standard output
    #[arg(long, value_name = "FILE", long_help = include_str!("help/report.txt"))]
    report: Option<PathBuf>,
    #[command(flatten)]
    spark: spark::Flags,
}

impl RunArgs {
    /// The request to run the job that `job_file` holds.
    pub fn request(self, job_file: PathBuf) -> Request {
        let Self { overwrite, append, batch, replace_partitions, upsert, execution } = self;
        let key = Vec::from_iter(upsert.iter().map(|name| name.trim().to_owned()));
        let addition = append
            .then_some(Addition::Append(batch))
            .or(replace_partitions.then_some(Addition::ReplacePartitions))
            .or((!key.is_empty()).then_some(Addition::Upsert(key)));
        Request { overwrite, addition, ..execution.request(job_file) }
    }
}

impl ExecutionArgs {
    /// The request to run that job, and to leave any earlier result alone.
    pub fn request(self, job_file: PathBuf) -> Request {
        let Self { resources, report, spark } = self;
        Request {
            job_file,
            overwrite: false,
            addition: None,
            resources: resources.into(),
            report,
            spark,
            is_check: false,
        }
    }
}

pub fn run(Args { job, run }: Args) -> Result<()> {
    run::run(job.load()?, &run.request(job.path))
}
