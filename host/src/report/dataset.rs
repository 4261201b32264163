//! The figures of a dataset: what its rows were, and how large its folders and files are.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use bytesize::ByteSize;
use indicatif::HumanCount;
use partita_table::InferredType;
use partita_table::json::Shape;
use partita_table::untyped::FormatsSeen;
use serde::{Deserialize, Serialize};

use super::chart::bar;
use super::counted;

/// What the rows of a dataset have shown on their way in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DatasetTotals {
    /// What each column's fields have been.
    pub inferred: Vec<InferredType>,
    /// What the arrays and objects have been in each column of JSON that has any, by its index.
    pub shapes: BTreeMap<usize, Shape>,
    /// How each column of a key or of the folders has spelled its values.
    pub spellings: Vec<FormatsSeen>,
    /// The indexes of the columns of `partition_by` in which a marker was taken for a null, or text for a time.
    pub guessed_folders: BTreeSet<usize>,
    /// The indexes of the columns of text that sort the rows, and in which some field starts as a number or a time does.
    pub with_values: BTreeSet<usize>,
    /// The sum of the rows' hashes, which does not depend on their order.
    pub hash_sum: u64,
    /// Whether the rows were not hashed, since they were never whole as text.
    pub lacks_hashes: bool,
}

impl DatasetTotals {
    pub fn add(&mut self, other: &Self) {
        self.inferred.resize(self.inferred.len().max(other.inferred.len()), InferredType::default());
        self.inferred.iter_mut().zip(&other.inferred).for_each(|(ours, theirs)| *ours = ours.join(*theirs));
        self.spellings.resize(self.inferred.len(), FormatsSeen::default());
        self.spellings.iter_mut().zip(&other.spellings).for_each(|(ours, theirs)| *ours = ours.join(*theirs));
        other.shapes.iter().for_each(|(column, shape)| self.shapes.entry(*column).or_default().join(shape));
        self.guessed_folders.extend(&other.guessed_folders);
        self.with_values.extend(&other.with_values);
        self.hash_sum = self.hash_sum.wrapping_add(other.hash_sum);
        self.lacks_hashes |= other.lacks_hashes;
    }
}

/// The sizes on disk of some files or folders.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Spread {
    pub count: u64,
    pub bytes: u64,
    pub smallest: u64,
    pub median: u64,
    pub largest: u64,
}

impl Spread {
    pub fn of(mut sizes: Vec<u64>) -> Self {
        sizes.sort_unstable();
        let [smallest, median, largest] = [0, sizes.len() / 2, sizes.len().saturating_sub(1)]
            .map(|index| sizes.get(index).copied().unwrap_or(0));
        Self { count: sizes.len() as u64, bytes: sizes.iter().sum(), smallest, median, largest }
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", HumanCount(self.count), ByteSize(self.bytes))?;
        let [smallest, median, largest] = [self.smallest, self.median, self.largest].map(ByteSize);
        if self.count > 1 {
            write!(f, "; each from {smallest} to {largest} (median {median})")
        } else {
            Ok(())
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FolderSize {
    /// Its path from the result, printable.
    pub name: String,
    pub files: u64,
    pub bytes: u64,
}

/// The part files and folders of a whole dataset, with those of earlier runs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct DatasetSizes {
    pub files: Spread,
    pub folders: Spread,
    pub largest_folders: Vec<FolderSize>,
}

impl DatasetSizes {
    /// The summary's lines about the sizes.
    pub(super) fn write_lines(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  files     {}", self.files)?;
        if self.folders.count > 0 {
            writeln!(f, "  folders   {}", self.folders)?;
        }
        let (name, parts) =
            if self.folders.count > 0 { ("folder", self.folders) } else { ("file", self.files) };
        if parts.count > 1 && parts.bytes > 0 {
            let skew = parts.largest as f64 * parts.count as f64 / parts.bytes as f64;
            writeln!(f, "  skew      the largest {name} is {skew:.2} times the mean")?;
        }
        Ok(())
    }

    /// The chart of the largest folders.
    pub(super) fn write_chart(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width =
            self.largest_folders.iter().map(|folder| folder.name.chars().count()).max().unwrap_or(0).max(6);
        writeln!(f, "\n  {:width$} {:>6} {:>10} {:>6}", "folder", "files", "bytes", "share")?;
        for FolderSize { name, files, bytes } in &self.largest_folders {
            let (share, size) =
                (100.0 * *bytes as f64 / self.folders.bytes.max(1) as f64, ByteSize(*bytes).to_string());
            writeln!(
                f,
                "  {name:width$} {files:>6} {size:>10} {share:>5.1}% {}",
                bar(*bytes, self.folders.largest)
            )?;
        }
        match self.folders.count - self.largest_folders.len() as u64 {
            0 => Ok(()),
            more => writeln!(f, "  and {}", counted(more, "smaller folder")),
        }
    }
}
