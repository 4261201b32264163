//! The host's one error type. It says what went wrong, where in the job, and what to do about it.

use std::fmt;
use std::io;
use std::ops::{Deref, Range};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::text;

/// A result whose error is ready for the user.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The advice for text that is not UTF-8.
pub const SET_ENCODING: &str = "name the encoding that the file was saved in, as in --encoding windows-1252, or set `encoding` in [input]";

/// An error for the user. It is boxed to keep results small on hot paths, and serializable so that a worker
/// process can send it to its supervisor.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Error(Box<Details>);

/// The parts of an [`Error`]. Any text from the user must first be escaped with [`text`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Details {
    /// Whose fault it is, which sets the exit status.
    pub kind: Kind,
    pub message: String,
    /// The part of the job that is at fault.
    pub place: Option<Place>,
    /// What the user can do about it.
    pub help: Option<String>,
    /// Whether a retry, perhaps on another machine, may succeed. Spark retries only such errors.
    pub transient: bool,
    /// Whether the row at hand is at fault, so that a map task should name the record that it came from.
    pub is_of_row: bool,
    /// Whether that record is then a bad one, which a job may survive.
    pub rejects_row: bool,
    /// The column that was wrongly guessed to hold no words. A run that knows better may succeed.
    pub wrong_guess: Option<String>,
    /// The columns that a plugin has got as another type than they have, each with the name of the right one.
    pub wrong_types: Vec<(String, String)>,
    /// The step that it has happened in, from 0.
    pub step: usize,
    /// Whether the run must start again, and skip no file or record before it maps.
    pub needs_all_input: bool,
    /// A column of a table that the new rows would turn into text, and whether it holds numbers, and not times.
    pub kept_column: Option<(String, bool)>,
    /// Whether another program has changed the table first, so that the run may succeed if it starts again.
    pub is_conflict: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// The job failed: status 1.
    Failed,
    /// The job file or the command line is wrong: status 2.
    Usage,
    /// This signal stopped the run.
    Interrupted(i32),
}

/// A span within one line of a job file, or within a flag that overrides the job file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The job file's path, or the flag.
    pub origin: String,
    /// The line's number, from 1; 0 for a flag, or where there is no line.
    pub line: usize,
    /// The text of the line, or the flag's argument.
    pub text: String,
    /// The bytes of `text` to point at.
    pub span: Range<usize>,
}

impl Error {
    #[cold]
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            place: None,
            help: None,
            transient: false,
            is_of_row: false,
            wrong_guess: None,
            wrong_types: Vec::new(),
            step: 0,
            needs_all_input: false,
            kept_column: None,
            is_conflict: false,
            rejects_row: false,
        }))
    }

    /// An error that means the job failed.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Kind::Failed, message)
    }

    /// An error that means the job file or the command line is wrong.
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, message)
    }

    /// The error for a column whose first rows were numbers or times, and whose later ones are not. The user sees it only
    /// if the job cannot start again.
    pub fn wrong_guess(name: &str) -> Self {
        let column = text::excerpt(name.as_bytes());
        let mut error = Self::failed(format!(
            "the first rows of the column `{column}` are numbers or times, and later rows hold other text, but \
             there was no room to keep a pipe's text and start again"
        ));
        error.0.wrong_guess = Some(name.into());
        error.help(format!(
            "say what it is with --type, or in input.types, as in types = {{ {column:?} = \"string\" }}"
        ))
    }

    /// The error for columns whose first rows did not show their types, which have these names. The user sees it only if the
    /// job cannot start again.
    pub fn wrong_types(columns: Vec<(String, String)>) -> Self {
        let [column, type_name] = [&columns[0].0, &columns[0].1].map(|name| text::excerpt(name.as_bytes()));
        let mut error = Self::failed(format!(
            "the column `{column}` is {type_name}, but a plugin has got it as the type of its first rows, and the job cannot start again"
        ));
        error.0.wrong_types = columns;
        error.help(format!(
            "say what it is with --type, or in input.types, as in types = {{ {column:?} = {type_name:?} }}"
        ))
    }

    /// The error for a run that has skipped some input, and cannot do without it.
    pub fn needs_all_input() -> Self {
        let mut error = Self::failed("the job needs the input that it has skipped");
        error.0.needs_all_input = true;
        error
    }

    /// Points at a place in the job.
    pub fn at(mut self, place: &Place) -> Self {
        self.0.place = Some(place.clone());
        self
    }

    /// Says in which part of the run it has happened.
    pub fn within(mut self, part: &str) -> Self {
        self.0.message = format!("in {part}, {}", self.message);
        self
    }

    /// Notes the step that it has happened in.
    pub fn in_step(mut self, index: usize) -> Self {
        self.0.step = index;
        self
    }

    /// Says what it has happened on, and keeps its place and its advice.
    pub fn reworded(mut self, message: String) -> Self {
        (self.0.message, self.0.is_of_row) = (message, false);
        self
    }

    /// Blames the row at hand.
    pub fn of_row(mut self) -> Self {
        self.0.is_of_row = true;
        self
    }

    /// Makes a bad record of the one at hand.
    pub fn rejecting_row(mut self) -> Self {
        self.0.rejects_row = true;
        self
    }

    /// Notes that the run may succeed if it rejects each field of this column that is unlike the table's.
    pub fn keeping_column(mut self, column: &str, has_numbers: bool) -> Self {
        self.0.kept_column = Some((column.into(), has_numbers));
        self
    }

    /// Blames another program's change to the same table.
    pub fn conflict(mut self) -> Self {
        self.0.is_conflict = true;
        self
    }

    /// Blames the machine rather than the job, so that a retry may succeed.
    pub fn transient(mut self) -> Self {
        self.0.transient = true;
        self
    }

    /// Adds advice on what the user can do.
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
            let cause = cause.into();
            let why = text::printable(cause.to_string());
            let error = Error::failed(format!("cannot {action} {}: {why}", text::path(path)));
            if partita_s3::is_lasting(&cause) { error } else { error.transient() }
        })
    }
}
