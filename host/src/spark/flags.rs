//! Parses the flags of a run on Spark, and refuses input or output that not every node could reach.

use std::path::Path;

use bytesize::ByteSize;
use clap::builder::NonEmptyStringValueParser;
use partita_job::Job;
use partita_runtime::error::{Error, Result};

use super::task_plan::TASK_SIZE;
use crate::chain;
use crate::input::Plan;

const NEEDS_SHARED_FILES: &str =
    "on Spark, input and output are in S3, or on a file system that every node has mounted";

/// The flags of `partita run` that concern Spark.
#[derive(clap::Args)]
pub struct Flags {
    /// Run on Apache Spark: `spark://HOST:7077`, `yarn`, `k8s://...` or `local[4]`
    #[arg(long_help = include_str!("../commands/help/spark.txt"))]
    #[arg(long = "spark", value_name = "MASTER", value_parser = NonEmptyStringValueParser::new())]
    pub master: Option<String>,
    /// Pass a setting to Spark, as in `spark.executor.cores=8` (repeatable)
    #[arg(long = "spark-conf", value_name = "KEY=VALUE", requires = "master", value_parser = setting)]
    pub(super) settings: Vec<String>,
    /// How much input one Spark task maps [default: 256MiB, or a 10,000th of a larger input]
    #[arg(long = "spark-task-size", value_name = "SIZE", requires = "master", value_parser = task_size)]
    pub(super) task_size: Option<u64>,
}

impl Flags {
    /// Whether the tasks run on this machine, with the environment of `spark-submit`.
    pub(super) fn is_local(&self) -> bool {
        matches!(
            self.master.as_deref().and_then(|master| master.split('[').next()),
            Some("local" | "local-cluster")
        )
    }

    /// Whether one map task would read all of `plan`.
    pub fn fits_one_task(&self, plan: &Plan) -> bool {
        plan.stored_bytes() <= self.task_size.unwrap_or(TASK_SIZE)
    }
}

fn setting(text: &str) -> Result<String, &'static str> {
    match text.split_once('=') {
        None => Err("expected KEY=VALUE, such as spark.executor.cores=8"),
        Some((key, _)) if !key.starts_with("spark.") => Err("Spark's settings start with `spark.`"),
        Some(("spark.master", _)) => Err("give the master with --spark"),
        Some(("spark.submit.deployMode", mode)) if mode != "client" => {
            Err("the driver reports to this process, so it runs in client mode")
        }
        Some(_) => Ok(text.to_owned()),
    }
}

fn task_size(text: &str) -> Result<u64, &'static str> {
    match text.parse() {
        Ok(ByteSize(bytes)) if bytes > 0 => Ok(bytes),
        _ => Err("expected a size, such as 64MiB or 2GiB"),
    }
}

/// Lists the job's input, and refuses files that not every node could reach.
pub fn plan(job: &Job) -> Result<Plan> {
    if job.output.folder().is_none() {
        return Err(Error::usage("Spark's tasks cannot write to standard output")
            .at(&job.output.place)
            .help(format!("{NEEDS_SHARED_FILES}: name a folder there")));
    }
    let plan = chain::plan_of(job)?;
    refuse_pipes(&plan).map(|()| plan)
}

fn refuse_pipes(plan: &Plan) -> Result<()> {
    // With a file behind it, `/dev/stdin` is no pipe, but in a task it would name something else.
    let is_per_process =
        |path: &Path| ["/dev/stdin", "/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix));
    match plan.files().iter().find(|file| file.is_pipe() || is_per_process(&file.path)) {
        Some(file) => Err(Error::usage(format!("Spark's tasks cannot read {}", file.name))
            .help(format!("{NEEDS_SHARED_FILES}: save the input there"))),
        None => Ok(()),
    }
}

/// Refuses a file that the submitting process had to unpack before it could be read.
pub(super) fn refuse_copies(plan: &Plan) -> Result<()> {
    match plan.files().iter().find(|file| file.is_spooled()) {
        Some(file) => {
            Err(Error::usage(format!("Spark's tasks cannot read {}, which is compressed Parquet", file.name))
                .help("unpack it: Parquet compresses its own pages"))
        }
        None => Ok(()),
    }
}
