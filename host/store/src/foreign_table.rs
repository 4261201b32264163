//! Recognises the tables of Delta Lake, Iceberg and Hudi. Their folders keep the files of deleted and replaced rows, and only
//! a log says which files count. So they are neither read as plain files, nor taken for a plain result.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use partita_delta::LOG as DELTA_LOG;
use partita_job::InputPath;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use regex::Regex;

use crate::objects::{self, Location};

const DELTA: &str = "a Delta Lake table";
const HUDI_TIMELINE: &str = ".hoodie";
const ICEBERG_METADATA: &str = "metadata";

/// How Iceberg's catalogs name a version of a table. Other programs have folders named `metadata` too.
static ICEBERG_VERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(v[0-9]+|[0-9]{5,}-[0-9a-f-]{36})(\.gz)?\.metadata\.json(\.gz)?$").expect("it is valid")
});

pub struct ForeignTable {
    /// Its folder.
    pub root: PathBuf,
    /// Its kind, as in "a Delta Lake table".
    pub kind: &'static str,
}

impl ForeignTable {
    /// The table whose log this file or folder is, judged by its name.
    pub fn marked_by(path: &Path) -> Option<Self> {
        let (name, parent) = (path.file_name()?.to_str()?, path.parent()?);
        let (kind, root) = match name {
            DELTA_LOG => (DELTA, parent),
            HUDI_TIMELINE => ("a Hudi table", parent),
            _ if parent.ends_with(ICEBERG_METADATA) && ICEBERG_VERSION.is_match(name) => {
                ("an Iceberg table", parent.parent()?)
            }
            _ => return None,
        };
        Some(Self { root: root.into(), kind })
    }

    /// The table whose own folder this is, on a disk or in a bucket. What the user may not look at counts as absent.
    pub fn at(folder: &Path) -> Result<Option<Self>> {
        let Some(location) = Location::of(folder) else {
            let logs = [DELTA_LOG, HUDI_TIMELINE]
                .map(|name| folder.join(name))
                .into_iter()
                .filter(|log| log.is_dir());
            let metadata = fs::read_dir(folder.join(ICEBERG_METADATA)).into_iter().flatten().flatten();
            return Ok(logs
                .chain(metadata.map(|entry| entry.path()))
                .find_map(|path| Self::marked_by(&path)));
        };
        // Iceberg's versions come first among the names that start so.
        for (inner, start) in
            [(DELTA_LOG, ""), (HUDI_TIMELINE, ""), (ICEBERG_METADATA, "0"), (ICEBERG_METADATA, "v")]
        {
            let keys = match location.join(inner).first_keys(start) {
                Err(cause) if cause.kind() == ErrorKind::PermissionDenied => continue,
                keys => keys.cannot("list", folder)?,
            };
            let mut tables = keys.iter().filter_map(|key| Self::of_key(&location, key));
            if let Some(table) = tables.next() {
                return Ok(Some(table));
            }
        }
        Ok(None)
    }

    /// The table that this folder is or lies in.
    pub fn around(folder: &Path) -> Result<Option<Self>> {
        let folders = folder
            .ancestors()
            .take_while(|own| Location::of(own).is_some() == Location::of(folder).is_some());
        folders.map(Self::at).find_map(Result::transpose).transpose()
    }

    /// The table whose log holds the object with this `key`, in the bucket of `place`.
    pub fn of_key(place: &Location, key: &str) -> Option<Self> {
        let table = Path::new(key).ancestors().find_map(Self::marked_by)?;
        Some(Self { root: place.with_key(table.root.to_string_lossy()).path(), ..table })
    }

    /// Whether such a table may keep rows in a file of this name. Trino's have no ending. Other formats than Parquet are
    /// refused in any case.
    pub fn may_own(file: &Path) -> bool {
        file.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("parquet"))
    }

    /// The error for an input that reaches into it.
    pub fn refusal(&self, entry: &InputPath) -> Error {
        let (written, root, kind) = (text::path(&entry.written), text::path(&self.root), self.kind);
        Error::usage(format!(
            "cannot read the input {written}: {root} is {kind}, whose files also hold deleted and replaced rows"
        ))
        .at(&entry.place)
        .help(match kind {
            DELTA => "name the table's own folder, and choose its rows with --where",
            _ => "export its rows as Parquet with a program that reads such tables, such as DuckDB or Spark",
        })
    }
}

/// The folders that are known to be no such table, nor to lie in one.
#[derive(Default)]
pub struct PlainFolders(HashSet<PathBuf>);

impl PlainFolders {
    /// Refuses `entry` if any of the `folders` above one of its files is a table. They come from the innermost on.
    pub fn require(&mut self, folders: impl Iterator<Item = PathBuf>, entry: &InputPath) -> Result<()> {
        let unknown = Vec::from_iter(folders.take_while(|folder| self.0.insert(folder.clone())));
        let refuse =
            |folder: &PathBuf| ForeignTable::at(folder)?.map_or(Ok(()), |table| Err(table.refusal(entry)));
        match Location::of(&entry.written) {
            Some(_) => objects::each(&unknown, refuse).map(drop),
            None => unknown.iter().try_for_each(refuse),
        }
    }
}
