//! The flags of `partita delete`, `partita compact` and `partita vacuum`, which change a table where it lies.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::ValueHint;
use partita_delta::Operation;
use partita_job::{FlagJob, Job, Overrides};
use partita_runtime::error::{Error, Result};
use partita_runtime::{console, text};
use partita_store::commit::Change;

use super::run::ExecutionArgs;
use super::split::column_entries;
use crate::report::counted;
use crate::run::{self, Request};

#[derive(clap::Args)]
pub struct TableArgs {
    /// The table's folder
    #[arg(value_name = "TABLE", value_hint = ValueHint::DirPath)]
    path: PathBuf,
    /// Say what would change, and change nothing
    #[arg(long)]
    check: bool,
}

#[derive(clap::Args)]
pub struct ChangeArgs {
    #[command(flatten)]
    table: TableArgs,
    /// Say how to read a column of CSV, as in `day=date(dmy)`. Repeatable
    #[arg(long = "type", value_name = "COLUMN=TYPE")]
    types: Vec<String>,
    /// Look for plugins in this folder first. Repeatable
    #[arg(long, value_name = "DIR")]
    plugins: Vec<PathBuf>,
    /// Set any key of `[output]`, as in `output.sync=false`. Repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    execution: ExecutionArgs,
}

#[derive(clap::Args)]
pub struct DeleteArgs {
    /// Remove the rows for which this condition in SQL is true
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    condition: String,
    #[command(flatten)]
    change: ChangeArgs,
}

#[derive(clap::Args)]
pub struct CompactArgs {
    /// Take only the folders for whose columns this condition in SQL is true
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    condition: Option<String>,
    /// Sort the rows of each file by these columns or calls [default: as the table is]
    #[arg(long, value_name = "COLUMNS")]
    order_by: Vec<String>,
    /// Order the rows so that a filter on any of these 2 to 4 columns skips most files [default: as the table is]
    #[arg(long, value_name = "COLUMNS")]
    cluster_by: Vec<String>,
    /// Start a new file after this many rows [default: as the table does]
    #[arg(long, value_name = "N")]
    max_rows: Option<i64>,
    /// Keep each file within this size, as in `128MiB` [default: as the table does]
    #[arg(long, value_name = "SIZE")]
    max_size: Option<String>,
    #[command(flatten)]
    change: ChangeArgs,
}

#[derive(clap::Args)]
pub struct VacuumArgs {
    #[command(flatten)]
    table: TableArgs,
    /// Keep the files of every version that was the latest within this time, as in `12h` or `0s`
    #[arg(long, value_name = "TIME", default_value = "7d", value_parser = duration)]
    keep: Duration,
    /// Write how many `files` and `bytes` go to this file as JSON; `-` is standard output
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    let time =
        text.parse::<jiff::Span>().and_then(|span| span.to_duration(days)).and_then(Duration::try_from);
    time.map_err(|_| "expected a time, such as 7d, 12h or 0s")
}

impl TableArgs {
    /// A job with these `flags`, whose input and output are the table.
    fn job(&self, mut flags: FlagJob, overrides: Overrides) -> Result<Job> {
        flags.build(&Overrides {
            input: vec![self.path.clone()],
            output: Some(self.path.clone()),
            ..overrides
        })
    }
}

impl ChangeArgs {
    fn run(self, mut flags: FlagJob, change: Change) -> Result<()> {
        let Self { table, types, plugins, set, execution } = self;
        types.iter().try_for_each(|stated| flags.assign_to_column("input.types", "--type", stated))?;
        let job = table.job(flags, Overrides { plugins, set, ..Overrides::default() })?;
        if let Some((name, _)) =
            job.inputs[0].types.first().filter(|_| change.operation == Operation::Compact)
        {
            return Err(Error::usage(format!(
                "a compaction changes no type, so `{}` can only be given a notation",
                text::excerpt(name.as_bytes())
            )));
        }
        run::change(&job, change, &Request { is_check: table.check, ..execution.request(change.flag.into()) })
    }
}

pub fn delete(DeleteArgs { condition, change }: DeleteArgs) -> Result<()> {
    let mut flags = FlagJob::new()?;
    flags.set_text("mapper.with.where", "--where", &condition)?;
    change.run(flags, Change { flag: "delete", operation: Operation::Delete })
}

pub fn compact(args: CompactArgs) -> Result<()> {
    let mut flags = FlagJob::new()?;
    for (key, flag, text) in
        [("mapper.with.where", "--where", args.condition), ("output.max_size", "--max-size", args.max_size)]
    {
        text.iter().try_for_each(|text| flags.set_text(key, flag, text))?;
    }
    let lists = [
        ("mapper.with.order", "--order-by", args.order_by),
        ("output.cluster_by", "--cluster-by", args.cluster_by),
    ];
    for (key, flag, lists) in lists.into_iter().filter(|(.., lists)| !lists.is_empty()) {
        flags.set(key, column_entries(&lists).0, flag, &lists.join(","))?;
    }
    args.max_rows
        .iter()
        .try_for_each(|count| flags.set("output.max_rows", *count, "--max-rows", &count.to_string()))?;
    args.change.run(flags, Change { flag: "compact", operation: Operation::Compact })
}

pub fn vacuum(VacuumArgs { table, keep, report }: VacuumArgs) -> Result<()> {
    let sizes =
        partita_store::vacuum(&table.job(FlagJob::new()?, Overrides::default())?.output, keep, table.check)?;
    let (files, bytes, path) =
        (counted(sizes.len() as u64, "file"), ByteSize(sizes.iter().sum()), text::path(&table.path));
    if let Some(report) = &report {
        let figures = serde_json::json!({ "files": sizes.len(), "bytes": sizes.iter().sum::<u64>() });
        run::write_report(report, &format!("{figures:#}\n"));
    }
    if table.check && report.is_none() {
        return console::print(format!("Would remove {files}, {bytes}, from {path}\n"));
    }
    log::info!("{} {files}, {bytes}, from {path}", if table.check { "Would remove" } else { "Removed" });
    Ok(())
}
