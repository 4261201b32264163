//! Names an attempt at a task, and describes how it ended. These types travel through Spark as JSON.

use std::fmt;

use partita_runtime::error::Result;
use serde::{Deserialize, Serialize};

use crate::report::Totals;

/// Whether a task maps or reduces.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
pub enum Phase {
    Map,
    Reduce,
}

/// One attempt at one task. It displays as the name of its folder.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, clap::Args)]
pub struct Attempt {
    /// The task's phase
    pub phase: Phase,
    /// Its number in that phase
    pub task: u32,
    /// Spark's number for this attempt, unique in the application
    pub number: u64,
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let phase = if self.phase == Phase::Map { "map" } else { "reduce" };
        write!(f, "{phase}-{}-{}", self.task, self.number)
    }
}

/// How an attempt ended. Every attempt writes one, and the driver forwards it to the submitting process.
#[derive(Debug, Serialize, Deserialize)]
pub struct AttemptReport {
    pub attempt: Attempt,
    pub outcome: Result<TaskTotals>,
    /// The end of what it has logged, if it shares no folder with the submitting process.
    pub log: String,
}

/// What a successful attempt counted.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TaskTotals {
    pub totals: Totals,
    /// The size of the pieces that a map task sent, or that a reduce task received.
    pub shuffled_bytes: u64,
    /// The reports of map attempts that reached this reduce task through the shuffle. They travel with the
    /// records, and so belong to the attempts that Spark kept.
    pub map_reports: Vec<AttemptReport>,
}
