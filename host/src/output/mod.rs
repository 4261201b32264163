//! The output folder: formatting records, writing files, and putting the result in place.
//!
//! The supervisor makes a [`Staging`] folder. Workers format records into [`Chunk`]s and append
//! them to the [`Part`]s of a [`Folder`] inside it. [`Folder::seal`] gives the files their last
//! form, and [`Staging::commit`] renames the folder into place. For standard output, a [`Printout`]
//! stands in for the staging folder.

mod chunk;
mod compress;
mod destination;
mod disk;
mod folder;
mod json;
mod labelled;
mod layout;
mod lock;
mod names;
mod part;
mod rejects;
mod seal;
mod staging;
mod standard_output;
#[cfg(test)]
mod tests;

pub use chunk::Chunk;
pub use destination::real_path;
pub use folder::{Folder, Headers};
pub use layout::{Layout, Layouts};
pub(crate) use names::SUCCESS;
pub use names::Side;
pub use part::Part;
pub use rejects::Rejects;
pub use staging::Staging;
pub use standard_output::Printout;
