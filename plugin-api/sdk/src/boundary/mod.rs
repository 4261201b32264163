//! Where safe components meet the C interface. The host calls into [`calls`] and [`library`], and
//! the handles here wrap its pointers for the length of one call.

#![allow(unsafe_code)]

mod calls;
mod entry;
mod failure;
mod library;
mod output;
pub mod schema;
mod setup;
mod stand_in;
mod state;
mod values;

pub use entry::Entry;
pub use library::Table;
pub use output::Output;
pub use setup::Setup;
pub(crate) use stand_in::{Instance, Place};
pub use state::State;
pub use values::Values;

use partita_abi::{Bytes, status};

use crate::{Datum, Error, Result};

/// # Safety
/// As [`Bytes::get`].
#[inline(always)]
unsafe fn datum<'a>(bytes: Bytes) -> Datum<'a> {
    // SAFETY: passed on to the caller.
    unsafe { bytes.get() }.into()
}

/// # Safety
/// Unless `count` is 0, `first` points at that many items, which live for `'a`.
unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: passed on to the caller. C may give a null pointer for no items.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

#[inline(always)]
fn host_result(answer: i32) -> Result {
    if answer == status::OK { Ok(()) } else { Err(Error::host()) }
}
