//! The steps that replace an old result with a new one whose uploads are whole. Once the journal is written, the commit only
//! goes forward: each step can be done again, by this run or by the next. A later Partita must be able to read it.

use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use partita_s3::{Condition, Upload};
use serde::{Deserialize, Serialize};

use super::lease::Lease;
use crate::commit::Existing;
use crate::names::SUCCESS;
use crate::objects::{self, Location, journal_in};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    partita_commit: u32,
    pub uploads: Vec<Upload>,
    /// The names of the old objects that no new one replaces, and that do not stay.
    outdated: Vec<String>,
}

/// Whether a commit to `output` has begun and not ended.
pub(super) fn exists(output: &Location) -> Result<bool> {
    objects::exists(&journal_in(output).path())
}

/// Finishes the commit of a run that was cut off, if there is one. One that cannot be finished may only be overwritten.
pub(super) fn recover(lease: &Lease, existing: Existing) -> Result<()> {
    let (path, output) = (journal_in(&lease.output).path(), text::path(&lease.output.path()));
    let Some(bytes) = objects::read(&path)? else { return Ok(()) };
    let is_sound = |journal: &Journal| {
        journal.partita_commit == VERSION
            && journal.uploads.iter().all(|upload| upload.location.name_in(&lease.output).is_some())
    };
    let journal = serde_json::from_slice(&bytes).ok().filter(is_sound);
    let unreadable =
        || Error::failed(format!("{} is damaged, or a later version of Partita wrote it", text::path(&path)));
    match journal.ok_or_else(unreadable).and_then(|journal| journal.carry_out(lease)) {
        Ok(()) => {
            log::info!("an earlier run was cut off while it replaced {output}; its result is now in place")
        }
        Err(error) if error.transient => return Err(error),
        Err(error) if existing == Existing::Overwrite => {
            log::warn!("an earlier commit to {output} cannot be finished: {error}")
        }
        Err(error) => {
            let message = format!(
                "an earlier run was cut off while it replaced {output}, and that cannot be finished: {error}"
            );
            return Err(Error::failed(message).help(
                "if that can be mended, as a missing permission can, do so and run again; or write the whole result again with --overwrite",
            ));
        }
    }
    Ok(())
}

impl Journal {
    pub fn new(uploads: Vec<Upload>, outdated: Vec<String>) -> Self {
        Self { partita_commit: VERSION, uploads, outdated }
    }

    /// Writes the journal, and carries it out.
    pub fn commit(&self, lease: &Lease) -> Result<()> {
        let (location, json) = (journal_in(&lease.output), text::json(self));
        lease.check()?;
        let written = location.write(json, Condition::Always).cannot("write", &location.path());
        written.and_then(|_| self.carry_out(lease)).map_err(|error| {
            error.help("the commit may have begun, and then the next run to this output finishes it before it does anything else")
        })
    }

    fn carry_out(&self, lease: &Lease) -> Result<()> {
        let marker = lease.output.join(SUCCESS);
        lease.delete(&marker)?;
        objects::each(&self.uploads, |upload| {
            lease.check()?;
            upload.complete().cannot("complete", &upload.location.path())
        })?;
        objects::each(&self.outdated, |name| lease.delete(&lease.output.join(name)))?;
        lease.check()?;
        marker.write("", Condition::Always).cannot("write", &marker.path())?;
        lease.delete(&journal_in(&lease.output))
    }
}
