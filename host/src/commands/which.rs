//! `partita which`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;

use super::job_args::JobArgs;
use super::resources::Resources;
use crate::engine::{self, Program, Sample};
use crate::error::{Error, Result};
use crate::input::Plan;
use crate::job::Job;
use crate::report::console;
use crate::supervisor::{self, Options};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,
    /// Keys, as the mapper emits them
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
    let program = Program::load(job)?;
    if program.reducers == 0 {
        return Err(Error::usage("a job with 0 reducers has no partitions")
            .at(&program.job.reducers_place)
            .help("pass --reducers N"));
    }
    program.advise();
    // Without a sample to take, the input need not exist.
    let mut sample = Sample::default();
    if program.sample_size > 0 {
        let settings = Resources::default().settings(&std::env::temp_dir())?;
        sample = engine::sample(&program, &mut Plan::new(&program.job)?, &settings)?;
    }
    let mut router = program.router(&sample)?;
    let value = args.value.as_deref().unwrap_or_default().as_bytes();
    Ok(args.keys.iter().map(|key| router.route(Some(key.as_bytes()), Some(value))).collect())
}
