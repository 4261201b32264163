//! The place of an object, or of a folder of them.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A bucket and a key. The key has no slash at either end. It displays as its URL.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    pub(crate) bucket: String,
    /// It is empty for the whole bucket.
    pub key: String,
}

impl Location {
    /// Reads an `s3://` or `s3a://` URL, whose key is taken as it is written. Anything else gives `None`.
    pub fn of(path: &Path) -> Option<Self> {
        let (scheme, rest) = path.to_str()?.split_once("://")?;
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_name = !bucket.is_empty()
            && bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
        (is_name && matches!(scheme, "s3" | "s3a"))
            .then(|| Self { bucket: bucket.into(), key: key.trim_matches('/').into() })
    }

    /// Its URL, in the form in which a job holds a path.
    pub fn path(&self) -> PathBuf {
        self.to_string().into()
    }

    /// Another key of the same bucket.
    pub fn with_key(&self, key: impl Into<String>) -> Self {
        Self { bucket: self.bucket.clone(), key: key.into() }
    }

    /// The place of `name` in this folder.
    pub fn join(&self, name: &str) -> Self {
        self.with_key(self.prefix() + name)
    }

    /// How the keys in this folder start.
    pub(crate) fn prefix(&self) -> String {
        if self.key.is_empty() { String::new() } else { format!("{}/", self.key) }
    }

    /// Its name from `folder` on, if it lies in there.
    pub fn name_in(&self, folder: &Self) -> Option<&str> {
        self.key.strip_prefix(&folder.prefix()).filter(|_| self.bucket == folder.bucket)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_taken_as_it_is_written() {
        let of = |url: &str| Location::of(url.as_ref());
        assert_eq!(of("s3a://b/city=New%20York/a?b#c/").unwrap().to_string(), "s3://b/city=New%20York/a?b#c");
        assert_eq!(of("s3://b").unwrap().join("x").name_in(&of("s3://b/").unwrap()), Some("x"));
        assert_eq!(of("s3://b/out2/x").unwrap().name_in(&of("s3://b/out").unwrap()), None);
        assert_eq!(
            ["s3:/b/x", "s3:///x", "gs://b/x", "s3://key:secret@b/x"].map(of),
            [None, None, None, None]
        );
    }
}
