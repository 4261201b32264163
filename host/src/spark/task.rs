//! One attempt at one task, started by a Python worker on an executor.
//!
//! [Parcels](super::parcel) come in on standard input and leave on standard output. Once that is closed,
//! the [`Receipt`] follows on standard error. The status is 0 if the receipt is final, even if it
//! tells of a failure, and otherwise Spark should try again. The task stops if its input is closed.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::attempts::AttemptFolder;
use super::order::Order;
use super::parcel::{PIECE_SIZE, Receiver, Sender};
use super::receipt::{Attempt, Receipt, Side, Work};
use crate::crew::Crew;
use crate::engine::{Components, Program, Task};
use crate::error::{Error, IoContext, Kind, Result};
use crate::input::Plan;
use crate::supervisor::{Options, fail_now, supervise};

/// What the driver's code on an executor tells a task.
#[derive(clap::Args)]
pub struct TaskArgs {
    #[command(flatten)]
    attempt: Attempt,
    /// The cores that Spark gives the task
    cores: usize,
    /// The folder of the shipped files
    shipped: PathBuf,
    /// A folder on the executor's own disk
    local: PathBuf,
}

/// Runs the attempt. `find_line` gives the line at an offset of a named input file.
pub fn run_task(args: &TaskArgs, find_line: fn(&Plan, &str, u64) -> Option<u64>) -> Result<()> {
    let streams = Path::new("the task's standard streams");
    let [input, output, mut receipts] = take_standard_streams().cannot("set up", streams)?;
    let outcome = attempt(args, &input, &output, find_line).map_err(|error| match error.kind {
        // The signal was meant for the executor, not for the run.
        Kind::Interrupted(_) => Error::failed(format!("a task was {error}")).transient(),
        _ => error,
    });
    drop((input, output));
    let verdict = outcome.as_ref().err().filter(|error| error.transient).cloned().map_or(Ok(()), Err);
    let receipt = serde_json::to_vec(&Receipt { attempt: args.attempt, outcome });
    receipts.write_all(&receipt.cannot("write to", streams)?).cannot("write to", streams)?;
    verdict
}

/// Moves them out of the reach of a plugin that prints or reads.
fn take_standard_streams() -> io::Result<[File; 3]> {
    let keep = |stream: &dyn AsFd| stream.as_fd().try_clone_to_owned().map(File::from);
    let streams = [keep(&io::stdin())?, keep(&io::stdout())?, keep(&io::stderr())?];
    let null = File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&null)?;
    print_to(&null)?;
    Ok(streams)
}

fn print_to(file: &File) -> io::Result<()> {
    Ok(dup2_stdout(file).and_then(|()| dup2_stderr(file))?)
}

fn attempt(
    args: &TaskArgs,
    input: &File,
    output: &File,
    find_line: fn(&Plan, &str, u64) -> Option<u64>,
) -> Result<Work> {
    let order = Order::read(&args.shipped)?;
    log::set_max_level(order.log_level.parse().unwrap_or(log::LevelFilter::Info));
    let job = order.unpack(&args.shipped)?;
    let folder = AttemptFolder::new(&order.attempts, args.attempt);
    let log = folder.create()?;
    print_to(&log).cannot("write", &folder.log)?;
    let line_finder = |file: &str, offset| find_line(&order.plan, file, offset);
    supervise(Options { line_finder: Some(&line_finder), ..Options::default() }, || {
        stop_when_closed(input).cannot("watch", Path::new("the Python worker"))?;
        let program = Program::new(Components::load(job)?, order.notes.clone())?;
        // The submitting process has shown what loading has to say.
        log.set_len(0).cannot("write", &folder.log)?;
        let settings = order.means.settings(args.cores, &args.local);
        let crew = Crew::new(&|error| fail_now(error));
        let task = Task {
            program: &program,
            plan: &order.plan,
            settings: &settings,
            folder: &folder.files,
            crew: &crew,
        };
        match args.attempt.side {
            Side::Map => map(task, &order, args.attempt, output),
            Side::Reduce => reduce(task, &order, args.attempt, input),
        }
    })
}

/// Spark kills a Python worker without warning, and only its pipes tell.
fn stop_when_closed(input: &File) -> io::Result<()> {
    let input = input.try_clone()?;
    let watch = move || {
        if retry_on_intr(|| poll(&mut [PollFd::new(&input, PollFlags::HUP)], None)).is_ok() {
            fail_now(&Error::failed("the task's Python worker has left").transient());
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

fn map(task: Task, order: &Order, attempt: Attempt, output: &File) -> Result<Work> {
    let layout = &order.layout;
    let splits = layout.maps.get(attempt.task as usize).ok_or_else(|| unknown(attempt))?;
    let files = task.plan.files().iter();
    for file in files.filter(|file| file.splits.start < splits.end && splits.start < file.splits.end) {
        let opened = File::open(&file.path).cannot("read", &file.path);
        opened.map_err(|error| error.help("every node must have the input's file system at this path"))?;
    }
    let (mut sender, mut shuffled) = (Sender::new(output), 0);
    let totals = task.map(splits.clone(), &order.sample, PIECE_SIZE, &mut |partition, piece| {
        shuffled += piece.len() as u64;
        sender.piece(layout.reduce_task_of(partition), piece)
    })?;
    let receipt = Receipt { attempt, outcome: Ok(Work { totals, shuffled, carried: Vec::new() }) };
    if let Some(carrier) = attempt.task.checked_rem(layout.reduces.len() as u32) {
        sender.finish(carrier, &receipt)?;
    }
    receipt.outcome
}

fn reduce(task: Task, order: &Order, attempt: Attempt, input: &File) -> Result<Work> {
    let partitions = order.layout.reduces.get(attempt.task as usize).ok_or_else(|| unknown(attempt))?;
    let (mut receiver, mut shuffled) = (Receiver::new(BufReader::new(input)), 0);
    let totals = task.reduce(partitions.clone(), &mut |piece| {
        let found = receiver.next_piece(piece)?;
        shuffled += if found { piece.len() as u64 } else { 0 };
        Ok(found)
    })?;
    Ok(Work { totals, shuffled, carried: receiver.receipts })
}

fn unknown(attempt: Attempt) -> Error {
    Error::failed(format!("the job has no task for the attempt {attempt}"))
}
