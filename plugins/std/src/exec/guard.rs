//! Ends a script's processes and removes its folder, however this process ends.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

pub const SHELL: &str = "/bin/sh";
/// What the leader of a script's process group runs. It is told the script's id, and later that the script has been reaped.
/// Its input ends when this process closes it or dies, even of SIGKILL. It then kills any group that a running script has
/// made for itself, as `timeout` does, removes the folder that it was given, and kills its own group.
const GUARD: &str = r#"trap '' HUP INT TERM
read -r script; read -r reaped || kill -s KILL -- "-$script"; read -r end
[ -z "$1" ] || command -p rm -rf -- "$1"; kill -s KILL 0"#;

/// The leader of a script's process group. Dropping it ends every process in the group.
pub struct Guard(Child);

impl Guard {
    /// Starts one, which will remove any `folder`.
    pub fn start(folder: Option<&Path>) -> io::Result<Self> {
        let mut guard = Command::new(SHELL);
        guard.args(["-c", GUARD, "partita-guard"]).args(folder);
        guard.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        guard.spawn().map(Self)
    }

    /// The id of its process group.
    pub fn group(&self) -> i32 {
        self.0.id().cast_signed()
    }

    pub(super) fn tell(&mut self, line: impl std::fmt::Display) {
        // A guard that a script has killed needs no news.
        let _ = self.0.stdin.as_mut().map(|input| input.write_all(format!("{line}\n").as_bytes()));
    }

    /// Says that the script's id may now be another process's.
    pub(super) fn note_reaped(&mut self) {
        self.tell("reaped");
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.0.wait();
    }
}
