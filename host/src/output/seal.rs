//! Gives a folder's files their final names and form. It works from what is on disk, since on Spark other
//! processes wrote them.

use std::fs;

use partita_runtime::disk;
use partita_runtime::error::{IoContext, Result};
use partita_runtime::monitor::{Stage, monitor};
use partita_store::names::{FileName, Number, PART};
use partita_store::{FinishedFile, FinishedFiles, Side};

use super::{Folder, Part, PartForm, compress, rejects};
use crate::input::Plan;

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
        let has_part = names.iter().filter_map(|name| FileName::parse(name)).any(|name| name.stem == PART);
        if !has_part && !self.form.is_dataset() {
            // A map-only job over an empty input has had no split to make its part file.
            Part::new(self, Side::Map, 0).finish()?;
            names = self.file_names()?;
        }
        self.renumber(&names)?;
        self.compress_rest(threads).map(|()| FinishedFiles::of(&self.path))
    }

    /// Compresses the files of records that were written plain because they had to be reopened.
    pub fn compress_rest(&self, threads: usize) -> Result<()> {
        let Some(format) = self.output.compression() else { return Ok(()) };
        let is_due = |file: &&FinishedFile| {
            let name = file.path.file_name().and_then(|name| FileName::parse(name.to_str()?));
            name.is_some_and(|name| {
                name.compression.is_empty() && (self.form == PartForm::Final || name.stem != PART)
            })
        };
        FinishedFiles::of(&self.path).for_each_list(|list, _| {
            let paths: Vec<_> = list.iter().filter(is_due).map(|file| file.path.clone()).collect();
            compress::replace_all(&paths, format, threads).map(drop)
        })
    }

    fn file_names(&self) -> Result<Vec<String>> {
        let files = disk::list(&self.path)?.filter(|entry| !entry.as_ref().is_ok_and(|e| e.kind.is_dir()));
        files.map(|entry| Ok(entry?.name)).collect()
    }

    /// Gives each file of records its final number.
    fn renumber(&self, names: &[String]) -> Result<()> {
        let rename = |(old, new): (&str, String)| {
            let is_shortened = |name: &FileName| {
                self.output.short_names && self.form == PartForm::Final && name.stem == PART
            };
            let short = FileName::parse(&new)
                .filter(is_shortened)
                .map(|name| FileName { side: Side::Unstated, ..name }.to_string());
            let (old, new) = (self.path.join(old), self.path.join(short.unwrap_or(new)));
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
    files.sort_by_key(|(file, _)| file.number.value);
    let mapped = files.iter().filter(|(file, _)| file.side == Side::Map);
    let mut splits: Vec<u32> = mapped.map(|(file, _)| file.number.value).collect();
    splits.dedup();
    files.into_iter().map(move |(file, name)| {
        if file.side != Side::Map {
            return (name.as_str(), name.clone());
        }
        let number = Number::among(
            splits.partition_point(|split| *split < file.number.value) as u32,
            splits.len() as u32,
        );
        (name.as_str(), FileName { number, ..file }.to_string())
    })
}
