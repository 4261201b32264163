//! Turns records into the files of a result, in a local folder.
//!
//! Workers encode records into [`Chunk`]s, in the job's [`mod@format`], and append those to the [`Part`]s of
//! a [`Folder`]. [`Folder::seal`] gives the files their last form, and describes them for the commit.
//! The bytes of each file depend on its records alone, never on which thread wrote them.

mod chunk;
mod compress;
mod encoder;
mod folder;
mod format;
mod labelled;
mod part;
mod rejects;
mod seal;
#[cfg(test)]
mod tests;

pub use chunk::Chunk;
pub use compress::Packer;
pub use encoder::{Encoder, Encoders, Headers, PartForm};
pub use folder::Folder;
pub use format::OutputSchema;
pub use part::Part;
pub use rejects::Rejects;
