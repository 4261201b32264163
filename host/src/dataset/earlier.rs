//! Opens the result that a run adds to, and makes the run write files like those that are there.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use partita_job::{Codec, Header, Output, OutputFormat, StoredColumn};
use partita_runtime::disk::Entry;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::{disk, text};
use partita_sdk::Column;
use partita_store::commit::Committer;
use partita_store::names::{self, FileName, MANIFEST, SUCCESS};
use partita_store::{Batch, Contents, FinishedFile, FinishedFiles, Manifest, Side};
use serde::{Deserialize, Serialize};

use super::rewrite::OldFile;
use super::{Addition, adoption};

/// A result that a run changes. The run has its lock.
#[derive(Serialize, Deserialize)]
pub struct Earlier {
    pub(super) files: FinishedFiles,
    pub manifest: Manifest,
    /// Whether `files` has had all of them from the start. An append to a Delta table does without.
    pub(super) is_shown: bool,
}

/// Where Hadoop keeps the checksum of a file.
pub fn checksum_of(file: &Path) -> PathBuf {
    file.with_file_name(format!(".{}.crc", file.file_name().unwrap_or_default().to_string_lossy()))
}

impl Earlier {
    /// Opens the committer's result, if there is one. It gives `output` that result's columns, and its settings where the job has
    /// none. The run makes this `addition`, or else only changes rows.
    pub fn open(
        committer: &dyn Committer,
        output: &mut Output,
        addition: Option<&Addition>,
    ) -> Result<Option<Self>> {
        output.earlier_columns = Some(Vec::new());
        let Some(folder) = committer.earlier().filter(|folder| folder.exists()) else { return Ok(None) };
        let files = FinishedFiles::of(folder);
        let mut manifest = match Manifest::read(folder)? {
            Some(manifest) => manifest,
            None if is_foreign(&files.parts()?) => adoption::manifest(&files, output)?,
            None if disk::look_at(&folder.join(SUCCESS))?.is_none() => return Ok(None),
            None => infer_manifest(&files, output)?,
        };
        let is_replaced =
            |batch: &Batch| batch.name.is_some() && addition == Some(&Addition::Append(batch.name.clone()));
        let is_shown = !output.is_delta
            || !matches!(addition, Some(Addition::Append(_)))
            || manifest.batches.iter().any(is_replaced);
        if is_shown && output.is_delta {
            committer.show_files()?;
            let counts = super::file_counts(&files)?;
            let lacks_files =
                |batch: &Batch| batch.files.unwrap_or(0) != counts.get(&batch.number).copied().unwrap_or(0);
            // The rows of a compacted batch may be in any file that has gone.
            let has_lost_any = manifest.batches.iter().any(lacks_files);
            for batch in &mut manifest.batches {
                batch.is_lost |= lacks_files(batch) || has_lost_any && batch.is_compacted;
                batch.is_compacted |= batch.is_lost;
            }
        }
        if output.partition_by.is_empty() {
            output.partition_by.clone_from(&manifest.partition_by);
        }
        output.keep_partition_columns |= manifest.keep_partition_columns;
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
                super::folder_format::note(folder, &mut output.earlier_folders);
                Ok(())
            })?;
        }
        if manifest.format.is_columnar()
            && !output.is_delta
            && let Some((_, path)) = first_part(&files)?
        {
            output.earlier_annotations = OldFile::annotations(&path)?;
        }
        output.skip_empty = true;
        Ok(Some(Self { files, manifest, is_shown }))
    }

    /// Links those of its files into `target` that `stay`, and with them what another program keeps beside them.
    pub fn link_into(
        &self,
        target: &Path,
        mut stays: impl FnMut(&Path, &FinishedFile) -> bool,
    ) -> Result<()> {
        self.files.for_each_folder(&mut |folder, files| {
            let staying =
                Vec::from_iter(files.iter().filter(|file| stays(folder, file)).map(|file| file.path.clone()));
            let beside =
                if self.manifest.is_adopted { self.beside(folder, files, &staying)? } else { Vec::new() };
            let target = target.join(folder);
            if !staying.is_empty() || !beside.is_empty() {
                fs::create_dir_all(&target).cannot("create", &target)?;
            }
            staying.iter().chain(&beside).try_for_each(|file| link(file, &target))
        })
    }

    /// The hidden files of a `folder` with these `files`, apart from the checksums of those that are not `staying`.
    fn beside(&self, folder: &Path, files: &[FinishedFile], staying: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let (folder, staying) = (self.files.root().join(folder), HashSet::<_>::from_iter(staying));
        let outdated = HashSet::<_>::from_iter(
            files.iter().filter(|file| !staying.contains(&file.path)).map(|file| checksum_of(&file.path)),
        );
        let mut beside = Vec::new();
        for entry in disk::list(&folder)? {
            let Entry { name, kind, .. } = entry?;
            let is_ours = [SUCCESS, MANIFEST].contains(&&*name) || names::batch_of_rejects(&name).is_some();
            if name == "_metadata" {
                log::warn!(
                    "`_metadata` lists the table's files as they were before Partita changed it: remove it, or write it again"
                );
            }
            beside.extend(
                (names::is_hidden(&name) && !is_ours && !kind.is_dir())
                    .then(|| folder.join(name))
                    .filter(|own| !outdated.contains(own)),
            );
        }
        Ok(beside)
    }

    pub fn has_batch(&self, name: &str) -> bool {
        self.manifest.batches.iter().any(|batch| batch.name.as_deref() == Some(name))
    }
}

/// Gives a file a second name in `folder`, or copies it where the file system has no hard links.
fn link(file: &Path, folder: &Path) -> Result<()> {
    let target = folder.join(file.file_name().unwrap_or_default());
    match fs::hard_link(file, &target) {
        Err(cause)
            if matches!(cause.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported) =>
        {
            fs::copy(file, &target).map(drop).cannot("copy", file)
        }
        linked => linked.cannot("link", file),
    }
}

/// Whether these `parts` are Parquet under names that Partita does not give.
fn is_foreign(parts: &[FinishedFile]) -> bool {
    let is_own = |name: FileName| name.side != Side::Unstated || name.extension != ".parquet";
    !parts.is_empty() && !parts.iter().any(|file| FileName::parse(file.name()).is_some_and(is_own))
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
        let name = path.file_name().and_then(|name| FileName::parse(name.to_str()?));
        let (format, is_tsv, codec) =
            name.map_or((OutputFormat::Parquet, false, Codec::None), names::format_of);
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
