//! A Delta Lake table as files that Partita can read, and the names of those that it writes there.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use partita_delta::{DataFile, LOG, Log, Snapshot, partition_value};
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::supervisor::{Options, supervise};
use partita_runtime::text;
use roaring::RoaringTreemap;
use uuid::Uuid;

use crate::names::FileName;
use crate::objects::{self, Location, Stored};

/// The folder of a table's manifests. Each of Partita's commits names the one that goes with it.
pub(crate) const MANIFESTS: &str = "_partita_manifests";
const PARQUET: &str = ".parquet";

/// Whether this folder of a disk or a bucket has a Delta log. What the user may not look at counts as absent.
pub fn is_at(folder: &Path) -> Result<bool> {
    let Some(location) = Location::of(folder) else { return Ok(folder.join(LOG).is_dir()) };
    match location.join(LOG).first_keys("") {
        Err(cause) if cause.kind() == ErrorKind::PermissionDenied => Ok(false),
        keys => Ok(!keys.cannot("list", folder)?.is_empty()),
    }
}

/// Like [`is_at`], for a process that may not start threads.
pub(crate) fn is_at_for_supervisor(folder: &Path) -> Result<bool> {
    if Location::of(folder).is_some() {
        supervise(Options::default(), || is_at(folder))
    } else {
        is_at(folder)
    }
}

pub(crate) fn manifest_name(number: i64) -> String {
    format!("{MANIFESTS}/{number}.json")
}

/// The name in the table of a part file with this `name` in a plain result. No other writer can choose the same. It has no
/// space, since versions of `deltalake` differ in how they spell one in the log.
pub(crate) fn unique_name(name: &str) -> String {
    format!("{}-{}{PARQUET}", name.trim_end_matches(PARQUET).replace(' ', "%20"), Uuid::new_v4().simple())
}

/// The `name` that [`unique_name`] has got for the file at this path, if it has named it.
pub(crate) fn plain_name(path: &Path) -> Option<String> {
    let (name, unique) = path.file_name()?.to_str()?.strip_suffix(PARQUET)?.rsplit_once('-')?;
    let name = format!("{name}{PARQUET}");
    (Uuid::try_parse(unique).is_ok() && FileName::parse(&name).is_some()).then_some(name)
}

/// A file of one version.
pub struct TableFile {
    /// Its absolute path, or its URL.
    pub path: PathBuf,
    pub stored: Stored,
    /// Each partition column's name and value.
    pub values: Vec<(String, Option<String>)>,
    /// The indexes of the rows that it has lost.
    pub removed: RoaringTreemap,
    pub(crate) entry: DataFile,
}

/// The files of a version: folder by folder, and in each the oldest first.
pub fn files(log: &Log, snapshot: &Snapshot) -> Result<Vec<TableFile>> {
    let definition = &snapshot.definition;
    let described = |entry: &DataFile| {
        let path = log.locate(&entry.path)?;
        let value = |name: &String| {
            let wrong = || {
                let (name, path) = (text::excerpt(name.as_bytes()), text::path(&path));
                Error::failed(format!("the log gives {path} no valid value of `{name}`"))
            };
            let column = definition.columns.iter().find(|column| column.name == *name).ok_or_else(wrong)?;
            // To Delta, the empty string is a null.
            let text = entry.partition_values.get(&column.physical_name).and_then(Option::as_deref);
            let value =
                text.filter(|text| !text.is_empty()).map(|text| partition_value(text, &column.data_type));
            Ok((name.clone(), value.map(|value| value.ok_or_else(wrong)).transpose()?))
        };
        let stored = match Location::of(&path) {
            Some(location) => Stored::Object(
                location
                    .find()
                    .and_then(|found| found.ok_or(ErrorKind::NotFound.into()))
                    .cannot("read", &path)?,
            ),
            None => Stored::File(path.clone(), entry.size),
        };
        let values = definition.partition_by.iter().map(value).collect::<Result<_>>()?;
        Ok(TableFile { values, path, stored, removed: snapshot.removed_rows(entry)?, entry: entry.clone() })
    };
    let mut files = objects::each(&snapshot.files()?, described)?;
    files.sort_by(|a, b| a.values.cmp(&b.values));
    Ok(files)
}
