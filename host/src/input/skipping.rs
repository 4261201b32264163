//! Skips what a mapper's `where` rules out: files by the names of their folders, and row groups by their statistics.

use partita_job::Input;
use partita_loader::rows::row_file::as_header;
use partita_parquet::{ColumnBounds, Reader};
use partita_runtime::error::Result;
use partita_sdk::{Column, Datum, Form, Schema};
use partita_sql::Bounds;
use partita_std::Condition;
use partita_table::{Arena, DataType, Field};
use serde::{Deserialize, Serialize};

use super::file::InputFile;
use super::folders;
use super::listed::Listed;

/// The condition of an input that may skip rows, apart from its parts that name a column that is `hidden` or has a stated type.
fn condition<'a>(table: &'a Input, hidden: impl Iterator<Item = &'a [u8]>) -> Option<Condition> {
    let mapper = Some(&table.mapper).filter(|own| own.plugin == "std" && own.component == "rows")?;
    let option = |name| mapper.options.iter().rfind(|option| option.name == name).map(|option| &option.value);
    let columns = option("columns").map_or(Some(Vec::new()), |columns| match columns.as_array() {
        Some(columns) => columns.iter().map(toml::Value::as_str).collect(),
        None => Some(vec![columns.as_str()?]),
    })?;
    Condition::new(
        option("where")?.as_str()?,
        &columns,
        hidden.chain(table.types.iter().map(|(name, _)| name.as_bytes())),
    )
}

/// Takes out those of an input's files that their folders rule out. One stays in any case, to show the columns.
pub(super) fn take_ruled_out(listed: &mut Vec<Listed>, input: u32, table: &Input) -> Result<Vec<InputFile>> {
    let Some(condition) = condition(table, [].into_iter()).filter(|_| table.skips_folders) else {
        return Ok(Vec::new());
    };
    let mut files = Vec::from_iter(listed.iter().map(|listed| InputFile::new(listed, input, table)));
    let columns = match files.iter().any(folders::has_values) {
        true => folders::read(files.iter_mut().collect(), table)?,
        false => Vec::new(),
    };
    let Some(parts) = condition.parts(&columns) else { return Ok(Vec::new()) };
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

/// Rules out row groups of one input.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GroupFilter {
    condition: Condition,
    /// The columns that the input's records have.
    #[serde(with = "as_header")]
    columns: Vec<Column>,
}

impl GroupFilter {
    /// That of an input with these columns and `folders`, if its condition can rule out any.
    pub fn new(table: &Input, columns: Vec<Column>, folders: &[Column]) -> Option<Self> {
        let is_own = |folder: &Column| !folder.in_key && columns.iter().any(|own| own.name == folder.name);
        let hidden = folders.iter().filter(|folder| !is_own(folder)).map(|folder| &folder.name[..]);
        // Statistics know nothing of the texts that the job takes for null.
        let condition =
            condition(table, hidden).filter(|own| table.nulls.is_empty() && own.parts(&columns).is_some())?;
        Some(Self { condition, columns })
    }

    /// Whether it rules out each row group of a file, which has the input's columns at these `indexes`.
    pub fn apply(&self, reader: &Reader, indexes: &[Option<usize>]) -> Vec<bool> {
        let Some(parts) = self.condition.parts(&self.columns) else { return Vec::new() };
        let is_ruled_out = |group| {
            let stored = |&column: &usize| match indexes[column] {
                Some(index) => reader.bounds(group, index, &DataType::of_fields(&self.columns[column])),
                None => Some(ColumnBounds { range: None, has_nulls: true, has_values: false }),
            };
            let stored = Vec::from_iter(parts.named.iter().map(stored));
            let mut columns = vec![Bounds { range: None, has_nulls: true, has_values: true }; indexes.len()];
            for (column, own) in
                parts.named.iter().zip(&stored).filter_map(|(column, own)| Some((column, own.as_ref()?)))
            {
                let range =
                    own.range.as_ref().map(|range| range.each_ref().map(|bound| Field::binary(bound)));
                columns[*column] = Bounds { range, has_nulls: own.has_nulls, has_values: own.has_values };
            }
            parts.rule_out_all(&columns)
        };
        (0..reader.row_groups().len()).map(is_ruled_out).collect()
    }
}
