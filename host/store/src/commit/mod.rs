//! Puts a finished result where the job says: all of it, or none.
//!
//! The engine writes files into a local folder, wherever they are to end up. A [`Committer`]
//! provides that folder and then publishes what is in it. There is one for each kind of destination.

mod bucket;
mod delta;
mod destination;
mod holder;
mod lock;
mod lock_chain;
mod staging;
mod standard_output;

use std::path::{Path, PathBuf};

use bucket::BucketStaging;
pub use bucket::{Parcel, Workspace};
use delta::DeltaStaging;
pub(crate) use delta::now;
use staging::Staging;
use standard_output::StandardOutput;

use crate::{FinishedFiles, delta_table};
use partita_delta::Operation;
use partita_job::{Output, OutputFormat};
use partita_runtime::error::{Error, Result};
use partita_runtime::text;

/// One run's claim on a destination. [`begin`] makes it in the supervising process, before any record
/// is read. Dropping it without a commit removes all that the run wrote.
pub trait Committer {
    /// The empty local folder that the run writes its files in.
    fn folder(&self) -> &Path;

    /// A local folder for temporary files, used unless the user names another.
    fn scratch(&self) -> &Path;

    /// Where the result that this run replaces is, or would be. No other run changes it meanwhile.
    fn earlier(&self) -> Option<&Path> {
        None
    }

    /// Makes sure that [`earlier`](Self::earlier) has that result's files, and not just its manifest. Those that it has shown are
    /// removed by the commit, unless [`folder`](Self::folder) has them too. It may start threads.
    fn show_files(&self) -> Result<()> {
        Ok(())
    }

    /// Whether that result is a table with some bytes in its parts.
    fn finds_table(&self) -> bool {
        false
    }

    /// Where other machines leave their files, if they cannot write in [`scratch`](Self::scratch).
    fn workspace(&self) -> Option<Workspace> {
        None
    }

    /// Does the slow part of the commit, such as syncing, without showing anything to a reader.
    ///
    /// The worker process calls it once, after the last file is finished, so it may use threads and this
    /// much `memory`, and a signal can end it at any point. An error fails the run.
    fn prepare(&self, files: &FinishedFiles, memory: u64) -> Result<()>;

    /// Shows the result to readers. The supervising process calls it once, after `prepare` has
    /// succeeded. After an error, a destination that can be restored is as it was.
    fn commit(self: Box<Self>, files: &FinishedFiles) -> Result<Delivery>;
}

/// What a run may do with a result that is at its destination already.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Refuse,
    Overwrite,
    /// It keeps the result's rows, or some of them.
    AddTo(Change),
}

/// A run that keeps rows of an earlier result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Change {
    /// The flag or the command that asks for it.
    pub flag: &'static str,
    pub operation: Operation,
}

impl Change {
    fn verb(self) -> &'static str {
        if matches!(self.operation, Operation::Delete | Operation::Compact) { "change" } else { "add to" }
    }
}

/// How much of a committed result has reached its destination.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// The destination received everything.
    Whole,
    /// The reader of standard output closed it early, as `head` does. That is not a failure.
    ReaderLeft,
}

/// Claims the destination of `output`, and adjusts how its files are written to suit it. `inputs` are
/// the files that the job reads, and `temp` is the user's folder for temporary files.
pub fn begin(
    output: &mut Output,
    existing: Existing,
    inputs: &[PathBuf],
    temp: Option<&Path>,
) -> Result<Box<dyn Committer>> {
    let temp = temp.map_or_else(std::env::temp_dir, Path::to_owned);
    // Only a run that names no other format may replace a Delta table.
    let may_be_delta = match existing {
        Existing::Refuse => false,
        Existing::Overwrite => !output.stated.format && output.format == OutputFormat::Text,
        Existing::AddTo(_) => true,
    };
    Ok(match output.folder() {
        Some(path) if output.is_delta || may_be_delta && delta_table::is_at_for_supervisor(path)? => {
            Box::new(DeltaStaging::begin(output, existing, inputs, &temp)?)
        }
        Some(_) if let Some(location) = output.location() => {
            Box::new(BucketStaging::claim(location, output, existing, inputs, &temp)?.begin(output)?)
        }
        Some(_) => Box::new(Staging::begin(output, existing, inputs)?),
        None if let Existing::AddTo(Change { flag, .. }) = existing => {
            return Err(Error::usage(format!("{flag} needs a folder to add to")).at(&output.place));
        }
        None => Box::new(StandardOutput::begin(output, temp)?),
    })
}

/// Keeps other runs of Partita from a folder, whatever is in it, until this is dropped.
pub(crate) fn claim(output: &Output, existing: Existing, temp: &Path) -> Result<Box<dyn Committer>> {
    Ok(match output.location() {
        Some(location) => Box::new(BucketStaging::claim(location, output, existing, &[], temp)?),
        None => Box::new(Staging::claim(output, existing, &[])?),
    })
}

/// Gives the error that [`begin`] would most likely give, and writes nothing.
pub fn preflight(output: &Output, existing: Existing, inputs: &[PathBuf]) -> Result<()> {
    match (output.location(), output.folder()) {
        (_, Some(path)) if existing != Existing::Refuse && delta_table::is_at_for_supervisor(path)? => Ok(()),
        (Some(location), _) => BucketStaging::preflight(&location, output, existing, inputs),
        (None, Some(_)) => Staging::preflight(output, existing, inputs),
        (None, None) => Ok(()),
    }
}

/// The error for an output that the run which `holder` describes has claimed.
fn another_run(holder: &str, output: &Path) -> Error {
    Error::failed(format!("another run{holder} is writing to {}", text::path(output)))
        .help("wait for it to end, or choose another output folder")
}
