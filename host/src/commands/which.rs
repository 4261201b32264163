//! `partita which`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;

use super::job_args::JobArgs;
use super::resources::Resources;
use crate::engine::{self, Components, Notes, Program, Sample};
use crate::error::{Error, Result};
use crate::input::Plan;
use crate::job::Job;
use crate::report::console;
use crate::supervisor::{self, Options};
use crate::{rows, text};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,
    /// Keys: a field as it is, or several joined with tabs
    #[arg(value_name = "KEY", required = true, allow_negative_numbers = true)]
    keys: Vec<OsString>,
    /// The value that goes with each key, for a partitioner that reads it [default: empty]
    #[arg(long, allow_hyphen_values = true)]
    value: Option<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let job = args.job.load()?;
    let options = Options { progress: true, ..Options::default() };
    let answers = supervisor::supervise(options, || route(job, &args))?;
    let (mut lines, on_terminal) = (Vec::new(), io::stdout().is_terminal());
    for (key, answer) in args.keys.iter().zip(&answers) {
        let Ok(partition) = answer else { continue };
        // A program gets the very bytes that it asked about.
        lines.extend(if on_terminal {
            text::printable(key.as_bytes()).into()
        } else {
            key.as_bytes().to_vec()
        });
        lines.extend(format!("\t{partition}\n").bytes());
    }
    console::print(lines)?;
    answers.into_iter().try_for_each(|answer| answer.map(drop))
}

fn route(job: Job, args: &Args) -> Result<Vec<Result<u32>>> {
    let components = Components::load(job)?;
    let settings = Resources::default().settings(&std::env::temp_dir())?;
    // Unless the partitioner's answers depend on the input, that need not exist.
    let mut plan = components.partitioner_needs_input().then(|| Plan::new(components.job())).transpose()?;
    let notes =
        plan.as_mut().map_or_else(|| Ok(Notes::default()), |plan| components.survey(plan, &settings.temp))?;
    let program = Program::new(components, notes)?;
    if program.reducers == 0 {
        return Err(Error::usage("a job with 0 reducers has no partitions")
            .at(&program.job.reducers_place)
            .help("pass --reducers N"));
    }
    program.advise();
    let sample = plan
        .as_mut()
        .map_or_else(|| Ok(Sample::default()), |plan| engine::sample(&program, plan, &settings))?;
    let mut router = program.router(&sample)?;
    let value =
        rows::from_text(&program.routed.schemas[0], args.value.as_deref().unwrap_or_default().as_bytes());
    let route = |key: &OsString| {
        let key = program
            .keys
            .sort_key_of_text(key.as_bytes())
            .map_err(|why| Error::usage(text::printable(why)))?;
        router.route(Some(&key), Some(&value))
    };
    Ok(args.keys.iter().map(route).collect())
}
