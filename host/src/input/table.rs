//! Learns what an input is as a table, before a mapper sees it: its format, and the columns that its files
//! and folders declare.

use std::io::Read;
use std::path::Path;

use partita_job::{Format, Input};
use partita_loader::rows::row_file::{self, as_header};
use partita_parquet::Annotations;
use partita_runtime::error::{Error, Result};
use partita_sdk::Column;
use partita_table::DataType;
use partita_table::notation::Verdict;
use serde::{Deserialize, Serialize};

use super::columnar_schema::ColumnarSchema;
use super::file::{InputFile, format_by_name};
use super::format::columnar::Projection;
use super::preview::Preview;
use super::skipping::GroupFilter;
use super::stored::ByteCounter;
use super::{Plan, folders, json_records};

const SET_FORMAT: &str = "give each format an [[input]] table of its own, name only the files to read, or set input.format with --input-format";

/// The columns that are known without a look at any record.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct KnownColumns {
    /// The columns of columnar files or row files: the first file's, then any that later files add.
    #[serde(with = "as_header")]
    pub own: Vec<Column>,
    /// The columns of the `name=value` folders above the files.
    #[serde(with = "as_header")]
    pub folders: Vec<Column>,
    /// How to read those of them that have another notation.
    pub verdicts: Vec<(String, Verdict)>,
    /// Whether Partita has written all the files, so that any first line of theirs is a header.
    pub are_results: bool,
}

fn different_formats(one: &InputFile, other: &InputFile) -> Error {
    Error::usage(format!("{} and {} are of different formats", one.name, other.name)).help(SET_FORMAT)
}

/// A file's text up to its third byte that is no white space, and whether that is all. It consumes nothing of a pipe.
fn start_of(file: &InputFile) -> Result<(Vec<u8>, bool)> {
    let (bytes, mut start) =
        (std::io::BufReader::new(file.text(&ByteCounter::default(), true)?).take(4096).bytes(), Vec::new());
    let mut marks = 0;
    for byte in bytes.map_while(Result::ok) {
        start.push(byte);
        marks += usize::from(!byte.is_ascii_whitespace());
        if marks == 3 {
            break;
        }
    }
    Ok((start, marks < 3))
}

impl Plan {
    /// The format of an input if that is columnar, by its files' signatures.
    pub fn columnar_format(&self, input: u32) -> Option<Format> {
        self.files_of(input).iter().find_map(|file| file.columnar)
    }

    /// Refuses a columnar input that has a file of text too. A file that is only named as columnar
    /// fails later, with what is wrong with it.
    pub fn check_columnar(&self, input: u32) -> Result<()> {
        let is_text = |file: &&InputFile| {
            file.columnar.is_none()
                && format_by_name(&file.path).is_some_and(|(format, _)| !format.is_columnar())
        };
        let files = self.files_of(input);
        let mixed = files.iter().find(|file| file.columnar.is_some()).zip(files.iter().find(is_text));
        mixed.map_or(Ok(()), |(one, other)| Err(different_formats(one, other)))
    }

    /// Whether all the files of an input are named `.tsv`.
    pub fn is_tsv(&self, input: u32) -> bool {
        let is_tsv = |file: &InputFile| format_by_name(&file.path).is_some_and(|(_, is_tsv)| is_tsv);
        !self.files_of(input).is_empty() && self.files_of(input).iter().all(is_tsv)
    }

    /// The format of a table whose job does not say. Files with other names than the usual ones are CSV, unless
    /// the first starts as JSON or as a columnar format.
    pub fn table_format(&self, input: u32) -> Result<Format> {
        let named = |file: &InputFile| format_by_name(&file.path).map(|(format, _)| format);
        let files = self.files_of(input);
        if let Some([one, other]) = files.array_windows().find(|[one, other]| named(one) != named(other)) {
            return Err(different_formats(one, other));
        } else if let Some(format) = files.first().and_then(named) {
            return Ok(format);
        }
        let Some(file) = files.iter().find(|file| file.stored_len != Some(0)) else { return Ok(Format::Csv) };
        if let Some(format) = file.piped_format()? {
            return Ok(format);
        }
        let (start, is_whole) = start_of(file)?;
        let is_json =
            start.trim_ascii_start().starts_with(b"{") || json_records::needs_dividing(&start, is_whole);
        Ok(if is_json { Format::Jsonl } else { Format::Csv })
    }

    /// Makes the files of an input follow `table`, whose format and header are now settled, and gives the
    /// columns that they declare. For a mapper of `any_table`, those of their folders count too.
    pub fn settle(
        &mut self,
        input: u32,
        table: &Input,
        any_table: bool,
        temp: &Path,
    ) -> Result<KnownColumns> {
        // The reader of a Delta table's file adds the partition columns itself.
        let has_folders = |file: &&mut InputFile| file.input == input && file.declared.is_none();
        let all = Vec::from_iter(self.files.iter_mut().chain(&mut self.skipped).filter(has_folders));
        let known = if any_table { folders::read(all, table)? } else { KnownColumns::default() };
        let renames = if any_table { table.renames() } else { Default::default() };
        let files = self.files_of_mut(input);
        files
            .iter_mut()
            .for_each(|file| (file.rules.header, file.rules.renames) = (table.header, renames.clone()));
        let own = match table.format {
            Some(format) if format.is_columnar() => {
                let is_alone = files.len() == 1;
                files.iter_mut().try_for_each(|file| file.prepare_as_columnar(format, is_alone, temp))?;
                let schema = ColumnarSchema::discover(files, table)?;
                self.columnar_schemas.entry(input).insert_entry(schema).get().columns()
            }
            Some(Format::Rows) => {
                self.files_of(input).first().map_or(Ok(Vec::new()), |file| self.row_file_columns(file))?
            }
            Some(Format::Jsonl) if any_table && table.skip_lines == 0 => {
                self.divide_json(input).map(|()| Vec::new())?
            }
            _ => Vec::new(),
        };
        Ok(KnownColumns { own, ..known })
    }

    /// Has those files of an input that are arrays, or are indented, read as streams of records.
    fn divide_json(&mut self, input: u32) -> Result<()> {
        let mut has_new_streams = false;
        for file in self
            .files_of_mut(input)
            .iter_mut()
            .filter(|file| !file.starts_as_json_lines && !file.rules.divides_json)
        {
            let (start, is_whole) = start_of(file)?;
            if json_records::needs_dividing(&start, is_whole) {
                (file.rules.divides_json, file.text_start, has_new_streams) = (true, None, true);
            }
        }
        if has_new_streams { self.number_splits() } else { Ok(()) }
    }

    fn row_file_columns(&self, file: &InputFile) -> Result<Vec<Column>> {
        let header = Preview::open(self, file, None)?.preamble.header.clone();
        // A step whose input has shown no columns writes no header.
        let columns = header.map_or(Some(Vec::new()), |header| row_file::columns(&header));
        let columns =
            columns.ok_or_else(|| Error::failed(format!("{} changed during the run", file.name)))?;
        let names = file.rules.renames.apply(columns.iter().map(|column| column.name.clone()).collect());
        let names = names.map_err(|why| Error::usage(partita_runtime::text::printable(why)))?;
        Ok(columns.into_iter().zip(names).map(|(column, name)| Column { name, ..column }).collect())
    }

    /// Chooses the columns that the records of a columnar input have. It fails if one cannot be read. The `wanted` types are
    /// those of the columns, unless the files are to tell.
    pub fn project(
        &mut self,
        input: u32,
        names: &[Vec<u8>],
        wanted: Option<Vec<DataType>>,
        as_rows: bool,
    ) -> Result<()> {
        let names: Vec<String> = names.iter().map(|name| String::from_utf8_lossy(name).into()).collect();
        let own =
            names.iter().map(|name| self.columnar_schemas[&input].type_of(name)).collect::<Result<_>>()?;
        self.projections[input as usize] =
            Projection { names, types: wanted.unwrap_or(own), as_rows, as_batches: false, filter: None };
        Ok(())
    }

    /// How many rows an input has, if it is columnar.
    pub fn row_count(&self, input: u32) -> Option<u64> {
        let removed: u64 = self.files_of(input).iter().map(|file| file.removed.len()).sum();
        Some(self.columnar_schemas.get(&input)?.row_counts.iter().sum::<u64>().saturating_sub(removed))
    }

    /// What the files of all inputs say beyond their columns' types. An input of text says nothing.
    pub fn annotations(&self) -> Annotations {
        let of_input = |input| {
            self.columnar_schemas.get(&input).map(|schema| schema.annotations.clone()).unwrap_or_default()
        };
        let mut all = of_input(0);
        (1..self.projections.len() as u32).for_each(|input| all.meet(of_input(input)));
        all
    }

    /// Makes smaller splits of those files of a columnar input that have many rows in few bytes, so that every core gets some.
    pub fn divide_by_rows(&mut self, input: u32) -> Result<()> {
        const SPLIT_ROWS: u64 = 1 << 20;
        let row_counts = self.columnar_schemas[&input].row_counts.clone();
        for (file, rows) in
            self.files_of_mut(input).iter_mut().zip(row_counts).filter(|(file, _)| !file.is_pipe())
        {
            let bytes = file.stored_len.unwrap_or(0).div_ceil(rows.div_ceil(SPLIT_ROWS).clamp(1, 1 << 12));
            file.rules.split_size = file.rules.split_size.min(bytes.max(1));
        }
        self.number_splits()
    }

    /// Whether the blocks of an input are batches, whose types nothing guesses.
    pub fn reads_batches(&self, input: u32) -> bool {
        self.projections[input as usize].as_batches
    }

    /// Has the blocks of a columnar input be batches, for the mapper of `table`. It has these `folders`.
    pub fn read_as_batches(&mut self, input: u32, table: &Input, folders: &[Column]) {
        let projection = &mut self.projections[input as usize];
        let columns =
            projection.names.iter().zip(&projection.types).map(|(name, own)| own.column(name.clone()));
        (projection.filter, projection.as_batches) =
            (GroupFilter::new(table, columns.collect(), folders), true);
    }
}
