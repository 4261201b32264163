//! Writes a component's options for Python's reader of JSON, which also takes the floats that JSON lacks.

use std::path::Path;

use partita_runtime::text;
use toml::Value;

use crate::options::Checked;

pub(crate) fn options_as_json(options: &[(&str, Checked)]) -> String {
    let file = |path: &Path| text::json(&path.to_string_lossy());
    object(options.iter().map(|(name, value)| {
        let value = match value {
            Checked::AsWritten(value) => json(value),
            Checked::Float(number) => json(&Value::Float(*number)),
            Checked::File(path) => file(path),
            Checked::Files(files) => object(files.iter().map(|(name, path)| (&**name, file(path)))),
        };
        (*name, value)
    }))
}

fn object<'a>(members: impl Iterator<Item = (&'a str, String)>) -> String {
    let members = Vec::from_iter(members.map(|(name, value)| format!("{}:{value}", text::json(&name))));
    format!("{{{}}}", members.join(","))
}

fn json(value: &Value) -> String {
    match value {
        Value::Float(number) if !number.is_finite() => number.to_string().replace("inf", "Infinity"),
        Value::Datetime(time) => text::json(&time.to_string()),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(json)).join(",")),
        Value::Table(table) => object(table.iter().map(|(name, value)| (&**name, json(value)))),
        other => text::json(other),
    }
}
