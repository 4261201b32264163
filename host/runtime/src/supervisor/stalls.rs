//! Notices a call into a plugin that does not return. It only warns, since the plugin may just be slow.

use std::time::{Duration, Instant};

use super::TICK;
use crate::error::Error;
use crate::monitor::{ActiveCall, monitor};

/// How long a call may make no progress before a warning names it.
const WARN_AFTER: Duration = Duration::from_secs(5);
/// How long a call must have made no progress for an interruption's message to name it.
const MENTION_AFTER: Duration = Duration::from_millis(500);

pub(super) struct StallDetector {
    looked_at: Instant,
    /// Each call under way, and how long it has made no progress.
    calls: Vec<(ActiveCall, Duration)>,
}

impl StallDetector {
    pub fn new() -> Self {
        Self { looked_at: Instant::now(), calls: Vec::new() }
    }

    /// Compares the monitor with the last look. It warns of one stuck call at a time.
    pub fn watch(&mut self) {
        // A longer gap means that the run was suspended, and the plugin with it.
        let passed = std::mem::replace(&mut self.looked_at, Instant::now()).elapsed().min(2 * TICK);
        let mut warned = self.longest(WARN_AFTER).is_some();
        let earlier = std::mem::take(&mut self.calls);
        for call in monitor().active_calls() {
            let same = earlier.iter().find(|(before, _)| *before == call);
            let stalled = same.map_or(Duration::ZERO, |(_, stalled)| *stalled + passed);
            if stalled >= WARN_AFTER && !std::mem::replace(&mut warned, true) {
                log::warn!(
                    "{} has been stuck {} for {WARN_AFTER:?}; Ctrl-C stops the run",
                    call.label,
                    call.target
                );
            }
            self.calls.push((call, stalled));
        }
    }

    /// Adds the longest-stuck call to an interruption's message, since that is probably why the user gave
    /// up.
    pub fn explain(&self, interruption: Error) -> Error {
        match self.longest(MENTION_AFTER) {
            Some(call) => Error::new(
                interruption.kind,
                format!("{interruption} while {} was stuck {}", call.label, call.target),
            ),
            None => interruption,
        }
    }

    fn longest(&self, at_least: Duration) -> Option<&ActiveCall> {
        let (call, stalled) = self.calls.iter().max_by_key(|(_, stalled)| stalled)?;
        (*stalled >= at_least).then_some(call)
    }
}
