//! Makes a run's files a whole dataset: with its manifest, and with what stays of an earlier result. That is
//! linked into the run's own folder, so the earlier result is untouched until one rename replaces it.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use partita_job::{Output, OutputFormat, StoredColumn, TableLayout};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use partita_sdk::Type;
use partita_store::commit::Committer;
use partita_store::{Batch, FinishedFile, FinishedFiles, Manifest, hive};
use partita_table::DataType;

use super::rewrite::{self, OldFile, OldSequence};
use super::{Earlier, batches};
use crate::report::{Changes, Totals};

/// Larger batches seldom have just as many rows as one another, and take long to read back.
const SMALL_BATCH_ROWS: u64 = 20_000;

/// How a run's rows join an earlier result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Addition {
    /// Beside all its rows, except those of an earlier batch with this name.
    Append(Option<String>),
    /// In place of the folders that the run writes.
    ReplacePartitions,
    /// In place of its rows that have the same values in these columns.
    Upsert(Vec<String>),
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
    pub committer: &'a dyn Committer,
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
        Batch {
            name,
            digest,
            sorted_by: self.output.sorted_by.clone(),
            roll: self.output.roll,
            ..Batch::default()
        }
    }

    /// The run's batch, with what a Delta table must know of it so that a later append need not look for its files.
    fn counted_batch(&self) -> Result<Batch> {
        let mut batch = self.batch();
        if self.output.is_delta {
            batch.files = Some(batches::file_counts(self.files)?.values().sum());
            if self.totals.records_out() <= SMALL_BATCH_ROWS {
                let manifest = Manifest::new(self.output, self.columns.into(), Vec::new());
                batch.file_hash = Some(batches::file_hash(self.files, 0, &manifest)?);
            }
        }
        Ok(batch)
    }

    /// Makes the run's files a result of their own.
    pub fn alone(&self) -> Result<()> {
        let mut manifest = Manifest::new(self.output, self.columns.into(), vec![self.counted_batch()?]);
        manifest.layout = Some(manifest.note_types(self.layout));
        manifest.write(self.files.root())
    }

    /// Adds what stays of `earlier` to the run's files. It gives `None` if that has their rows already, and is to stay as it is.
    pub fn with(&self, earlier: &Earlier) -> Result<Option<Changes>> {
        let (stored, mut batch) = (&earlier.manifest, self.counted_batch()?);
        let mut manifest = Manifest::new(self.output, self.columns.into(), stored.batches.clone());
        let replaced = stored.batches.iter().position(|old| old.name.is_some() && old.name == batch.name);
        let mut replaced = replaced.map(|index| manifest.batches.remove(index));
        if let Some(old) = replaced.as_mut().filter(|old| old.is_compacted) {
            return if !old.is_lost && self.has_same_rows(earlier, &mut batch, old)? == Some(true) {
                Ok(None)
            } else {
                Err(self.compacted(old))
            };
        }
        self.check_repeat(earlier, &mut batch, &mut manifest.batches)?;
        let needs_rewriting = self.changes_files(stored);
        if needs_rewriting {
            self.committer.show_files()?;
        }
        let outgoing = self.outgoing(earlier, replaced.map(|old| old.number))?;
        batch.number = self.number_files(earlier, &outgoing)?;

        let mut changes = Changes {
            rows_added: self.totals.records_out(),
            ..Changes::of_columns(&stored.columns, self.columns)
        };
        for file in outgoing.iter().filter(|file| file.is_part()) {
            changes.rows_removed += OldFile::count_rows(&file.path, stored)?;
        }
        let (gone, mut outdated) =
            (HashSet::<_>::from_iter(outgoing.iter().map(|file| &file.path)), BTreeMap::<_, Vec<_>>::new());
        earlier.link_into(self.files.root(), |folder, file| {
            let is_outdated = needs_rewriting && file.is_part() && !gone.contains(&file.path);
            if is_outdated {
                outdated.entry(self.files.root().join(folder)).or_default().push(file.path.clone());
                changes.files_rewritten += 1;
            }
            !is_outdated && !gone.contains(&file.path)
        })?;
        outdated.keys().try_for_each(|folder| fs::create_dir_all(folder).cannot("create", folder))?;
        let outdated = outdated
            .into_iter()
            .flat_map(|(folder, parts)| OldSequence::of(parts, &folder, stored, batch.number));
        rewrite::update(&Vec::from_iter(outdated), stored, self.output, self.columns, self.threads)?;

        let has_new_columns = !changes.columns_added.is_empty() || !changes.columns_widened.is_empty();
        let has_lost_folders = self.addition == Some(&Addition::ReplacePartitions) && !outgoing.is_empty();
        for old in &mut manifest.batches {
            old.file_hash.take_if(|_| has_new_columns || has_lost_folders && !old.is_compacted);
        }
        manifest.batches.retain(|old| old.number != batch.number);
        (manifest.is_adopted, manifest.next_number) =
            (stored.is_adopted, stored.unused_number().max(batch.number + 1));
        if earlier.is_shown {
            batches::recount(&mut manifest, self.files, self.output.is_delta)?;
        }
        manifest.batches.push(batch);
        manifest.batches.sort_by_key(|batch| batch.number);
        manifest.input_types.clone_from(&stored.input_types);
        let layout = manifest.note_types(self.layout);
        manifest.layout = match &stored.layout {
            // A run that has had no columns knows less than the result does.
            Some(stored) if self.totals.records_out() == 0 => Some(stored.clone()),
            Some(_) => Some(layout),
            None => (stored.batches.is_empty() && layout.reducers < 2).then_some(layout),
        };
        manifest.write(self.files.root())?;
        Ok(Some(changes))
    }

    /// The earlier files that the run's own replace: those of the batch with this number, or those in the run's folders.
    fn outgoing(&self, earlier: &Earlier, replaced: Option<u32>) -> Result<Vec<FinishedFile>> {
        let (mut folders, mut outgoing) = (HashSet::new(), Vec::new());
        if self.addition == Some(&Addition::ReplacePartitions) {
            self.files.for_each_folder(&mut |folder, _| {
                folders.extend(folder.file_name().map(|_| hive::values(folder)));
                Ok(())
            })?;
        }
        if replaced.is_some() || !folders.is_empty() {
            earlier.files.for_each_folder(&mut |folder, files| {
                let is_replaced = folders.contains(&hive::values(folder));
                outgoing.extend(
                    files
                        .iter()
                        .filter(|file| is_replaced || replaced.is_some() && file.batch() == replaced)
                        .cloned(),
                );
                Ok(())
            })?;
        }
        Ok(outgoing)
    }

    /// Moves the run's files to a batch, and gives its number. That is a new one, unless they are the very files that are `outgoing`:
    /// a reader who has listed those must not find other rows under their names.
    fn number_files(&self, earlier: &Earlier, outgoing: &[FinishedFile]) -> Result<u32> {
        // Spark would take the number of the batch for that of a bucket.
        let name = |file: &FinishedFile, number| {
            file.name_in_batch(number, number > 0 && self.layout.partitioner == "std.spark")
        };
        let renamed = |folder: &Path, file: &FinishedFile, number| {
            earlier.files.root().join(folder).join(name(file, number))
        };
        let is_whole = |number: &u32| {
            let parts = outgoing.iter().filter(|file| file.is_part()).count() as u64;
            batches::file_counts(&earlier.files).is_ok_and(|counts| counts.get(number) == Some(&parts))
        };
        let repeated = if self.output.is_delta {
            None
        } else {
            batches::repeated_number(self.files, outgoing, renamed)?
        };
        let number = repeated.filter(is_whole).unwrap_or(earlier.manifest.unused_number());
        self.files.for_each_folder(&mut |_, files| {
            let rename = |file: &FinishedFile| {
                fs::rename(&file.path, file.path.with_file_name(name(file, number)))
                    .cannot("rename", &file.path)
            };
            files.iter().try_for_each(rename)
        })?;
        Ok(number)
    }

    fn compacted(&self, batch: &Batch) -> Error {
        let (name, table) = (
            text::excerpt(batch.name.as_deref().unwrap_or_default().as_bytes()),
            text::path(&self.output.path),
        );
        if batch.is_lost {
            return Error::failed(format!("another program has moved or removed rows of the batch `{name}` of {table}, so it cannot be replaced"))
                .help("nothing was changed; if its rows are gone, give these another --batch, and else pass --upsert KEY");
        }
        Error::failed(format!("the batch `{name}` of {table} has been compacted, so other rows cannot take its place"))
            .help("nothing was changed; correct its rows with --upsert KEY in place of --append and --batch, or remove them with `partita delete`")
    }

    /// Refuses to append rows that an earlier run has added, unless the batch has a name of its own.
    fn check_repeat(&self, earlier: &Earlier, batch: &mut Batch, others: &mut [Batch]) -> Result<()> {
        if !matches!(self.addition, Some(Addition::Append(_))) || self.totals.records_out() == 0 {
            return Ok(());
        }
        let mut is_repeat = Some(false);
        for old in others {
            if is_repeat != Some(true) {
                is_repeat = self
                    .has_same_rows(earlier, batch, old)?
                    .and_then(|own| if own { Some(true) } else { is_repeat });
            }
        }
        let table = text::path(&self.output.path);
        match (is_repeat, &batch.name) {
            (Some(true), None) => Err(Error::failed(format!("an earlier run has added these same rows to {table}"))
                .help("nothing was changed; to have them twice, name this run with --batch NAME")),
            (None, None) => Err(Error::failed(format!("an earlier run has added just as many rows to {table}, which can no longer be compared with these"))
                .help("nothing was changed; if these are other rows, name this run with --batch NAME")),
            (Some(true), Some(_)) => {
                log::warn!("an earlier run has added these same rows to {table}, which now has them twice unless they were deleted");
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Whether two batches have the same rows, unless that can no longer be told. Their files are read only if their digests do not tell.
    fn has_same_rows(&self, earlier: &Earlier, new: &mut Batch, old: &mut Batch) -> Result<Option<bool>> {
        if let Some(answer) = batches::have_same_digest(new, old) {
            return Ok(Some(answer));
        } else if old.is_compacted && old.file_hash.is_none() {
            return Ok(old.digest.is_none().then_some(false));
        } else if old.file_hash.is_none() {
            self.committer.show_files()?;
        }
        let manifest = Manifest::new(self.output, self.columns.into(), Vec::new());
        for (batch, files) in [(&mut *new, self.files), (&mut *old, &earlier.files)] {
            if batch.file_hash.is_none() {
                batch.file_hash = Some(batches::file_hash(files, batch.number, &manifest)?);
            }
        }
        Ok(Some(new.file_hash == old.file_hash))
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
                _ if self.output.is_delta => old
                    .data_type
                    .as_ref()
                    .zip(new.data_type.as_ref())
                    .is_some_and(|(old, new)| !partita_delta::is_same_type(old, new)),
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
        // Delta's readers fill in a column that a file lacks.
        changes
            || !self.output.is_delta
                && !earlier.columns.is_empty()
                && earlier.columns.len() < self.columns.len()
    }
}
