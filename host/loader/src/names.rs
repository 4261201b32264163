//! Derives a plugin's name from the name of its file.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::Path;

use crate::python;

/// The name of the plugin that is linked into the host.
pub const BUILT_IN: &str = "std";

/// The name that a job calls the library at `path`, if its file is named as a plugin's is.
pub fn plugin_name(path: &Path) -> Option<&str> {
    name_and_version(path).map(|(name, _)| name)
}

/// The plugin's name and version in a file name such as `libmine-0.1.0.so` or `libmine.so.1`.
pub(super) fn name_and_version(path: &Path) -> Option<(&str, Option<&str>)> {
    let is_version = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    let file = path.file_name()?.to_str()?;
    let (stem, after) = match file.strip_suffix(python::SUFFIX) {
        Some(stem) => (stem, ""),
        None => {
            let (stem, after) = file.rsplit_once(DLL_SUFFIX)?;
            (stem.strip_prefix(DLL_PREFIX).filter(|name| !name.is_empty()).unwrap_or(stem), after)
        }
    };
    let (name, version) = match (stem.split_once('.'), after.strip_prefix('.')) {
        (None, Some(version)) if is_version(version) => (stem, Some(version)),
        _ if !after.is_empty() => return None,
        // A job cannot name a plugin that has a dot, so such a name is free to mean this.
        (Some((start, _)), _)
            if let Some((name, _)) = start.rsplit_once('-').filter(|(_, major)| is_version(major)) =>
        {
            (name, Some(&stem[name.len() + 1..]))
        }
        _ => (stem, None),
    };
    (!name.is_empty() && !name.starts_with('.')).then_some((name, version))
}

/// Whether a `version` is the `pinned` one, or has more parts after it, as 0.1.4 has after 0.1.
pub(super) fn has_version(version: &str, pinned: &str) -> bool {
    version.strip_prefix(pinned).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
