//! What a plugin's author relies on: new projects, the C header, and an interface that lasts.

mod c_plugins;
mod compatibility;
mod layout;
mod new;
mod schema;
// Compiles the Rust scaffold and runs its test. `.ci/authoring` builds it as a project of its own.
#[path = "../../../host/templates/rust/lib.rs"]
mod scaffold;

use std::path::PathBuf;

use crate::support::repository;

/// Every warning, as an error.
const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-pedantic", "-Werror"];

fn here(path: &str) -> PathBuf {
    repository("tests/e2e/authoring").join(path)
}
