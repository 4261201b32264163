//! Derives a plugin's name from the name of its file.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::Path;

/// The name of the plugin that is linked into the host.
pub const BUILT_IN: &str = "std";

/// The name that a job calls the library at `path`, if its file is named as a plugin's is.
pub fn plugin_name(path: &Path) -> Option<&str> {
    let stem = path.file_name()?.to_str()?.strip_suffix(DLL_SUFFIX)?;
    let name = stem.strip_prefix(DLL_PREFIX).filter(|name| !name.is_empty()).unwrap_or(stem);
    (!name.is_empty() && !name.starts_with('.')).then_some(name)
}
