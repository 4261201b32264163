//! The `_manifest.json` of a dataset: its layout, its columns, and the batches that it is made of. Later runs
//! read it, so fields may be added but none may change its meaning.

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
        }
    }

    pub fn with_layout(self, layout: Option<TableLayout>) -> Self {
        Self { layout, ..self }
    }

    /// Reads the manifest of the result in `folder`, if it has one.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(MANIFEST);
        let Some(bytes) = crate::objects::read(&path)? else { return Ok(None) };
        let reason = match serde_json::from_slice::<Self>(&bytes) {
            Ok(manifest) if manifest.partita_manifest == VERSION => return Ok(Some(manifest)),
            Ok(_) => "a later version of Partita wrote it".into(),
            Err(cause) => format!("it is damaged, or not Partita's ({})", text::printable(cause.to_string())),
        };
        Err(Error::failed(format!("cannot read {}: {reason}", text::path(&path))))
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let path = folder.join(MANIFEST);
        let json = serde_json::to_string_pretty(self).expect("numbers and strings always serialize") + "\n";
        let mut file = disk::create_new(&path)?;
        file.write_all(json.as_bytes()).cannot("write", &path)?;
        disk::close(file, &path)
    }
}
