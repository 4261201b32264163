//! Scripts as mappers and reducers. `tests/streaming` holds them to Hadoop's classes, and runs Python.

mod command_line;
mod failures;
mod protocol;

use crate::support::using;

/// The line of a job that gives `role` to a line of `sh`.
fn shell(role: &str, script: &str, options: &str) -> String {
    using(role, "exec", &format!("command = ['sh', '-c', {script:?}], {options}"))
}

/// More text than any pipe holds.
fn many_lines() -> String {
    (0..40_000).map(|n| format!("{n:05}\t{n:060}\n")).collect()
}
