//! The flags of `partita split`, each of which sets a key of a job.

use partita_job::{FlagJob, Overrides, Reducers, unselected_folders};
use partita_runtime::console;
use partita_runtime::error::{Error, Result};
use partita_runtime::supervisor::{Options, supervise};
use partita_runtime::text;

use super::run::RunArgs;
use super::table_args::TableArgs;
use crate::dataset::Addition;
use crate::run::Request;
use crate::{check, engine, run};

#[derive(clap::Args)]
#[command(mut_arg("paths", |paths| paths.required_unless_present("input")))]
#[command(mut_arg("output", |output| output.required(true)))]
#[command(mut_arg("reducers", |reducers| reducers.help_heading("Partitions")))]
#[command(mut_arg("input", |input| input.hide(true)))]
pub struct Args {
    #[command(flatten)]
    table: TableArgs,
    /// Keep only the rows for which this condition in SQL holds
    #[arg(
        long = "where",
        value_name = "CONDITION",
        allow_hyphen_values = true,
        help_heading = "Rows and columns"
    )]
    condition: Option<String>,
    /// Add a column in SQL, as in `year(date) AS year`. Repeatable
    #[arg(long, value_name = "EXPRESSION", allow_hyphen_values = true, help_heading = "Rows and columns")]
    column: Vec<String>,
    /// Keep only these columns, in this order, and those of --by. One may be `EXPRESSION AS NAME`
    #[arg(long, value_name = "COLUMNS", allow_hyphen_values = true, help_heading = "Rows and columns")]
    select: Vec<String>,
    /// Leave out these columns
    #[arg(long, value_name = "COLUMNS", help_heading = "Rows and columns")]
    drop: Vec<String>,
    /// A plugin's mapper of typed rows, which comes before --column and --where
    #[arg(long, value_name = "PLUGIN.COMPONENT", help_heading = "Rows and columns")]
    mapper: Option<String>,
    /// Give that mapper an option, as in `tier="gold"`. Repeatable
    #[arg(long, value_name = "OPTION=VALUE", requires = "mapper", help_heading = "Rows and columns")]
    mapper_with: Vec<String>,
    /// Make a folder for each value of these columns, as in `year=2013/month=1`. One may be `EXPRESSION AS NAME`
    #[arg(long, value_name = "COLUMNS", allow_hyphen_values = true, help_heading = "Folders and files")]
    by: Vec<String>,
    /// Write the columns of --by into the files too
    #[arg(long, requires = "by", help_heading = "Folders and files")]
    keep_partition_columns: bool,
    /// Sort the rows of each file by these columns or calls; each may end in :desc
    #[arg(long, value_name = "COLUMNS", help_heading = "Folders and files")]
    order_by: Vec<String>,
    /// Order the rows so that a filter on any of these 2 to 4 columns skips most files
    #[arg(long, value_name = "COLUMNS", help_heading = "Folders and files")]
    cluster_by: Vec<String>,
    /// Write this many files, whose rows differ in number by at most one
    #[arg(long, value_name = "N", help_heading = "Folders and files")]
    shards: Option<i64>,
    /// Start a new file after this many rows
    #[arg(long, value_name = "N", help_heading = "Folders and files")]
    max_rows: Option<i64>,
    /// Keep each file within this size, as in `128MiB`
    #[arg(long, value_name = "SIZE", help_heading = "Folders and files")]
    max_size: Option<String>,
    /// Group rows by these columns, and let the partitioner pick each group's file among --reducers
    #[arg(long, value_name = "COLUMNS", help_heading = "Partitions")]
    key: Vec<String>,
    /// The partitioner, as in `std.kafka`. One that declares its partitions needs no --reducers [default: std.hash]
    #[arg(long, value_name = "PLUGIN.COMPONENT", help_heading = "Partitions")]
    partitioner: Option<String>,
    /// Give the partitioner an option, as in `type="long"`. Repeatable
    #[arg(long, value_name = "OPTION=VALUE", requires = "partitioner", help_heading = "Partitions")]
    with: Vec<String>,
    /// Hash these columns into Spark's buckets
    #[arg(long, value_name = "COLUMNS", help_heading = "Partitions")]
    bucket_by: Vec<String>,
    /// The number of those buckets
    #[arg(long, value_name = "N", help_heading = "Partitions")]
    buckets: Option<i64>,
    /// The output's format: csv, jsonl, parquet, arrow or delta [default: the input's]
    #[arg(long, help_heading = "Format")]
    format: Option<String>,
    /// zstd, gzip, snappy or none [default: zstd for Parquet, else none]
    #[arg(long, value_name = "CODEC", help_heading = "Format")]
    compress: Option<String>,
    /// Give these columns bloom filters, in Parquet
    #[arg(long, value_name = "COLUMNS", help_heading = "Format")]
    bloom: Vec<String>,
    /// Put this many rows in each row group of Parquet [default: about 10 MiB of them]
    #[arg(long, value_name = "N", help_heading = "Format")]
    row_group_size: Option<i64>,
    /// Foretell the folders and partitions from a sample, as `partita check` does, or count what --upsert would do, and write nothing
    #[arg(long, conflicts_with = "print_job", help_heading = "Running")]
    check: bool,
    /// Print the job as TOML, and do not run it
    #[arg(long, help_heading = "Running")]
    print_job: bool,
    #[command(flatten, next_help_heading = None)]
    overrides: Overrides,
    #[command(flatten)]
    run: RunArgs,
}

impl Args {
    fn job(&self) -> Result<FlagJob> {
        let mut job = self.table.job()?;
        let lists = [
            ("mapper.with.select", "--select", &self.select),
            ("mapper.with.drop", "--drop", &self.drop),
            ("output.partition_by", "--by", &self.by),
            ("output.cluster_by", "--cluster-by", &self.cluster_by),
            ("output.bucket_by", "--bucket-by", &self.bucket_by),
            ("output.bloom", "--bloom", &self.bloom),
            ("mapper.with.order", "--order-by", &self.order_by),
            ("mapper.with.key", "--key", &self.key),
        ];
        let (mut columns, mut first_flag) =
            (self.column.clone(), (!self.column.is_empty()).then_some("--column"));
        for (key, flag, lists) in lists.into_iter().filter(|(.., lists)| !lists.is_empty()) {
            let (mut entries, computed) = column_entries(lists);
            if flag == "--select" {
                entries.extend(unselected_folders(&entries, &column_entries(&self.by).0));
            }
            job.set(key, entries, flag, &lists.join(","))?;
            for expression in computed {
                first_flag = first_flag.or(Some(flag));
                columns.extend((!columns.contains(&expression)).then_some(expression));
            }
        }
        if !columns.is_empty() {
            job.set(
                "mapper.with.columns",
                columns.clone(),
                first_flag.unwrap_or_default(),
                &columns.join(", "),
            )?;
        }
        let texts = [
            ("mapper.use", "--mapper", &self.mapper),
            ("mapper.with.where", "--where", &self.condition),
            ("output.format", "--format", &self.format),
            ("output.compress", "--compress", &self.compress),
            ("output.max_size", "--max-size", &self.max_size),
            ("partitioner.use", "--partitioner", &self.partitioner),
        ];
        for (key, flag, text) in texts {
            text.iter().try_for_each(|text| job.set_text(key, flag, text))?;
        }
        let counts = [
            ("output.shards", "--shards", self.shards),
            ("output.max_rows", "--max-rows", self.max_rows),
            ("output.buckets", "--buckets", self.buckets),
            ("output.row_group_size", "--row-group-size", self.row_group_size),
        ];
        for (key, flag, count) in counts {
            count.iter().try_for_each(|count| job.set(key, *count, flag, &count.to_string()))?;
        }
        if self.keep_partition_columns {
            job.set("output.keep_partition_columns", true, "--keep-partition-columns", "")?;
        }
        self.mapper_with.iter().try_for_each(|option| job.assign("mapper.with", "--mapper-with", option))?;
        self.with.iter().try_for_each(|option| job.assign("partitioner.with", "--with", option))?;
        Ok(job)
    }
}

/// The entries of a flag that lists columns, and the expressions of those that are `EXPRESSION AS NAME`.
pub(super) fn column_entries(lists: &[String]) -> (Vec<String>, Vec<String>) {
    let (mut entries, mut computed) = (Vec::new(), Vec::new());
    for mut rest in lists.iter().map(String::as_str) {
        loop {
            // An expression may hold commas, so it runs to the first one before which it is whole.
            let mut ends = rest.match_indices(',').map(|(end, _)| end).chain([rest.len()]);
            let named = ends.clone().find_map(|end| {
                let (expression, ending) = rest[..end]
                    .trim()
                    .strip_suffix(":desc")
                    .map_or((rest[..end].trim(), ""), |own| (own, ":desc"));
                let has_name = expression.split_whitespace().any(|word| word.eq_ignore_ascii_case("as"));
                Some((
                    end,
                    expression,
                    has_name.then(|| partita_sql::parse(expression).ok())??.alias.clone()? + ending,
                ))
            });
            // A type may hold a comma, as `:number(1,234.5)` does.
            let plain = || text::list_entries(rest, ['(', ')']).next().map_or(0, str::len);
            let end = named.as_ref().map_or_else(plain, |(end, ..)| *end);
            let end = ends.find(|own| *own >= end).unwrap_or(rest.len());
            computed.extend(named.iter().map(|(_, expression, _)| expression.to_string()));
            entries.push(named.map_or_else(|| rest[..end].trim().to_owned(), |(.., entry)| entry));
            let Some(later) = rest.get(end + 1..) else { break };
            rest = later;
        }
    }
    (entries, computed)
}

pub fn run(mut args: Args) -> Result<()> {
    let mut flags = args.job()?;
    args.overrides.input.splice(..0, args.table.paths);
    let asks_partitioner = args.partitioner.is_some() && !args.overrides.sets_reducers();
    if args.print_job {
        let job = flags.clone().build(&args.overrides)?;
        let declared = || supervise(Options::default(), || engine::declared_partitions(&job));
        // Any fault in the partitioner shows when the job is run.
        if asks_partitioner && declared().is_ok_and(|count| count > 0) {
            flags.set_text("reducers", "--partitioner", "auto")?;
        }
        return console::print(flags.text(&args.overrides)?);
    }
    let (mut job, request) = (flags.build(&args.overrides)?, args.run.request("split".into()));
    if asks_partitioner && !job.states_reducers {
        job.reducers = Reducers::AutoOrOne;
    }
    let has_key = job.inputs[0].mapper.option("key").is_some() || args.mapper.is_some();
    if job.reducers == Reducers::Count(0) && !args.key.is_empty() && !job.output.by_key {
        log::warn!("with 0 reducers, --key groups nothing: leave out --reducers 0");
    }
    match job.reducers {
        Reducers::Count(2..) if !has_key && job.partitioner.place.is_none() && request.addition.is_none() => {
            Err(Error::usage("with no --key, all rows would go to one of the reducers")
                .at(&job.reducers_place)
                .help(
                    "give --key the columns that pick a row's file, or use --shards for files of equal rows",
                ))
        }
        _ if args.check && matches!(request.addition, Some(Addition::Upsert(_))) => {
            run::run(job, &Request { is_check: true, ..request })
        }
        _ if args.check => check::check(job, request.existing()),
        _ => run::run(job, &request),
    }
}
