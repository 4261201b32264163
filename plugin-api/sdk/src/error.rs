//! The error type of components. An error fails the job, rejects one record, or points at an option.

use std::fmt::{self, Display};

/// What a component's methods return.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A failure for the user to read. The host adds the component and the record or key.
///
/// `?` turns any standard error, a `Box<dyn Error>`, an `anyhow::Error` or a text into one that fails the job.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Box<(Cause, String)>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Cause {
    Failed,
    Rejected,
    /// The job file is at fault: in this option, or in the component's table as a whole.
    Job(Option<String>),
    /// A host function failed, and the host knows why.
    Host,
}

impl Error {
    /// Fails the job.
    pub fn new(message: impl Display) -> Self {
        Self::with(Cause::Failed, &message)
    }

    /// Rejects a bad record, if returned from [`Mapper::map`](crate::Mapper::map) or
    /// [`Component::accept`](crate::Component::accept). Whatever was emitted or counted for the record is
    /// dropped, and it counts against `max_bad_records`. Elsewhere it fails the job.
    pub fn reject(reason: impl Display) -> Self {
        Self::with(Cause::Rejected, &reason)
    }

    /// Reports a wrong option from [`Component::new`](crate::Component::new). The user sees its line of the
    /// job file.
    pub fn option(name: &str, message: impl Display) -> Self {
        Self::with(Cause::Job(Some(name.to_owned())), &message)
    }

    /// Reports from [`Component::new`](crate::Component::new) that the job file is wrong, but not in one
    /// option.
    pub fn usage(message: impl Display) -> Self {
        Self::with(Cause::Job(None), &message)
    }

    /// Whether it came from [`Error::reject`].
    pub fn is_rejection(&self) -> bool {
        *self.cause() == Cause::Rejected
    }

    /// Whether it came from [`Error::usage`] or [`Error::option`].
    pub fn is_usage(&self) -> bool {
        matches!(self.cause(), Cause::Job(_))
    }

    /// The name of the option at fault, if the error has one.
    pub fn option_name(&self) -> Option<&str> {
        match self.cause() {
            Cause::Job(name) => name.as_deref(),
            _ => None,
        }
    }

    /// The message, without the context that the host adds.
    pub fn message(&self) -> &str {
        &self.0.1
    }

    /// How the message of a mistake in the use of the SDK starts, by which `partita verify` knows one.
    #[doc(hidden)]
    pub const MISUSE: &str = "a mistake in the plugin: ";

    #[cold]
    pub(crate) fn misuse(message: impl Display) -> Self {
        Self::new(format_args!("{}{message}", Self::MISUSE))
    }

    #[cold]
    pub(crate) fn host() -> Self {
        Self::with(Cause::Host, &"the host stopped the job")
    }

    pub(crate) fn cause(&self) -> &Cause {
        &self.0.0
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn with(cause: Cause, message: &dyn Display) -> Self {
        Self(Box::new((cause, message.to_string())))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl<'a, E: Into<Box<dyn std::error::Error + 'a>>> From<E> for Error {
    #[cold]
    fn from(error: E) -> Self {
        let error = error.into();
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        Self::new(causes.fold(error.to_string(), |message, cause| format!("{message}: {cause}")))
    }
}

// Every record returns a `Result`, so it must fit in a register.
const _: () = assert!(size_of::<Result>() == size_of::<usize>());
