//! Opens the result that a run adds to, and makes the run write files like those that are there.

use std::path::{Path, PathBuf};

use partita_job::{Codec, Header, Output, OutputFormat, StoredColumn};
use partita_runtime::error::{Error, Result};
use partita_runtime::{disk, text};
use partita_sdk::Column;
use partita_store::names::{self, FileName, MANIFEST, SUCCESS};
use partita_store::{Batch, Contents, FinishedFiles, Manifest};
use serde::{Deserialize, Serialize};

use super::rewrite::OldFile;

/// A result that `--append` or `--replace-partitions` adds to. The run has its lock.
#[derive(Serialize, Deserialize)]
pub struct Earlier {
    pub(super) files: FinishedFiles,
    pub(super) manifest: Manifest,
}

impl Earlier {
    /// Opens the result in `folder`, if there is one that has a layout. It gives `output` that result's
    /// columns, and its settings where the job has none.
    pub fn open(folder: &Path, output: &mut Output) -> Result<Option<Self>> {
        output.earlier_columns = Some(Vec::new());
        if disk::look_at(&folder.join(SUCCESS))?.is_none() {
            return Ok(None);
        }
        let files = FinishedFiles::of(folder);
        let manifest = match Manifest::read(folder)? {
            Some(manifest) => manifest,
            None => infer_manifest(&files, output)?,
        };
        follow(&manifest, output).map_err(|(what, stored)| {
            let shown = text::path(&output.path);
            Error::usage(format!("the job's {what} is not that of the result in {shown}, which is {stored}"))
                .at(&output.place)
                .help("write it as the result has it, or replace the whole result with --overwrite")
        })?;
        (output.earlier_columns, output.earlier_layout) =
            (Some(manifest.columns.clone()), manifest.layout.clone());
        output.earlier_folders = vec![Default::default(); manifest.partition_by.len()];
        if !manifest.partition_by.is_empty() {
            files.for_each_folder(&mut |folder, _| {
                super::folder_spelling::note(folder, &mut output.earlier_folders);
                Ok(())
            })?;
        }
        if manifest.format.is_columnar()
            && let Some((_, path)) = first_part(&files)?
        {
            output.earlier_annotations = OldFile::annotations(&path)?;
        }
        output.skip_empty = true;
        Ok(Some(Self { files, manifest }))
    }

    pub fn has_batch(&self, name: &str) -> bool {
        self.manifest.batches.iter().any(|batch| batch.name.as_deref() == Some(name))
    }
}

/// Makes `output` follow `stored`. An error is the key that the job sets otherwise, and its stored value.
fn follow(stored: &Manifest, output: &mut Output) -> Result<(), (&'static str, String)> {
    let folded =
        |names: &[String]| Vec::from_iter(names.iter().map(|name| Column::fold_name(name.as_bytes())));
    let json = |value: serde_json::Value| text::printable(value.to_string());
    let stated = output.stated;
    let has_lines = !stored.format.is_columnar();
    let differences = [
        ("`format`", stated.format && output.format != stored.format, stored.format.name().into()),
        (
            "`partition_by`",
            folded(&output.partition_by) != folded(&stored.partition_by),
            stored.partition_by.clone().into(),
        ),
        (
            "`keep_partition_columns`",
            !stored.partition_by.is_empty() && output.keep_partition_columns != stored.keep_partition_columns,
            stored.keep_partition_columns.into(),
        ),
        ("`by_key`", output.by_key != stored.by_key, stored.by_key.into()),
        (
            "`separator`",
            has_lines && stated.separator && output.separator != stored.separator,
            stored.separator.clone().into(),
        ),
        (
            "`header`",
            has_lines && stated.header && (output.header == Header::None) != (stored.header == Header::None),
            (stored.header != Header::None).into(),
        ),
    ];
    if let Some((key, _, value)) = differences.into_iter().find(|(_, differs, _)| *differs) {
        return Err((key, json(value)));
    }
    (output.format, output.is_tsv, output.separator) =
        (stored.format, stored.is_tsv, stored.separator.clone());
    output.partition_by.clone_from(&stored.partition_by);
    output.codec = if stated.codec { output.codec } else { stored.compress };
    output.header = if stated.header { output.header.clone() } else { stored.header.clone() };
    (output.stated.format, output.stated.separator, output.stated.header, output.stated.codec) =
        (true, true, true, true);
    Ok(())
}

/// The folder and the path of the part file that a reader meets first.
fn first_part(files: &FinishedFiles) -> Result<Option<(PathBuf, PathBuf)>> {
    let mut first = None;
    files.for_each_folder(&mut |folder, files| {
        let parts = files.iter().filter(|file| matches!(file.contents, Contents::Part(_)));
        first =
            first.take().into_iter().chain(parts.map(|file| (folder.to_owned(), file.path.clone()))).min();
        Ok(())
    })?;
    Ok(first)
}

/// The manifest of a result that has none, from its first part file. What its files do not show is as the job
/// has it.
fn infer_manifest(files: &FinishedFiles, output: &Output) -> Result<Manifest> {
    let first = first_part(files)?;
    let mut like = Output { partition_by: Vec::new(), ..output.clone() };
    let mut columns = Vec::new();
    if let Some((folder, path)) = &first {
        let name =
            path.file_name().and_then(|name| FileName::parse(name.to_str()?)).expect("it is a part file");
        let (format, is_tsv, codec): (_, _, Codec) = names::format_of(name);
        like.by_key = !folder.as_os_str().is_empty();
        if format.is_columnar() || like.by_key && !output.by_key && folder.to_string_lossy().contains('=') {
            return Err(Error::failed(format!(
                "cannot add to {}: its {MANIFEST} is gone",
                text::path(&output.path)
            ))
            .help("write its rows and the new ones to another folder"));
        }
        like.set_format(format, is_tsv);
        like.codec = codec;
        if format == OutputFormat::Csv && like.header != Header::None {
            let (delimiter, names) = OldFile::csv_header(path)?;
            let column = |name: Vec<u8>| StoredColumn {
                name: String::from_utf8_lossy(&name).into(),
                data_type: None,
                inferred: None,
                null_markers: None,
            };
            (like.separator, columns) =
                (char::from(delimiter).into(), names.into_iter().map(column).collect());
        }
    } else {
        like.partition_by.clone_from(&output.partition_by);
    }
    Ok(Manifest::new(&like, columns, vec![Batch::default()]))
}
