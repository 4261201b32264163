//! The extension `partita.task/1`: an instance's task, data that instances share, and lists of files.
//!
//! The host answers [`NAME`] with its [`TaskHost`]. Under such a host, a call of
//! [`Host::fail`](crate::Host::fail) during `destroy` fails the job.

use std::ffi::c_void;

use abi_stable::StableAbi;

use crate::{Bytes, Setup};

/// The extension's name.
pub const NAME: &str = "partita.task/1";

/// Another bit of [`Instance::flags`](crate::Instance::flags): what a mapper or a reducer emits during a call
/// may stem from earlier ones. No failure is then blamed on the record or the key at hand.
pub const DEFERS_OUTPUT: u32 = 8;

/// Another [`option_kind`](crate::option_kind): a list of files, or a table of names and files. It arrives as a
/// table whose entries are of the kind `FILE`. A file of a list has its own name there.
pub const OPTION_FILES: u32 = 8;

/// The bits of [`Task::flags`].
pub mod task_flag {
    /// The keys that the instance emits are written or read as text, so none may be binary.
    pub const KEYS_ARE_TEXT: u32 = 1;
    /// The same holds for its values.
    pub const VALUES_ARE_TEXT: u32 = 2;
}

/// What an instance works on. It lives as long as the setup.
#[repr(C)]
#[derive(StableAbi, Debug)]
pub struct Task {
    /// For a mapper, the absolute path or the URL of its split's file; else absent.
    pub path: Bytes,
    /// For a mapper, its split's number. Numbers rise in input order, and may have gaps.
    pub split: u32,
    /// [`task_flag`] bits. Unknown ones are to be ignored.
    pub flags: u32,
}

/// Loads data that instances share.
#[repr(C)]
#[derive(StableAbi)]
pub struct Loader {
    /// The plugin's own pointer, handed to `load`.
    pub context: *mut c_void,
    /// Stores a pointer to the data, which must live as long as the process and be safe to read on any thread.
    pub load: unsafe extern "C" fn(context: *mut c_void, data: *mut *const c_void) -> i32,
}

/// The host's functions. Call them only during `create`, with the same pointer that it was given.
#[repr(C)]
#[derive(StableAbi)]
pub struct TaskHost {
    /// Returns the instance's task.
    pub task: unsafe extern "C" fn(setup: *const Setup) -> *const Task,
    /// Stores the data that this process has under `name` for this component and these options. If there is
    /// none yet, it calls the loader on this thread while other instances wait, and returns the loader's status.
    pub share: unsafe extern "C" fn(
        setup: *const Setup,
        name: Bytes,
        loader: *const Loader,
        data: *mut *const c_void,
    ) -> i32,
}
