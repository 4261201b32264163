//! Reads the `name=value` folders above an input's files as columns, and what a result's manifest says of its files.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use partita_job::{Format, Header, Input, OutputFormat};
use partita_runtime::error::Result;
use partita_sdk::{Column, Type, row};
use partita_store::names::{FileName, SUCCESS};
use partita_store::objects::{self, Location};
use partita_store::{Manifest, hive};
use partita_table::notation::NotationInference;
use partita_table::{DataType, InferredType};

use super::KnownColumns;
use super::file::{InputFile, Rules};

/// The columns and values in the folders of a file's path as the job names it, outermost first. In a Delta table, the log has them.
fn values(file: &InputFile) -> impl Iterator<Item = (Vec<u8>, Option<Vec<u8>>)> {
    let folders = file.path.parent().into_iter().flatten().rev().take(file.named_folders).collect::<Vec<_>>();
    let named = folders
        .into_iter()
        .rev()
        .filter(|_| file.declared.is_none())
        .filter_map(|folder| hive::parse(folder.as_bytes()));
    let declared = file.declared.iter().flat_map(|declared| declared.values.clone());
    named.chain(declared.map(|(name, value)| (name.into(), value.map(Vec::from))))
}

/// Whether a file lies in a `name=value` folder.
pub fn has_values(file: &InputFile) -> bool {
    values(file).next().is_some()
}

/// The folder above a file's innermost `name=value` folders.
fn root(file: &InputFile) -> Option<&Path> {
    file.declared.is_none().then_some(())?;
    file.path
        .ancestors()
        .skip(1)
        .find(|folder| folder.file_name().is_none_or(|name| hive::parse(name.as_bytes()).is_none()))
}

/// The manifest in a folder. Another program may have a file of that name, and the folder can be read without it.
fn manifest(root: &Path) -> Result<Option<Manifest>> {
    match Manifest::read(root) {
        // A store that does not answer must not change the columns' types.
        Err(error) if error.transient && Location::of(root).is_some() => Err(error),
        found => Ok(found.ok().flatten()),
    }
}

/// Has a part file of CSV read as its `manifest` says that it was written, where the job does not say otherwise.
fn follow(manifest: &Manifest, table: &Input, rules: &mut Rules) {
    let (OutputFormat::Csv, &[delimiter]) = (manifest.format, manifest.separator.as_bytes()) else { return };
    rules.stored_delimiter = Some(delimiter);
    if manifest.header == Header::None && !table.header_is_explicit {
        let is_written =
            |name: &&String| manifest.keep_partition_columns || !manifest.partition_by.contains(name);
        let mut line = Vec::new();
        for name in manifest.columns.iter().map(|column| &column.name).filter(is_written) {
            partita_csv::write_field(name.as_bytes(), delimiter, b'"', &mut line);
            line.push(delimiter);
        }
        line.pop();
        rules.stored_header = String::from_utf8(line).ok();
    }
}

/// Gives each file the row of its folders, and returns their columns. It also notes which files a program
/// wrote.
pub fn read(files: Vec<&mut InputFile>, table: &Input) -> Result<KnownColumns> {
    let renames = table.renames();
    let renamed = |name: &[u8]| renames.of(name).map_or(name, str::as_bytes).to_vec();
    let (mut names, mut rows) = (Vec::<Vec<u8>>::new(), Vec::new());
    for file in &*files {
        let mut fields = vec![None; names.len()];
        for (name, value) in values(file).map(|(name, value)| (renamed(&name), value)) {
            let index = names.iter().position(|known| *known == name).unwrap_or(names.len());
            names.extend((index == names.len()).then_some(name));
            fields.resize(names.len(), None);
            fields[index] = value.filter(|value| !table.nulls.iter().any(|null| null.as_bytes() == value));
        }
        rows.push(fields);
    }
    let mut results = HashMap::new();
    for file in &*files {
        if let Some(root) = root(file).filter(|root| !results.contains_key(*root)) {
            let is_finished = table.is_own && table.step.is_none() || objects::exists(&root.join(SUCCESS))?;
            let may_have_manifest = is_finished || has_values(file);
            results.insert(
                root.to_owned(),
                (is_finished, if may_have_manifest { manifest(root)? } else { None }),
            );
        }
    }
    let stored =
        results.values().next().filter(|_| results.len() == 1).and_then(|(_, manifest)| manifest.as_ref());
    let mut verdicts = Vec::new();
    let column = |(index, name): (usize, Vec<u8>)| {
        let fields = || rows.iter().filter_map(|fields| fields.get(index)?.as_deref());
        let is_only_in_folders = stored.is_some_and(|manifest| {
            !manifest.keep_partition_columns
                && manifest.partition_by.iter().any(|own| renamed(own.as_bytes()) == name)
        });
        let stored = stored
            .iter()
            .flat_map(|manifest| &manifest.columns)
            .find(|column| renamed(column.name.as_bytes()) == name);
        // A folder does not tell the JSON string "1" from the number.
        let holds_all = |data_type: &DataType| {
            *data_type != DataType::Json && fields().all(|field| data_type.holds(field, &mut Vec::new()))
        };
        let mut inferred = InferredType::default();
        fields().for_each(|field| inferred.add_text(field));
        let mut declared =
            files.first().and_then(|file| file.declared.as_ref()).into_iter().flat_map(|own| &*own.columns);
        let declared =
            declared.find(|column| renamed(column.name.as_bytes()) == name).map(|own| own.data_type.clone());
        let column = match stored.and_then(|column| column.data_type.clone()).or(declared).filter(holds_all) {
            Some(data_type) => data_type.column(name),
            None => {
                let mut inference = NotationInference::default();
                fields().for_each(|field| inference.add(field, (0, 0)));
                verdicts.extend(
                    inference
                        .verdict(false, false)
                        .map(|verdict| (String::from_utf8_lossy(&name).into(), verdict)),
                );
                Column { null_markers: inferred.data_type().takes_markers(), ..Column::new(name, Type::Text) }
            }
        };
        // The ABI's column has no flag for this, and a folder's column has no other use for `in_key`.
        Column { in_key: is_only_in_folders, ..column }
    };
    let columns: Vec<_> = names.into_iter().enumerate().map(column).collect();
    let mut are_results = true;
    for (file, mut fields) in files.into_iter().zip(rows) {
        let (is_finished, manifest) = root(file).map_or(&(false, None), |root| &results[root]);
        file.machine_written = *is_finished || has_values(file);
        let is_part = file.path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"part-"));
        let name = file.path.file_name().and_then(|name| FileName::parse(name.to_str()?));
        are_results &= file.machine_written && name.is_some();
        if let Some(manifest) = manifest.as_ref().filter(|_| is_part && table.format == Some(Format::Csv)) {
            follow(manifest, table, &mut file.rules);
        }
        fields.resize(columns.len(), None);
        file.folder_row.clear();
        row::write(fields, &mut file.folder_row);
    }
    Ok(KnownColumns { own: Vec::new(), folders: columns, verdicts, are_results })
}
