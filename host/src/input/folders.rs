//! Reads the `name=value` folders above an input's files as columns.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use partita_sdk::{Column, Type, row};
use partita_types::{DataType, Evidence};

use super::file::InputFile;
use crate::error::Result;
use crate::job::Input;
use crate::objects::{self, Location};
use crate::output::names::SUCCESS;
use crate::output::{Manifest, hive};

/// The columns and values in the folders of a file's path as the job names it, outermost first.
fn values(file: &InputFile) -> impl Iterator<Item = (Vec<u8>, Option<Vec<u8>>)> {
    let folders = file.path.parent().into_iter().flatten().rev().take(file.named_folders).collect::<Vec<_>>();
    folders.into_iter().rev().filter_map(|folder| hive::parse(folder.as_bytes()))
}

/// The folder above a file's innermost `name=value` folders.
fn root(file: &InputFile) -> Option<&Path> {
    file.path
        .ancestors()
        .skip(1)
        .find(|folder| folder.file_name().is_none_or(|name| hive::parse(name.as_bytes()).is_none()))
}

/// Gives each file the row of its folders, and returns their columns. It also notes which files a program
/// wrote.
pub fn read(files: &mut [InputFile], table: &Input) -> Result<Vec<Column>> {
    let (mut names, mut rows) = (Vec::<Vec<u8>>::new(), Vec::new());
    for file in &*files {
        let mut fields = vec![None; names.len()];
        for (name, value) in values(file) {
            let index = names.iter().position(|known| *known == name).unwrap_or(names.len());
            names.extend((index == names.len()).then_some(name));
            fields.resize(names.len(), None);
            fields[index] = value.filter(|value| !table.nulls.iter().any(|null| null.as_bytes() == value));
        }
        rows.push(fields);
    }
    // Another program may have a file of this name, and the folders can be read without it.
    let first_root = files.iter().find(|file| values(file).next().is_some()).and_then(root);
    let is_one_result = files.iter().all(|file| root(file) == first_root);
    let stored = match first_root.filter(|_| is_one_result).map(|root| (root, Manifest::read(root))) {
        // A store that does not answer must not change the columns' types.
        Some((root, Err(error))) if error.transient && Location::of(root).is_some() => return Err(error),
        found => found.and_then(|(_, manifest)| manifest.ok()?),
    };
    let column = |(index, name): (usize, Vec<u8>)| {
        let fields = || rows.iter().filter_map(|fields| fields.get(index)?.as_deref());
        let stored = stored
            .iter()
            .flat_map(|manifest| &manifest.columns)
            .find(|column| column.name.as_bytes() == name);
        // A folder does not tell the JSON string "1" from the number.
        let holds_all = |data_type: &DataType| {
            *data_type != DataType::Json && fields().all(|field| data_type.holds(field))
        };
        let mut evidence = Evidence::default();
        fields().for_each(|field| evidence.add_text(field));
        match stored.and_then(|column| column.data_type.clone()).filter(holds_all) {
            Some(data_type) => data_type.column(name),
            None => {
                Column { null_markers: evidence.data_type().takes_markers(), ..Column::new(name, Type::Text) }
            }
        }
    };
    let columns: Vec<_> = names.into_iter().enumerate().map(column).collect();
    let mut results = HashMap::new();
    for (file, mut fields) in files.iter_mut().zip(rows) {
        file.machine_written = values(file).count() > 0;
        if let Some(root) = root(file).filter(|_| !file.machine_written).map(Path::to_owned) {
            if !results.contains_key(&root) {
                results.insert(root.clone(), objects::exists(&root.join(SUCCESS))?);
            }
            file.machine_written = results[&root];
        }
        fields.resize(columns.len(), None);
        file.folder_row.clear();
        row::write(fields, &mut file.folder_row);
    }
    Ok(columns)
}
