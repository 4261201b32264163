//! Starts and stops `spark-submit`, and reads the events that its driver sends.
//!
//! Events come through a named pipe, one line of JSON each. The driver exits as soon as the pipe has no
//! reader, so the application ends with this process, however that dies.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use partita_runtime::console;
use partita_runtime::error::{Error, IoContext, Result};
use rustix::fs::{Access, CWD, Mode, OFlags, access, fcntl_setfl, mkfifoat};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use tempfile::TempDir;

use super::outcome::AttemptReport;
use super::task_plan::TaskPlan;
use super::{Flags, TaskResources};

const DRIVER: &str = include_str!("driver.py");
const SUBMIT: &str = "spark-submit";
/// Turns off the JVM's optimising compiler, which costs more time than it saves when the JVM only carries
/// bytes. It goes before the user's options, so they can undo it. The driver does the same for executors.
const QUICK_JVM: &str = "-XX:TieredStopAtLevel=1 ";
/// How long Spark gets to stop before it is sent the next, stronger signal.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);
/// How much of the end of Spark's log is shown when Spark fails.
const LOG_TAIL: u64 = 6 << 10;

/// A message from the driver. `driver.py` spells the variants' names too.
#[derive(Deserialize)]
pub enum Event {
    /// The application has started, with this id.
    Started(String),
    /// No task has run for this many seconds.
    Idle(u64),
    /// An attempt has ended. Several attempts at one task may end, of which Spark keeps one.
    Ended(AttemptReport),
    /// Spark kept this attempt at a task of the last stage.
    Kept(AttemptReport),
    /// Every `Kept` has been sent.
    Done,
    /// Spark has run out of attempts at a task, and this was the last.
    GaveUp(AttemptReport),
    /// Spark has failed for a reason of its own.
    Failed(String),
}

/// The path of `spark-submit`, and a private local folder for the driver, its pipe and the bundle.
pub struct Launcher {
    program: PathBuf,
    folder: TempDir,
}

impl Launcher {
    pub fn new() -> Result<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let home = env::var_os("SPARK_HOME").map(|home| Path::new(&home).join("bin"));
        let folders =
            env::split_paths(&path).chain(home).filter_map(|folder| std::path::absolute(folder).ok());
        let runs = |program: &PathBuf| program.is_file() && access(program, Access::EXEC_OK).is_ok();
        let program = folders.map(|folder| folder.join(SUBMIT)).find(runs).ok_or_else(|| {
            Error::failed(format!("--spark needs {SUBMIT}, which is neither on PATH nor in $SPARK_HOME/bin"))
                .help("use your cluster's Spark, or install Java 17 and run `pip install pyspark`")
        })?;
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("partita-spark-").permissions(private).tempdir();
        let launcher = Self { program, folder: folder.cannot("create a folder in", &env::temp_dir())? };
        fs::create_dir(launcher.bundle_folder()).cannot("create", &launcher.bundle_folder())?;
        Ok(launcher)
    }

    /// The folder whose files the driver ships to the executors.
    pub fn bundle_folder(&self) -> PathBuf {
        self.folder.path().join("bundle")
    }
}

/// A running application. Dropping it cancels it, and waits until `spark-submit` is gone.
pub struct Application {
    process: Child,
    /// The pipe's reading end. It becomes `None` to tell the driver to exit.
    events: Option<File>,
    /// The file that collects Spark's log, or `None` if the user sees the log as it is written.
    log: Option<File>,
    _launcher: Launcher,
}

impl Application {
    pub fn start(
        launcher: Launcher,
        flags: &Flags,
        name: &str,
        task_plan: &TaskPlan,
        resources: &TaskResources,
    ) -> Result<Self> {
        let (driver, pipe) =
            (launcher.folder.path().join("driver.py"), launcher.folder.path().join("events"));
        fs::write(&driver, DRIVER).cannot("write", &driver)?;
        let (events, pipe_writer) = make_pipe(&pipe).cannot("create", &pipe)?;

        let mut command = Command::new(&launcher.program);
        command.args(["--master", flags.master.as_deref().unwrap_or_default(), "--deploy-mode", "client"]);
        command.args(["--conf", &format!("spark.app.name={name}")]);
        command.args(flags.settings.iter().flat_map(|setting| ["--conf", setting]));
        let (maps, reduces) = (task_plan.maps.len() as u64, task_plan.reduces.len() as u64);
        let (per_task, per_core) = (resources.memory(0), resources.memory(1) - resources.memory(0));
        command.arg(driver).args([maps, reduces, per_task >> 20, per_core >> 20].map(|n| n.to_string()));
        let mut java_options = OsString::from(QUICK_JVM);
        java_options.extend(env::var_os("SPARK_SUBMIT_OPTS"));
        command.env("SPARK_SUBMIT_OPTS", java_options);
        if !flags.is_local() {
            // Spark copies these into the Hadoop configuration that it ships to the cluster.
            for name in partita_s3::SECRET_VARIABLES {
                command.env_remove(name);
            }
        }
        // `spark-submit` never reads its input. It only keeps a writing end open, so that the pipe does not
        // look finished before the driver has opened it.
        command.stdin(pipe_writer);
        // Its own process group keeps Ctrl-C from Spark, or the user would be told that Spark had failed.
        command.process_group(0);
        let hidden = (!log::log_enabled!(log::Level::Debug)).then(tempfile::tempfile).transpose();
        let log = hidden.cannot("create a file in", &env::temp_dir())?;
        match &log {
            Some(log) => {
                let copy = || log.try_clone().cannot("start", &launcher.program);
                command.stdout(copy()?).stderr(copy()?)
            }
            None => command.stdout(std::io::stderr()),
        };
        log::debug!("submitting {maps} map tasks and {reduces} reduce tasks");
        let process = command.spawn().cannot("start", &launcher.program)?;
        Ok(Self { process, events: Some(events), log, _launcher: launcher })
    }

    /// The driver's events, until `spark-submit` ends.
    pub fn events(&self) -> impl Iterator<Item = Result<Event>> {
        let lines = self.events.iter().flat_map(|pipe| BufReader::new(pipe).lines());
        lines.map(|line| {
            let event = line.and_then(|line| Ok(serde_json::from_str(&line)?));
            event.cannot("hear from", Path::new("Spark's driver"))
        })
    }

    /// Shows the end of Spark's log, if that was hidden, and gives the error for a failure of Spark's.
    pub fn failure(&self, message: String) -> Error {
        let Some(mut log) = self.log.as_ref() else { return Error::failed(message) };
        let is_truncated = log.seek(SeekFrom::End(-(LOG_TAIL as i64))).is_ok();
        let mut tail = Vec::new();
        if is_truncated || log.rewind().is_ok() {
            let _ = log.read_to_end(&mut tail);
        }
        for line in String::from_utf8_lossy(&tail).lines().skip(is_truncated.into()) {
            console::tell(&format!(
                "[spark] {}\n",
                partita_runtime::text::printable_lines(line.replace('\t', "    "))
            ));
        }
        Error::failed(message).help("-v shows all of Spark's log")
    }

    /// Gives an application that has done its work the time to end by itself.
    pub fn wait_for_exit(&mut self) {
        self.ends_within(STOP_TIMEOUT);
    }

    fn ends_within(&mut self, timeout: Duration) -> bool {
        let started = Instant::now();
        while matches!(self.process.try_wait(), Ok(None)) {
            if started.elapsed() >= timeout {
                return false;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        true
    }
}

impl Drop for Application {
    fn drop(&mut self) {
        self.events = None;
        for signal in [Signal::TERM, Signal::KILL] {
            // A reaped process's id may have been reused, so only a running one is signalled.
            if !self.ends_within(Duration::ZERO) {
                let _ = kill_process_group(Pid::from_child(&self.process), signal);
                self.ends_within(STOP_TIMEOUT);
            }
        }
    }
}

/// Makes a named pipe, and gives its reading end and a writing end.
fn make_pipe(path: &Path) -> std::io::Result<(File, File)> {
    mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
    let reader = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    fcntl_setfl(&reader, OFlags::empty())?;
    Ok((reader, File::options().write(true).open(path)?))
}
