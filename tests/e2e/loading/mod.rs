//! Finding, loading, listing and verifying plugins.

mod binding;
mod listing;
mod pins;
mod refusals;
mod search;
mod verify;
mod verify_samples;

use std::fs;
use std::path::PathBuf;

use crate::support::{Run, Sandbox, library_name, plugin_folder, repository};

/// Builds `tests/plugins/c/specimen.c` as the plugin `name` in the folder `plugins`.
fn specimen(sandbox: &Sandbox, name: &str, flags: &[&str]) -> PathBuf {
    sandbox.compile_plugin(name, repository("tests/plugins/c/specimen.c"), flags)
}

/// The bytes of a Rust plugin that `cargo test` has built.
fn built(name: &str) -> Vec<u8> {
    fs::read(plugin_folder().join(library_name(name))).unwrap()
}

/// Writes `job.toml`, which reads one line, has these `components`, and finds the folder `plugins`.
fn write_job(sandbox: &Sandbox, components: &str) {
    sandbox.write("in.txt", "a\n");
    let job = format!("plugins = ['plugins']\ninput.paths = ['in.txt']\noutput.path = 'out'\n{components}");
    sandbox.write("job.toml", job);
}

/// Runs `partita ARGS` with none of the test plugins in reach but those in the sandbox.
#[track_caller]
fn alone(sandbox: &Sandbox, args: &[&str]) -> Run {
    Run::of(sandbox.command(args).env_remove("PARTITA_PLUGIN_PATH"))
}

#[track_caller]
fn json(run: &Run) -> serde_json::Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|cause| panic!("{cause}: {run:?}"))
}
