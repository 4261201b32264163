//! Lists the files of a Delta table, and gives each the columns that the log declares.

use std::path::Path;
use std::sync::Arc;

use partita_delta::{Column, Log};
use partita_job::{Input, InputPath};
use partita_runtime::error::Result;
use partita_store::delta_table::{self, TableFile};
use partita_store::hive;
use partita_table::{Arena, ArrayBuilder, ArrayRef, Batch, DataType, Field};
use serde::{Deserialize, Serialize};

use super::columnar_reader::{Batches, FoundColumn};
use super::listed::ListedFile;

/// What the log says of one file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LoggedFile {
    pub columns: Arc<[Column]>,
    /// Each partition column's name and value.
    pub values: Vec<(String, Option<String>)>,
    /// Whether there is no such file, and it only shows the columns of a table that has none.
    pub is_schema_only: bool,
}

/// The files of the table at `root`, which `entry` names.
pub fn list(entry: &InputPath, root: &Path, table: &Input) -> Result<Vec<ListedFile>> {
    let log = Log::open(root).map_err(|error| error.at(&entry.place))?;
    let snapshot = log.snapshot(table.version).map_err(|error| error.at(&entry.place))?;
    let (columns, real_root) = (Arc::<[_]>::from(snapshot.definition.columns.clone()), log.locate("./")?);
    let listed = |TableFile { path, stored, values, removed, .. }| {
        let name = path.strip_prefix(&real_root).map_or(path.clone(), |inner| entry.written.join(inner));
        let declared = Some(LoggedFile { columns: columns.clone(), values, is_schema_only: false });
        ListedFile { removed, declared, ..ListedFile::stored(path, name, stored) }
    };
    let mut files = Vec::from_iter(delta_table::files(&log, &snapshot)?.into_iter().map(listed));
    if files.is_empty() {
        let declared = Some(LoggedFile { columns, values: Vec::new(), is_schema_only: true });
        let [path, name] = [root, &entry.written].map(|table| table.join("schema.parquet"));
        files.push(ListedFile {
            path,
            name,
            declared,
            stored_at: Some("/dev/null".into()),
            is_regular: true,
            ..ListedFile::default()
        });
    }
    Ok(files)
}

/// Gives these `columns` to a run's own `files` of a Delta table, whose folders have the values of the partition columns.
pub fn declare(files: &mut [ListedFile], columns: &[(String, DataType)]) {
    let columns =
        Arc::<[_]>::from_iter(columns.iter().map(|(name, data_type)| Column::unmapped(name, data_type)));
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    for file in files {
        let folders = file.name.iter().filter_map(|folder| hive::parse(folder.as_encoded_bytes()));
        let values = folders.map(|(name, value)| (text(name), value.map(text))).collect();
        file.declared = Some(LoggedFile { columns: columns.clone(), values, is_schema_only: false });
    }
}

/// Where a file has the values of one of the table's columns.
#[derive(Clone)]
enum Origin {
    /// In its column with this index. Under column mapping, the members of its structs have other names there.
    Stored(usize, Option<Column>),
    /// Nowhere: all rows have this value, or a null.
    Constant(Option<String>),
}

/// Reads a file as if it had the table's columns.
pub struct Mapping(Vec<Origin>);

impl Mapping {
    /// Makes the mapping for a file with these `stored` columns. It also gives the columns that the file then has.
    pub fn new(
        LoggedFile { columns, values, .. }: &LoggedFile,
        stored: &[FoundColumn],
    ) -> (Self, Vec<FoundColumn>) {
        let mapped = |column: &Column| {
            let value = values.iter().find(|(name, _)| *name == column.name);
            let index = stored.iter().position(|(name, _)| *name == column.physical_name);
            let index = index.or_else(|| {
                stored.iter().position(|(name, _)| name.eq_ignore_ascii_case(&column.physical_name))
            });
            let origin = match (value, index) {
                (None, Some(index)) => {
                    Origin::Stored(index, (column.data_type != column.physical_type).then(|| column.clone()))
                }
                _ => Origin::Constant(value.and_then(|(_, value)| value.clone())),
            };
            // A file may be older than a widening, or keep its timestamps as INT96. The mapper converts such values.
            let fault = index.filter(|_| value.is_none()).and_then(|index| stored[index].1.clone().err());
            (origin, (column.name.clone(), fault.map_or(Ok(column.data_type.clone()), Err)))
        };
        let (origins, columns) = columns.iter().map(mapped).unzip();
        (Self(origins), columns)
    }

    /// The index in the file of the table's column with this index.
    pub fn stored_index(&self, column: usize) -> Option<usize> {
        if let Origin::Stored(index, None) = self.0[column] { Some(index) } else { None }
    }

    /// The batches of these of the table's `columns`, in the `wanted` types. `read` gives those of the file's own.
    pub fn batches(
        &self,
        (columns, wanted): (&[Option<usize>], &[DataType]),
        read: impl FnOnce(&[Option<usize>], &[DataType]) -> partita_parquet::Result<Batches>,
    ) -> partita_parquet::Result<Batches> {
        let origins = Vec::from_iter(
            columns.iter().map(|own| own.map_or(Origin::Constant(None), |own| self.0[own].clone())),
        );
        let indexes =
            origins.iter().map(|own| if let Origin::Stored(index, _) = own { Some(*index) } else { None });
        let mut stored = read(&Vec::from_iter(indexes), wanted)?;
        let (wanted, mut constants) = (wanted.to_vec(), vec![None::<ArrayRef>; origins.len()]);
        Ok(Box::new(move |filter| {
            let Some(mut batch) = stored(filter)? else { return Ok(None) };
            let mut types = batch.types.to_vec();
            for (index, (origin, data_type)) in origins.iter().zip(&wanted).enumerate() {
                match origin {
                    Origin::Constant(Some(value)) => {
                        let known = constants[index].take().filter(|known| known.len() >= batch.rows);
                        let array = known.map_or_else(|| repeated(value, data_type, batch.rows), Ok)?;
                        (batch.arrays[index], types[index]) =
                            (constants[index].insert(array).slice(0, batch.rows), data_type.clone());
                    }
                    Origin::Stored(_, Some(column)) => {
                        types[index] = column.with_logical_names(&types[index])
                    }
                    _ => {}
                }
            }
            Ok(Some(Batch { types: types.into(), ..batch }))
        }))
    }
}

fn repeated(value: &str, data_type: &DataType, rows: usize) -> partita_parquet::Result<ArrayRef> {
    let (arena, mut builder) = (Arena::default(), ArrayBuilder::new(data_type));
    let wrong =
        || partita_parquet::Error::Damaged(format!("its partition value `{value}` is no {data_type}"));
    let field = Field::text(value.as_bytes()).to_binary(data_type, data_type, &arena).ok_or_else(wrong)?;
    (0..rows).for_each(|_| builder.push(field));
    builder.finish().map_err(|_| wrong())
}
