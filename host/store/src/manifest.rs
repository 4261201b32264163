//! The `_manifest.json` of a dataset: its layout, its columns, and the batches that it is made of. Later runs
//! read it, so fields may be added but none may change its meaning.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use partita_job::{Codec, Header, Output, OutputFormat, Roll, StoredColumn, TableLayout};
use partita_runtime::disk;
use partita_runtime::error::{Error, IoContext, Result};
use partita_runtime::text;
use serde::{Deserialize, Serialize};

use super::names::MANIFEST;

const VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of this layout. Its name also tells the file from another program's.
    partita_manifest: u32,
    pub format: OutputFormat,
    pub is_tsv: bool,
    pub compress: Codec,
    pub separator: String,
    pub header: Header,
    pub by_key: bool,
    pub partition_by: Vec<String>,
    pub keep_partition_columns: bool,
    /// How its rows were placed. A result that an earlier version has begun does not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<TableLayout>,
    /// Every column, those of the folders too.
    pub columns: Vec<StoredColumn>,
    pub batches: Vec<Batch>,
    /// As [`TableLayout::input_types`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub input_types: BTreeMap<String, String>,
    /// Every lower number has been in some file's name, and so is not given again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub next_number: u32,
    /// Whether another program has begun the result, so that it may have files of other names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_adopted: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The files that one run has added.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Batch {
    /// The number in its files' names.
    pub number: u32,
    /// The name that `--batch` gave it.
    pub name: Option<String>,
    /// How many rows it had, and after a colon the sum of their hashes, if its run had them as text. A result with no manifest
    /// does not tell.
    pub digest: Option<String>,
    /// The sum of the hashes of the rows in its files, once a run has had to read them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file_hash: Option<String>,
    /// The columns by which its files say that they are sorted, each with whether it descends.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sorted_by: Vec<(String, bool)>,
    /// Whether its rows now share files with those of other batches.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_compacted: bool,
    /// Whether another program has removed some of its files, so that its rows may lie in others, or be gone.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_lost: bool,
    /// In a Delta table, how many part files it has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<u64>,
    #[serde(flatten)]
    pub roll: Roll,
}

impl Manifest {
    /// The manifest of a result that `output` describes.
    pub fn new(output: &Output, columns: Vec<StoredColumn>, batches: Vec<Batch>) -> Self {
        Self {
            partita_manifest: VERSION,
            format: output.format,
            is_tsv: output.is_tsv,
            compress: output.codec,
            separator: output.separator.clone(),
            header: output.header.clone(),
            by_key: output.by_key,
            partition_by: output.partition_by.clone(),
            keep_partition_columns: output.keep_partition_columns,
            layout: None,
            columns,
            batches,
            input_types: BTreeMap::new(),
            next_number: 0,
            is_adopted: false,
        }
    }

    /// The number for the files of the next change.
    pub fn unused_number(&self) -> u32 {
        self.batches.iter().map(|batch| batch.number + 1).fold(self.next_number, u32::max)
    }

    /// Takes the types of a run's `layout` in the place of any earlier ones, and gives the rest of it.
    pub fn note_types(&mut self, layout: &TableLayout) -> TableLayout {
        let is_own =
            |name: &String| layout.input_types.keys().any(|own| own.to_lowercase() == name.to_lowercase());
        self.input_types.retain(|name, _| !is_own(name));
        self.input_types.extend(layout.input_types.clone());
        TableLayout { input_types: BTreeMap::new(), ..layout.clone() }
    }

    /// Reads the manifest of the result in `folder`, if it has one.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        Self::read_file(&folder.join(MANIFEST))
    }

    pub(crate) fn read_file(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = crate::objects::read(path)? else { return Ok(None) };
        let reason = match serde_json::from_slice::<Self>(&bytes) {
            Ok(manifest) if manifest.partita_manifest == VERSION => return Ok(Some(manifest)),
            Ok(_) => "a later version of Partita wrote it".into(),
            Err(cause) => format!("it is damaged, or not Partita's ({})", text::printable(cause.to_string())),
        };
        Err(Error::failed(format!("cannot read {}: {reason}", text::path(path))))
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let path = folder.join(MANIFEST);
        let json = serde_json::to_string_pretty(self).expect("numbers and strings always serialize") + "\n";
        let mut file = disk::create_new(&path)?;
        file.write_all(json.as_bytes()).cannot("write", &path)?;
        disk::close(file, &path)
    }
}
