//! Runs one attempt at one task. A Python worker on an executor starts it as `partita spark-task`.
//!
//! [Frames](super::frame) come in on standard input and leave on standard output. Once that is closed, the
//! [`AttemptReport`] follows on standard error. The status is 0 if the report is final, even if it tells of
//! a failure, and any other status asks Spark to try again. The task stops if its input is closed.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use partita_job::OutputFormat;
use partita_runtime::error::{Error, IoContext, Kind, Result};
use partita_runtime::supervisor::{Interrupts, Options, fail_now, supervise};
use partita_runtime::threads::ThreadGroup;
use partita_store::Side;
use partita_store::commit::Parcel;
use partita_store::names::{FileName, extension};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use tempfile::TempDir;

use super::attempts::{AttemptFolder, SharedPlace};
use super::bundle::Bundle;
use super::frame::{PIECE_SIZE, Receiver, Sender};
use super::outcome::{Attempt, AttemptReport, Phase, TaskTotals};
use crate::engine::{Components, Pieces, Program, RemoteTask};
use crate::output::PartForm;
use crate::report::DatasetTotals;

/// How much of the end of its log an attempt sends with its report.
const SENT_LOG_BYTES: i64 = 32 << 10;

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

/// Runs the attempt and writes its report. Fails only if Spark should retry the task.
pub fn run_task(args: &TaskArgs) -> Result<()> {
    let streams = Path::new("the task's standard streams");
    let [input, output, mut report_stream] = take_standard_streams().cannot("set up", streams)?;
    let mut log = String::new();
    let outcome = attempt(args, &input, &output, &mut log).map_err(|error| match error.kind {
        // The signal was meant for the executor, not for the run.
        Kind::Interrupted(_) => Error::failed(format!("a task was {error}")).transient(),
        _ => error,
    });
    drop((input, output));
    let exit_result = outcome.as_ref().err().filter(|error| error.transient).cloned().map_or(Ok(()), Err);
    let report = serde_json::to_vec(&AttemptReport { attempt: args.attempt, outcome, log });
    report_stream.write_all(&report.cannot("write to", streams)?).cannot("write to", streams)?;
    exit_result
}

/// Gives copies of the three standard streams, and points the originals at `/dev/null`. A plugin that
/// prints or reads then cannot damage the frames or the report.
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

/// Runs the attempt. If it shares no folder with the submitting process, the end of its log goes to `sent_log`.
fn attempt(args: &TaskArgs, input: &File, output: &File, sent_log: &mut String) -> Result<TaskTotals> {
    let bundle = Bundle::read(&args.shipped)?;
    log::set_max_level(bundle.log_level.parse().unwrap_or(log::LevelFilter::Info));
    bundle.s3.clone().adopt();
    if let SharedPlace::Folder(shared) = &bundle.attempts {
        return attempt_in(&AttemptFolder::new(shared, args.attempt), args, &bundle, input, output);
    }
    let (temp, _interrupts) = (bundle.resources.settings(args.cores, &args.local).temp, Interrupts::catch()?);
    let own = TempDir::with_prefix_in("partita-task-", &temp).cannot("create a folder in", &temp)?;
    let folder = AttemptFolder::new(own.path(), args.attempt);
    let outcome = attempt_in(&folder, args, &bundle, input, output);
    let mut end = Vec::new();
    if let Ok(mut log) = File::open(&folder.log) {
        // Seeking fails in a log that is shorter, which is then read whole.
        let _ = log.seek(SeekFrom::End(-SENT_LOG_BYTES));
        let _ = log.read_to_end(&mut end);
    }
    *sent_log = String::from_utf8_lossy(&end).into();
    outcome
}

/// Whether a task's file has the name that it will have in the result. Sealing numbers the files of splits, and steps, appends
/// and Parquet's named outputs all rename theirs.
fn has_final_name(program: &Program, name: &str) -> bool {
    let (output, (folder, file)) = (&program.job.output, name.rsplit_once('/').unwrap_or(("", name)));
    let is_renamed =
        output.feeds_a_step || output.is_delta || output.earlier_columns.is_some() || output.short_names;
    let is_settled = |file: FileName| {
        file.extension != extension(OutputFormat::Rows, false)
            && (file.side == Side::Reduce || !folder.is_empty())
    };
    !is_renamed && FileName::parse(file).is_some_and(is_settled)
}

fn attempt_in(
    folder: &AttemptFolder,
    args: &TaskArgs,
    bundle: &Bundle,
    input: &File,
    output: &File,
) -> Result<TaskTotals> {
    let job = bundle.unpack(&args.shipped)?;
    let log = folder.create()?;
    print_to(&log).cannot("write", &folder.log)?;
    let line_finder = |file: &str, offset| bundle.plan.find_line(file, offset);
    supervise(Options { line_finder: Some(&line_finder), ..Options::default() }, || {
        stop_when_closed(input).cannot("watch", Path::new("the Python worker"))?;
        let program = Program::new(Components::load(job, None)?, bundle.notes.clone())?;
        // The submitting process has already shown whatever plugins log while loading.
        log.set_len(0).cannot("write", &folder.log)?;
        let settings = bundle.resources.settings(args.cores, &args.local);
        let thread_group = ThreadGroup::new(&|error| fail_now(error));
        let task = RemoteTask {
            program: &program,
            plan: &bundle.plan,
            settings: &settings,
            folder: &folder.files,
            thread_group: &thread_group,
        };
        let totals = match args.attempt.phase {
            Phase::Map => map(task, bundle, args.attempt, output),
            Phase::Reduce => reduce(task, bundle, args.attempt, input),
        }?;
        if let SharedPlace::Bucket(workspace) = &bundle.attempts {
            let parcel = Parcel(workspace.join(&args.attempt.to_string()));
            parcel.send(&folder.files, |name| has_final_name(&program, name), settings.memory)?;
        }
        Ok(totals)
    })
}

/// Ends the task when `input` closes, which is the only sign that Spark has killed its Python worker.
fn stop_when_closed(input: &File) -> io::Result<()> {
    let input = input.try_clone()?;
    let watch = move || {
        if retry_on_intr(|| poll(&mut [PollFd::new(&input, PollFlags::HUP)], None)).is_ok() {
            fail_now(&Error::failed("the task's Python worker has left").transient());
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

fn map(task: RemoteTask, bundle: &Bundle, attempt: Attempt, output: &File) -> Result<TaskTotals> {
    let task_plan = &bundle.task_plan;
    let splits = task_plan.maps.get(attempt.task as usize).ok_or_else(|| unknown(attempt))?;
    let files = task.plan.files().iter().filter(|file| file.object.is_none());
    for file in files.filter(|file| file.splits.start < splits.end && splits.start < file.splits.end) {
        let opened = File::open(&file.path).cannot("read", &file.path);
        opened.map_err(|error| error.help("every node must have the input's file system at this path"))?;
    }
    let (mut sender, mut shuffled_bytes) = (Sender::new(output), 0);
    let totals = task.map(splits.clone(), &bundle.sample, PIECE_SIZE, &mut |partition, piece| {
        shuffled_bytes += piece.len() as u64;
        sender.piece(task_plan.reduce_task_of(partition), piece)
    })?;
    let report = AttemptReport {
        attempt,
        outcome: Ok(TaskTotals { totals, shuffled_bytes, map_reports: Vec::new() }),
        log: String::new(),
    };
    // The report also goes to one reduce task, whose own report shows which map attempt Spark kept.
    // Every task that writes a dataset needs what all its rows have shown.
    let reduce_tasks = task_plan.reduces.len() as u32;
    if let Some(own) = attempt.task.checked_rem(reduce_tasks) {
        sender.finish(
            if task.program.form == PartForm::Dataset { 0..reduce_tasks } else { own..own + 1 },
            &report,
        )?;
    }
    report.outcome
}

fn reduce(task: RemoteTask, bundle: &Bundle, attempt: Attempt, input: &File) -> Result<TaskTotals> {
    let partitions = bundle.task_plan.reduces.get(attempt.task as usize).ok_or_else(|| unknown(attempt))?;
    let mut received = Received { receiver: Receiver::new(BufReader::new(input)), bytes: 0 };
    let totals = task.reduce(partitions.clone(), &mut received)?;
    let mut map_reports = received.receiver.reports;
    map_reports.retain(|report| report.attempt.task % bundle.task_plan.reduces.len() as u32 == attempt.task);
    Ok(TaskTotals { totals, shuffled_bytes: received.bytes, map_reports })
}

/// A reduce task's input, and the size of the pieces that it has had.
struct Received<'a> {
    receiver: Receiver<BufReader<&'a File>>,
    bytes: u64,
}

impl Pieces for Received<'_> {
    fn next(&mut self, piece: &mut Vec<u8>) -> Result<bool> {
        let found = self.receiver.next_piece(piece)?;
        self.bytes += if found { piece.len() as u64 } else { 0 };
        Ok(found)
    }

    fn seen(&self) -> DatasetTotals {
        let mut seen = DatasetTotals::default();
        self.receiver
            .reports
            .iter()
            .flat_map(|report| &report.outcome)
            .for_each(|task| seen.add(&task.totals.dataset));
        seen
    }
}

fn unknown(attempt: Attempt) -> Error {
    Error::failed(format!("the job has no task for the attempt {attempt}"))
}
