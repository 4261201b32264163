//! Turns a run's folder into a commit: its new files are added, and those that it no longer has are removed.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use partita_delta::{
    Commit, DataFile, Definition, Operation, Statistics, column_with_forbidden_null, partition_value,
};
use partita_parquet::Reader;
use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_table::DataType;
use uuid::Uuid;

use super::now;
use crate::commit::bucket::transfer;
use crate::names::{self, FileName, MANIFEST, PART};
use crate::objects::{self, Placeholder};
use crate::{Manifest, delta_table, hive};

/// The commit of the files in `folder` to a table that had these `entries`. With it come the files that must first be put in the
/// table, each with its name in both places.
pub fn of(
    folder: &Path,
    operation: Operation,
    earlier: Option<&Definition>,
    entries: Vec<DataFile>,
) -> Result<(Commit, Vec<(String, String)>)> {
    let manifest = Manifest::read(folder)?.filter(|own| !own.columns.is_empty());
    let manifest = manifest
        .ok_or_else(|| Error::failed("the input has shown no columns, and a Delta table needs some"))?;
    let columns = manifest
        .columns
        .iter()
        .map(|own| (own.name.clone(), own.data_type.clone().unwrap_or(DataType::String)));
    let (columns, now) = (Vec::from_iter(columns), now());
    // A number is never given twice, even if a commit that has it fails or is undone.
    let number = now.max(earlier.and_then(|own| own.manifest).map_or(0, |last| last + 1));
    let mut commit = Commit::new(
        (operation, number),
        earlier,
        (&columns, &manifest.partition_by),
        (Uuid::new_v4().into(), now),
    )?;
    let (mut moves, mut kept) = (Vec::new(), HashSet::new());
    for (name, path) in transfer::files_below(folder)? {
        if let Some(Placeholder::Delta { index, .. }) = Placeholder::at(&path)? {
            kept.insert(index);
        } else if name == MANIFEST {
            moves.push((name, delta_table::manifest_name(number)));
        } else if names::batch_of_rejects(&name).is_some() {
            moves.push((name, format!("{}_{number}", names::rejects(0))));
        } else {
            let target = delta_table::unique_name(&name);
            let values = partition_values(&name, &columns)?;
            if let Some(entry) = entry_of(&path, (&name, &target), values, earlier)? {
                commit.added.push(entry);
                moves.push((name, target));
            }
        }
    }
    commit.removed.extend(
        entries.into_iter().enumerate().filter(|(index, _)| !kept.contains(index)).map(|(_, entry)| entry),
    );
    Ok((commit, moves))
}

/// The log's entry of the file at `path`, which has this `name` there and the `target` one in the `table`, unless it has no rows.
fn entry_of(
    path: &Path,
    (name, target): (&str, &str),
    values: BTreeMap<String, Option<String>>,
    table: Option<&Definition>,
) -> Result<Option<DataFile>> {
    let shown = text::printable(name);
    if name.rsplit('/').next().and_then(FileName::parse).is_none_or(|file| file.stem != PART) {
        return Err(Error::failed(format!("a Delta table cannot hold the named output {shown}")));
    }
    let ((handle, size), unreadable) =
        (objects::open_own(path)?, |cause| Error::failed(format!("cannot read {shown}: {cause}")));
    let reader = Reader::open(handle, size, true).map_err(unreadable)?;
    let statistics = Statistics::of(&reader);
    let entry = DataFile::new(target, (size, now()), values, &statistics);
    let forbidden =
        table.map_or(Ok(None), |table| column_with_forbidden_null(table, (&reader, &statistics), &entry));
    if let Some(column) = forbidden.map_err(unreadable)? {
        let column = text::excerpt(column.as_bytes());
        return Err(Error::failed(format!(
            "the new rows have a null in the column `{column}`, where the table says NOT NULL"
        )));
    }
    Ok((statistics.num_records > 0).then_some(entry))
}

fn partition_values(name: &str, columns: &[(String, DataType)]) -> Result<BTreeMap<String, Option<String>>> {
    let value = |(column, value): (Vec<u8>, Option<Vec<u8>>)| {
        let column = String::from_utf8_lossy(&column).into_owned();
        let Some(value) = value else { return Ok((column, None)) };
        let data_type = columns.iter().find(|(name, _)| *name == column).map(|(_, own)| own);
        let text =
            str::from_utf8(&value).ok().zip(data_type).and_then(|(text, own)| partition_value(text, own));
        let Some(text) = text.filter(|text| !text.is_empty()) else {
            let [column, value] = [column.as_bytes(), &value].map(text::excerpt);
            return Err(Error::failed(format!(
                "Delta would read the value `{value}` of the partition column `{column}` as a null"
            ))
            .help("make it a null with nullif(), or partition by another column"));
        };
        Ok((column, Some(text)))
    };
    name.split('/').filter_map(|folder| hive::parse(folder.as_bytes())).map(value).collect()
}
