//! The arguments shared by the commands that take a job: its file, and the flags that override it.

use std::path::PathBuf;

use clap::ValueHint;
use partita_job::{Job, Overrides};
use partita_runtime::error::Result;

#[derive(clap::Args)]
pub struct JobArgs {
    /// The job file
    #[arg(value_name = "JOB", value_hint = ValueHint::FilePath)]
    pub path: PathBuf,
    #[command(flatten)]
    overrides: Overrides,
}

impl JobArgs {
    pub fn load(&self) -> Result<Job> {
        Job::load(&self.path, &self.overrides)
    }
}
