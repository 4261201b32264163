//! The `spark-submit` process, and the events that its driver sends.
//!
//! Events come through a named pipe, a line of JSON each. The driver leaves as soon as nobody reads
//! it, so that the application ends with this process, however that dies.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::fs::{Access, CWD, Mode, OFlags, access, fcntl_setfl, mkfifoat};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use tempfile::TempDir;

use super::outcome::AttemptReport;
use super::task_plan::TaskPlan;
use super::{Flags, TaskResources};
use crate::error::{Error, IoContext, Result};
use crate::report::console;

const DRIVER: &str = include_str!("driver.py");
const SUBMIT: &str = "spark-submit";
/// Spark's JVMs only carry bytes here, and their optimising compiler costs more time than it saves. It
/// goes before the user's own options, which can so undo it. The driver does the same for executors.
const QUICK_JVM: &str = "-XX:TieredStopAtLevel=1 ";
/// How long Spark may take to stop, before it is asked more firmly.
const PATIENCE: Duration = Duration::from_secs(10);
/// How much of the end of Spark's log is shown when Spark fails.
const LOG_TAIL: u64 = 6 << 10;

/// What the driver says.
#[derive(Deserialize)]
pub enum Event {
    /// Spark has given the application this name.
    Started(String),
    /// No task has run for this many seconds.
    Idle(u64),
    /// An attempt has ended. A task may have several such, of which Spark keeps one.
    Ended(AttemptReport),
    /// This attempt's result is one of the last stage's.
    Kept(AttemptReport),
    /// That was the last of them.
    Done,
    /// Spark has run out of attempts at a task, and this was the last.
    GaveUp(AttemptReport),
    /// Spark has failed for a reason of its own.
    Failed(String),
}

/// `spark-submit`, and a folder on this machine for what it needs.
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
        fs::create_dir(launcher.cargo()).cannot("create", &launcher.cargo())?;
        Ok(launcher)
    }

    /// The folder whose files the driver ships.
    pub fn cargo(&self) -> PathBuf {
        self.folder.path().join("cargo")
    }
}

/// A running application. Dropping it cancels it, and waits until `spark-submit` is gone.
pub struct Application {
    process: Child,
    /// `None` once the driver has been told to leave.
    events: Option<File>,
    /// `None` if the user sees Spark's log as it is written.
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
        let (events, held_open) = make_pipe(&pipe).cannot("create", &pipe)?;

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
        // It never reads this. While it holds it, the pipe stays open for a driver that is yet to start.
        command.stdin(held_open);
        // Ctrl-C is for this process, which would otherwise hear that Spark has failed.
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
        let is_cut = log.seek(SeekFrom::End(-(LOG_TAIL as i64))).is_ok();
        let mut tail = Vec::new();
        if is_cut || log.rewind().is_ok() {
            let _ = log.read_to_end(&mut tail);
        }
        for line in String::from_utf8_lossy(&tail).lines().skip(is_cut.into()) {
            console::tell(&format!("[spark] {}\n", console::printable_lines(&line.replace('\t', "    "))));
        }
        Error::failed(message).help("-v shows all of Spark's log")
    }

    /// Gives an application that has done its work the time to end by itself.
    pub fn let_finish(&mut self) {
        self.ends_within(PATIENCE);
    }

    fn ends_within(&mut self, patience: Duration) -> bool {
        let started = Instant::now();
        while matches!(self.process.try_wait(), Ok(None)) {
            if started.elapsed() >= patience {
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
            // Once it has been reaped, its number may be another's.
            if !self.ends_within(Duration::ZERO) {
                let _ = kill_process_group(Pid::from_child(&self.process), signal);
                self.ends_within(PATIENCE);
            }
        }
    }
}

/// Gives the reading end and a writing end.
fn make_pipe(path: &Path) -> std::io::Result<(File, File)> {
    mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
    let reader = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    fcntl_setfl(&reader, OFlags::empty())?;
    Ok((reader, File::options().write(true).open(path)?))
}
