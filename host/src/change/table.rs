//! A table in a run's own folder: the jobs that read its files, and those that write them again.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use partita_job::{
    ComponentUse, Format, Header, Input, Job, Output, OutputFormat, Reducers, Roll, StoredColumn, Write,
};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::supervisor::{Options, supervise};
use partita_runtime::{disk, text};
use partita_store::names::{FileName, MANIFEST};
use partita_store::{Contents, FinishedFile, FinishedFiles, Manifest};
use roaring::RoaringTreemap;

use super::{Positions, mark, united};
use crate::engine::{Scan, Settings};
use crate::report::Totals;
use crate::run::Runner;
use crate::{chain, dataset};

pub struct StoredTable {
    /// The job that changes it, whose output has followed the table.
    pub(super) job: Job,
    pub files: FinishedFiles,
    pub manifest: Manifest,
    /// Its part files, as they were when it was opened.
    pub(super) parts: Vec<FinishedFile>,
    /// The number of this change.
    pub(super) number: u32,
    /// Whether it only counts what it would do.
    pub(super) is_check: bool,
    /// What the jobs that have written its files have done.
    pub totals: Totals,
}

/// Some files of one folder, whose rows go into one file sequence.
pub(super) struct FileGroup {
    /// Their indexes among the table's parts.
    pub parts: Vec<usize>,
    pub name: String,
}

impl StoredTable {
    /// Refuses an `output` whose files cannot be read back as rows, for this `flag`.
    pub fn check(output: &Output, flag: &str) -> Result<()> {
        let what = match output.format {
            OutputFormat::Text => "lines of text",
            _ if output.by_key => "a folder for each key",
            _ if matches!(output.header, Header::Text(_)) => "a header of its own",
            OutputFormat::Csv
                if output.header == Header::None
                    && output.earlier_columns.as_ref().is_some_and(Vec::is_empty)
                    && output.skip_empty =>
            {
                "neither a header nor a manifest"
            }
            _ => return Ok(()),
        };
        Err(Error::usage(format!(
            "{flag} needs a table with named columns, and {} has {what}",
            text::path(&output.path)
        ))
        .help("write it as csv, jsonl or parquet, with `partition_by` for any folders"))
    }

    /// The table in `folder`, which `job` changes.
    pub fn open(job: Job, folder: &Path, is_check: bool) -> Result<Self> {
        let (files, manifest) =
            (FinishedFiles::of(folder), Manifest::read(folder)?.expect("the run has written it"));
        let (parts, number) = (files.parts()?, manifest.unused_number());
        Ok(Self { job, files, manifest, parts, number, is_check, totals: Totals::default() })
    }

    /// A job that copies the rows of these parts as they are, into one file.
    pub(super) fn job_of(&self, parts: impl IntoIterator<Item = usize>) -> Job {
        let Manifest { format, layout, columns, partition_by, keep_partition_columns, .. } = &self.manifest;
        let (root, layout) = (self.files.root(), layout.clone().unwrap_or_default());
        let names = parts
            .into_iter()
            .map(|part| self.parts[part].path.strip_prefix(root).expect("it lies there").into());
        let own_format = match format {
            OutputFormat::Parquet => Format::Parquet,
            OutputFormat::Arrow => Format::Arrow,
            OutputFormat::Jsonl => Format::Jsonl,
            OutputFormat::Csv | OutputFormat::Text | OutputFormat::Rows => Format::Csv,
        };
        let mut input = Input { header_is_explicit: false, ..Input::of_own_files(names, own_format) };
        input.paths.iter_mut().for_each(|entry| entry.folder = root.into());
        if self.job.output.is_delta {
            input.declared =
                columns.iter().filter_map(|own| Some((own.name.clone(), own.data_type.clone()?))).collect();
        }
        let is_in_files = |name: &String| *keep_partition_columns || !partition_by.contains(name);
        // What has been seen of a column's text must not change a type that the files have.
        let stored = |own: &StoredColumn| StoredColumn {
            inferred: own.inferred.filter(|_| !format.is_columnar()),
            ..own.clone()
        };
        let own = &self.job.output;
        let output = Output {
            write: Write::Both,
            partition_by: Vec::new(),
            bucket_by: Vec::new(),
            cluster_by: Vec::new(),
            upsert_key: Vec::new(),
            bloom: layout.bloom.into_iter().filter(is_in_files).collect(),
            row_group_size: layout.row_group_size,
            roll: Roll::default(),
            skip_empty: true,
            earlier_columns: Some(
                columns.iter().filter(|column| is_in_files(&column.name)).map(stored).collect(),
            ),
            earlier_layout: None,
            earlier_folders: Vec::new(),
            earlier_annotations: Default::default(),
            annotations: own.is_delta.then(Default::default),
            ..own.clone()
        };
        Job {
            reducers: Reducers::Count(1),
            inputs: vec![input],
            partitioner: ComponentUse::built_in("hash"),
            reducer: ComponentUse::built_in("identity"),
            comparator: None,
            output,
            ..self.job.clone()
        }
    }

    /// Like [`job_of`](Self::job_of), for a job that uses values. A table of text can type those only by all its rows.
    pub(super) fn judging_job_of(&self, parts: impl IntoIterator<Item = usize>) -> Job {
        let mut job = self.job_of(parts);
        let (input, stated) = (&mut job.inputs[0], &self.job.inputs[0]);
        input.judge_all_rows();
        if input.format == Some(Format::Csv) {
            input.remembered.clone_from(&self.manifest.input_types);
        }
        (input.notations, input.types) = (stated.notations.clone(), stated.types.clone());
        job
    }

    /// Turns positions in the files of a `scan` into those in the table's parts.
    pub(super) fn by_part(&self, scan: &Scan, positions: Positions) -> Positions {
        let mut found =
            HashMap::<_, _>::from_iter(scan.plan.files().iter().map(|file| &file.path).zip(positions));
        self.parts.iter().map(|part| found.remove(&part.path).unwrap_or_default()).collect()
    }

    /// The positions of the rows for which the job's `where` is true.
    pub(super) fn find(&self, settings: &Settings) -> Result<Positions> {
        let mut job = self.judging_job_of(0..self.parts.len());
        let Input { mapper, skips_folders, .. } = &mut job.inputs[0];
        mapper
            .options
            .extend(self.job.inputs[0].mapper.options.iter().filter(|own| own.name == "where").cloned());
        mapper.set_option("value", Vec::<String>::new());
        // What a column of text means must not depend on which folders the condition names.
        *skips_folders = self.manifest.format.is_columnar();
        let find = |scan: &Scan| {
            let found = scan.rows(|found, position, _| {
                mark(found, position);
                Ok(())
            })?;
            Ok(self.by_part(scan, united(found)))
        };
        match self.parts.is_empty() {
            true => Ok(Positions::new()),
            false => supervise(Options { progress: true, ..Options::default() }, || {
                Scan::with(job, settings, find)
            }),
        }
    }

    /// Writes each part again that has some of these `positions`, without the rows there. It gives how many they are.
    pub(super) fn remove_rows(&mut self, positions: &Positions, runner: &mut Runner) -> Result<u64> {
        let affected = Vec::from_iter((0..positions.len()).filter(|part| !positions[*part].is_empty()));
        let group = |part: &usize| {
            let name =
                FileName::revised(FileName::parse(self.parts[*part].name()), *part as u32, self.number);
            FileGroup { parts: vec![*part], name: name.to_string() }
        };
        let (groups, mut job) =
            (Vec::from_iter(affected.iter().map(group)), self.job_of(affected.iter().copied()));
        // Other readers need some file to learn the columns from.
        job.output.skip_empty = affected.len() < self.parts.len() || !self.manifest.partition_by.is_empty();
        job.output.sorted_by = self.sorted_by(&affected);
        for batch in self.manifest.batches.iter_mut().filter(|batch| !batch.is_compacted) {
            batch
                .file_hash
                .take_if(|_| affected.iter().any(|part| self.parts[*part].batch() == Some(batch.number)));
        }
        self.rewrite(job, &groups, positions, runner).map(|_| affected.len() as u64)
    }

    /// The columns by which all of these parts are sorted.
    fn sorted_by(&self, parts: &[usize]) -> Vec<(String, bool)> {
        let by_number = HashMap::<_, _>::from_iter(
            self.manifest.batches.iter().map(|batch| (Some(batch.number), &batch.sorted_by[..])),
        );
        let orders =
            parts.iter().map(|part| by_number.get(&self.parts[*part].batch()).copied().unwrap_or_default());
        orders
            .reduce(|one, other| &one[..one.iter().zip(other).take_while(|(a, b)| a == b).count()])
            .unwrap_or_default()
            .into()
    }

    /// Runs a `job` that reads the parts of these `groups` in turn, less the rows at some `positions`, and puts its files in their place.
    /// It gives the columns by which those are sorted.
    pub(super) fn rewrite(
        &mut self,
        mut job: Job,
        groups: &[FileGroup],
        positions: &Positions,
        runner: &mut Runner,
    ) -> Result<Vec<(String, bool)>> {
        if groups.is_empty() || self.is_check {
            return Ok(Vec::new());
        }
        let parts = || groups.iter().flat_map(|group| &group.parts);
        job.output.partitions_of_files = Some(
            (0..).zip(groups).flat_map(|(number, group)| group.parts.iter().map(move |_| number)).collect(),
        );
        if !self.manifest.keep_partition_columns && !self.manifest.partition_by.is_empty() {
            job.inputs[0].mapper.set_option("drop", self.manifest.partition_by.clone());
        }
        let (folder, none) = (runner.scratch().join("rewritten"), RoaringTreemap::new());
        let finished = loop {
            disk::if_found(fs::remove_dir_all(&folder))
                .and_then(|_| fs::create_dir(&folder))
                .cannot("create", &folder)?;
            let mut plan = chain::plan_of(&job)?;
            plan.remove_records(parts().map(|part| positions.get(*part).unwrap_or(&none)));
            let finished = runner.run(job.clone(), &RefCell::new(plan), &folder);
            let with_words = &mut job.inputs[0].with_words;
            match finished.as_ref().err().and_then(|error| error.wrong_guess.clone()) {
                Some(column) if !with_words.contains(&column) => with_words.push(column),
                _ => break finished?,
            }
        };
        for path in parts()
            .flat_map(|part| [self.parts[*part].path.clone(), dataset::checksum_of(&self.parts[*part].path)])
        {
            disk::if_found(fs::remove_file(&path)).cannot("remove", &path)?;
        }
        for file in finished.files.top_level()? {
            let (Contents::Part(number), Some(written)) = (&file.contents, FileName::parse(file.name()))
            else {
                continue;
            };
            let FileGroup { parts, name } = &groups[*number as usize];
            let name = FileName::parse(name).expect("it is the name of a part file");
            let name = FileName {
                sequence: written.sequence.or(name.sequence),
                extension: written.extension,
                compression: written.compression,
                ..name
            };
            let target = self.parts[parts[0]].path.with_file_name(name.to_string());
            fs::rename(&file.path, &target).cannot("create", &target)?;
        }
        // A folder goes with its last file, since its name is a value too.
        for folder in groups.iter().map(|group| self.folder_of(group.parts[0])) {
            _ = folder.ancestors().take_while(|own| *own != self.files.root()).try_for_each(fs::remove_dir);
        }
        self.totals = finished.totals;
        Ok(finished.output.sorted_by)
    }

    pub(super) fn folder_of(&self, part: usize) -> PathBuf {
        self.parts[part].path.parent().unwrap_or(self.files.root()).into()
    }

    /// Writes the manifest again, for the files that it has now.
    pub fn finish(&mut self) -> Result<()> {
        self.manifest.next_number = self.number + 1;
        dataset::recount(&mut self.manifest, &self.files, self.job.output.is_delta)?;
        let path = self.files.root().join(MANIFEST);
        fs::remove_file(&path).cannot("remove", &path)?;
        self.manifest.write(self.files.root())
    }
}
