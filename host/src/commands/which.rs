//! The flags and the output of `partita which`. Keys without a partition fail it after the rest are
//! printed.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;

use partita_runtime::console;
use partita_runtime::error::Result;
use partita_runtime::text;

use super::job_args::JobArgs;
use crate::check;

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
    let keys: Vec<_> = args.keys.iter().map(|key| key.as_bytes()).collect();
    let value = args.value.as_deref().unwrap_or_default().as_bytes();
    let answers = check::partitions_of(args.job.load()?, &keys, value)?;
    let (mut lines, on_terminal) = (Vec::new(), io::stdout().is_terminal());
    for (key, answer) in args.keys.iter().zip(&answers) {
        let Ok(partition) = answer else { continue };
        // Keys are escaped only for a terminal. A program gets back the exact bytes that it asked about.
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
