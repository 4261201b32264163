//! Keeps two runs to one output apart, with an object that is only ever written on a condition.
//!
//! Nothing releases it for a run that is killed. So its holder writes it anew every few seconds, and another run takes it over
//! once it has watched it stay the same for long enough, or knows that its holder is dead. No clocks are compared.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use partita_s3::Condition;
use serde::{Deserialize, Serialize};

use crate::commit::another_run;
use crate::commit::holder::Holder;
use crate::objects::{Location, Object, WORKSPACE};

pub(super) const LOCK: &str = "lock";
const RENEW_AFTER: Duration = Duration::from_secs(3);
/// A renewal that has taken longer does not count.
const SLOWEST_RENEWAL: Duration = Duration::from_secs(15);
/// A holder's last request has ended well before then, since it follows a renewal and is brief.
const EXPIRES_AFTER: Duration =
    SLOWEST_RENEWAL.saturating_add(partita_s3::BRIEF).saturating_add(Duration::from_secs(15));
const LOOK_AFTER: Duration = Duration::from_millis(250);

#[derive(Serialize, Deserialize)]
struct Lock {
    holder: Holder,
    /// It gives each renewal another ETag.
    renewals: u64,
}

#[derive(Clone)]
pub(super) struct Lease {
    pub output: Location,
    pub holder: Holder,
    /// When this process last set out to renew it, and then succeeded, by a clock that also runs while the machine sleeps.
    renewed: Arc<Mutex<Option<SystemTime>>>,
}

impl Lease {
    pub fn new(output: Location, holder: Holder) -> Self {
        Self { output, holder, renewed: Arc::default() }
    }

    fn location(&self) -> Location {
        self.output.join(WORKSPACE).join(LOCK)
    }

    /// The lock, if there is one. Its contents are `None` if they cannot be read.
    fn read(&self) -> Result<Option<(Object, Option<Lock>)>> {
        let found = self.location().read().cannot("write to", &self.output.path())?;
        Ok(found.map(|(object, bytes)| (object, serde_json::from_slice(&bytes).ok())))
    }

    fn write(&self, renewals: u64, condition: Condition) -> Result<bool> {
        let lock = text::json(&Lock { holder: self.holder.clone(), renewals });
        self.location().write(lock, condition).cannot("write to", &self.output.path())
    }

    /// Takes the lease, and gives the killed run that had it, if any. A run that `waits` takes its turn after a live one.
    pub fn claim(&self, waits: bool) -> Result<Option<Holder>> {
        let (mut watched, mut dead, mut is_told) = (None::<(Object, Instant)>, None, false);
        loop {
            let Some((object, lock)) = self.read()? else {
                self.write(0, Condition::Absent)?;
                continue;
            };
            let holder = lock.map(|lock| lock.holder);
            let described = holder.as_ref().map(Holder::describe).unwrap_or_default();
            if holder.as_ref() == Some(&self.holder) {
                return self.check_conditions(object).map(|()| dead);
            } else if watched.take_if(|(earlier, _)| *earlier != object).is_some() && !waits {
                return Err(another_run(&described, &self.output.path()));
            }
            let since = watched.get_or_insert((object.clone(), Instant::now())).1;
            if since.elapsed() > EXPIRES_AFTER
                || holder.as_ref().is_some_and(|holder| self.holder.knows_dead(holder))
            {
                self.write(0, Condition::Unchanged(&object))?;
                (watched, dead) = (None, holder);
                continue;
            } else if !std::mem::replace(&mut is_told, true) {
                let (output, seconds) = (text::path(&self.output.path()), EXPIRES_AFTER.as_secs());
                log::info!(
                    "another run{described} has claimed {output}; if it was killed, its claim ends in {seconds} s"
                );
            }
            thread::sleep(LOOK_AFTER);
        }
    }

    /// Fails on a server that ignores the conditions of a write, where any number of runs would get the lease at once.
    fn check_conditions(&self, lock: Object) -> Result<()> {
        let never_was = Object { etag: format!("\"{:032}\"", 0), ..lock };
        if !self.write(0, Condition::Absent)? && !self.write(0, Condition::Unchanged(&never_was))? {
            return Ok(());
        }
        self.location().delete().cannot("remove", &self.location().path())?;
        Err(Error::failed(format!(
            "cannot write to {}: the server ignores conditional writes, so nothing would keep two runs apart",
            text::path(&self.output.path())
        ))
        .help("use a server that honours If-None-Match and If-Match, or write to a disk and copy the result"))
    }

    /// Renews the lease, and tells whether this run still has it.
    pub fn is_held(&self) -> Result<bool> {
        let mut renewed = self.renewed.lock().unwrap_or_else(PoisonError::into_inner);
        let mut oldest = RENEW_AFTER;
        while renewed.and_then(|renewed| renewed.elapsed().ok()).is_none_or(|age| age >= oldest) {
            let started = SystemTime::now();
            match self.read()? {
                // Another process of this run may renew it at the same moment.
                Some((object, Some(lock))) if lock.holder == self.holder => {
                    *renewed =
                        self.write(lock.renewals + 1, Condition::Unchanged(&object))?.then_some(started);
                    oldest = SLOWEST_RENEWAL;
                }
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Fails unless this run has the lease. It comes before each request that changes what a reader sees.
    pub fn check(&self) -> Result<()> {
        let lost = || {
            format!(
                "another run has taken over {}, since this one was silent for too long",
                text::path(&self.output.path())
            )
        };
        if self.is_held()? { Ok(()) } else { Err(Error::failed(lost())) }
    }

    /// Renews the lease for as long as this run has it.
    pub fn keep(&self) {
        loop {
            thread::sleep(RENEW_AFTER);
            if let Ok(false) = self.is_held() {
                return;
            }
        }
    }

    /// Deletes an object of the output, unless another run has taken over.
    pub fn delete(&self, location: &Location) -> Result<()> {
        self.check()?;
        location.delete().cannot("remove", &location.path())
    }

    pub fn release(&self) -> Result<()> {
        self.delete(&self.location())
    }
}
