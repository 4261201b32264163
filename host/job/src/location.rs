//! Tells the URL of an object from a path.

use std::path::Path;

use partita_runtime::error::{Error, Place, Result};
use partita_s3::Location;

/// The place that a job's path names, or `None` if that is on a disk. Any other URL is an error.
pub fn locate(path: &Path, what: &str, place: &Place) -> Result<Option<Location>> {
    let is_scheme =
        |scheme: &str| !scheme.is_empty() && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric());
    match Location::of(path) {
        None if path.to_string_lossy().split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme)) => {
            Err(Error::usage(format!("the {what} is a URL that Partita cannot use"))
                .at(place)
                .help("give a path, or s3://BUCKET/KEY"))
        }
        location => Ok(location),
    }
}
