//! What an attempt at a task says of itself.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::report::Totals;

/// Which side of the shuffle a task is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
pub enum Side {
    Map,
    Reduce,
}

/// One attempt at one task. It displays as the name of its folder.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, clap::Args)]
pub struct Attempt {
    /// The task's side
    pub side: Side,
    /// Its number on that side
    pub task: u32,
    /// Spark's number for this attempt, unique in the application
    pub number: u64,
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = if self.side == Side::Map { "map" } else { "reduce" };
        write!(f, "{side}-{}-{}", self.task, self.number)
    }
}

/// How an attempt ended.
#[derive(Debug, Serialize, Deserialize)]
pub struct AttemptReport {
    pub attempt: Attempt,
    pub outcome: Result<TaskTotals>,
}

/// What an attempt did.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TaskTotals {
    pub totals: Totals,
    /// The bytes of the pieces that it sent, or was sent.
    pub shuffled: u64,
    /// The receipts of the map attempts that reached it through the shuffle. They travel with the
    /// records, and so belong to the attempts that Spark kept.
    pub carried: Vec<AttemptReport>,
}
