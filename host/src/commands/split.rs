//! The flags of `partita split`, each of which sets a key of a job.

use partita_job::{FlagJob, Overrides, Reducers};
use partita_runtime::console;
use partita_runtime::error::{Error, Result};
use partita_runtime::text;

use super::run::RunArgs;
use super::table_args::TableArgs;
use crate::{check, run};

#[derive(clap::Args)]
#[command(mut_arg("paths", |paths| paths.required_unless_present("input")))]
#[command(mut_arg("output", |output| output.required(true).help("The result's folder; `-` is standard output")))]
#[command(mut_arg("input", |input| input.hide(true)))]
pub struct Args {
    #[command(flatten)]
    table: TableArgs,
    /// Add a column in SQL, as in `year(date) AS year`. Repeatable
    #[arg(long, value_name = "EXPRESSION", allow_hyphen_values = true)]
    column: Vec<String>,
    /// Keep only the rows for which this condition in SQL holds
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    condition: Option<String>,
    /// Make a folder for each value of these columns, as in `year=2013/month=1`
    #[arg(long, value_name = "COLUMNS")]
    by: Vec<String>,
    /// Write the columns of --by into the files too
    #[arg(long, requires = "by")]
    keep_partition_columns: bool,
    /// Sort the rows of each file by these columns; each may end in :desc
    #[arg(long, value_name = "COLUMNS")]
    order_by: Vec<String>,
    /// The output's format: csv, jsonl or parquet [default: the input's]
    #[arg(long)]
    format: Option<String>,
    /// zstd, gzip, snappy or none [default: zstd for Parquet, else none]
    #[arg(long, value_name = "CODEC")]
    compress: Option<String>,
    /// Write this many files, whose rows differ in number by at most one
    #[arg(long, value_name = "N")]
    shards: Option<i64>,
    /// Start a new file after this many rows
    #[arg(long, value_name = "N")]
    max_rows: Option<i64>,
    /// Keep each file within this size, as in `128MiB`
    #[arg(long, value_name = "SIZE")]
    max_size: Option<String>,
    /// Group rows by these columns, and let the partitioner pick each group's file among --reducers
    #[arg(long, value_name = "COLUMNS")]
    key: Vec<String>,
    /// The partitioner, as in `std.kafka` [default: std.hash]
    #[arg(long, value_name = "PLUGIN.COMPONENT")]
    partitioner: Option<String>,
    /// Give the partitioner an option, as in `type="long"`. Repeatable
    #[arg(long, value_name = "OPTION=VALUE", requires = "partitioner")]
    with: Vec<String>,
    /// Print the job as TOML, and do not run it
    #[arg(long)]
    print_job: bool,
    /// Foretell the folders and partitions from a sample, as `partita check` does, and write nothing
    #[arg(long, conflicts_with = "print_job")]
    check: bool,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    fn job(&self) -> Result<FlagJob> {
        let mut job = self.table.job()?;
        let lists = [
            ("output.partition_by", "--by", &self.by),
            ("mapper.with.order", "--order-by", &self.order_by),
            ("mapper.with.key", "--key", &self.key),
        ];
        for (key, flag, lists) in lists.into_iter().filter(|(.., lists)| !lists.is_empty()) {
            let list = lists.join(",");
            // A type may hold a comma, as `:number(1,234.5)` does.
            job.set(key, Vec::from_iter(text::list_entries(&list, ['(', ')'])), flag, &list)?;
        }
        if !self.column.is_empty() {
            job.set("mapper.with.columns", self.column.clone(), "--column", &self.column.join(", "))?;
        }
        let texts = [
            ("mapper.with.where", "--where", &self.condition),
            ("output.format", "--format", &self.format),
            ("output.compress", "--compress", &self.compress),
            ("output.max_size", "--max-size", &self.max_size),
            ("partitioner.use", "--partitioner", &self.partitioner),
        ];
        for (key, flag, text) in texts {
            text.iter().try_for_each(|text| job.set_text(key, flag, text))?;
        }
        for (key, flag, count) in
            [("output.shards", "--shards", self.shards), ("output.max_rows", "--max-rows", self.max_rows)]
        {
            count.iter().try_for_each(|count| job.set(key, *count, flag, &count.to_string()))?;
        }
        if self.keep_partition_columns {
            job.set("output.keep_partition_columns", true, "--keep-partition-columns", "")?;
        }
        self.with.iter().try_for_each(|option| job.assign("partitioner.with", "--with", option))?;
        Ok(job)
    }
}

pub fn run(mut args: Args) -> Result<()> {
    let mut flags = args.job()?;
    args.overrides.input.splice(..0, args.table.paths);
    if args.print_job {
        return console::print(flags.text(&args.overrides)?);
    }
    let (job, request) = (flags.build(&args.overrides)?, args.run.request("split".into()));
    let has_key = job.inputs[0].mapper.options.iter().any(|option| option.name == "key");
    if job.reducers == Reducers::Count(0) && !args.key.is_empty() && !job.output.by_key {
        log::warn!("with 0 reducers, --key groups nothing: leave out --reducers 0");
    }
    match job.reducers {
        Reducers::Count(2..) if !has_key && job.partitioner.place.is_none() => {
            Err(Error::usage("with no --key, all rows would go to one of the reducers")
                .at(&job.reducers_place)
                .help(
                    "give --key the columns that pick a row's file, or use --shards for files of equal rows",
                ))
        }
        _ if args.check => check::check(job, request.existing()),
        _ => run::run(job, &request),
    }
}
