//! The SDK, as a plugin's author uses it.

mod options;
mod packing;
mod roles;
mod scanning;
