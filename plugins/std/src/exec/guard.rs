//! Ends a script's processes and removes its folder, however this process ends.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub const SHELL: &str = "/bin/sh";
/// What the leader of a script's process group runs. It is told the script's id, and later that the script has been reaped.
/// Its input ends when this process closes it or dies, even of SIGKILL. It then kills any group that a running script has
/// made for itself, as `timeout` does, removes the folder that it was given, and kills its own group.
const GUARD: &str = r#"trap '' HUP INT TERM
read -r script; read -r reaped || kill -s KILL -- "-$script"; read -r end
command -p rm -rf -- "$1"; kill -s KILL 0"#;

/// The leader of a script's process group. Dropping it ends every process in the group.
pub struct Guard {
    pub process: Child,
    /// Where the script is told to put the files that Hadoop would add to the result.
    pub side_folder: PathBuf,
}

impl Guard {
    /// Starts one, and gives it with a new folder in `temp`, which it will remove.
    pub fn start(temp: &Path) -> io::Result<(Self, PathBuf)> {
        let own = tempfile::TempDir::with_prefix_in("partita-script-", temp)?;
        let mut guard = Command::new(SHELL);
        guard.args(["-c", GUARD, "partita-guard"]).arg(own.path());
        guard.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let (process, own) = (guard.spawn()?, own.keep());
        let guard = Self { process, side_folder: own.join("output") };
        fs::create_dir(&guard.side_folder)?;
        Ok((guard, own))
    }

    /// The name of a file that the script has left for the result.
    pub fn side_file(&self) -> Option<OsString> {
        fs::read_dir(&self.side_folder).ok()?.flatten().map(|entry| entry.file_name()).min()
    }

    pub fn tell(&mut self, line: impl std::fmt::Display) {
        // A guard that a script has killed needs no news.
        let _ = self.process.stdin.as_mut().map(|input| input.write_all(format!("{line}\n").as_bytes()));
    }

    /// Says that the script's id may now be another process's.
    pub fn note_reaped(&mut self) {
        self.tell("reaped");
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.process.wait();
    }
}
