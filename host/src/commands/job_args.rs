//! What the commands that take a job have in common.

use std::path::PathBuf;

use clap::ValueHint;

use crate::error::Result;
use crate::input::Plan;
use crate::job::{Job, Overrides};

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

/// The line of a record that the board has placed. The board keeps only the end of a long name.
pub fn find_line(plan: &Plan, name: &str, offset: u64) -> Option<u64> {
    let files = || plan.files().iter();
    let file =
        files().find(|file| file.name == name).or_else(|| files().find(|file| file.name.ends_with(name)))?;
    plan.lines_at(file.index, &[offset]).ok()?.pop()
}
