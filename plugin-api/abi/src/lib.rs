//! Version 1 of the binary interface between Partita and its plugins.
//!
//! Every struct here is frozen: no field is ever added, removed, renamed or moved. The interface
//! grows by [extensions](Host::extension) instead. `include/partita.h` is the same interface in C.
//! Rust authors want `partita-sdk`, which needs no `unsafe`.
//!
//! # Rules for every function
//!
//! - A pointer passed to a function lives until that function returns, unless it says otherwise.
//! - An instance is created, called and destroyed on one thread, one call at a time. Different
//!   instances run at the same time, on different threads or in different processes. A host
//!   function may call other instances before it returns.
//! - Unless its comment says otherwise, call a host function on the thread that received its struct.
//! - A function returns a [`status`]. When a host function fails, the host knows why: the plugin
//!   returns [`status::FAILED`] at once.
//! - Nothing unwinds across the boundary, and each side frees what it allocated.

// The `StableAbi` derive and `Bytes::get` need `unsafe`. Nothing else here does.
#![allow(unsafe_code)]

pub mod batch;
mod component;
mod data;
mod host;
mod options;
pub mod sample;
pub mod schema;
pub mod split;
pub mod task;

pub use component::{
    Component, Instance, MapperCalls, PartitionerCalls, Plugin, ReducerCalls, Setup, instance_flag,
    setup_flag,
};
pub use data::{Bytes, Record, State, Value, Values};
pub use host::{Host, Output, log_level};
pub use options::{OptionInfo, OptionValue, option_kind};

use abi_stable::{StableAbi, type_layout::TypeLayout};

/// The version of this interface, as [`Plugin::abi_version`] gives it.
pub const VERSION: u32 = 1;

/// The name under which every plugin exports its [`Entry`].
pub const ENTRY_SYMBOL: &str = "partita_plugin_v1";

/// The symbol that a Rust plugin also exports, a [`LayoutEntry`]. It names abi_stable's version,
/// so that a host built with another one does not misread the layout.
pub const LAYOUT_SYMBOL: &str = "partita_layout_v1_abi_stable_0_11";

/// A plugin's entry function. The host calls it on any thread, before every other function, once for each
/// time the library is loaded. `host` and the result live as long as the process. To refuse to load, call
/// [`Host::fail`] and return null.
pub type Entry = unsafe extern "C" fn(host: *const Host) -> *const Plugin;

/// Gives the plugin's copy of [`layout`]. Called before the [`Entry`].
pub type LayoutEntry = unsafe extern "C" fn() -> *const TypeLayout;

/// The layout of [`Plugin`] and of every struct that it leads to, except those of extensions.
pub const fn layout() -> &'static TypeLayout {
    Plugin::LAYOUT
}

/// The status codes that functions return.
pub mod status {
    /// The call succeeded.
    pub const OK: i32 = 0;
    /// The job must fail. A plugin says why with [`Host::fail`](crate::Host::fail) first.
    pub const FAILED: i32 = 1;
    /// `map` returns this after [`Host::fail`](crate::Host::fail) if the record is bad. Whatever was
    /// emitted or counted for it is dropped. From a function whose comment does not allow it, it means
    /// [`FAILED`].
    pub const REJECTED: i32 = 2;
    /// [`Values::next`](crate::Values::next) returns this when the key has no more values.
    pub const END: i32 = 3;
}
