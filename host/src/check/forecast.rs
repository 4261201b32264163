//! Scales a sample's counts up to the whole input, and warns of skew, rejects and illegal partitions.

use std::fmt;

use indicatif::HumanCount;
use partita_runtime::error::{Error, Result};
use serde::{Deserialize, Serialize};

use super::folders::FolderForecast;
use super::key_counts::KeyCount;
use crate::engine::Program;
use crate::report::{Chart, PartitionSize, counted};

/// A partition is skewed if it gets this many times the mean of the others.
const SKEW: f64 = 3.0;
/// Balancing is worth a note if the largest partition is this many times what it need be.
const NEEDLESS: f64 = 1.25;

/// The counts of a sample. It displays as the sizes to expect from the whole input.
#[derive(Default, Serialize, Deserialize)]
pub struct Forecast {
    /// The fraction of the input that the sample covers, up to 1.
    coverage: f64,
    /// How many rejects all inputs allow together.
    allowed_rejects: u64,
    pub read: u64,
    pub mapped: u64,
    pub rejected: u64,
    pub first_reject: Option<Error>,
    /// How many records the partitioner sent outside `0..reducers`.
    pub illegal: u64,
    pub first_illegal: Option<Error>,
    /// Why the reducer failed on the sample, if it did.
    pub reducer_error: Option<Error>,
    pub partitions: Vec<PartitionSize>,
    pub heaviest: Vec<KeyCount>,
    /// The most bytes of one key.
    pub most_key_bytes: u64,
    /// Whether the partitioner gives its partitions no meaning of their own, and does not look at the data.
    only_spreads: bool,
    pub folders: Option<FolderForecast>,
}

impl Forecast {
    pub fn new(program: &Program, coverage: f64) -> Self {
        Self {
            coverage,
            allowed_rejects: program
                .job
                .inputs
                .iter()
                .fold(0, |sum, input| input.max_bad_records.saturating_add(sum)),
            only_spreads: program.declared_partitions == 0 && program.sample_size == 0,
            partitions: vec![PartitionSize::default(); program.reducers as usize],
            ..Self::default()
        }
    }

    /// Warns of what looks wrong. Fails if the sample proves that a run would fail.
    pub fn verdict(self) -> Result<()> {
        if self.mapped == 0 {
            log::warn!("the mapper emitted no records for the sample");
        }
        self.warn_of_skew();
        self.folders.iter().for_each(FolderForecast::warn);
        if let Some(first) = &self.first_reject {
            let (rejected, expected) =
                (counted(self.rejected, "record"), HumanCount(self.scaled(self.rejected)));
            let (allowed, whole) = (HumanCount(self.allowed_rejects), format!(", about {expected} in all"));
            let whole = if self.coverage < 1.0 { &whole } else { "" };
            log::warn!(
                "the mapper rejected {rejected} of the sample{whole}; max_bad_records allows {allowed}"
            );
            if self.rejected <= self.allowed_rejects {
                log::warn!("the first: {first}");
            }
        }
        if self.illegal > 0 {
            log::warn!(
                "an illegal partition was chosen for {} of the sample",
                counted(self.illegal, "record")
            );
        }
        let too_many_rejects = self.first_reject.filter(|_| self.rejected > self.allowed_rejects);
        if self.reducer_error.is_some() && self.coverage < 1.0 {
            log::warn!("the reducer has seen only the sample's values of each key");
        }
        self.first_illegal.or(too_many_rejects).or(self.reducer_error).map_or(Ok(()), Err)
    }

    fn warn_of_skew(&self) {
        let Some((partition, largest)) =
            self.partitions.iter().enumerate().max_by_key(|(_, size)| size.bytes)
        else {
            return;
        };
        let total: u64 = self.partitions.iter().map(|size| size.bytes).sum();
        let count = self.partitions.len() as f64;
        let mean_of_others = (total - largest.bytes) as f64 / (count - 1.0).max(1.0);
        // Chance alone makes few records uneven, so the excess must be six standard deviations.
        let (even, weight) = (self.mapped as f64 / count, largest.bytes as f64 / total.max(1) as f64);
        let beyond_chance = weight * self.mapped as f64 > even + 6.0 * (even.sqrt() + 1.0);
        let (share, least) =
            (percent(largest.bytes, total), percent(self.most_key_bytes, total).max(100.0 / count));
        let balancing = (share > NEEDLESS * least)
            .then(|| format!("the partitioner std.balanced would bring that down to about {least:.1}%"));
        if !beyond_chance {
            return;
        } else if largest.bytes as f64 <= SKEW * mean_of_others {
            if let Some(advice) = balancing.filter(|_| self.only_spreads) {
                log::info!("partition {partition} gets {share:.1}% of the bytes; {advice}");
            }
            return;
        }
        let dominant = |count: &&KeyCount| {
            count.partition == Some(partition as i64) && count.records * 2 > largest.records
        };
        let advice = match (self.heaviest.iter().find(dominant), balancing) {
            (_, Some(advice)) => advice,
            (Some(KeyCount { key, .. }), None) => {
                format!("most of it has one key, {key}, so only a finer key can divide it")
            }
            (None, None) => "only a finer key can divide it".into(),
        };
        let even = 100.0 / count;
        log::warn!(
            "skew: partition {partition} gets {share:.1}% of the bytes, and an even share is {even:.1}%; {advice}"
        );
    }

    fn scaled(&self, count: u64) -> u64 {
        (count as f64 / self.coverage).round() as u64
    }
}

fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (read, mapped) = (counted(self.read, "record"), HumanCount(self.mapped));
        if self.coverage < 1.0 {
            writeln!(
                f,
                "Sampled {read}, {:.2}% of the input; the mapper emitted {mapped}.",
                100.0 * self.coverage
            )?;
        } else {
            writeln!(f, "Read the whole input, {read}; the mapper emitted {mapped}.")?;
        }
        self.folders.iter().try_for_each(|folders| folders.fmt(f))?;
        if self.folders.is_some() && self.partitions.len() < 2 {
            return Ok(());
        } else if self.partitions.is_empty() {
            return writeln!(f, "With 0 reducers, there are no partitions.");
        }
        if self.reducer_error.is_none() {
            writeln!(f, "The reducer took them.")?;
        }
        let scale = |size: &PartitionSize| PartitionSize {
            records: self.scaled(size.records),
            bytes: self.scaled(size.bytes),
        };
        let expected: Vec<_> = self.partitions.iter().map(scale).collect();
        write!(f, "\nExpected in each partition, before reducing:\n{}", Chart(&expected))?;
        if !self.heaviest.is_empty() {
            writeln!(f, "\nHeaviest keys:\n  {:>9} {:>14} {:>6} key", "partition", "records", "share")?;
        }
        for KeyCount { key, records, partition, .. } in &self.heaviest {
            let partition = partition.map_or("several".into(), |partition| partition.to_string());
            let (expected, share) =
                (HumanCount(self.scaled(*records)).to_string(), percent(*records, self.mapped));
            writeln!(f, "  {partition:>9} {expected:>14} {share:>5.1}% {key}")?;
        }
        Ok(())
    }
}
