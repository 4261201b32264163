//! The command line: one module for each command. A command declares its flags, and hands them to the
//! module that does the work. The doc comments on flags and commands are the text of `--help`, with the files in `help`.

mod check;
mod completions;
mod head;
mod in_place;
mod job_args;
mod new;
mod plugins;
mod reference;
mod resources;
mod run;
mod split;
mod streaming;
mod table_args;
mod upgrade;
mod which;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgAction, Parser, Subcommand};
use log::LevelFilter;
use partita_runtime::console;
use partita_runtime::error::Kind;
use partita_runtime::{supervisor, text};

use crate::spark;

/// Lays out tables in folders and files, and runs MapReduce jobs with plugins.
#[derive(Parser)]
#[command(name = "partita", version)]
#[command(after_help = "Exit status: 0 done, 1 the job failed, 2 the job file or the command line is wrong.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Show only errors
    #[arg(short, long, global = true, conflicts_with = "verbose", help_heading = "Messages")]
    quiet: bool,
    /// Show debug lines too; twice for trace lines
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = "Messages")]
    verbose: u8,
    /// Call plugins in this very process, loaded from their own files, so that a debugger can stop in them
    #[arg(long, global = true, help_heading = "Messages")]
    debug: bool,
    /// Write an error to this file in place of standard error, which may then be a terminal. It is for the Python package
    #[arg(long, hide = true, value_name = "FILE")]
    error_file: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Run a job
    #[command(after_long_help = reference::job_keys())]
    Run(run::Args),
    /// Divide a table into folders and files, with no job file
    #[command(after_help = include_str!("help/split.txt"))]
    Split(Box<split::Args>),
    /// Remove rows from a table, in place
    #[command(after_long_help = include_str!("help/delete.txt"))]
    Delete(in_place::DeleteArgs),
    /// Merge a table's small files, in place
    #[command(after_long_help = include_str!("help/compact.txt"))]
    Compact(in_place::CompactArgs),
    /// Remove the files that only old versions of a Delta table have
    #[command(after_long_help = include_str!("help/vacuum.txt"))]
    Vacuum(in_place::VacuumArgs),
    /// Run scripts with the command line of Hadoop Streaming
    #[command(after_long_help = include_str!("help/streaming.txt"))]
    Streaming(Box<streaming::Args>),
    /// Show the columns, types and first rows of a table
    Head(head::Args),
    /// Validate a job, and foretell its partitions from a sample; writes nothing
    #[command(after_long_help = include_str!("help/check.txt"))]
    Check(check::Args),
    /// Print the partition that each key goes to
    #[command(after_long_help = include_str!("help/which.txt"))]
    Which(which::Args),
    /// List the plugins that are found, with their components and options
    #[command(after_long_help = include_str!("help/plugins.txt"))]
    Plugins(plugins::Args),
    /// Make a plugin project, with a job and sample data
    New(new::Args),
    /// Replace a plugin project's copy of the SDK or the C header with this version's
    Upgrade(upgrade::Args),
    /// Test a plugin against the contract
    #[command(after_long_help = include_str!("help/verify.txt"))]
    Verify(crate::verify::Request),
    /// Print a completion script for a shell
    #[command(after_long_help = include_str!("help/completions.txt"))]
    Completions(completions::Args),
    /// Print the manual's reference page
    #[command(hide = true)]
    Reference,
    /// Run one task for `partita run --spark`
    #[command(hide = true)]
    SparkTask(spark::TaskArgs),
}

/// Runs the command that this process was started with.
pub fn main() -> ExitCode {
    supervisor::survive_file_size_limit();
    let cli = Cli::try_parse_from(crate::streaming::with_long_flags(std::env::args_os()))
        .unwrap_or_else(|error| exit_with_usage(&error));
    console::start_logging(match (cli.quiet, cli.verbose) {
        (true, _) => LevelFilter::Error,
        (_, 0) => LevelFilter::Info,
        (_, 1) => LevelFilter::Debug,
        _ => LevelFilter::Trace,
    });
    if cli.debug {
        supervisor::start_debugging();
    }
    let result = match cli.command {
        Command::Run(args) => run::run(args),
        Command::Split(args) => split::run(*args),
        Command::Delete(args) => in_place::delete(args),
        Command::Compact(args) => in_place::compact(args),
        Command::Vacuum(args) => in_place::vacuum(args),
        Command::Streaming(args) => streaming::run(*args),
        Command::Head(args) => head::run(args),
        Command::Check(args) => check::run(args),
        Command::Which(args) => which::run(args),
        Command::Plugins(args) => plugins::run(args),
        Command::New(args) => new::run(args),
        Command::Upgrade(args) => upgrade::run(args),
        Command::Verify(args) => crate::verify::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Reference => reference::run(),
        Command::SparkTask(args) => spark::run_task(&args),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    if cli.error_file.is_none_or(|path| std::fs::write(path, console::plain_error(&error)).is_err()) {
        console::show_error(&error);
    }
    match error.kind {
        Kind::Failed => ExitCode::from(1),
        Kind::Usage => ExitCode::from(2),
        Kind::Interrupted(signal) => supervisor::die_of(signal),
    }
}

/// Prints clap's error and exits. Clap quotes a wrong argument as it is, so one with control characters is
/// escaped first.
fn exit_with_usage(error: &clap::Error) -> ! {
    let is_plain = |argument: &str| text::printable(argument) == argument;
    let lines = text::printable_lines(error.render().to_string());
    let error_file = std::env::args_os()
        .nth(1)
        .and_then(|first| Some(first.to_str()?.strip_prefix("--error-file=")?.to_owned()));
    // The usage of the command line would not help the caller of a function.
    let cause = lines.split("\nUsage:").next().and_then(|own| own.split("\nFor more information").next());
    if !error.use_stderr()
        || error_file.zip(cause).is_none_or(|(path, cause)| std::fs::write(path, cause).is_err())
    {
        if !error.use_stderr() || std::env::args_os().all(|argument| is_plain(&argument.to_string_lossy())) {
            error.exit()
        }
        console::tell(&lines);
    }
    std::process::exit(error.exit_code())
}
