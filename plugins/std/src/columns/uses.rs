//! What the rest of a job needs of the columns that a mapper emits: their values, or their text as the file writes it.

use partita_sql::{Usage, Usages};
use serde::{Deserialize, Serialize};

use super::ColumnRef;
use super::spec::ColumnEntry;

/// The uses of a mapper's keys and values. They are gathered from the job's end to its start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uses {
    /// The usage of each column that something names.
    pub named: Usages,
    /// The usage of every column of the key.
    pub keys: Usage,
    /// The usage of every column of the value.
    pub values: Usage,
    /// Whether a column that is only passed on ends in a format that has types.
    pub stores_types: bool,
}

impl Uses {
    /// The uses of a component that gets every field as text, and may parse it in any way.
    pub fn as_text() -> Self {
        Self { keys: Usage::Text, values: Usage::Text, ..Self::default() }
    }

    /// Whether the value of some column may be needed in the place of its text.
    pub(super) fn may_need_values(&self) -> bool {
        self.stores_types || self.values == Usage::Value || self.named != Usages::default()
    }

    /// Notes an expression, which comes before what has been noted. A mistake in it is for its component to report.
    pub fn add_expression(&mut self, text: &str) {
        partita_sql::parse(text).iter().for_each(|parsed| _ = self.named.add_earlier(parsed));
    }

    /// Notes an entry of `key`, `value` or `order`, which has this `usage` unless its ending says another.
    pub fn add_entry(&mut self, entry: &str, usage: Usage) {
        ColumnEntry::parse(ColumnRef::Name(entry.into()))
            .iter()
            .for_each(|entry| self.add_parsed(entry, usage));
    }

    pub(super) fn add_parsed(&mut self, entry: &ColumnEntry, usage: Usage) {
        let name = entry.column.name().unwrap_or_default();
        self.named.add(name.as_bytes(), entry.usage().unwrap_or(usage));
        if name.contains('(') {
            self.add_expression(&format!("{name} AS \"{}\"", name.replace('"', "\"\"")));
        }
    }
}
