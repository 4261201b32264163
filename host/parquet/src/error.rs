//! The errors of this package. The caller adds the file's name.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, io};

use arrow_schema::ArrowError;
use parquet::errors::ParquetError;

/// The result of reading or writing.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be read or written. Its text may quote the file, and is not escaped.
#[derive(Debug)]
pub enum Error {
    /// The system failed.
    Io(io::Error),
    /// The file is not what the format says.
    Damaged(String),
    /// A page or a row is larger than the caller allows.
    TooLarge(String),
    /// The data is sound, but cannot be read or written, for this reason.
    Refused(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(cause) => cause.fmt(f),
            Self::Damaged(how) => write!(f, "it is damaged: {how}"),
            Self::TooLarge(reason) | Self::Refused(reason) => f.write_str(reason),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        match cause.downcast() {
            Ok(own) => own,
            Err(cause) if cause.raw_os_error().is_some() => Self::Io(cause),
            Err(cause) => Self::Damaged(cause.to_string()),
        }
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Io(cause) if cause.raw_os_error().is_some() => cause,
            _ => Self::other(error),
        }
    }
}

impl From<ParquetError> for Error {
    fn from(cause: ParquetError) -> Self {
        match cause {
            ParquetError::External(cause) => match cause.downcast::<io::Error>() {
                Ok(cause) => (*cause).into(),
                Err(cause) => Self::Damaged(cause.to_string()),
            },
            ParquetError::NYI(what) => {
                Self::Refused(format!("it uses a feature that cannot be read: {what}"))
            }
            ParquetError::General(how) | ParquetError::EOF(how) => Self::Damaged(how),
            other => Self::Damaged(other.to_string()),
        }
    }
}

impl From<ArrowError> for Error {
    fn from(cause: ArrowError) -> Self {
        Self::Damaged(cause.to_string())
    }
}

thread_local! {
    static PAGE_FAULT: Cell<Option<Error>> = const { Cell::new(None) };
}

impl Error {
    /// Keeps the fault of a page, of which the crate's Arrow reader passes on only the text.
    pub(crate) fn of_page(cause: ParquetError) -> ParquetError {
        let error = Self::from(cause);
        let text = ParquetError::General(error.to_string());
        PAGE_FAULT.set(Some(error));
        text
    }

    /// The error of that reader in the column with this name.
    pub(crate) fn in_column(name: &str, cause: ArrowError) -> Self {
        let how = cause.to_string();
        PAGE_FAULT.take().unwrap_or_else(|| {
            Self::Damaged(format!(
                "in the column `{name}`, {}",
                how.rsplit("error: ").next().unwrap_or_default()
            ))
        })
    }
}

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread will become an [`Error`], so that a panic hook must let it unwind.
pub fn is_catching_panics() -> bool {
    IS_CATCHING.get()
}

/// Runs code that decodes a file. The `parquet` and `arrow` crates panic on some kinds of damage.
pub fn catching<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let before = IS_CATCHING.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(decode));
    IS_CATCHING.set(before);
    outcome.unwrap_or_else(|_| Err(Error::Damaged("its parts contradict each other".into())))
}
