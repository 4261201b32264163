//! Commits to an object store, which has no rename. The result is built in a local folder, and goes up as uploads that no
//! reader can see. A [journal] then lists what is left to do, so that the next run can finish a commit that was cut off.

mod journal;
mod lease;
mod occupant;
mod parcel;
pub(super) mod transfer;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use journal::Journal;
use lease::Lease;
use occupant::InBucket;
pub use parcel::Parcel;
use transfer::Source;
pub use workspace::Workspace;

use super::destination::{self, Occupant};
use super::holder::Holder;
use super::{Committer, Delivery, Existing};
use crate::FinishedFiles;
use crate::names::{MANIFEST, SUCCESS};
use crate::objects::{self, Location, Placeholder};
use partita_job::Output;
use partita_runtime::error::{Error, IoContext, Kind, Result};
use partita_runtime::supervisor::{self, Options, WorkerProcess};
use partita_runtime::{disk, text};

/// One run's claim on a folder of a bucket. Dropping it aborts the run's uploads, unless the commit has begun.
pub struct BucketStaging {
    lease: Lease,
    /// The process that renews the lease.
    keeper: Option<WorkerProcess>,
    may_have_lease: bool,
    existing: Existing,
    inputs: Vec<PathBuf>,
    /// What the output held when the run began.
    found: InBucket,
    local: PathBuf,
    result: PathBuf,
    scratch: PathBuf,
    /// Placeholders for the result that the run adds to.
    earlier: PathBuf,
}

fn local_folder(temp: &Path, holder: &Holder) -> PathBuf {
    temp.join(format!("partita-s3-{}", holder.name()))
}

impl BucketStaging {
    /// Claims the output, and finishes or clears what a killed run left.
    pub fn claim(
        location: Location,
        output: &Output,
        existing: Existing,
        inputs: &[PathBuf],
        temp: &Path,
    ) -> Result<Self> {
        refuse_whole_bucket(&location, output)?;
        let (holder, temp) = (Holder::new(), std::path::absolute(temp).cannot("find", temp)?);
        let local = local_folder(&temp, &holder);
        let [result, scratch, earlier] = ["result", "scratch", "earlier"].map(|name| local.join(name));
        let (lease, inputs, found) = (Lease::new(location, holder), inputs.to_vec(), InBucket::default());
        let mut this = Self {
            lease,
            keeper: None,
            may_have_lease: true,
            existing,
            inputs,
            found,
            local,
            result,
            scratch,
            earlier,
        };
        let waits = matches!(existing, Existing::AddTo(_));
        let claimed = supervisor::supervise(Options::default(), || this.lease.claim(waits));
        let dead =
            claimed.inspect_err(|error| this.may_have_lease = matches!(error.kind, Kind::Interrupted(_)))?;
        let lease = this.lease.clone();
        this.keeper = supervisor::in_background(move || lease.keep())?;
        dead.iter().for_each(|holder| _ = fs::remove_dir_all(local_folder(&temp, holder)));
        for folder in [&this.local, &this.result, &this.scratch, &this.earlier] {
            DirBuilder::new().mode(0o700).create(folder).cannot("create", folder)?;
        }
        supervisor::supervise(Options::default(), || {
            journal::recover(&this.lease, existing).and_then(|()| workspace::clear(&this.lease, &[]))
        })?;
        Ok(this)
    }

    /// Checks that the claimed output may be written.
    pub fn begin(mut self, output: &Output) -> Result<Self> {
        self.found = supervisor::supervise(Options::default(), || self.take_over(output))?;
        Ok(self)
    }

    /// Gives the error that [`begin`](Self::begin) would most likely give, and writes nothing.
    pub fn preflight(
        location: &Location,
        output: &Output,
        existing: Existing,
        inputs: &[PathBuf],
    ) -> Result<()> {
        refuse_whole_bucket(location, output)?;
        supervisor::supervise(Options::default(), || {
            InBucket::list(location)?.classify(existing, inputs)?.check(output)
        })
    }

    fn take_over(&self, output: &Output) -> Result<InBucket> {
        let location = &self.lease.output;
        let found = InBucket::list(location)?;
        found.classify(self.existing, &self.inputs)?.check(output)?;
        for (name, object) in found.objects.iter().filter(|_| matches!(self.existing, Existing::AddTo(_))) {
            match &**name {
                SUCCESS | MANIFEST => objects::download(object, &self.earlier.join(name))?,
                _ => Placeholder::Object(object.clone()).place(&self.earlier.join(name))?,
            }
        }
        Ok(found)
    }

    fn draft(&self) -> PathBuf {
        self.local.join("journal")
    }

    /// Checks the output once more, since the run may have taken hours, and then replaces it.
    fn publish(&self) -> Result<()> {
        let location = &self.lease.output;
        let draft = fs::read(self.draft()).and_then(|text| Ok(serde_json::from_slice(&text)?));
        let (uploads, kept): (Vec<partita_s3::Upload>, BTreeSet<String>) =
            draft.cannot("read", &self.draft())?;
        let found = InBucket::list(location)?;
        if let Occupant::Obstacle { problem, help } = found.classify(self.existing, &self.inputs)? {
            return Err(Error::failed(problem).help(help));
        } else if matches!(self.existing, Existing::AddTo(_)) && found.objects != self.found.objects {
            let message =
                format!("another program has changed {} during the run", text::path(&location.path()));
            return Err(Error::failed(message).help("nothing was added; run the job again"));
        }
        let written: BTreeSet<_> =
            uploads.iter().filter_map(|upload| upload.location.name_in(location)).collect();
        let outdated = found
            .objects
            .into_keys()
            .filter(|name| name != SUCCESS && !written.contains(&**name) && !kept.contains(name));
        let outdated = outdated.collect();
        let journal = Journal::new(uploads, outdated);
        journal.commit(&self.lease)?;
        // The result is in place. If this fails, dropping the claim tries again and warns.
        let _ = workspace::clear(&self.lease, &journal.uploads);
        Ok(())
    }
}

fn refuse_whole_bucket(location: &Location, output: &Output) -> Result<()> {
    match location.key.is_empty() {
        true => Err(Error::usage("a whole bucket cannot be an output folder")
            .at(&output.place)
            .help("name a folder in it")),
        false => Ok(()),
    }
}

impl Committer for BucketStaging {
    fn folder(&self) -> &Path {
        &self.result
    }

    fn scratch(&self) -> &Path {
        &self.scratch
    }

    fn earlier(&self) -> Option<&Path> {
        Some(&self.earlier)
    }

    fn finds_table(&self) -> bool {
        self.found.objects.iter().any(|(name, object)| destination::is_table_part(name, object.size))
    }

    fn workspace(&self) -> Option<Workspace> {
        Some(Workspace::of(&self.lease))
    }

    /// Gives every file an upload that only needs completing, unless it is an old object that stays.
    fn prepare(&self, files: &FinishedFiles, memory: u64) -> Result<()> {
        let (location, workspace) = (&self.lease.output, Workspace::of(&self.lease));
        let (mut sources, mut kept, mut waiting) =
            (Vec::new(), BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
        for (name, path) in transfer::files_below(files.root())? {
            let target = location.join(&name);
            match Placeholder::at(&path)? {
                None => sources.push((target, Source::File(path))),
                Some(Placeholder::Object(object)) if object.location == target => _ = kept.insert(name),
                Some(Placeholder::Object(object)) => sources.push((target, Source::Object(object))),
                Some(Placeholder::Delta { .. }) => unreachable!("a Delta table has its own committer"),
                Some(Placeholder::Upload { receipt, index, .. }) => {
                    waiting.entry(receipt).or_default().push((index, target))
                }
            }
        }
        let mut uploads = transfer::upload(&workspace, &sources, memory)?;
        let of_tasks =
            objects::each(&Vec::from_iter(waiting), |(receipt, wanted)| parcel::uploads_in(receipt, wanted))?;
        uploads.extend(of_tasks.into_iter().flatten());
        let draft = text::json(&(uploads, kept));
        fs::write(self.draft(), draft).cannot("write", &self.draft())
    }

    fn commit(self: Box<Self>, _files: &FinishedFiles) -> Result<Delivery> {
        supervisor::undisturbed(|| self.publish()).map(|()| Delivery::Whole)
    }
}

impl Drop for BucketStaging {
    fn drop(&mut self) {
        self.keeper = None;
        let local = disk::if_found(fs::remove_dir_all(&self.local)).cannot("remove", &self.local);
        let leave = || {
            if !self.lease.is_held()? {
                return Ok(());
            }
            // The uploads of a commit that has begun are the only whole result there is.
            let cleared = if journal::exists(&self.lease.output)? {
                Ok(())
            } else {
                workspace::clear(&self.lease, &[])
            };
            cleared.and(self.lease.release())
        };
        if let Err(error) =
            if self.may_have_lease { supervisor::undisturbed(leave) } else { Ok(()) }.and(local)
        {
            log::warn!("{error}; the next run to {} will try again", text::path(&self.lease.output.path()));
        }
    }
}
