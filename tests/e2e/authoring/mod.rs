//! What a plugin's author relies on: new projects, the C header, and an interface that lasts.

mod c_plugins;
mod compatibility;
mod crashes;
mod layout;
mod mistakes;
mod new;
mod schema;
mod side_data;
mod skew;
// Compiles the Rust scaffold and runs its test. `.ci/authoring` builds it as a project of its own.
#[path = "../../../host/templates/rust/lib.rs"]
mod scaffold;

use std::path::PathBuf;

use crate::support::{Trial, repository};

/// Every warning, as an error.
const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-pedantic", "-Werror"];

fn here(path: &str) -> PathBuf {
    repository("tests/e2e/authoring").join(path)
}

/// A job that finds `tests/plugins/c/extended.c`, compiled with these flags, as the plugin `mine`.
fn with_c_plugin(keys: &str, input: &str, flags: &[&str]) -> Trial {
    let trial = Trial::new(&format!("plugins = 'plugins'\n{keys}"), input);
    trial.sandbox.compile_plugin("mine", repository("tests/plugins/c/extended.c"), flags);
    trial
}
