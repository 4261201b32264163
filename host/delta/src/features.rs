//! Finds a feature of a table that Partita's commits would break.

use serde_json::Value;

use crate::Definition;

/// Features that ask nothing of a writer who only adds and removes whole files, or nothing until the table uses them.
const HONOURED: [&str; 16] = [
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "columnMapping",
    "deletionVectors",
    "domainMetadata",
    "generatedColumns",
    "identityColumns",
    "invariants",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantShredding",
    "variantType",
    "variantType-preview",
];

/// The name of such a feature, for a commit that adds files, and perhaps `removes` some.
pub fn obstacle(Definition { protocol, metadata, .. }: &Definition, removes: bool) -> Option<String> {
    let mut listed = protocol["writerFeatures"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let (settings, schema) =
        (&metadata["configuration"], metadata["schemaString"].as_str().unwrap_or_default());
    let is_on = |key: &str| settings[key].as_str().is_some_and(|own| own.eq_ignore_ascii_case("true"));
    let mut keys = settings.as_object().into_iter().flat_map(|settings| settings.keys());
    let used = [
        ("appendOnly", removes && is_on("delta.appendOnly")),
        ("changeDataFeed", removes && is_on("delta.enableChangeDataFeed")),
        ("checkConstraints", keys.any(|key| key.starts_with("delta.constraints."))),
        ("columnMapping", crate::schema::maps_columns(metadata)),
        ("generatedColumns", schema.contains("\"delta.generationExpression\"")),
        ("identityColumns", schema.contains("\"delta.identity.")),
        ("invariants", schema.contains("\"delta.invariants\"")),
    ];
    let used = used.into_iter().find_map(|(name, is_used)| is_used.then_some(name));
    used.or_else(|| listed.find(|name| !HONOURED.contains(name))).map(String::from)
}
