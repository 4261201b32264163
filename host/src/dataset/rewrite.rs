//! Reads files that a run has written, and writes them again: those of an earlier result whose schema has
//! widened, and named outputs on their way to Parquet.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use partita_csv::{CsvFile, Splitter};
use partita_job::{Format, Header, Input, Output, OutputFormat, Roll, StoredColumn};
use partita_parquet::Annotations;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::{text, threads};
use partita_sdk::row::{self, TAB};
use partita_sdk::{Column, Declaration, Form, Type, scan};
use partita_store::names::FileName;
use partita_store::{Contents, FinishedFiles, Manifest};
use partita_table::{DataType, Rows, packed, sparse};
use serde_json::value::RawValue;
use twox_hash::XxHash3_64;

use super::file_sequence::{FileRows, FileSequence};
use super::{FileFormat, Helpers, ResultColumn, Writer};
use crate::input::{CsvRules, Plan, Preview};

/// One file of a result, as an input.
pub struct OldFile(Plan);

impl OldFile {
    /// Opens a file. If it is columnar, its records have these `columns`.
    fn open(
        path: &Path,
        format: Format,
        header: bool,
        delimiter: Option<u8>,
        columns: &[StoredColumn],
    ) -> Result<Self> {
        let input = Input { header, ..Input::of_own_files([path.to_owned()], format) };
        let mut plan = Plan::of_inputs(std::slice::from_ref(&input))?;
        plan.set_csv_rules(
            0,
            CsvRules::of(&input, Some(&Declaration { delimiter, ..Declaration::default() })).as_ref(),
        );
        if format.is_columnar() {
            plan.settle(0, &input, false, &std::env::temp_dir())?;
            let names = Vec::from_iter(columns.iter().map(|column| column.name.clone().into_bytes()));
            let types = columns.iter().map(|column| column.data_type.clone().unwrap_or(DataType::String));
            plan.project(0, &names, Some(types.collect()), true)?;
        }
        Ok(Self(plan))
    }

    fn of_result(path: &Path, manifest: &Manifest, columns: &[StoredColumn]) -> Result<Self> {
        let (format, has_header) = match manifest.format {
            OutputFormat::Parquet => (Format::Parquet, true),
            OutputFormat::Arrow => (Format::Arrow, true),
            OutputFormat::Csv => (Format::Csv, manifest.header != Header::None),
            OutputFormat::Text => (Format::Lines, manifest.header != Header::None),
            OutputFormat::Jsonl | OutputFormat::Rows => (Format::Lines, false),
        };
        Self::open(path, format, has_header, manifest.separator.bytes().next(), columns)
    }

    /// What a columnar file says beyond its types.
    pub fn annotations(path: &Path) -> Result<Annotations> {
        Ok(Self::open(path, Format::Parquet, true, None, &[])?.0.annotations())
    }

    fn records(&self) -> Result<Preview<'_>> {
        Preview::open(&self.0, &self.0.files()[0], None)
    }

    pub fn count_rows(path: &Path, manifest: &Manifest) -> Result<u64> {
        let (file, mut count) = (Self::of_result(path, manifest, &[])?, 0);
        if let Some(count) = file.0.row_count(0) {
            return Ok(count);
        }
        let mut records = file.records()?;
        while records.next_record()?.is_some() {
            count += 1;
        }
        Ok(count)
    }

    /// The delimiter of a CSV file, and the names in its header.
    pub fn csv_header(path: &Path) -> Result<(u8, Vec<Vec<u8>>)> {
        let file = Self::open(path, Format::Csv, true, None, &[])?;
        let records = file.records()?;
        let described = records.preamble.describe(&file.0.files()[0]);
        let dialect = described.csv.unwrap_or(CsvFile::STANDARD);
        let names =
            described.header.map_or(Ok(Vec::new()), |header| Splitter::new(dialect, false).values(header));
        Ok((
            dialect.delimiter,
            names.map_err(|why| Error::failed(format!("in {}, {why}", text::path(path))))?,
        ))
    }

    /// The sum of the hashes of a file's rows, each of which also depends on the file's `folder`.
    pub fn hash_sum(path: &Path, folder: &Path, manifest: &Manifest) -> Result<u64> {
        let (file, seed) = (
            Self::of_result(path, manifest, &manifest.columns)?,
            XxHash3_64::oneshot(folder.as_os_str().as_encoded_bytes()),
        );
        let (mut records, mut sum) = (file.records()?, 0_u64);
        while let Some(record) = records.next_record()? {
            sum = sum.wrapping_add(XxHash3_64::oneshot_with_seed(seed, record));
        }
        Ok(sum)
    }
}

/// Files whose rows are written again as one file sequence.
pub struct OldSequence {
    files: Vec<PathBuf>,
    target: PathBuf,
    name: String,
    roll: Roll,
}

fn name_of(path: &Path) -> Option<FileName<'_>> {
    FileName::parse(path.file_name()?.to_str()?)
}

impl OldSequence {
    /// Groups the part files of one folder. Each stays a file of its own, unless its batch has a `max_size`,
    /// which wider rows could pass. Where names would then hold other rows, they get the number of this `change`.
    pub fn of(mut files: Vec<PathBuf>, target: &Path, manifest: &Manifest, change: u32) -> Vec<Self> {
        let roll = |path: &Path| {
            let batch = manifest
                .batches
                .iter()
                .find(|batch| name_of(path).is_some_and(|name| name.batch == batch.number));
            batch.map(|batch| batch.roll).filter(|roll| roll.max_size.is_some()).unwrap_or_default()
        };
        let sequence = |path: &Path| {
            name_of(path).map(|name| FileName { sequence: None, revision: 0, ..name }.to_string())
        };
        files.sort();
        let groups = files.chunk_by(|a, b| roll(a) != Roll::default() && sequence(a) == sequence(b));
        let of_group = |(index, files): (u32, &[PathBuf])| {
            let (roll, first) = (roll(&files[0]), name_of(&files[0]));
            let name =
                first.filter(|_| roll == Roll::default()).unwrap_or(FileName::revised(first, index, change));
            Self { files: files.into(), target: target.into(), name: name.to_string(), roll }
        };
        (0..).zip(groups).map(of_group).collect()
    }

    /// Writes the row that `convert` makes of each record.
    fn write(
        &self,
        format: &FileFormat,
        open: impl Fn(&Path) -> Result<OldFile>,
        convert: impl Fn(&[u8], &mut Vec<u8>) -> Option<()>,
    ) -> Result<()> {
        let (mut writer, mut row) = (Writer::new(format, Helpers::new(1).remove(0)), Vec::new());
        let mut sequence = FileSequence::new(
            format,
            self.target.clone(),
            FileName::parse(&self.name).expect("it is the name of a file of records"),
            FileRows { roll: self.roll, count: 0 },
        );
        for path in &self.files {
            let in_file = |error: Error| {
                Error::failed(format!("cannot give {} the result's new columns: {error}", text::path(path)))
            };
            let file = open(path)?;
            let mut records = file.records()?;
            while let Some(record) = records.next_record()? {
                row.clear();
                convert(record, &mut row)
                    .ok_or_else(|| in_file(Error::failed("it was changed after it was written")))?;
                writer.push(Rows::One(&row), &mut sequence).map_err(in_file)?;
            }
        }
        writer.finish(sequence).map(drop)
    }
}

/// Writes the `outdated` files of an `earlier` result again, with the result's new `columns`.
pub fn update(
    outdated: &[OldSequence],
    earlier: &Manifest,
    output: &Output,
    columns: &[StoredColumn],
    threads: usize,
) -> Result<()> {
    if outdated.is_empty() {
        return Ok(());
    }
    let column = |(field, stored): (usize, &StoredColumn)| {
        let old_type =
            earlier.columns.get(field).and_then(|old| old.data_type.clone()).unwrap_or(DataType::String);
        let name = stored.name.clone();
        let source = if output.format == OutputFormat::Jsonl {
            Column::new(name, Type::Json)
        } else {
            old_type.column(name)
        };
        ResultColumn { stored: stored.clone(), source: Some((field, source)), mixes_values: false }
    };
    let result_columns = Vec::from_iter(columns.iter().enumerate().map(column));
    let has_fields_to_add = matches!(output.format, OutputFormat::Csv | OutputFormat::Text);
    // Each file sequence copies this, so it must not hold the names of all folders.
    let output = &Output { earlier_folders: Vec::new(), sorted_by: Vec::new(), ..output.clone() };
    let format_of = |sequence: &OldSequence| {
        let mut output = output.clone();
        if let Some(annotations) = &mut output.annotations {
            *annotations = annotations.with_keys_of(OldFile::annotations(&sequence.files[0])?);
        }
        let format = FileFormat::new(&output, &result_columns)?;
        if has_fields_to_add { format.for_finished_lines() } else { Ok(format) }
    };
    let added = output.separator.repeat(columns.len() - earlier.columns.len());
    let convert = |record: &[u8], row: &mut Vec<u8>| {
        match output.format {
            OutputFormat::Jsonl => return row_of_json(record, columns, row),
            _ if has_fields_to_add => row::write_field(&[record, added.as_bytes()].concat(), row),
            _ => {
                scan::delimited(record, TAB)
                    .for_each(|written| packed::push_written(Form::Row, written, row));
                *row = sparse::thinned(row, columns.len(), &mut Vec::new()).into();
            }
        }
        Some(())
    };
    threads::for_each_parallel(outdated, threads, |(): &mut (), sequence, _| {
        sequence.write(&format_of(sequence)?, |path| OldFile::of_result(path, earlier, columns), convert)
    })
}

fn row_of_json(record: &[u8], columns: &[StoredColumn], row: &mut Vec<u8>) -> Option<()> {
    let mut members: HashMap<String, &RawValue> = serde_json::from_slice(record).ok()?;
    for column in columns {
        match members.remove(&column.name).map_or("null", RawValue::get) {
            "null" => {}
            json if json.starts_with('"') => {
                row::write_string(serde_json::from_str::<String>(json).ok()?.as_bytes(), row)
            }
            json => row::write_field(json.as_bytes(), row),
        }
        row.push(TAB);
    }
    row.pop();
    members.is_empty().then_some(())
}

/// Replaces the row file of each named output with a columnar one. No component declares their columns, so these are
/// strings.
pub fn convert_named_outputs(files: &FinishedFiles, output: &Output, threads: usize) -> Result<()> {
    let named = files.top_level()?.into_iter().filter(|file| matches!(file.contents, Contents::Named(_)));
    let named: Vec<_> = named.map(|file| file.path).collect();
    let threads = threads.min(named.len());
    threads::for_each_parallel(&named, threads, |(): &mut (), path, _| {
        let open = |path: &Path| OldFile::open(path, Format::Lines, true, None, &[]);
        let header = open(path)?.records()?.preamble.header.clone().unwrap_or_default();
        let column = |(field, column): (usize, Column)| {
            let stored = StoredColumn {
                name: String::from_utf8_lossy(&column.name).into(),
                data_type: None,
                inferred: None,
                null_markers: None,
            };
            ResultColumn { stored, source: Some((field, column)), mixes_values: false }
        };
        let columns =
            partita_loader::rows::row_file::columns(&header).into_iter().flatten().enumerate().map(column);
        let format = FileFormat::new(
            &Output { partition_by: Vec::new(), sorted_by: Vec::new(), annotations: None, ..output.clone() },
            &Vec::from_iter(columns),
        )?;
        let sequence = OldSequence {
            files: vec![path.clone()],
            target: files.root().into(),
            name: path.file_name().unwrap_or_default().to_string_lossy().into(),
            roll: Roll::default(),
        };
        sequence.write(&format, open, |record, row| {
            row::append_value(record, row);
            Some(())
        })?;
        fs::remove_file(path).cannot("remove", path)
    })
}
