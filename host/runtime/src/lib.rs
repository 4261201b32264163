//! What every layer of the host runs on: its errors and messages, its threads, and the worker processes that a
//! [`supervisor`] watches through the [`monitor`].

#![expect(
    missing_docs,
    reason = "only the host uses this package, so a name that says it all has no comment"
)]

pub mod console;
pub mod disk;
pub mod error;
pub mod limits;
pub mod memory;
pub mod monitor;
pub mod supervisor;
pub mod text;
pub mod threads;
