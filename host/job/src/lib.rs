//! Reads a job file into a [`Job`]. The text is parsed into a tree, flags override parts of the tree, and
//! the tree is then checked. Each value remembers where it was written, so that an error can point at it.

#![expect(
    missing_docs,
    reason = "only the host uses this package, so a name that says it all has no comment"
)]

mod build;
mod build_output;
mod build_steps;
mod flags;
mod format;
mod keys;
mod layout;
mod location;
mod model;
mod output;
mod overrides;
mod source;
mod tree;
mod uses;

use std::path::Path;

pub use flags::FlagJob;
pub use format::Format;
pub use keys::ALL_KEYS;
pub use layout::{TableLayout, copies_rows, unselected_folders};
pub use location::locate;
pub use model::{ComponentUse, Input, InputPath, Job, JobOption, Reducers};
pub use output::{Codec, Compression, Header, Output, OutputFormat, Roll, StoredColumn, Write};
pub use overrides::Overrides;
use source::Source;
use tree::Node;

use partita_runtime::error::Result;

impl Job {
    /// Reads and checks a job file. It looks at no plugin, input or output.
    pub fn load(path: &Path, overrides: &Overrides) -> Result<Job> {
        Self::from_source(Source::read(path)?, overrides)
    }

    /// Checks the text of a job, as if it were `job.toml` in the absolute `folder`.
    pub fn parse(text: &str, folder: &Path, overrides: &Overrides) -> Result<Job> {
        Self::from_source(Source::file("job.toml".into(), text, folder.into()), overrides)
    }

    fn from_source(source: Source, overrides: &Overrides) -> Result<Job> {
        let mut root = Node::document(source)?;
        overrides.apply(&mut root)?;
        build::job(&root, overrides)
    }
}

#[cfg(test)]
mod tests;
