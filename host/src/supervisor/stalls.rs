//! Notices a call into a plugin that does not return.

use std::time::{Duration, Instant};

use super::TICK;
use crate::error::Error;
use crate::monitor::{ActiveCall, monitor};

/// How long a call may make no headway before a warning names it.
const WARN_AFTER: Duration = Duration::from_secs(5);
/// How long before an interruption mentions it.
const MENTION_AFTER: Duration = Duration::from_millis(500);

pub(super) struct Stalls {
    looked_at: Instant,
    /// Each call under way, and how long it has stood still.
    calls: Vec<(ActiveCall, Duration)>,
}

impl Stalls {
    pub fn new() -> Self {
        Self { looked_at: Instant::now(), calls: Vec::new() }
    }

    pub fn watch(&mut self) {
        // A longer gap means that the run was suspended, and the plugin with it.
        let passed = std::mem::replace(&mut self.looked_at, Instant::now()).elapsed().min(2 * TICK);
        let mut warned = self.longest(WARN_AFTER).is_some();
        let earlier = std::mem::take(&mut self.calls);
        for seen in monitor().active_calls() {
            let same = earlier.iter().find(|(before, _)| *before == seen);
            let still = same.map_or(Duration::ZERO, |(_, still)| *still + passed);
            if still >= WARN_AFTER && !std::mem::replace(&mut warned, true) {
                log::warn!(
                    "{} has been stuck {} for {WARN_AFTER:?}; Ctrl-C stops the run",
                    seen.label,
                    seen.target
                );
            }
            self.calls.push((seen, still));
        }
    }

    /// Adds to an interruption the call that the user was probably tired of.
    pub fn explain(&self, interruption: Error) -> Error {
        match self.longest(MENTION_AFTER) {
            Some(seen) => Error::new(
                interruption.kind,
                format!("{interruption} while {} was stuck {}", seen.label, seen.target),
            ),
            None => interruption,
        }
    }

    fn longest(&self, at_least: Duration) -> Option<&ActiveCall> {
        let (seen, still) = self.calls.iter().max_by_key(|(_, still)| still)?;
        (*still >= at_least).then_some(seen)
    }
}
