//! The one error type: what went wrong, where, and what to do.

use std::fmt;
use std::io;
use std::ops::{Deref, Range};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::text;

/// A result whose error is ready for the user.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error for the user. It is boxed to keep results small on hot paths, and serializable to
/// cross from a worker process to its supervisor.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Error(Box<Details>);

/// The parts of an [`Error`]. Users' text in them has been through [`text`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Details {
    /// Whose fault it is, which sets the exit status.
    pub kind: Kind,
    /// What went wrong.
    pub message: String,
    /// The part of the job that is at fault.
    pub place: Option<Place>,
    /// What to do about it.
    pub help: Option<String>,
    /// Whether another try, or another machine, may succeed.
    pub transient: bool,
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// The job failed: status 1.
    Failed,
    /// The job file or the command line is wrong: status 2.
    Usage,
    /// This signal stopped the run.
    Interrupted(i32),
}

/// A stretch of one line of a job file, or of a flag that stands in for one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The job file's path, or the flag.
    pub origin: String,
    /// The line's number, from 1; 0 for a flag, or where there is no line.
    pub line: usize,
    /// The line.
    pub text: String,
    /// The bytes of `text` to point at.
    pub span: Range<usize>,
}

impl Error {
    /// An error of any kind.
    #[cold]
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), place: None, help: None, transient: false }))
    }

    /// The job failed.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Kind::Failed, message)
    }

    /// The job file or the command line is wrong.
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, message)
    }

    /// Points at a place in the job.
    pub fn at(mut self, place: &Place) -> Self {
        self.0.place = Some(place.clone());
        self
    }

    /// Blames the machine rather than the job.
    pub fn transient(mut self) -> Self {
        self.0.transient = true;
        self
    }

    /// Says what to do.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }
}

impl Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Turns an I/O error into an [`Error`] that names the step and the file.
pub trait IoContext<T> {
    /// Fails with "cannot ACTION PATH: CAUSE".
    fn cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let cause = text::printable(cause.into().to_string());
            Error::failed(format!("cannot {action} {}: {cause}", text::path(path))).transient()
        })
    }
}
