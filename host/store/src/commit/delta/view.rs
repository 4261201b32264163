//! Shows a version of a Delta table as a plain result in a local folder, so that every change is written once.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use partita_delta::{Column, DataFile, Definition, Log, is_same_type};
use partita_job::{Output, OutputFormat, StoredColumn};
use partita_runtime::error::{IoContext, Result};
use partita_runtime::{disk, text};

use crate::delta_table::{self, TableFile};
use crate::names::SUCCESS;
use crate::objects::Placeholder;
use crate::{Manifest, hive};

/// The log's entries of the files that a view shows.
const ENTRIES: &str = "_entries";

pub struct View(pub PathBuf);

fn is_same(stored: &StoredColumn, Column { name, data_type, .. }: &Column) -> bool {
    stored.name == *name && stored.data_type.as_ref().is_some_and(|own| is_same_type(own, data_type))
}

impl View {
    /// Makes it, with the manifest and as yet no files. The log has the last word, since other programs change only that.
    pub fn begin(&self, table: &Path, definition: &Definition) -> Result<()> {
        let stored = definition
            .manifest
            .map(|number| Manifest::read_file(&table.join(delta_table::manifest_name(number))));
        let is_in_log = |own: &StoredColumn| definition.columns.iter().any(|column| is_same(own, column));
        // What Partita remembers does not hold for a schema that another program has replaced.
        let still_holds =
            |own: &Manifest| own.partition_by == definition.partition_by && own.columns.iter().all(is_in_log);
        let stored = stored.transpose()?.flatten().filter(still_holds);
        let mut manifest = stored.unwrap_or_else(|| {
            let mut like = Output { partition_by: definition.partition_by.clone(), ..Output::default() };
            like.set_format(OutputFormat::Parquet, false);
            Manifest::new(&like, Vec::new(), Vec::new())
        });
        let column = |column: &Column| {
            let (name, data_type) = (column.name.clone(), Some(column.data_type.clone()));
            let known = manifest.columns.iter().find(|own| is_same(own, column)).cloned();
            known.unwrap_or(StoredColumn { name, data_type, inferred: None, null_markers: None })
        };
        // Another program may bring back the files of any version, and no commit takes more than two numbers.
        manifest.next_number = manifest.unused_number().max(2 * (definition.version as u32 + 1));
        manifest.columns = definition.columns.iter().map(column).collect();
        fs::create_dir(&self.0)
            .and_then(|()| File::create(self.0.join(SUCCESS)))
            .cannot("create", &self.0)?;
        manifest.write(&self.0)
    }

    /// Gives it a placeholder for each file of this version, unless it has them.
    pub fn show_files(&self, table: &Path, version: u64) -> Result<()> {
        let entries = self.0.join(ENTRIES);
        if entries.exists() {
            return Ok(());
        }
        let log = Log::open(table)?;
        let snapshot = log.snapshot(Some(version))?;
        let files = delta_table::files(&log, &snapshot)?;
        for (index, TableFile { path, stored, values, removed, .. }) in files.iter().enumerate() {
            let folders = values
                .iter()
                .map(|(name, value)| hive::folder(name.as_bytes(), value.as_deref().map(str::as_bytes)));
            let folder = self.0.join(PathBuf::from_iter(folders));
            let own = delta_table::plain_name(path).filter(|name| !folder.join(name).is_symlink());
            let rows = (!removed.is_empty()).then(|| self.0.join(format!("_removed-{index}")));
            if let Some(rows) = &rows {
                let mut bytes = Vec::new();
                removed
                    .serialize_into(&mut bytes)
                    .and_then(|()| fs::write(rows, bytes))
                    .cannot("write", rows)?;
            }
            let name = own.unwrap_or_else(|| format!("file-{index:010}.parquet"));
            Placeholder::Delta { index, stored: stored.clone(), removed: rows }.place(&folder.join(name))?;
        }
        fs::write(&entries, text::json(&Vec::from_iter(files.iter().map(|file| &file.entry))))
            .cannot("write", &entries)
    }

    /// The entries of the files that it shows, in the order of their indexes.
    pub fn entries(&self) -> Result<Vec<DataFile>> {
        let path = self.0.join(ENTRIES);
        let text = disk::if_found(fs::read(&path)).cannot("read", &path)?;
        text.map_or(Ok(Vec::new()), |text| serde_json::from_slice(&text).cannot("read", &path))
    }
}
