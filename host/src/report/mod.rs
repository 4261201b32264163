//! Counts what a run did, and shows it: as a summary for people, and as the JSON of `--report`.

mod changes;
mod chart;
mod dataset;
mod model;
mod size;
mod steps;
mod summary;

pub use changes::{Changes, InPlace};
pub use chart::Chart;
pub use dataset::{DatasetSizes, DatasetTotals, FolderSize, Spread};
pub use model::Totals;
pub use size::PartitionSize;
pub use steps::StepTotals;
pub use summary::Summary;

/// A count with its noun, as in "1 record" and "2,500 records".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}
