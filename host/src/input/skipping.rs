//! Skips what a mapper's `where` rules out: files by the names of their folders, row groups and pages by their statistics, and rows
//! by the columns that it names, before the others are decoded.

use std::ops::Range;
use std::sync::atomic::AtomicU64;

use partita_job::Input;
use partita_loader::rows::row_file::as_header;
use partita_parquet::{ColumnBounds, Reader, RowFilter};
use partita_runtime::error::Result;
use partita_sdk::{Column, Datum, Form, Schema};
use partita_sql::Bounds;
use partita_std::{Condition, Parts};
use partita_table::{Arena, Batch, DataType, Field};
use serde::{Deserialize, Serialize};

use super::columnar_reader::ColumnarReader;
use super::file::InputFile;
use super::listed::ListedFile;
use super::{KnownColumns, folders};

/// Fewer rows are read sooner than an index of their pages.
const LEAST_PAGED_ROWS: u64 = 4096;
/// A prefilter that has gained nothing lets so many batches pass before it tries again.
const PAUSE_BATCHES: usize = 15;

/// The `where` of an input that `std.rows` maps. Parts that name a `hidden` column, or one with a stated type or notation, are
/// left out, since the mapper does not see those values as they are stored.
fn condition<'a>(table: &'a Input, hidden: impl Iterator<Item = &'a [u8]>) -> Option<Condition> {
    let mapper = Some(&table.mapper).filter(|mapper| mapper.is_built_in("rows"))?;
    let computed = match mapper.option("columns") {
        Some(columns) => columns.as_array()?.iter().map(toml::Value::as_str).collect::<Option<_>>()?,
        None => Vec::new(),
    };
    let typed = table.types.iter().map(|(name, _)| name.as_bytes());
    let notated = table.notations.iter().map(|(name, _)| name.as_bytes());
    Condition::new(mapper.option("where")?.as_str()?, &computed, hidden.chain(typed).chain(notated))
}

/// Takes out those of an input's files that their folders rule out. One stays in any case, to show the columns.
pub(super) fn take_ruled_out(
    listed: &mut Vec<ListedFile>,
    input: u32,
    table: &Input,
) -> Result<Vec<InputFile>> {
    if !table.skips_folders || condition(table, [].into_iter()).is_none() {
        return Ok(Vec::new());
    }
    let mut files = Vec::from_iter(listed.iter().map(|listed| InputFile::new(listed, input, table)));
    let KnownColumns { folders: columns, verdicts, .. } = match files.iter().any(folders::has_values) {
        true => folders::read(files.iter_mut().collect(), table)?,
        false => KnownColumns::default(),
    };
    let condition = condition(table, verdicts.iter().map(|(name, _)| name.as_bytes()));
    let Some(parts) = condition.and_then(|condition| condition.parts(&columns)) else {
        return Ok(Vec::new());
    };
    let schema = Schema::new(Form::Row, columns);
    let is_ruled_out = |file: &InputFile| {
        let (arena, mut fields) = (Arena::default(), vec![Field::NULL; schema.columns.len()]);
        Field::read_all(&schema, Datum::new(&file.folder_row), &mut fields, &arena);
        parts.rule_out(&Vec::from_iter(fields.into_iter().map(Field::unmarked)), &arena)
    };
    let mut are_skipped = Vec::from_iter(files.iter().map(is_ruled_out));
    are_skipped[0] &= are_skipped.contains(&false);
    let mut marks = are_skipped.iter();
    listed.retain(|_| marks.next() == Some(&false));
    Ok(files
        .into_iter()
        .zip(are_skipped)
        .filter_map(|(file, is_skipped)| is_skipped.then_some(file))
        .collect())
}

/// Rules out row groups and pages of one input.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GroupFilter {
    condition: Condition,
    /// The columns that the input's records have.
    #[serde(with = "as_header")]
    columns: Vec<Column>,
    /// Whether the mapper checks stated types, and so may reject a row before `where` drops it.
    checks_types: bool,
}

impl GroupFilter {
    /// Makes the filter for an input with these columns and `folders`, if its condition can rule out any rows.
    pub fn new(table: &Input, columns: Vec<Column>, folders: &[Column]) -> Option<Self> {
        // For a folder's column, `in_key` means that a manifest says no file has it.
        let is_in_files =
            |folder: &Column| !folder.in_key && columns.iter().any(|stored| stored.name == folder.name);
        let hidden = folders.iter().filter(|folder| !is_in_files(folder)).map(|folder| &folder.name[..]);
        // Statistics know nothing of the texts that the job takes for null.
        let condition =
            condition(table, hidden).filter(|own| table.nulls.is_empty() && own.parts(&columns).is_some())?;
        Some(Self {
            condition,
            columns,
            checks_types: !table.types.is_empty() || !table.notations.is_empty(),
        })
    }

    /// The rows of a row group, counted from its first, outside which the condition holds for none. The file has the input's
    /// columns at these `indexes`.
    pub fn rows_of(
        &self,
        parts: &Parts,
        (file, reader): (&ColumnarReader, &Reader),
        indexes: &[Option<usize>],
        group: usize,
    ) -> Range<u64> {
        let types = Vec::from_iter(
            parts.named.iter().map(|column| (*column, DataType::of_fields(&self.columns[*column]))),
        );
        let stored = |(column, data_type): &(usize, DataType)| match indexes[*column] {
            Some(index) => reader.bounds(group, file.stored_index(index)?, data_type),
            None => Some(ColumnBounds { range: None, has_nulls: true, has_values: false }),
        };
        let stored = Vec::from_iter(types.iter().map(stored));
        let mut columns = vec![Bounds { range: None, has_nulls: true, has_values: true }; indexes.len()];
        for (column, own) in parts.named.iter().zip(&stored) {
            columns[*column] = own.as_ref().map_or(columns[*column], bounds);
        }
        let all = &reader.row_groups()[group].rows;
        let mut rows = 0..if parts.rule_out_all(&columns) { 0 } else { all.end - all.start };
        for (column, data_type) in &types {
            let index = indexes[*column].filter(|_| rows.end >= rows.start + LEAST_PAGED_ROWS);
            let Some(pages) =
                index.and_then(|index| reader.page_bounds(group, file.stored_index(index)?, data_type))
            else {
                continue;
            };
            let mut columns = columns.clone();
            let mut wanted = pages.iter().filter(|(_, own)| {
                columns[*column] = bounds(own);
                !parts.rule_out_all(&columns)
            });
            let first = wanted.next().map_or(0..0, |(rows, _)| rows.clone());
            rows = rows.start.max(first.start)
                ..rows.end.min(wanted.next_back().map_or(first.end, |(rows, _)| rows.end));
        }
        rows
    }

    /// The parts of the condition that it goes by.
    pub fn parts(&self) -> Option<Parts> {
        self.condition.parts(&self.columns)
    }

    /// The filter of one row group's rows, if the mapper would drop them with no other effect.
    pub fn prefilter(&self, parts: Parts) -> Option<Prefilter> {
        let types =
            parts.leading_named.iter().map(|column| DataType::of_fields(&self.columns[*column])).collect();
        (!self.checks_types && !parts.leading_named.is_empty()).then_some(Prefilter {
            parts,
            types,
            pause: 0,
            kept: None,
        })
    }
}

/// Drops rows before the mapper does, so that their other columns are not decoded. It changes no row and no counter, but may pass
/// over a damaged value.
pub struct Prefilter {
    parts: Parts,
    /// The types that the mapper gives the columns that it reads.
    types: Vec<DataType>,
    /// How many more batches it lets pass.
    pause: usize,
    /// The indexes of the rows that it has kept of the latest batch, and how many that had.
    pub kept: Option<(Vec<u32>, usize)>,
}

impl RowFilter for Prefilter {
    fn columns(&self) -> &[usize] {
        &self.parts.leading_named
    }

    fn select(&mut self, batch: &Batch) -> Option<&[u32]> {
        if self.pause > 0 {
            self.pause -= 1;
            return None;
        }
        let has_types = self.columns().iter().map(|column| &batch.types[*column]).eq(&self.types);
        // The mapper evaluates the condition again, so with many rows left it had better be the only one.
        let kept =
            has_types.then(|| self.parts.select(batch)).flatten().filter(|kept| 2 * kept.len() <= batch.rows);
        self.pause = if kept.is_none() { PAUSE_BATCHES } else { 0 };
        Some(&self.kept.insert((kept?, batch.rows)).0)
    }
}

fn bounds(ColumnBounds { range, has_nulls, has_values }: &ColumnBounds) -> Bounds<'_> {
    let range = range.as_ref().map(|range| range.each_ref().map(|bound| Field::binary(bound)));
    Bounds { range, has_nulls: *has_nulls, has_values: *has_values }
}

/// How many row groups the readers have skipped, and how many rows of others.
#[derive(Default)]
pub struct Skipped {
    pub groups: AtomicU64,
    pub rows: AtomicU64,
}
