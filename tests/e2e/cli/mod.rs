//! The command line, its messages, and the supervisor.

mod check;
mod faults;
mod job_errors;
mod limits;
mod signals;
mod summary;
mod terminal;
mod urls;
mod usage;
mod which;

use crate::support::Sandbox;

/// A job of the `faulty` plugin, which behaves until a flag tells it not to.
const JOB: &str = r#"reducers = 2

[input]
paths = ["in.txt"]

[mapper]
use = "faulty.mapper"

[partitioner]
use = "faulty.partitioner"

[reducer]
use = "faulty.reducer"

[output]
path = "out"
"#;

/// Line 2 has a key that sets off a fault; line 3 has such a value for the key `fine`.
const INPUT: &str = "fine 1\nbad bad\nfine bad\nok 4\n";

const RUN: [&str; 3] = ["run", "job.toml", "--overwrite"];

/// A sandbox with [`JOB`], [`INPUT`], and an earlier result to lose.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("job.toml", JOB).write("in.txt", INPUT);
    sandbox.write("out/part-r-00000", "earlier\n").write("out/_SUCCESS", "");
    sandbox
}

/// [`RUN`] with more flags.
fn run_with<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&RUN, flags].concat()
}

/// The argument of `--set` that makes a role's component fail in this way, in this call.
fn fault(role: &str, fault: &str, call: &str) -> String {
    let (table, component) = if role == "fold" { ("reducer", role) } else { (role, role) };
    format!("{table}={{ use = 'faulty.{component}', with = {{ fault = '{fault}', call = '{call}' }} }}")
}
