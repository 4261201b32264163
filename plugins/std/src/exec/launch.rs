//! Starts a script: in its folder, with its environment, and in a process group that cannot outlive its instance.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use partita_sdk::prelude::*;

use super::environment::{Environment, Task};
use super::script::Script;

const SHELL: &str = "/bin/sh";
/// What the leader of a script's process group runs. Its input ends when this process closes it or dies, even of
/// SIGKILL. It then removes the folder that it was given, if any, and kills the group.
const GUARD: &str =
    r#"trap '' HUP INT TERM; read -r line; [ -z "$1" ] || command -p rm -rf -- "$1"; kill -s KILL 0"#;
/// Linux reads no more of a `#!` line.
const FIRST_LINE: u64 = 256;

/// Says what is wrong with a command, if anything is.
pub fn check_command(command: &[String]) -> Result<(), &'static str> {
    match command.first() {
        Some(program) if !program.is_empty() && !command.iter().any(|word| word.contains('\0')) => Ok(()),
        _ => Err(r#"it needs a program and its arguments, as in ["python3", "map.py"]"#),
    }
}

/// What the scripts of one instance share.
pub struct Launcher {
    pub environment: Environment,
    job_folder: PathBuf,
    files: BTreeMap<String, PathBuf>,
    temp: PathBuf,
    ignores_status: bool,
}

/// The leader of a script's process group. Dropping it ends every process in the group.
pub struct Guard(Child);

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.0.wait();
    }
}

impl Launcher {
    pub fn new(setup: &Setup, task: Task) -> Result<Self> {
        Ok(Self {
            environment: Environment::new(setup, task)?,
            job_folder: setup.job_folder().into(),
            files: setup.option_or("files", BTreeMap::new())?,
            temp: std::path::absolute(setup.temp_folder())?,
            ignores_status: setup.option_or("ignore_status", false)?,
        })
    }

    pub fn start(&self, command: &[String]) -> Result<Script> {
        let name = format!("`{}`", command.join(" "));
        let cannot_start = |cause| Error::new(format_args!("cannot start {name}: {cause}"));
        let (child, guard) = self.spawn(command).map_err(cannot_start)?;
        Script::new(name, child, guard, self.ignores_status)
    }

    fn spawn(&self, command: &[String]) -> io::Result<(Child, Guard)> {
        let is_in_place = |(name, path): (&String, &PathBuf)| self.job_folder.join(name) == *path;
        let own_folder = match self.job_folder.is_dir() && self.files.iter().all(is_in_place) {
            true => None,
            false => Some(tempfile::TempDir::with_prefix_in("partita-script-", &self.temp)?),
        };
        let mut guard = Command::new(SHELL);
        guard.args(["-c", GUARD, "partita-guard"]).args(own_folder.as_ref().map(|folder| folder.path()));
        guard.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let guard = Guard(guard.spawn()?);
        let folder = match own_folder {
            Some(folder) => self.fill(folder.keep())?,
            None => self.job_folder.clone(),
        };
        let words = program_words(&command[0], &folder)?;
        let mut script = Command::new(&words[0]);
        script
            .args(&words[1..])
            .args(&command[1..])
            .current_dir(&folder)
            .env("PWD", &folder)
            .envs(&self.environment.0);
        script.process_group(guard.0.id().cast_signed());
        let child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let missing = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => {
                io::Error::other(format!("there is no {} in the job's folder or on PATH", words[0].display()))
            }
            _ => cause,
        };
        Ok((child.map_err(missing)?, guard))
    }

    /// Fills a new folder with links to the script's files, and to whatever else the job's folder has.
    fn fill(&self, folder: PathBuf) -> io::Result<PathBuf> {
        for (name, path) in &self.files {
            // Python looks for modules beside a symbolic link's target, so a hard link is better.
            fs::hard_link(path.canonicalize()?, folder.join(name))
                .or_else(|_| symlink(path, folder.join(name)))?;
        }
        for entry in fs::read_dir(&self.job_folder).into_iter().flatten() {
            let entry = entry?;
            if entry.file_name().to_str().is_none_or(|name| !self.files.contains_key(name)) {
                symlink(entry.path(), folder.join(entry.file_name()))?;
            }
        }
        Ok(folder)
    }
}

/// The words that start `program`. As in Hadoop, a file in `folder` comes before one on PATH, and a script need not be
/// executable. Its first line is read here, so that it may also have been saved on Windows.
fn program_words(program: &str, folder: &Path) -> io::Result<Vec<OsString>> {
    let path = folder.join(program);
    if !path.is_file() {
        return Ok(vec![program.into()]);
    }
    let mut start = Vec::new();
    File::open(&path)?.take(FIRST_LINE).read_to_end(&mut start)?;
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start);
    let first_line = text.split(|byte| b"\n\r".contains(byte)).next().unwrap_or_default();
    let mut words: Vec<OsString> = match first_line.strip_prefix(b"#!").map(<[u8]>::trim_ascii) {
        Some(line) if !line.is_empty() => {
            let words = line.splitn(2, u8::is_ascii_whitespace);
            words.map(|word| OsStr::from_bytes(word.trim_ascii()).into()).collect()
        }
        _ if start.contains(&0) => Vec::new(),
        _ if Path::new(program).is_absolute()
            || fs::metadata(&path)?.permissions().mode() & 0o111 != 0
            || program.contains('.') =>
        {
            vec![SHELL.into()]
        }
        // A file of data that happens to be named `sort` is no program.
        _ => return Ok(vec![program.into()]),
    };
    words.push(path.into());
    Ok(words)
}
