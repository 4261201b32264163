//! Gives a folder's files their final names and form. It works from what is on disk, since on Spark other
//! processes wrote them.

use std::fs;

use super::names::{DIGITS, FileName, PART};
use super::{Contents, FinishedFile, FinishedFiles, Folder, Part, Side, compress, rejects};
use crate::disk;
use crate::error::{IoContext, Result};
use crate::input::Plan;
use crate::monitor::{Stage, monitor};

impl Folder {
    /// Numbers the mappers' files from 0, assembles `_rejected`, then compresses as the job says. Call
    /// it once, after every part has been finished.
    pub fn seal(&self, plan: &Plan, threads: usize) -> Result<FinishedFiles> {
        monitor().begin(Stage::Finishing, 0);
        rejects::assemble(&self.path, plan)?;
        self.seal_records(threads)
    }

    pub(super) fn seal_records(&self, threads: usize) -> Result<FinishedFiles> {
        let mut names = self.file_names()?;
        if !names.iter().filter_map(|name| FileName::parse(name)).any(|name| name.stem == PART) {
            // A map-only job over an empty input has had no split to make its part file.
            Part::new(self, Side::Map, 0).finish()?;
            names = self.file_names()?;
        }
        self.renumber(&names)?;
        let files = FinishedFiles { root: self.path.clone(), header_len: self.headers.main.len() as u64 };
        let Some(format) = self.output.compress else { return Ok(files) };
        // Only the part files at the top were compressed as they were written.
        let is_compressed = |file: &FinishedFile| {
            matches!(file.contents, Contents::Part(_)) && file.path.parent() == Some(&self.path)
        };
        files.for_each_list(|list, _| {
            let records =
                list.iter().filter(|file| file.contents != Contents::Rejected && !is_compressed(file));
            let paths: Vec<_> = records.map(|file| file.path.clone()).collect();
            compress::replace_all(&paths, format, threads).map(drop)
        })?;
        Ok(files)
    }

    fn file_names(&self) -> Result<Vec<String>> {
        let files = disk::list(&self.path)?.filter(|entry| !entry.as_ref().is_ok_and(|e| e.kind.is_dir()));
        files.map(|entry| Ok(entry?.name)).collect()
    }

    /// Gives each file of records its final number.
    fn renumber(&self, names: &[String]) -> Result<()> {
        let rename = |(old, new): (&str, String)| {
            let (old, new) = (self.path.join(old), self.path.join(new));
            if new != old {
                fs::rename(&old, &new).cannot("rename", &old)?;
            }
            Ok(())
        };
        dense_names(names).try_for_each(rename)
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
        let is_part = file.stem == PART;
        let compression = [".gz", ".zst"].into_iter().find(|ending| is_part && name.ends_with(ending));
        (name.as_str(), format!("{:digits$}{}", FileName { number, ..file }, compression.unwrap_or_default()))
    })
}
