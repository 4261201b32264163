//! Names the checks and their outcomes. The doc comments on [`Check`]'s variants are the text of `--help`.

use std::fmt;

use clap::ValueEnum;
use partita_abi::instance_flag::{FOLD, IGNORES_VALUE, STATELESS};
use partita_loader::Role;
use partita_runtime::error::Error;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    /// The library loads, and its tables are well formed
    Abi,
    /// A Rust plugin was built with the same structs as the host
    Layout,
    /// Instances can be made and destroyed, and all declare the same
    Setup,
    /// A partitioner's answers are legal for many reducer counts
    Range,
    /// Every instance gives the same result, also on two threads at once
    AcrossInstances,
    /// A component of typed columns gives the same result however rows are batched
    Batching,
    /// Every process gives the same result
    AcrossProcesses,
    /// Empty, huge and non-UTF-8 records crash no mapper
    OddRecords,
    /// Absent, empty, huge and non-UTF-8 keys crash nothing
    OddKeys,
    /// Nor do such values
    OddValues,
    /// A partitioner that says it ignores values does
    IgnoresValue,
    /// A reducer that says it keeps no state keeps none
    Stateless,
    /// A fold gives one result however its values are grouped
    Fold,
    /// Measures how evenly a partitioner spreads the sample
    Balance,
    /// Measures nanoseconds per record
    Speed,
}

impl Check {
    /// Whether this check runs after the setup of a component of typed columns with this role.
    pub fn applies_to_batches(self, role: Role) -> bool {
        matches!(self, Self::Batching | Self::AcrossInstances)
            || self == Self::Range && role == Role::Partitioner
    }

    /// Whether this check runs for a component of records with this role and these instance flags.
    pub fn applies(self, role: Role, flags: u32) -> bool {
        match self {
            Self::Abi | Self::Layout | Self::Setup | Self::Batching => false,
            Self::AcrossInstances | Self::AcrossProcesses | Self::Speed => true,
            Self::Range | Self::Balance => role == Role::Partitioner,
            Self::OddRecords => role == Role::Mapper,
            Self::OddKeys | Self::OddValues => role != Role::Mapper,
            Self::IgnoresValue => flags & IGNORES_VALUE != 0,
            Self::Stateless => flags & STATELESS != 0,
            Self::Fold => flags & FOLD != 0,
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no check is hidden").get_name())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    /// It gave figures, which are neither right nor wrong.
    Measured,
    /// It could exercise nothing.
    Skipped,
    /// The plugin broke the contract, or ran out of time.
    Failed,
    /// The plugin panicked, or took its process down.
    Crashed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub detail: String,
}

/// The result of one part of a check. An `Err` ends the check early, with that outcome.
pub type Step<T> = Result<T, Outcome>;

impl Status {
    /// Makes an outcome with this status. The detail is put on one line.
    pub fn because(self, detail: impl Into<String>) -> Outcome {
        Outcome { status: self, detail: detail.into().replace('\n', " ") }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Crashed)
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        let status = match error.kind {
            partita_runtime::error::Kind::Usage => Status::Skipped,
            _ if error.message.contains(": panicked") => Status::Crashed,
            _ => Status::Failed,
        };
        status.because(&error.message)
    }
}
