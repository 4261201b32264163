//! The output folder: its files, its commit, and what is left when something goes wrong.

mod by_key;
mod compression;
mod files;
#[cfg(target_env = "gnu")]
mod io_faults;
#[cfg(target_env = "gnu")]
mod kills;
mod mounts;
mod named;
mod overwrite;
mod rejects;
#[cfg(target_env = "gnu")]
mod shim;
#[cfg(target_env = "gnu")]
mod spills;
mod standard_output;

use crate::support::Sandbox;

const RUN: &[&str] = &["run", "job.toml"];
const OVERWRITE: &[&str] = &["run", "job.toml", "--overwrite"];

/// A job from `in.txt` to `out`. Its mapper reads `KEY,VALUE[,NAME]`.
#[derive(Clone, Copy)]
struct Job {
    reducers: u32,
    reducer: &'static str,
    /// More lines for `[input]`.
    input: &'static str,
    /// More lines for `[output]`.
    output: &'static str,
}

const JOB: Job = Job { reducers: 1, reducer: "std.identity", input: "", output: "" };

impl Job {
    /// A sandbox that holds the job and its input.
    fn over(self, text: impl AsRef<[u8]>) -> Sandbox {
        let Self { reducers, reducer, input, output } = self;
        let reducer = if reducers == 0 { String::new() } else { format!("[reducer]\nuse = '{reducer}'") };
        let job = format!(
            "reducers = {reducers}\n[input]\npaths = ['in.txt']\n{input}\n[mapper]\nuse = 'routes.tagged'\n\
             {reducer}\n[output]\npath = 'out'\n{output}\n"
        );
        let sandbox = Sandbox::new();
        sandbox.write("job.toml", job).write("in.txt", text);
        sandbox
    }

    /// Runs the job, and gives its [`result`].
    #[track_caller]
    fn writes(self, text: impl AsRef<[u8]>) -> Vec<String> {
        let sandbox = self.over(text);
        sandbox.partita(RUN).succeeds();
        assert_eq!(sandbox.names(""), ["in.txt", "job.toml", "out"]);
        result(&sandbox)
    }
}

/// Each file in `out` as `PATH: TEXT`, bar `_SUCCESS`, which must be there and empty.
#[track_caller]
fn result(sandbox: &Sandbox) -> Vec<String> {
    let mut files = sandbox.files("out");
    assert_eq!(files.remove("_SUCCESS"), Some(Vec::new()));
    files.iter().map(|(name, text)| format!("{name}: {}", String::from_utf8_lossy(text))).collect()
}

/// `partita run job.toml` with more arguments.
fn run_with<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [RUN, more].concat()
}

/// Runs a second job that copies the lines of `out`, and gives them.
#[track_caller]
fn read_back(sandbox: &Sandbox) -> String {
    let flags = ["--input", "out", "--output", "next", "--reducers", "0"];
    sandbox.write("next.toml", "[input]\n[mapper]\nuse = 'routes.tagged'\n[output]\n");
    sandbox.partita(&[&["run", "next.toml"], &flags[..]].concat()).succeeds();
    sandbox.parts("next").concat()
}
