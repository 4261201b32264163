//! Makes a run's files a whole dataset: with its manifest, and with what stays of an earlier result. That is
//! linked into the run's own folder, so the earlier result is untouched until one rename replaces it.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use partita_job::{Output, OutputFormat, StoredColumn, TableLayout};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use partita_sdk::Type;
use partita_store::{Batch, Contents, FinishedFile, FinishedFiles, Manifest};
use partita_table::DataType;

use super::Earlier;
use super::rewrite::{self, OldFile, OldSeries};
use crate::report::{Changes, Totals};

/// How a run's rows join an earlier result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Addition {
    /// Beside all its rows, except those of an earlier batch with this name.
    Append(Option<String>),
    /// In place of the folders that the run writes.
    ReplacePartitions,
}

/// A run's finished files, and what is known of them.
pub struct Merge<'a> {
    pub output: &'a Output,
    pub files: &'a FinishedFiles,
    pub columns: &'a [StoredColumn],
    pub totals: &'a Totals,
    pub layout: &'a TableLayout,
    pub addition: Option<&'a Addition>,
    /// How many threads may rewrite files.
    pub threads: usize,
}

impl Merge<'_> {
    fn batch(&self) -> Batch {
        let name = if let Some(Addition::Append(name)) = self.addition { name.clone() } else { None };
        let (count, seen) = (self.totals.records_out(), &self.totals.dataset);
        let digest = Some(if seen.lacks_hashes {
            count.to_string()
        } else {
            format!("{count}:{:016x}", seen.hash_sum)
        });
        Batch { number: 0, name, digest, file_hash: None, roll: self.output.roll }
    }

    /// Makes the run's files a result of their own.
    pub fn alone(&self) -> Result<()> {
        Manifest::new(self.output, self.columns.into(), vec![self.batch()])
            .with_layout(Some(self.layout.clone()))
            .write(self.files.root())
    }

    /// Adds what stays of `earlier` to the run's files.
    pub fn with(&self, earlier: &Earlier) -> Result<Changes> {
        let mut batch = self.batch();
        let replaced =
            earlier.manifest.batches.iter().find(|old| old.name.is_some() && old.name == batch.name);
        let replaced = replaced.map(|old| old.number);
        let mut batches = earlier.manifest.batches.clone();
        batches.retain(|old| Some(old.number) != replaced);
        self.check_repeat(earlier, &mut batch, &mut batches)?;
        let is_replaced = |folder: &Path| {
            self.addition == Some(&Addition::ReplacePartitions)
                && !folder.as_os_str().is_empty()
                && self.files.root().join(folder).exists()
        };
        // Linking makes folders, so what goes is decided before anything is linked.
        let (mut staying, mut replaced_folders) = (BTreeSet::new(), BTreeSet::new());
        earlier.files.for_each_folder(&mut |folder, files| {
            if !files.is_empty() && is_replaced(folder) {
                replaced_folders.insert(folder.to_owned());
            } else {
                staying
                    .extend(files.iter().map(FinishedFile::batch).filter(|number| Some(*number) != replaced));
            }
            Ok(())
        })?;
        batch.number = replaced.unwrap_or_else(|| staying.last().map_or(0, |last| last + 1));
        // Spark would take the number of the batch for that of a bucket.
        let is_bucket = batch.number > 0 && self.layout.partitioner == "std.spark";
        self.files.for_each_folder(&mut |_, files| {
            files.iter().try_for_each(|file| file.move_to_batch(batch.number, is_bucket))
        })?;

        let (mut changes, mut outdated) =
            (Changes { rows_added: self.totals.records_out(), ..Changes::default() }, Vec::new());
        let needs_rewriting = self.changes_files(&earlier.manifest);
        earlier.files.for_each_folder(&mut |folder, files| {
            let (target, mut parts) = (self.files.root().join(folder), Vec::new());
            for file in files {
                let is_part = matches!(file.contents, Contents::Part(_));
                if replaced_folders.contains(folder) || Some(file.batch()) == replaced {
                    changes.rows_removed +=
                        if is_part { OldFile::count_rows(&file.path, &earlier.manifest)? } else { 0 };
                    continue;
                }
                fs::create_dir_all(&target).cannot("create", &target)?;
                if is_part && needs_rewriting {
                    parts.push(file.path.clone());
                } else {
                    link(&file.path, &target)?;
                }
            }
            changes.files_rewritten += parts.len() as u64;
            outdated.extend(OldSeries::of(parts, &target, &earlier.manifest));
            Ok(())
        })?;
        rewrite::update(&outdated, &earlier.manifest, self.output, self.columns, self.threads)?;

        batches.retain(|old| staying.contains(&old.number));
        batches.push(batch);
        if needs_rewriting || !replaced_folders.is_empty() {
            batches.iter_mut().for_each(|batch| batch.file_hash = None);
        }
        batches.sort_by_key(|batch| batch.number);
        // A run that has had no columns knows less than the result does.
        let layout = earlier
            .manifest
            .layout
            .as_ref()
            .map(|stored| if self.totals.records_out() == 0 { stored } else { self.layout });
        Manifest::new(self.output, self.columns.into(), batches)
            .with_layout(layout.cloned())
            .write(self.files.root())?;
        Ok(changes)
    }

    /// Refuses to append rows that an earlier run has added, unless the batch has a name of its own.
    fn check_repeat(&self, earlier: &Earlier, batch: &mut Batch, others: &mut [Batch]) -> Result<()> {
        if self.addition == Some(&Addition::ReplacePartitions) || self.totals.records_out() == 0 {
            return Ok(());
        }
        let mut is_repeat = false;
        for old in others {
            is_repeat = is_repeat || self.has_same_rows(earlier, batch, old)?;
        }
        let message =
            format!("an earlier run has added these same rows to {}", text::path(&self.output.path));
        match (is_repeat, &batch.name) {
            (true, None) => Err(Error::failed(message)
                .help("nothing was changed; to have them twice, name this run with --batch NAME")),
            (true, Some(_)) => {
                log::warn!("{message}, which now has them twice");
                Ok(())
            }
            (false, _) => Ok(()),
        }
    }

    /// Whether two batches have the same rows. Their files are read only if their digests do not tell.
    fn has_same_rows(&self, earlier: &Earlier, new: &mut Batch, old: &mut Batch) -> Result<bool> {
        match [&new.digest, &old.digest]
            .map(|digest| digest.as_deref().map(|digest| Vec::from_iter(digest.split(':'))))
        {
            [Some(new), Some(old)] if new[0] != old[0] || new.len() > 1 && old.len() > 1 => {
                return Ok(new == old);
            }
            _ => {}
        }
        let manifest = Manifest::new(self.output, self.columns.into(), Vec::new());
        for (batch, files) in [(&mut *new, self.files), (&mut *old, &earlier.files)] {
            if batch.file_hash.is_none() {
                batch.file_hash = Some(format!("{:016x}", hash_sum(files, batch.number, &manifest)?));
            }
        }
        Ok(new.file_hash == old.file_hash)
    }

    /// Whether the earlier files must be written again, so that all files have one schema.
    fn changes_files(&self, earlier: &Manifest) -> bool {
        let is_in_files = |column: &StoredColumn| {
            self.output.keep_partition_columns || !self.output.partition_by.contains(&column.name)
        };
        let json_kind = |column: &StoredColumn| {
            column
                .data_type
                .as_ref()
                .map(DataType::kind)
                .map(|kind| if matches!(kind, Type::Date | Type::Time) { Type::Text } else { kind })
        };
        let mut changes = self.output.changes_annotations;
        for (old, new) in earlier.columns.iter().zip(self.columns).filter(|(old, _)| is_in_files(old)) {
            changes |= match self.output.format {
                OutputFormat::Parquet | OutputFormat::Arrow => old.data_type != new.data_type,
                OutputFormat::Jsonl => json_kind(old) != json_kind(new) && json_kind(new) != Some(Type::Json),
                _ => false,
            };
            let takes_markers =
                |column: &StoredColumn| column.data_type.as_ref().is_some_and(DataType::takes_markers);
            if old.inferred.is_some_and(|inferred| inferred.has_markers())
                && takes_markers(old)
                && !takes_markers(new)
            {
                let name = text::excerpt(old.name.as_bytes());
                log::warn!(
                    "the column `{name}` is text from now on, but markers such as NA in its earlier rows stay null"
                );
            }
        }
        changes || !earlier.columns.is_empty() && earlier.columns.len() < self.columns.len()
    }
}

/// The sum of the hashes of the rows in one batch's files.
fn hash_sum(files: &FinishedFiles, batch: u32, manifest: &Manifest) -> Result<u64> {
    let mut sum = 0_u64;
    files.for_each_folder(&mut |folder, files| {
        for file in
            files.iter().filter(|file| matches!(file.contents, Contents::Part(_)) && file.batch() == batch)
        {
            sum = sum.wrapping_add(OldFile::hash_sum(&file.path, folder, manifest)?);
        }
        Ok(())
    })?;
    Ok(sum)
}

/// Gives a file a second name in `folder`, or copies it where the file system has no hard links.
fn link(file: &Path, folder: &Path) -> Result<()> {
    let target: PathBuf = folder.join(file.file_name().unwrap_or_default());
    match fs::hard_link(file, &target) {
        Err(cause)
            if matches!(cause.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported) =>
        {
            fs::copy(file, &target).map(drop).cannot("copy", file)
        }
        linked => linked.cannot("link", file),
    }
}
