//! The flags that say how to read a table, shared by the commands that take no job file.

use std::path::PathBuf;

use clap::ValueHint;
use partita_job::FlagJob;
use partita_runtime::error::Result;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct TableArgs {
    /// Files, folders or globs of CSV, JSON, Parquet or Arrow, or a Delta table; `-` is standard input
    #[arg(value_name = "INPUT", value_hint = ValueHint::AnyPath, help_heading = None)]
    pub paths: Vec<PathBuf>,
    /// The input's format: csv, jsonl, parquet or arrow [default: by the files' names]
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<String>,
    /// Give a column a type or say how it is written, as in `zip=string`, `price=number(1.234,5)` or `day=date(dmy)`. Repeatable
    #[arg(long = "type", value_name = "COLUMN=TYPE")]
    types: Vec<String>,
    /// Give a column another name, in each file that has it, before all else. Repeatable
    #[arg(long, value_name = "OLD=NEW")]
    rename: Vec<String>,
    /// The first line of CSV is a row; the columns are then `column1` and so on
    #[arg(long)]
    no_header: bool,
    /// Take this text for a null. Repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,
    /// The input's encoding, such as `windows-1252` [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// The character between the fields of CSV; `\t` is a tab [default: by the header]
    #[arg(long, value_name = "CHARACTER", allow_hyphen_values = true)]
    delimiter: Option<String>,
    /// Drop this many lines at the top of each file
    #[arg(long, value_name = "N")]
    skip_lines: Option<i64>,
    /// Read a Delta table as it was at this version
    #[arg(long, value_name = "N")]
    input_version: Option<i64>,
}

impl TableArgs {
    /// A job that reads the table, as yet without its paths.
    pub fn job(&self) -> Result<FlagJob> {
        let mut job = FlagJob::new()?;
        let delimiter = self.delimiter.as_ref().map(|text| text.replace(r"\t", "\t"));
        let texts = [
            ("input.format", "--input-format", &self.input_format),
            ("input.encoding", "--encoding", &self.encoding),
            ("mapper.with.delimiter", "--delimiter", &delimiter),
        ];
        for (key, flag, text) in texts {
            text.iter().try_for_each(|text| job.set_text(key, flag, text))?;
        }
        for (key, flag, count) in [
            ("input.skip_lines", "--skip-lines", self.skip_lines),
            ("input.version", "--input-version", self.input_version),
        ] {
            count.iter().try_for_each(|count| job.set(key, *count, flag, &count.to_string()))?;
        }
        if self.no_header {
            job.set("input.header", false, "--no-header", "")?;
        }
        if !self.null.is_empty() {
            job.set("input.null", self.null.clone(), "--null", &self.null.join(" "))?;
        }
        self.types.iter().try_for_each(|stated| job.assign_to_column("input.types", "--type", stated))?;
        self.rename
            .iter()
            .try_for_each(|names| job.assign_to_column("mapper.with.rename", "--rename", names))?;
        Ok(job)
    }
}
