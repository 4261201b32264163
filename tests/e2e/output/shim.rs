//! Runs the binary with `shim.c` preloaded.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use super::{OVERWRITE, RUN};
use crate::support::{Run, Sandbox, repository};

/// How the path of a spill ends: it has no name.
pub const SPILL: &str = "(deleted)";

/// The compiled shim, in a folder apart from the test's.
pub struct Shim {
    home: Sandbox,
    budget: usize,
}

/// What the shim saw of a run.
pub struct Trace {
    pub run: Run,
    /// `CALL PATH` for each counted call, with the path from the sandbox.
    pub calls: Vec<String>,
    /// The first that went wrong.
    pub fault: Option<String>,
}

impl Shim {
    pub fn new() -> Self {
        let home = Sandbox::new();
        let mut cc = home.program("cc");
        cc.args(["-shared", "-fPIC", "-o", "shim.so"]).arg(repository("tests/e2e/output/shim.c")).arg("-ldl");
        Run::of(&mut cc).succeeds();
        Self { home, budget: 60_000 }
    }

    /// With another `PARTITA_TINY_BUDGET`.
    pub fn within(self, budget: usize) -> Self {
        Self { budget, ..self }
    }

    /// `partita ARGS` with so little memory that it spills. The settings are those of `shim.c`, without `SHIM_`.
    pub fn command(&self, sandbox: &Sandbox, args: &[&str], settings: &[(&str, &str)]) -> Command {
        let mut command = sandbox.command(args);
        command.env("LD_PRELOAD", self.home.path("shim.so")).env("SHIM_ROOT", root(sandbox));
        command.envs(settings.iter().map(|(name, value)| (format!("SHIM_{name}"), value)));
        // Copying the plugin would be most of the cost of these many short runs.
        command.env("PARTITA_LOAD_IN_PLACE", "1").env("PARTITA_TINY_BUDGET", self.budget.to_string());
        command
    }

    /// Runs that command.
    pub fn run(&self, sandbox: &Sandbox, args: &[&str], settings: &[(&str, &str)]) -> Trace {
        let (root, log) = (root(sandbox), tempfile::NamedTempFile::new().unwrap());
        let run = Run::of(self.command(sandbox, args, settings).env("SHIM_LOG", log.path()));
        let log = fs::read_to_string(log).unwrap().replace(&root, ".");
        let fault = log.lines().find_map(|line| line.strip_prefix('!')).map(String::from);
        Trace { run, calls: log.lines().map(String::from).collect(), fault }
    }
}

fn root(sandbox: &Sandbox) -> String {
    sandbox.path("").to_str().unwrap().trim_end_matches('/').into()
}

/// Files and folders, as [`Sandbox::entries`] gives them.
pub type Entries = BTreeMap<String, Vec<u8>>;

/// A job that is run again and again from one state.
pub struct Rehearsal {
    pub sandbox: Sandbox,
    pub args: Vec<&'static str>,
    /// The sandbox before a run, and after one that succeeded.
    pub before: Entries,
    pub after: Entries,
}

impl Rehearsal {
    pub fn new(sandbox: Sandbox, overwrite: bool) -> Self {
        if overwrite {
            sandbox
                .write("out/_SUCCESS", "")
                .write("out/part-r-00000", "old")
                .write("out/part-r-00009", "old");
        }
        let args = [if overwrite { OVERWRITE } else { RUN }, &["--threads", "2"]].concat();
        let before = sandbox.entries("");
        sandbox.partita(&args).succeeds();
        Self { after: sandbox.entries(""), sandbox, args, before }
    }

    /// Restores the state, and runs the job under the shim.
    pub fn run(&self, shim: &Shim, settings: &[(&str, &str)]) -> Trace {
        if self.sandbox.entries("") != self.before {
            fs::remove_dir_all(self.sandbox.path("")).unwrap();
            for (name, bytes) in self.before.iter().filter(|(name, _)| !name.ends_with('/')) {
                self.sandbox.write(name, bytes);
            }
        }
        shim.run(&self.sandbox, &self.args, settings)
    }

    /// Makes each counted call go wrong in turn, and gives the calls that did. Threads interleave
    /// differently on every run, so a call is picked by its kind and file, and then by its number.
    pub fn walk(&self, shim: &Shim, settings: &[(&str, &str)], check: impl Fn(&str, Run)) -> Vec<String> {
        let faultless = self.run(shim, settings);
        faultless.run.succeeds();
        assert!(self.sandbox.entries("") == self.after);
        let (mut seen, mut faults) = (BTreeMap::new(), Vec::new());
        for (call, path) in faultless.calls.iter().filter_map(|step| step.split_once(" .")) {
            let path = if path.ends_with(SPILL) { SPILL.into() } else { root(&self.sandbox) + path };
            let at = seen.entry((call, path.clone())).and_modify(|at| *at += 1).or_insert(1).to_string();
            let trace =
                self.run(shim, &[settings, &[("AT_CALL", call), ("AT_PATH", &path), ("AT", &at)]].concat());
            if let Some(fault) = trace.fault {
                check(&format!("{fault}, number {at}"), trace.run);
                faults.push(fault);
            }
        }
        faults
    }

    /// The sandbox without the staging folder.
    pub fn visible(&self) -> Entries {
        let mut entries = Entries::new();
        for name in self.sandbox.names("").into_iter().filter(|name| name != ".out.partita") {
            if self.sandbox.path(&name).is_dir() {
                let inside = self.sandbox.entries(&name).into_iter();
                entries.extend(inside.map(|(rest, bytes)| (format!("{name}/{rest}"), bytes)));
                entries.insert(format!("{name}/"), Vec::new());
            } else {
                entries.insert(name.clone(), self.sandbox.bytes(name));
            }
        }
        entries
    }
}
