//! Blocking calls to S3, over the `object_store` crate, with credentials from `aws-config`. They stay in this package, so
//! that a change to the engine does not compile them again.
//!
//! The first call starts threads, so a process that will fork must leave every call to a child.
//!
//! Each call is retried while its failure may pass. An error's kind is `NotFound` for a missing object or upload,
//! `AlreadyExists` for a condition that did not hold, and `TimedOut` once the retries are used up. No error holds a secret.

#![forbid(unsafe_code)]

mod bucket;
mod credentials;
mod failure;
mod location;
mod objects;
mod read_ahead;
mod runtime;
mod settings;
mod transport;
mod uploads;

pub use failure::{BRIEF, is_lasting};
pub use location::Location;
pub use objects::{Condition, Object};
pub use read_ahead::ReadAhead;
pub use runtime::runtime;
pub use settings::{SECRET_VARIABLES, Settings};
pub use uploads::{LARGEST_PART, MOST_PARTS, Upload};
