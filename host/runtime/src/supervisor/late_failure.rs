//! Keeps a failure that has no caller to tell, such as that of a plugin's `destroy`.

use std::sync::OnceLock;

use crate::error::{Error, Result};

static FIRST: OnceLock<Error> = OnceLock::new();

/// Fails the work of this process when it ends, if not before.
pub fn fail_later(error: Error) {
    FIRST.get_or_init(|| error);
}

/// Fails if [`fail_later`] has been called.
pub fn check_failures() -> Result<()> {
    FIRST.get().cloned().map_or(Ok(()), Err)
}
