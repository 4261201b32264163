//! Reads the file of `--records`, `--keys` or `--values`, with the same reader that a job uses.

use std::path::Path;

use partita_job::{InputPath, Job, Overrides};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::{supervisor, text};

use crate::input::{Plan, Reader, SplitQueue};

/// How many lines are used.
const MOST_LINES: usize = 10_000;

/// The first lines of the file that `flag` names, read as a job with no settings reads its input.
pub fn lines(flag: &str, path: &Path) -> Result<Vec<Vec<u8>>> {
    const PLAIN_JOB: &str = "input.paths = '-'\nmapper = 'never.loaded'\noutput.path = 'never-written'";
    let folder = std::env::current_dir().cannot("find", Path::new("the working folder"))?;
    let place = super::flag_place(flag, text::path(path));
    let mut inputs = Job::parse(PLAIN_JOB, &folder, &Overrides::default())?.inputs;
    inputs[0].paths = vec![InputPath { written: path.into(), folder, place: place.clone() }];
    // A worker process reads it, because a reader may start threads and this process must have none to
    // fork.
    let lines = supervisor::supervise(Default::default(), || read(&Plan::of_inputs(&inputs)?))?;
    if lines.is_empty() {
        return Err(Error::usage(format!("{} has no lines", text::path(path))).at(&place));
    }
    Ok(lines)
}

fn read(plan: &Plan) -> Result<Vec<Vec<u8>>> {
    let queue = SplitQueue::all(plan);
    let mut reader = Reader::new(&queue, 1 << 20, plan.stream_bytes() as usize);
    let mut lines = Vec::new();
    while let Some(mut split) = reader.next_split()? {
        while let Some(block) = split.next_block()? {
            lines.extend(block.records().map(|(line, _)| line.to_vec()).take(MOST_LINES - lines.len()));
            if lines.len() == MOST_LINES {
                return Ok(lines);
            }
        }
    }
    Ok(lines)
}
