//! What the host tells a component about the columns around it.

use std::sync::Arc;

use partita_sdk::Schema;
use partita_sdk::schema::Wants;
use partita_std::KnownTable;

use crate::rows::Keys;

/// What `partita.schema/1` tells every instance of a component. The default is for a trial that is made
/// before the job's columns are known.
#[derive(Clone)]
pub struct Schemas {
    /// The keys that it gets.
    pub key: Schema,
    /// The values that it gets: one schema, or one for each input.
    pub values: Vec<Schema>,
    /// What the job does with values.
    pub wants: Wants,
    /// Whether a mapper's keys and its values, in that order, are taken as text.
    pub needs_text: [bool; 2],
    /// A mapper's `input.null`.
    pub nulls: Vec<String>,
    /// A mapper's input as a table.
    pub table: KnownTable,
    /// What a mapper's survey noted.
    pub notes: Option<Vec<u8>>,
    /// The job's keys, with which a partitioner can turn text into a sort key.
    pub keys: Option<Arc<Keys>>,
}

impl Default for Schemas {
    fn default() -> Self {
        let [key, value] =
            ["key", "value"].map(|name| Schema { provisional: true, ..Schema::undeclared(name) });
        let wants = Wants { text: true, ..Wants::default() };
        Self {
            key,
            values: vec![value],
            wants,
            needs_text: [false; 2],
            nulls: Vec::new(),
            table: KnownTable::default(),
            notes: None,
            keys: None,
        }
    }
}

impl Schemas {
    pub(super) fn sort_key(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.keys.as_ref().map_or_else(|| Some(text.to_vec()), |keys| keys.sort_key_of_text(text).ok())
    }
}
