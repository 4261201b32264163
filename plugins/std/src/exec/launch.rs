//! Starts a script: in its folder, with its environment, and in a process group that cannot outlive its instance.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use partita_sdk::{Error, Result, Setup};

use super::environment::{Environment, SIDE_FOLDER, Task};
use super::guard::{Guard, SHELL};
use super::script::Script;

/// A file up to this size is copied for each script. A larger one is linked.
const LARGEST_COPY: u64 = 16 << 20;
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
    /// With these, even if there are none, each script gets a folder of its own.
    files: Option<BTreeMap<String, PathBuf>>,
    temp: PathBuf,
    ignores_status: bool,
}

impl Launcher {
    pub fn new(setup: &Setup, task: Task) -> Result<Self> {
        Ok(Self {
            environment: Environment::new(setup, task)?,
            job_folder: setup.job_folder().into(),
            files: setup.option("files")?,
            temp: std::path::absolute(setup.temp_folder())?,
            ignores_status: setup.option_or("ignore_status", false)?,
        })
    }

    pub fn start(&self, command: &[String]) -> Result<Script> {
        let name = format!("`{}`", command.join(" "));
        let cannot_start = |cause| Error::new(format_args!("cannot start {name}: {cause}"));
        let (child, guard, side_folder) = self.spawn(command).map_err(cannot_start)?;
        Script::new(name, child, guard, side_folder, self.ignores_status)
    }

    /// Also gives the folder in which the script is told to put the files that Hadoop would add to the result.
    fn spawn(&self, command: &[String]) -> io::Result<(Child, Guard, PathBuf)> {
        let own = tempfile::TempDir::with_prefix_in("partita-script-", &self.temp)?;
        let (mut guard, own) = (Guard::start(Some(own.path()))?, own.keep());
        let side_folder = own.join("output");
        fs::create_dir(&side_folder)?;
        let is_shared = self.files.is_none() && self.job_folder.is_dir();
        let folder = if is_shared { self.job_folder.clone() } else { self.fill(own.join("work"), command)? };
        let words = program_words(&command[0], [&folder, &self.job_folder])?;
        let mut script = Command::new(&words[0]);
        script
            .args(&words[1..])
            .args(&command[1..])
            .current_dir(&folder)
            .env("PWD", &folder)
            .envs(SIDE_FOLDER.map(|name| (name, &side_folder)))
            .envs(&self.environment.variables);
        script.process_group(guard.group());
        let child = spawn_copied(script.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        let missing = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => {
                io::Error::other(format!("there is no {} in the job's folder or on PATH", words[0].display()))
            }
            _ => cause,
        };
        let child = child.map_err(missing)?;
        guard.tell(child.id());
        Ok((child, guard, side_folder))
    }

    /// Fills a new folder with the script's files, and with links to whatever else of the job's folder its `command` names.
    fn fill(&self, folder: PathBuf, command: &[String]) -> io::Result<PathBuf> {
        fs::create_dir(&folder)?;
        for (name, path) in self.files.iter().flatten() {
            let (target, size) = (folder.join(name), fs::metadata(path)?.len());
            fs::create_dir_all(target.parent().unwrap_or(&folder))?;
            if size > LARGEST_COPY && folder.join(&command[0]) != target {
                symlink(path, target)?;
            } else {
                fs::copy(path, &target)
                    .and_then(|_| fs::set_permissions(target, Permissions::from_mode(0o700)))?;
            }
        }
        for word in command.iter().filter(|word| self.job_folder.join(word).is_file()) {
            if let Some(Component::Normal(name)) =
                Path::new(word).components().find(|part| *part != Component::CurDir)
                && !folder.join(name).exists()
            {
                symlink(self.job_folder.join(name), folder.join(name))?;
            }
        }
        Ok(folder)
    }
}

/// Starts a command. A program that has just been copied is busy until other threads' children have closed their view of it.
fn spawn_copied(command: &mut Command) -> io::Result<Child> {
    for _ in 0..100 {
        match command.spawn() {
            Err(cause) if cause.kind() == io::ErrorKind::ExecutableFileBusy => {
                std::thread::sleep(Duration::from_millis(10))
            }
            ended => return ended,
        }
    }
    command.spawn()
}

/// The words that start `program`. As in Hadoop, a file in the `folders` comes before one on PATH, and a script need not be
/// executable. Its first line is read here, so that it may have a byte-order mark or end in CRLF.
fn program_words(program: &str, folders: [&Path; 2]) -> io::Result<Vec<OsString>> {
    let Some(path) = folders.into_iter().map(|folder| folder.join(program)).find(|path| path.is_file())
    else {
        return Ok(vec![program.into()]);
    };
    let mut start = Vec::new();
    File::open(&path)?.take(FIRST_LINE).read_to_end(&mut start)?;
    let text = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start);
    let first_line = text.split(|byte| b"\n\r".contains(byte)).next().unwrap_or_default();
    let is_marked = program.contains(['.', '/']) || fs::metadata(&path)?.permissions().mode() & 0o111 != 0;
    let mut words: Vec<OsString> = match first_line.strip_prefix(b"#!").map(<[u8]>::trim_ascii) {
        Some(line) if !line.is_empty() => {
            let words = line.splitn(2, u8::is_ascii_whitespace);
            words.map(|word| OsStr::from_bytes(word.trim_ascii()).into()).collect()
        }
        _ if start.contains(&0) => Vec::new(),
        _ if is_marked => vec![SHELL.into()],
        // A file of data that happens to be named `sort` is no program.
        _ => return Ok(vec![program.into()]),
    };
    if text.get(first_line.len()) == Some(&b'\r') && words.iter().any(|word| word.as_bytes().ends_with(b"sh"))
    {
        return Err(io::Error::other(
            "its lines end in CR, as on Windows, and a shell reads only those that end in LF",
        ));
    }
    words.push(path.into());
    Ok(words)
}
