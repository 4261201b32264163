//! The actions of a commit, as the lines of its file.

use std::collections::BTreeMap;

use partita_runtime::error::{Error, Result};
use partita_runtime::text;
use partita_table::DataType;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Definition, schema};

/// The `appId` under which the log keeps the number of Partita's manifest. Every writer keeps such actions in its checkpoints.
pub(crate) const APPLICATION: &str = "partita.manifest";
const NO_ZONE: &str = "timestampNtz";
/// The features that each old version of a writer's protocol has added, and whether readers need them too.
const LEGACY_FEATURES: [(u64, &str, bool); 7] = [
    (2, "appendOnly", false),
    (2, "invariants", false),
    (3, "checkConstraints", false),
    (4, "changeDataFeed", false),
    (4, "generatedColumns", false),
    (5, "columnMapping", true),
    (6, "identityColumns", false),
];

/// A path as a part of a URL, with no more escapes than that needs. `deltalake` spells a path anew when it removes the file, and readers
/// compare spellings.
pub(crate) fn encoded(path: &str) -> String {
    const DELIMITERS: AsciiSet =
        CONTROLS.add(b' ').add(b'#').add(b'%').add(b'?').add(b'[').add(b']').add(b'"').add(b'*');
    const ESCAPED: &AsciiSet =
        &DELIMITERS.add(b'<').add(b'>').add(b'\\').add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// A data file, as the log has it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataFile {
    /// Its URL, as a rule from the table on.
    pub path: String,
    pub size: u64,
    pub modification_time: i64,
    /// By the columns' physical names.
    #[serde(default)]
    pub partition_values: BTreeMap<String, Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) deletion_vector: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) stats: Option<String>,
}

impl DataFile {
    /// A file with this name from the table on, which was written at this `time`.
    pub fn new(
        name: &str,
        (size, time): (u64, i64),
        partition_values: BTreeMap<String, Option<String>>,
        statistics: &crate::Statistics,
    ) -> Self {
        let (path, stats) = (encoded(name), Some(text::json(statistics)));
        Self { path, size, modification_time: time, partition_values, deletion_vector: None, stats }
    }

    /// What tells it from any other file, and from itself with other deleted rows.
    pub fn identity(&self) -> (&str, String) {
        (&self.path, text::json(&self.deletion_vector))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    Append,
    /// It writes the whole table, or whole folders.
    Replace,
    Upsert,
    Delete,
    Compact,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Commit {
    pub operation: Operation,
    pub added: Vec<DataFile>,
    pub removed: Vec<DataFile>,
    /// The number of the manifest that goes with it.
    pub manifest: i64,
    /// The actions that change the protocol and the schema.
    definition: Vec<Value>,
}

impl Commit {
    /// One with no files yet, after which the table has these columns. `id` names the table if there is no `earlier` version.
    pub fn new(
        (operation, manifest): (Operation, i64),
        earlier: Option<&Definition>,
        (columns, partition_by): (&[(String, DataType)], &[String]),
        (id, now): (String, i64),
    ) -> Result<Self> {
        let fresh = json!({"id": id, "format": {"provider": "parquet", "options": {}}, "configuration": {}, "createdTime": now});
        let mut metadata = earlier.map_or(fresh, |earlier| earlier.metadata.clone());
        let (known, old_fields) =
            (earlier.map_or(&[][..], |earlier| &earlier.columns), schema::fields(&metadata));
        let mut fields = Vec::new();
        for (name, data_type) in columns {
            let old = known.iter().zip(&old_fields).find(|(column, _)| column.name == *name);
            fields.push(match old {
                Some((column, field)) if schema::is_same_type(&column.data_type, data_type) => field.clone(),
                _ => {
                    let new =
                        schema::field(name, data_type).map_err(|lacking| no_such_type(name, lacking))?;
                    let mut field = old.map_or(&new, |(_, field)| field).clone();
                    field["type"] = new["type"].clone();
                    field
                }
            });
        }
        let mut folded = Vec::from_iter(columns.iter().map(|(name, _)| name.to_lowercase()));
        folded.sort();
        if let Some([name, _]) = folded.array_windows().find(|[one, next]| one == next) {
            let name = text::excerpt(name.as_bytes());
            return Err(Error::failed(format!(
                "two columns are named `{name}` but for their case, which Delta ignores"
            ))
            .help("give one another name with --rename"));
        }
        let mut definition = Vec::new();
        if fields != old_fields || metadata["partitionColumns"] != json!(partition_by) {
            let schema = json!({"type": "struct", "fields": fields}).to_string();
            let protocol =
                protocol(earlier.map(|earlier| &earlier.protocol), schema.contains("\"timestamp_ntz\""));
            definition.extend(protocol.map(|protocol| json!({"protocol": protocol})));
            (metadata["schemaString"], metadata["partitionColumns"]) = (schema.into(), json!(partition_by));
            definition.push(json!({"metaData": metadata}));
        }
        Ok(Self { operation, added: Vec::new(), removed: Vec::new(), manifest, definition })
    }

    pub fn changes_schema(&self) -> bool {
        !self.definition.is_empty()
    }

    /// The text of its file, if it is made `now`, in milliseconds.
    pub fn text(&self, now: i64) -> String {
        let (name, mode) = match self.operation {
            Operation::Append => ("WRITE", Some("Append")),
            Operation::Replace => ("WRITE", Some("Overwrite")),
            Operation::Upsert => ("MERGE", None),
            Operation::Delete => ("DELETE", None),
            Operation::Compact => ("OPTIMIZE", None),
        };
        let info = json!({"commitInfo": {
            "timestamp": now,
            "operation": name,
            "operationParameters": BTreeMap::from_iter(mode.map(|mode| ("mode", mode))),
            "isBlindAppend": self.operation == Operation::Append && self.removed.is_empty(),
            "engineInfo": concat!("Partita/", env!("CARGO_PKG_VERSION")),
        }});
        let manifest = json!({"txn": {"appId": APPLICATION, "version": self.manifest, "lastUpdated": now}});
        let action = |file: &DataFile| {
            let mut action = json!(file);
            action["dataChange"] = (self.operation != Operation::Compact).into();
            action
        };
        let removals = self.removed.iter().map(action).map(|mut action| {
            action.as_object_mut().and_then(|members| members.remove("modificationTime"));
            (action["deletionTimestamp"], action["extendedFileMetadata"]) = (now.into(), true.into());
            json!({"remove": action})
        });
        let actions = [info].into_iter().chain(self.definition.clone()).chain([manifest]).chain(removals);
        let actions = actions.chain(self.added.iter().map(|file| json!({"add": action(file)})));
        actions.map(|action| format!("{action}\n")).collect()
    }
}

fn no_such_type(name: &str, lacking: &DataType) -> Error {
    let instead = match lacking {
        DataType::Timestamp(_, true) => "timestamptz",
        DataType::Timestamp(_, false) => "timestamp",
        _ => "string",
    };
    let [name, lacking] = [name, &lacking.to_string()].map(|own| text::excerpt(own.as_bytes()));
    Error::failed(format!("the column `{name}` holds {lacking}, a type that Delta lacks"))
        .help(format!("give it another with --type or in input.types, such as {instead:?}"))
}

/// The protocol that a table needs, unless its `earlier` one will do. It may have timestamps that `lack_zones`.
fn protocol(earlier: Option<&Value>, lack_zones: bool) -> Option<Value> {
    let least = json!({"minReaderVersion": 1, "minWriterVersion": 2});
    let own = earlier.unwrap_or(&least);
    let listed = |key: &str| own[key].as_array().cloned();
    if !lack_zones || listed("writerFeatures").is_some_and(|features| features.contains(&NO_ZONE.into())) {
        return earlier.is_none().then_some(least);
    }
    let legacy =
        LEGACY_FEATURES.iter().filter(|(since, ..)| own["minWriterVersion"].as_u64() >= Some(*since));
    let mut writers =
        listed("writerFeatures").unwrap_or_else(|| legacy.map(|(_, name, _)| json!(name)).collect());
    let shared =
        LEGACY_FEATURES.iter().filter(|(_, name, is_shared)| *is_shared && writers.contains(&json!(name)));
    let mut readers =
        listed("readerFeatures").unwrap_or_else(|| shared.map(|(_, name, _)| json!(name)).collect());
    [&mut readers, &mut writers].into_iter().for_each(|features| features.push(NO_ZONE.into()));
    Some(
        json!({"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": readers, "writerFeatures": writers}),
    )
}

/// The path of each file that the commit with this `text` removes, with the time at which it has, if it says.
pub fn removed_by(text: &[u8]) -> serde_json::Result<Vec<(String, Option<i64>)>> {
    #[derive(Deserialize)]
    struct Action {
        remove: Option<Removal>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Removal {
        path: String,
        deletion_timestamp: Option<i64>,
    }
    let actions = serde_json::Deserializer::from_slice(text).into_iter::<Action>();
    let removals = actions.filter_map(|action| action.map(|action| action.remove).transpose());
    removals.map(|removal| removal.map(|own| (own.path, own.deletion_timestamp))).collect()
}
