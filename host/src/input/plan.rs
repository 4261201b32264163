//! Lists a job's input files, and numbers their splits.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use partita_job::{Format, Input, Job};
use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_store::names::SUCCESS;
use partita_store::objects;
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};

use super::columnar_schema::ColumnarSchema;
use super::csv_rules::CsvRules;
use super::file::{InputFile, RAISE_SPLIT_SIZE, format_by_name};
use super::format::Selection;
use super::format::columnar::Projection;
use super::listed::ListedFile;
use super::listing::{self, STANDARD_INPUT};
use super::windows::Windows;
use super::{sample, skipping};

/// Every file of a job's input. Split numbers rise in input order, with gaps, and depend on the
/// input alone.
#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    pub(super) files: Vec<InputFile>,
    /// The files that their folders rule out. They are never opened.
    pub skipped: Vec<InputFile>,
    input_starts: Vec<u32>,
    #[serde(skip)]
    split_count: OnceLock<u64>,
    /// The columns that are read of each input, if it is columnar.
    pub(super) projections: Vec<Projection>,
    /// The schema of each input that is columnar.
    #[serde(skip)]
    pub(super) columnar_schemas: HashMap<u32, ColumnarSchema>,
    /// The header that the output repeats, and the index of its file.
    #[serde(skip)]
    pub(super) repeated: OnceLock<(Vec<u8>, usize)>,
}

impl Plan {
    /// Lists the files and checks that they can be read. It reads no records.
    pub fn new(job: &Job) -> Result<Self> {
        Self::list(&job.inputs, job.output.folder())
    }

    /// As [`new`](Self::new), from the `[input]` tables alone.
    pub fn of_inputs(inputs: &[Input]) -> Result<Self> {
        Self::list(inputs, None)
    }

    fn list(inputs: &[Input], output: Option<&Path>) -> Result<Self> {
        let entries = inputs.iter().flat_map(|table| &table.paths);
        if let Some(again) = entries.filter(|entry| entry.written == Path::new(STANDARD_INPUT)).nth(1) {
            return Err(
                Error::usage("standard input is named twice, and can be read only once").at(&again.place)
            );
        }
        let (mut files, mut skipped) = (Vec::new(), Vec::new());
        for (input, table) in (0..).zip(inputs) {
            let mut listed = listing::list(table, output)?;
            let ruled_out = skipping::take_ruled_out(&mut listed, input, table)?;
            skipped.extend(ruled_out);
            let listed: Vec<_> = (files.len()..).zip(listed).collect();
            let inspect =
                |(index, listed): &(usize, ListedFile)| InputFile::inspect(listed, *index, input, table);
            files.extend(match listed.iter().any(|(_, listed)| listed.object.is_some()) {
                true => objects::each(&listed, inspect)?,
                false => listed.iter().map(inspect).collect::<Result<_>>()?,
            });
        }
        let mut plan = Self {
            files,
            skipped,
            input_starts: Vec::new(),
            projections: vec![Projection::default(); inputs.len()],
            columnar_schemas: HashMap::new(),
            repeated: OnceLock::new(),
            split_count: OnceLock::new(),
        };
        plan.number_splits().map(|()| plan)
    }

    pub(super) fn number_splits(&mut self) -> Result<()> {
        let (end, files) = (number_splits(&mut self.files)?, &self.files);
        let first_file = |input| files.get(files.partition_point(|file| file.input < input));
        let start_of = |input| first_file(input).map_or(end, |file| file.splits.start);
        (self.input_starts, self.split_count) =
            ((0..self.projections.len() as u32).map(start_of).collect(), OnceLock::new());
        Ok(())
    }

    /// Refuses an input that would replace stored rows, if its files are blank. It consumes nothing of a pipe.
    pub fn refuse_blank_replacement(&self, inputs: &[Input]) -> Result<()> {
        'inputs: for (number, input) in (0..).zip(inputs) {
            let (Some(rows), [first, others @ ..]) = (&input.replaces, self.files_of(number)) else {
                continue;
            };
            for file in self.files_of(number) {
                // The part of a finished result is rightly empty if it has no rows, and its format no header or footer.
                let may_be_empty = !matches!(
                    format_by_name(&file.path),
                    Some((Format::Csv | Format::Parquet | Format::Arrow, _))
                );
                if !file.is_blank() || may_be_empty && objects::exists(&file.path.with_file_name(SUCCESS))? {
                    continue 'inputs;
                }
            }
            let what = if others.is_empty() { "is" } else { "and the input's other files are" };
            return Err(Error::failed(format!("{} {what} empty, and would replace {rows}", first.name))
                .help("nothing was changed; check that the input is whole. To store no rows, give a CSV file with only a header"));
        }
        Ok(())
    }

    /// How many splits there are. A file whose text has no known length counts as one.
    pub fn split_count(&self) -> u64 {
        *self.split_count.get_or_init(|| self.files.iter().map(|file| file.split_count().unwrap_or(1)).sum())
    }

    /// The files, in input order.
    pub fn files(&self) -> &[InputFile] {
        &self.files
    }

    /// Whether an input may be so much JSON that a survey of all of it would be worth sparing.
    pub fn guesses_members(&self, input: u32, table: &Input) -> bool {
        let is_json = |file: &&InputFile| {
            table.format.or(format_by_name(&file.path).map(|(format, _)| format)) == Some(Format::Jsonl)
        };
        table.guesses_members
            && self.files_of(input).iter().filter(is_json).filter_map(|file| file.stored_len).sum::<u64>()
                > 1 << 20
    }

    /// Whether a run of `job` may bind it without having seen all columns.
    pub fn may_miss_columns(&self, job: &Job) -> bool {
        !self.skipped.is_empty()
            || (0..).zip(&job.inputs).any(|(input, table)| self.guesses_members(input, table))
    }

    /// Whether the files that some input has not skipped are all blank, and so show no columns.
    pub fn has_blank_input(&self) -> bool {
        self.files.chunk_by(|a, b| a.input == b.input).any(|files| files.iter().all(InputFile::is_blank))
    }

    /// The paths of all files, those that are skipped too.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files
            .iter()
            .chain(&self.skipped)
            .filter(|file| !file.is_schema_only())
            .map(|file| file.path.clone())
    }

    /// The files of one `[[input]]`.
    pub fn files_of(&self, input: u32) -> &[InputFile] {
        &self.files[self.indexes_of(input)]
    }

    /// The numbers of their splits.
    pub fn splits_of(&self, input: u32) -> Range<u32> {
        self.input_starts[input as usize]
            ..self.input_starts.get(input as usize + 1).copied().unwrap_or(u32::MAX)
    }

    fn indexes_of(&self, input: u32) -> Range<usize> {
        self.files.partition_point(|file| file.input < input)
            ..self.files.partition_point(|file| file.input <= input)
    }

    pub(super) fn files_of_mut(&mut self, input: u32) -> &mut [InputFile] {
        let indexes = self.indexes_of(input);
        &mut self.files[indexes]
    }

    /// All of one file.
    pub(super) fn selection<'p>(&'p self, file: &'p InputFile) -> Selection<'p> {
        let (projection, splits) = (&self.projections[file.input as usize], 0..file.splits.len() as u64);
        Selection { file, projection, splits, windows: Windows::Everything, threads: 1, skipped: None }
    }

    /// Sets an input's CSV rules, once its mapper has declared them. No split's number depends on them.
    pub fn set_csv_rules(&mut self, input: u32, rules: Option<&CsvRules>) {
        for file in self.files_of_mut(input) {
            let is_tsv = format_by_name(&file.path).is_some_and(|(_, is_tsv)| is_tsv);
            file.rules.csv = rules.map(|rules| rules.for_file(is_tsv));
        }
    }

    /// Has other machines read these objects in place of the files with these indexes, which they are copies of.
    pub fn read_copies(&mut self, copies: impl IntoIterator<Item = (usize, objects::Object)>) {
        copies.into_iter().for_each(|(index, object)| self.files[index].object = Some(object));
    }

    /// Leaves out the records at these positions, which come for each file in turn.
    pub fn remove_records<'a>(&mut self, positions: impl IntoIterator<Item = &'a RoaringTreemap>) {
        self.files.iter_mut().zip(positions).for_each(|(file, positions)| file.removed |= positions);
    }

    /// The size of the files as stored. A pipe counts only once it is spooled.
    pub fn stored_bytes(&self) -> u64 {
        self.files.iter().filter_map(|file| file.stored_len).sum()
    }

    /// The `stream_bytes` with which a [`Reader`](super::Reader) holds any split of a stream whole;
    /// 0 if there is no stream.
    pub fn stream_bytes(&self) -> u64 {
        let largest_split = |file: &InputFile| file.rules.split_size.min(file.text_len().unwrap_or(u64::MAX));
        self.files.iter().filter(|file| file.is_stream()).map(largest_split).max().unwrap_or(0)
    }

    /// The fraction of the text, up to 1, that [`SplitQueue::sample`](super::SplitQueue::sample) covers.
    pub fn sample_coverage(&self, records: u64) -> f64 {
        sample::windows(&self.files, records).first().map_or(1.0, |windows| windows.share())
    }

    /// The first split number of each `[[input]]`. One with no text shares it with the next.
    pub fn input_starts(&self) -> Vec<u32> {
        self.input_starts.clone()
    }

    /// Copies standard input and pipes to anonymous files in `temp`, so that they can be read twice.
    pub fn spool(&mut self, temp: &Path) -> Result<()> {
        self.files.iter_mut().filter(|file| file.is_pipe()).try_for_each(|file| file.spool(temp))
    }

    /// Refuses a file whose records would be written under a header that is not theirs.
    pub(super) fn check_header(&self, file: &InputFile, header: Option<&[u8]>) -> Result<()> {
        let (Some(header), Some((repeated, first))) = (header, self.repeated.get()) else { return Ok(()) };
        let first = &self.files[*first];
        if file.input != first.input || header == repeated {
            return Ok(());
        }
        let (header, repeated) = (text::excerpt(header), text::excerpt(repeated));
        Err(Error::failed(format!(
            "{} has the header `{header}`, but the output repeats that of {}, `{repeated}`",
            file.name, first.name
        ))
        .help("give the files the same header, or set `header` in [output] to a line of your own"))
    }

    /// The physical line, from 1, at each of these offsets of a file that is not a pipe.
    pub fn lines_at(&self, file: usize, sorted_offsets: &[u64]) -> Result<Vec<u64>> {
        self.files[file].lines_at(sorted_offsets)
    }

    /// The line of the record at `offset` in the file that the monitor names. The monitor keeps only
    /// the end of a long name.
    pub fn find_line(&self, name: &str, offset: u64) -> Option<u64> {
        let files = || self.files.iter();
        let file = files()
            .find(|file| file.name == name)
            .or_else(|| files().find(|file| file.name.ends_with(name)))?;
        file.lines_at(&[offset]).ok()?.pop()
    }

    /// All split numbers, grouped into tasks of about `bytes` as stored. Only text that is stored as it
    /// is can be divided.
    pub fn tasks(&self, bytes: u64) -> Vec<Range<u32>> {
        let mut tasks = Vec::new();
        let (mut start, mut end, mut size) = (0, 0, 0);
        for file in &self.files {
            let mut left = file.stored_len.unwrap_or(bytes);
            while end < file.splits.end {
                let mut splits = u64::from(file.splits.end - end);
                let mut taken = left;
                if file.text_start.is_some() {
                    splits = splits.min((bytes - size).div_ceil(file.rules.split_size).max(1));
                    taken = taken.min(splits * file.rules.split_size);
                }
                (end, size, left) = (end + splits as u32, size + taken, left - taken);
                if size >= bytes {
                    tasks.push(start..end);
                    (start, size) = (end, 0);
                }
            }
        }
        tasks.extend((start < end).then_some(start..end));
        tasks
    }
}

/// Gives each file its split numbers, and returns the first unused one. Files whose text has no known length
/// share the numbers that the others leave.
fn number_splits(files: &mut [InputFile]) -> Result<u32> {
    let known: u64 = files.iter().filter_map(InputFile::split_count).sum();
    let unknown = files.iter().filter(|file| file.split_count().is_none()).count() as u64;
    if known + unknown > u64::from(u32::MAX) {
        return Err(
            Error::usage(format!("the input has more than {} splits", u32::MAX)).help(RAISE_SPLIT_SIZE)
        );
    }
    let share = (u64::from(u32::MAX) - known) / unknown.max(1);
    let mut next = 0;
    for file in files {
        file.splits = next..next + file.split_count().unwrap_or(share) as u32;
        next = file.splits.end;
    }
    Ok(next)
}
