//! Connects safe components to the C interface.
//!
//! The host calls into [`calls`] and [`library`]. The handles here wrap its pointers for the length of one
//! call, and a component only ever borrows them. One that has no lifetime is unsized, so that safe code cannot
//! swap it with another call's. No panic unwinds into the host.

#![allow(unsafe_code)]

mod array;
mod batch;
pub mod binding;
mod calls;
mod entry;
mod failure;
mod finish;
mod library;
mod mock_host;
mod output;
pub mod schema;
mod setup;
mod state;
pub mod task;
mod values;

pub use array::Array;
pub use batch::{Batch, BatchOutput};
pub use entry::Entry;
pub use library::Table;
pub(crate) use mock_host::{Instance, InstanceConfig, Processed};
pub use output::Output;
pub use setup::Setup;
pub use state::State;
pub use values::Values;

use partita_abi::{Bytes, status};

use crate::{Datum, Error, Result};

/// # Safety
/// Unless absent, the bytes must stay valid and unchanged for `'a`.
#[inline(always)]
unsafe fn datum<'a>(bytes: Bytes) -> Datum<'a> {
    // SAFETY: the caller promises that the bytes live for `'a`.
    unsafe { bytes.get() }.into()
}

/// # Safety
/// Unless `count` is 0, `first` points at that many items, which live for `'a`.
unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller promises `count` items. An empty array is handled apart, as C may pass null for
    // it.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

/// Points at `raw` as at a handle that has it as its first field, and ends in an empty slice.
#[inline(always)]
fn unsized_handle<T>(raw: &mut *mut T) -> *mut [()] {
    std::ptr::slice_from_raw_parts_mut(std::ptr::from_mut(raw).cast(), 0)
}

/// Turns a host function's status into a result. The host already knows why it failed.
#[inline(always)]
fn host_result(code: i32) -> Result {
    if code == status::OK { Ok(()) } else { Err(Error::host()) }
}
