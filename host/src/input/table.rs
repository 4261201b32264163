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
use serde::{Deserialize, Serialize};

use super::file::{InputFile, format_by_name};
use super::format::parquet::Projection;
use super::parquet_schema::ParquetSchema;
use super::preview::Preview;
use super::skipping::GroupFilter;
use super::stored::ByteCounter;
use super::{Plan, folders};

const SET_FORMAT: &str =
    "give each format an [[input]] table of its own, name only the files to read, or set input.format";

/// The columns that are known without a look at any record.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct KnownColumns {
    /// Those of Parquet files or row files: the first file's, then any that later files add.
    #[serde(with = "as_header")]
    pub own: Vec<Column>,
    /// Those of the `name=value` folders above the files.
    #[serde(with = "as_header")]
    pub folders: Vec<Column>,
}

fn different_formats(one: &InputFile, other: &InputFile) -> Error {
    Error::usage(format!("{} and {} are of different formats", one.name, other.name)).help(SET_FORMAT)
}

impl Plan {
    /// Whether an input is Parquet, by its files' signatures.
    pub fn is_parquet(&self, input: u32) -> bool {
        self.files_of(input).iter().any(|file| file.is_parquet)
    }

    /// Refuses an input of Parquet that has a file of another format too. A file that is only named as Parquet
    /// fails later, with what is wrong with it.
    pub fn check_parquet(&self, input: u32) -> Result<()> {
        let is_text = |file: &&InputFile| {
            !file.is_parquet
                && format_by_name(&file.path).is_some_and(|(format, _)| format != Format::Parquet)
        };
        let files = self.files_of(input);
        let mixed = files.iter().find(|file| file.is_parquet).zip(files.iter().find(is_text));
        mixed.map_or(Ok(()), |(one, other)| Err(different_formats(one, other)))
    }

    /// Whether all the files of an input are named `.tsv`.
    pub fn is_tsv(&self, input: u32) -> bool {
        let is_tsv = |file: &InputFile| format_by_name(&file.path).is_some_and(|(_, is_tsv)| is_tsv);
        !self.files_of(input).is_empty() && self.files_of(input).iter().all(is_tsv)
    }

    /// The format of a table whose job does not say. Files with other names than the usual ones are CSV, unless
    /// the first starts as a JSON object or as Parquet.
    pub fn table_format(&self, input: u32) -> Result<Format> {
        let named = |file: &InputFile| format_by_name(&file.path).map(|(format, _)| format);
        let files = self.files_of(input);
        if let Some([one, other]) = files.array_windows().find(|[one, other]| named(one) != named(other)) {
            return Err(different_formats(one, other));
        } else if let Some(format) = files.first().and_then(named) {
            return Ok(format);
        }
        let Some(file) = files.iter().find(|file| file.stored_len != Some(0)) else { return Ok(Format::Csv) };
        if file.is_piped_parquet()? {
            return Ok(Format::Parquet);
        }
        let bytes = std::io::BufReader::new(file.text(&ByteCounter::default(), true)?).take(4096).bytes();
        let first = bytes.map_while(Result::ok).find(|byte| !byte.is_ascii_whitespace());
        Ok(if first == Some(b'{') { Format::Jsonl } else { Format::Csv })
    }

    /// Makes the files of an input follow `table`, whose format and header are now settled, and gives the
    /// columns that they declare. With `has_folders`, those of their folders count too.
    pub fn settle(
        &mut self,
        input: u32,
        table: &Input,
        has_folders: bool,
        temp: &Path,
    ) -> Result<KnownColumns> {
        let all =
            Vec::from_iter(self.files.iter_mut().chain(&mut self.skipped).filter(|file| file.input == input));
        let folders = if has_folders { folders::read(all, table)? } else { Vec::new() };
        let files = self.files_of_mut(input);
        files.iter_mut().for_each(|file| file.rules.header = table.header);
        let own = match table.format {
            Some(Format::Parquet) => {
                files.iter_mut().try_for_each(|file| file.prepare_as_parquet(temp))?;
                let schema = ParquetSchema::discover(files, table)?;
                self.parquet_schemas.entry(input).insert_entry(schema).get().columns()
            }
            Some(Format::Rows) => {
                self.files_of(input).first().map_or(Ok(Vec::new()), |file| self.row_file_columns(file))?
            }
            _ => Vec::new(),
        };
        Ok(KnownColumns { own, folders })
    }

    fn row_file_columns(&self, file: &InputFile) -> Result<Vec<Column>> {
        let header = Preview::open(self, file, None)?.preamble.header.clone();
        // A step whose input has shown no columns writes no header.
        let columns = header.map_or(Some(Vec::new()), |header| row_file::columns(&header));
        columns.ok_or_else(|| Error::failed(format!("{} changed during the run", file.name)))
    }

    /// Chooses the columns that the records of a Parquet input have. It fails if one cannot be read. The `wanted` types are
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
            names.iter().map(|name| self.parquet_schemas[&input].type_of(name)).collect::<Result<_>>()?;
        self.projections[input as usize] =
            Projection { names, types: wanted.unwrap_or(own), as_rows, as_batches: false, filter: None };
        Ok(())
    }

    /// What the files of all inputs say beyond their columns' types. An input of text says nothing.
    pub fn annotations(&self) -> Annotations {
        let of_input = |input| {
            self.parquet_schemas.get(&input).map(|schema| schema.annotations.clone()).unwrap_or_default()
        };
        let mut all = of_input(0);
        (1..self.projections.len() as u32).for_each(|input| all.meet(of_input(input)));
        all
    }

    /// Makes smaller splits of those files of a Parquet input that have many rows in few bytes, so that every core gets some.
    pub fn divide_by_rows(&mut self, input: u32) -> Result<()> {
        const SPLIT_ROWS: u64 = 1 << 20;
        let row_counts = self.parquet_schemas[&input].row_counts.clone();
        for (file, rows) in self.files_of_mut(input).iter_mut().zip(row_counts) {
            let bytes = file.stored_len.unwrap_or(0).div_ceil(rows.div_ceil(SPLIT_ROWS).clamp(1, 1 << 12));
            file.rules.split_size = file.rules.split_size.min(bytes.max(1));
        }
        self.number_splits()
    }

    /// Has the blocks of a Parquet input be batches, for the mapper of `table`. It has these `folders`.
    pub fn read_as_batches(&mut self, input: u32, table: &Input, folders: &[Column]) {
        let projection = &mut self.projections[input as usize];
        let columns =
            projection.names.iter().zip(&projection.types).map(|(name, own)| own.column(name.clone()));
        (projection.filter, projection.as_batches) =
            (GroupFilter::new(table, columns.collect(), folders), true);
    }
}
