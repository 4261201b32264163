//! The figures of a run. Each thread or task counts its own, and they are added up in any order.

use std::collections::{BTreeMap, BTreeSet};

use partita_loader::Guess;
use partita_runtime::error::{Error, Result};
use partita_std::Stray;
use serde::{Deserialize, Serialize};

use super::{DatasetTotals, PartitionSize};

/// What the engine counted, in a whole run or in one part of it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    /// Bytes of decompressed, decoded input.
    pub bytes_in: u64,
    /// Records handed to mappers, rejected ones included.
    pub records_in: u64,
    /// Files that were not opened and row groups that were not read, since `where` ruled them out.
    pub files_skipped: u64,
    pub row_groups_skipped: u64,
    /// The rows of other row groups whose pages were not read.
    pub rows_skipped: u64,
    /// Records that mappers rejected, for each input.
    pub rejected: Vec<u64>,
    /// Records that mappers emitted, named outputs aside.
    pub records_mapped: u64,
    /// Records written to named outputs.
    pub records_named: u64,
    /// Sorted runs written to disk, those of merge passes included.
    pub spills: u64,
    /// The size of all spills.
    pub spilled_bytes: u64,
    /// Passes that merged runs into fewer runs before the reducers could read them.
    pub merge_passes: u64,
    /// Plugins' counters, as `PLUGIN.NAME`.
    pub counters: BTreeMap<String, i64>,
    /// The columns of text that were taken for numbers or times, where that has mattered.
    pub taken_for_values: BTreeSet<String>,
    /// The columns that were taken so, and have had words. A column among both contradicts its first rows.
    pub with_words: BTreeSet<String>,
    /// The first stray of each column that has had one.
    pub strays: BTreeMap<String, Stray>,
    /// What is to be said of the columns that have stayed text, once the run has ended.
    pub warnings: Vec<String>,
    /// The types that plugins have got columns of text as.
    pub guesses: BTreeMap<String, Guess>,
    /// What each partition wrote; in a map-only job, each split.
    pub partitions: BTreeMap<u32, PartitionSize>,
    /// What the rows of a dataset have shown.
    pub dataset: DatasetTotals,
}

impl Totals {
    /// Adds the figures of another part of the same run.
    pub fn add(&mut self, other: Totals) {
        self.bytes_in += other.bytes_in;
        self.records_in += other.records_in;
        self.files_skipped += other.files_skipped;
        self.row_groups_skipped += other.row_groups_skipped;
        self.rows_skipped += other.rows_skipped;
        self.rejected.resize(self.rejected.len().max(other.rejected.len()), 0);
        for (ours, theirs) in self.rejected.iter_mut().zip(other.rejected) {
            *ours += theirs;
        }
        self.records_mapped += other.records_mapped;
        self.records_named += other.records_named;
        self.spills += other.spills;
        self.spilled_bytes += other.spilled_bytes;
        self.merge_passes = self.merge_passes.max(other.merge_passes);
        for (name, amount) in other.counters {
            let counter = self.counters.entry(name).or_default();
            *counter = counter.wrapping_add(amount);
        }
        self.taken_for_values.extend(other.taken_for_values);
        self.with_words.extend(other.with_words);
        other.strays.into_values().for_each(|stray| self.add_stray(stray));
        other.guesses.iter().for_each(|(name, guess)| guess.add_to(name, &mut self.guesses));
        for (partition, size) in other.partitions {
            self.partitions.entry(partition).or_default().add(size);
        }
        self.dataset.add(&other.dataset);
    }

    /// Keeps a stray, unless its column has had an earlier one.
    pub fn add_stray(&mut self, stray: Stray) {
        if self.strays.get(&stray.column).is_none_or(|known| stray < *known) {
            self.strays.insert(stray.column.clone(), stray);
        }
    }

    /// The figures of a run in which the `next` step has written this one's records again.
    pub fn followed_by(self, next: Totals) -> Self {
        Self {
            spills: self.spills + next.spills,
            spilled_bytes: self.spilled_bytes + next.spilled_bytes,
            merge_passes: self.merge_passes + next.merge_passes,
            partitions: next.partitions,
            dataset: next.dataset,
            ..self
        }
    }

    /// Fails if a plugin has got a column as another type than its rows have shown.
    pub fn check_guesses(&self) -> Result<()> {
        let wrong = self
            .guesses
            .iter()
            .filter_map(|(name, guess)| Some((name.clone(), guess.correction()?.to_string())));
        Some(Vec::from_iter(wrong))
            .filter(|wrong| !wrong.is_empty())
            .map_or(Ok(()), |wrong| Err(Error::wrong_types(wrong)))
    }

    /// Records written to part files.
    pub fn records_out(&self) -> u64 {
        self.partitions.values().map(|size| size.records).sum()
    }
}
