//! A run's folder inside its output. It holds the objects that pass from one machine to another, and the key of every upload
//! before that is started. So whichever run comes to clear it can abort them all.

use std::collections::BTreeSet;

use partita_runtime::error::{IoContext, Result};
use partita_runtime::text;
use partita_s3::{Condition, Upload};
use serde::{Deserialize, Serialize};

use super::lease::{LOCK, Lease};
use crate::commit::holder::Holder;
use crate::objects::{self, JOURNAL, Location, WORKSPACE};

/// The ending of an object that lists the keys of uploads.
const ANNOUNCEMENT: &str = ".uploads";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Workspace {
    pub(super) output: Location,
    pub(super) folder: Location,
}

impl Workspace {
    pub(super) fn of(lease: &Lease) -> Self {
        Self { output: lease.output.clone(), folder: lease.output.join(WORKSPACE).join(&lease.holder.name()) }
    }

    /// A folder in this one. Each process that writes needs its own.
    pub fn join(&self, name: &str) -> Self {
        Self { output: self.output.clone(), folder: self.folder.join(name) }
    }

    /// Notes that uploads to these keys are about to start, and gives a mark that no other uploads have.
    pub(super) fn announce(&self, keys: &[&str]) -> Result<String> {
        let mark = Holder::new().name();
        let location = self.announcement(&mark);
        location.write(text::json(&keys), Condition::Always).cannot("write", &location.path())?;
        Ok(mark)
    }

    /// Forgets the uploads with this mark, all of which have been completed.
    pub(super) fn withdraw(&self, mark: &str) -> Result<()> {
        let location = self.announcement(mark);
        location.delete().cannot("remove", &location.path())
    }

    fn announcement(&self, mark: &str) -> Location {
        self.folder.join(&format!("{mark}{ANNOUNCEMENT}"))
    }
}

/// Aborts the unfinished uploads of all runs to an output, and deletes their folders. Each takes a request to find,
/// since some servers list the uploads of only one key at a time, so those that are known to be `completed` are left out.
pub(super) fn clear(lease: &Lease, completed: &[Upload]) -> Result<()> {
    let completed =
        BTreeSet::from_iter(completed.iter().map(|upload| (&*upload.mark, &*upload.location.key)));
    let root = lease.output.join(WORKSPACE);
    let mut left = root.list("").cannot("list", &root.path())?;
    left.retain(|object| !matches!(object.location.name_in(&root), Some(LOCK | JOURNAL)));
    let announcements: Vec<_> =
        left.iter().filter(|object| object.location.key.ends_with(ANNOUNCEMENT)).collect();
    let keys = objects::each(&announcements, |object| {
        let text = objects::read(&object.location.path())?.unwrap_or_default();
        let mark = object.location.key.trim_end_matches(ANNOUNCEMENT).rsplit('/').next().unwrap_or_default();
        let mut keys = serde_json::from_slice::<Vec<String>>(&text).unwrap_or_default();
        keys.retain(|key| !completed.contains(&(mark, key)));
        Ok(keys)
    })?;
    let mut targets: Vec<_> = keys.into_iter().flatten().map(|key| root.with_key(key)).collect();
    targets.retain(|target| target.name_in(&lease.output).is_some());
    targets.sort();
    targets.dedup();
    objects::each(&targets, |target| {
        lease.check().and_then(|()| target.abort_uploads().cannot("abort the uploads of", &target.path()))
    })?;
    objects::each(&left, |object| lease.delete(&object.location)).map(drop)
}
