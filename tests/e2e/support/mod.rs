//! What every end-to-end test uses: a folder of its own, and the real binary to run in it.

mod process;
mod sandbox;
mod trial;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use process::{Run, Running};
pub use sandbox::Sandbox;
pub use trial::{RUN, Trial, using};

/// The binary under test.
pub const PARTITA: &str = env!("CARGO_BIN_EXE_partita");

/// After this long, whatever a test waits for counts as a hang.
const PATIENCE: Duration = Duration::from_secs(120);

/// A path in the repository, such as `jobs/phone-split.toml`.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().join(path)
}

/// Where `cargo test` builds the Rust plugins. Every sandbox looks there.
pub fn plugin_folder() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().into()
}

/// The file name of the plugin `name` on this platform.
pub fn library_name(name: &str) -> String {
    format!("{}{name}{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX)
}

/// Waits until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}
