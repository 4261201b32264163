//! Gives a folder's files their last form. It goes by what is on disk, since on Spark other
//! processes wrote them.

use std::fs;
use std::path::PathBuf;

use super::names::{DIGITS, FileName, PART};
use super::{Folder, Side, compress, disk, rejects};
use crate::board::{Stage, board};
use crate::crew;
use crate::error::{IoContext, Result};
use crate::input::Plan;

/// Files are finished this many at a time, so that memory does not grow with the number of keys.
const BATCH_FILES: usize = 4096;
/// A sync waits for the disk and needs no core, and syncs that wait together share one flush.
const SYNC_THREADS: usize = 8;

impl Folder {
    /// Numbers the mappers' files from 0, assembles `_rejected`, then compresses and syncs as the
    /// job says. Call it once, after every part has been finished.
    pub fn seal(&self, plan: &Plan, threads: usize) -> Result<()> {
        board().begin(Stage::Finishing, 0);
        let rejected = rejects::assemble(&self.path, plan)?;
        if let Some(rejected) = rejected.filter(|_| self.output.sync) {
            disk::sync(&rejected)?;
        }
        self.seal_records(threads)
    }

    pub(super) fn seal_records(&self, threads: usize) -> Result<()> {
        let mut names = self.file_names()?;
        if !names.iter().filter_map(|name| FileName::parse(name)).any(|name| name.stem == PART) {
            // A map-only job over an empty input has had no split to make its part file.
            self.part(Side::Map, 0).finish()?;
            names = self.file_names()?;
        }
        let files = self.renumber(&names)?;
        if !self.output.sync && self.output.compress.is_none() {
            return Ok(());
        }
        if self.output.compress.is_some() && !self.output.by_key {
            let sizes = files.iter().map(|file| Ok(fs::metadata(file).cannot("look at", file)?.len()));
            board().begin(Stage::Finishing, sizes.sum::<Result<u64>>()?);
        }
        self.finish(files, &[], threads)?;
        if self.output.by_key { self.finish_key_folders(threads) } else { Ok(()) }
    }

    fn file_names(&self) -> Result<Vec<String>> {
        let files = disk::list(&self.path)?.filter(|entry| !entry.as_ref().is_ok_and(|e| e.kind.is_dir()));
        files.map(|entry| Ok(entry?.name)).collect()
    }

    /// Gives each file of records its last number, and returns their paths.
    fn renumber(&self, names: &[String]) -> Result<Vec<PathBuf>> {
        let rename = |(old, new): (&str, String)| {
            let (old, new) = (self.path.join(old), self.path.join(new));
            if new != old {
                fs::rename(&old, &new).cannot("rename", &old)?;
            }
            Ok(new)
        };
        dense_names(names).map(rename).collect()
    }

    fn finish_key_folders(&self, threads: usize) -> Result<()> {
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for entry in disk::list(&self.path)? {
            let entry = entry?;
            if !entry.kind.is_dir() {
                continue;
            }
            let folder = self.path.join(entry.name);
            for file in disk::list(&folder)? {
                files.push(folder.join(file?.name));
            }
            folders.push(folder);
            if files.len() >= BATCH_FILES {
                self.finish(std::mem::take(&mut files), &folders, threads)?;
                folders.clear();
            }
        }
        self.finish(files, &folders, threads)
    }

    fn finish(&self, mut files: Vec<PathBuf>, folders: &[PathBuf], threads: usize) -> Result<()> {
        if let Some(format) = self.output.compress {
            files = compress::replace_all(&files, format, threads)?;
        }
        if self.output.sync {
            files.extend_from_slice(folders);
            crew::share_out(&files, SYNC_THREADS, |(): &mut (), path| disk::sync(path))?;
        }
        Ok(())
    }
}

/// Pairs each file of records with its name once the gaps between split numbers are closed.
pub(super) fn dense_names(names: &[String]) -> impl Iterator<Item = (&str, String)> {
    let mut files: Vec<_> = names.iter().filter_map(|name| Some((FileName::parse(name)?, name))).collect();
    // Numbers only fall, so in rising order no file takes a name that another still has.
    files.sort_by_key(|(file, _)| file.number);
    let mapped = files.iter().filter(|(file, _)| file.side == Side::Map);
    let mut splits: Vec<u32> = mapped.map(|(file, _)| file.number).collect();
    splits.dedup();
    // All get as many digits as the last, so that names sort in input order.
    let digits = splits.len().saturating_sub(1).to_string().len().max(DIGITS);
    files.into_iter().map(move |(file, name)| {
        if file.side == Side::Reduce {
            return (name.as_str(), name.clone());
        }
        let number = splits.partition_point(|split| *split < file.number) as u32;
        (name.as_str(), format!("{:digits$}", FileName { number, ..file }))
    })
}
