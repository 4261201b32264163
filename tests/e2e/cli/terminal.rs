//! What reaches a real terminal.

use std::fs::File;
use std::io::Read;
use std::os::fd::{FromRawFd, OwnedFd};
use std::process::Child;
use std::ptr::null_mut;

use rustix::io::fcntl_dupfd_cloexec;
use rustix::process::{Pid, Signal, kill_process};

use super::{fault, run_with, sandbox};
use crate::support::Sandbox;

const ERASE_LINE: &str = "\r\x1b[2K";

/// A command whose standard output and error are a pseudo-terminal.
struct Terminal {
    child: Child,
    screen: File,
    seen: Vec<u8>,
}

impl Terminal {
    fn start(sandbox: &Sandbox, args: &[&str], no_color: &str) -> Self {
        let (screen, device) = open_terminal();
        let mut command = sandbox.command(args);
        command
            .env("TERM", "xterm")
            .env("NO_COLOR", no_color)
            .stdout(device.try_clone().unwrap())
            .stderr(device);
        Self { child: command.spawn().unwrap(), screen: screen.into(), seen: Vec::new() }
    }

    /// Reads until `words` have appeared, or the command has ended.
    fn read_until(&mut self, words: &str) -> String {
        let mut buffer = [0; 4096];
        loop {
            let text = String::from_utf8_lossy(&self.seen).replace("\r\n", "\n");
            let count = if text.contains(words) { 0 } else { self.screen.read(&mut buffer).unwrap_or(0) };
            if count == 0 {
                return text;
            }
            self.seen.extend(&buffer[..count]);
        }
    }

    fn finish(mut self) -> String {
        self.read_until("no command says this")
    }
}

/// The end that shows what is written, and the end that a command writes to.
#[allow(unsafe_code)]
fn open_terminal() -> (OwnedFd, OwnedFd) {
    let (mut screen, mut device) = (0, 0);
    // SAFETY: the pointers are valid or may be null, and on success both descriptors are new.
    let ends = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut device, null_mut(), null_mut(), null_mut()), 0);
        [screen, device].map(|end| OwnedFd::from_raw_fd(end))
    };
    ends.map(|end| fcntl_dupfd_cloexec(end, 0).unwrap()).into()
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn progress_is_drawn_on_a_terminal_and_erased_at_the_end() {
    let sandbox = sandbox();
    sandbox.write("in.txt", "hang\n");
    // The warning ends the wait, should no bar come.
    let mut terminal = Terminal::start(&sandbox, &run_with(&[]), "1");
    let screen = terminal.read_until("stuck");
    assert!(screen.contains("Mapping") && screen.contains("% of 5 B"), "{screen:?}");
    assert!(
        screen.contains(&format!("{ERASE_LINE}warning: mapper faulty.mapper has been stuck")),
        "{screen:?}"
    );
    kill_process(Pid::from_child(&terminal.child), Signal::INT).unwrap();
    let screen = terminal.finish();
    assert!(screen.rsplit(ERASE_LINE).next().unwrap().starts_with("error: interrupted"), "{screen:?}");
}

#[test]
fn errors_are_coloured_on_a_terminal_unless_no_color_is_set() {
    let screen = |no_color| Terminal::start(&sandbox(), &["run", "absent.toml"], no_color).finish();
    assert!(screen("").starts_with("\x1b[1m"));
    assert!(screen("1").starts_with("error: cannot read"));
}

#[test]
fn no_control_character_of_the_users_reaches_the_terminal() {
    let evil = "evil\x1b]0;title\x07\u{9b}2J";
    let sandbox = sandbox();
    let (input, job, output) = (format!("{evil}.txt"), format!("{evil}.toml"), format!("{evil}-out"));
    sandbox.write(&input, format!("bad{evil} 1\n").repeat(2)).write("counts.txt", format!("count {evil}\n"));
    sandbox.write(&job, "\"\\u001b]0;evil\\u0007\" = 1 # \u{9b}2J\n");
    let crash = fault("reducer", "abort", "reduce");
    let (panic, log) = (fault("mapper", "panic", "map"), fault("mapper", "log", "map"));
    let (set_key, set_use) = (format!("mapper.with.{evil}=1"), format!("mapper.use=a.{evil}"));
    for args in [
        vec![evil],
        vec!["run", evil],
        vec!["run", &job],
        vec!["check", "job.toml", "--input", &input],
        vec!["which", "job.toml", evil],
        run_with(&["--threads", evil]),
        run_with(&["--reducers", evil]),
        run_with(&["--input", evil]),
        run_with(&["--temp", evil]),
        run_with(&["--report", &format!("{evil}/run.json")]),
        run_with(&["--plugins", evil, "--set", "mapper=absent.x"]),
        run_with(&["--set", &set_key]),
        run_with(&["--set", &set_use]),
        run_with(&["--input", &input, "--set", &crash]),
        run_with(&["--input", &input, "--set", &panic]),
        run_with(&["--input", &input, "--set", &log, "--output", &output, "-vv"]),
        run_with(&["--input", "counts.txt"]),
    ] {
        let screen = Terminal::start(&sandbox, &args, "1").finish().replace(ERASE_LINE, "");
        assert!(screen.contains("evil"), "{args:?} did not show the text: {screen}");
        assert!(!screen.contains(|c: char| c.is_control() && !"\n\t".contains(c)), "{args:?}: {screen:?}");
    }
}
