//! The flags that say how to read a table, shared by the commands that take no job file.

use std::path::PathBuf;

use clap::ValueHint;
use partita_job::FlagJob;
use partita_runtime::error::Result;

#[derive(clap::Args)]
pub struct TableArgs {
    /// Files, folders or globs of CSV, JSON Lines or Parquet; `-` is standard input
    #[arg(value_name = "INPUT", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// The input's format: csv, jsonl or parquet [default: by the files' names]
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<String>,
    /// Give a column a type, as in `zip=string` or `price=decimal(12,2)`. Repeatable
    #[arg(long = "type", value_name = "COLUMN=TYPE")]
    types: Vec<String>,
}

impl TableArgs {
    /// A job that reads the table, as yet without its paths.
    pub fn job(&self) -> Result<FlagJob> {
        let mut job = FlagJob::new()?;
        self.input_format
            .iter()
            .try_for_each(|format| job.set_text("input.format", "--input-format", format))?;
        self.types.iter().try_for_each(|stated| job.assign("input.types", "--type", stated))?;
        Ok(job)
    }
}
