//! A small job over one input file.

use super::{Run, Sandbox};

/// A job over the file `in`, whose keys are written with dots, such as `input.header = true`.
pub struct Trial {
    pub sandbox: Sandbox,
}

/// The command that runs it.
pub const RUN: &[&str] = &["run", "job.toml", "--output", "out", "--set", "output.sync=false"];

impl Trial {
    pub fn new(keys: &str, input: impl AsRef<[u8]>) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("job.toml", format!("input.paths = 'in'\n{keys}")).write("in", input);
        Self { sandbox }
    }

    /// Runs it with more flags, over any earlier result.
    #[track_caller]
    pub fn run(&self, flags: &[&str]) -> Run {
        self.sandbox.partita(&[RUN, &["--overwrite"], flags].concat()).succeeds()
    }

    /// The part files of a run.
    #[track_caller]
    pub fn parts(&self, flags: &[&str]) -> Vec<String> {
        self.run(flags);
        self.sandbox.parts("out")
    }

    /// The part files of a run, concatenated.
    #[track_caller]
    pub fn output(&self) -> String {
        self.parts(&[]).concat()
    }

    /// A run that the data fails.
    #[track_caller]
    pub fn fails(&self) -> Run {
        self.sandbox.fails_cleanly(RUN, 1)
    }

    /// A run that the job file fails.
    #[track_caller]
    pub fn is_refused(&self) -> Run {
        self.sandbox.fails_cleanly(RUN, 2)
    }
}

/// The line of a job that gives `role` to a component of `std`.
pub fn using(role: &str, component: &str, options: &str) -> String {
    format!("{role} = {{ use = 'std.{component}', with = {{ {options} }} }}\n")
}
