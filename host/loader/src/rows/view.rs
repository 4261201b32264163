//! Turns a sort key back into the key that one component takes.

use std::sync::Arc;

use partita_sdk::{Form, Schema};

use super::{Keys, is_one_field, own_bytes};

/// The kind of component that takes a key, which decides the key's form.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Viewer {
    /// A partitioner that only compares keys. It takes the sort key.
    SortKeys,
    /// A reducer that uses the schema, or the output. It takes the key as the schema has it.
    Row,
    /// A partitioner that uses the schema. As `Row`, but a key of one column is that field's unescaped bytes,
    /// or absent if it is null.
    RowOrField,
    /// Any other reducer. It takes the text form.
    Text,
    /// Any other partitioner, or a folder's name. As `Text`, but a key of one column is that field's
    /// unescaped bytes.
    TextOrField,
}

/// Turns sort keys into keys for one [`Viewer`], on one thread.
pub struct KeyView {
    keys: Arc<Keys>,
    viewer: Viewer,
    /// Whether every key is its sort key.
    is_same: bool,
    /// Whether an empty key is a null, and so absent.
    drops_empty: bool,
    buffers: [Vec<u8>; 2],
}

impl KeyView {
    pub fn new(keys: &Arc<Keys>, viewer: Viewer) -> Self {
        let drops_empty = viewer == Viewer::RowOrField && is_one_field(&keys.schema);
        let keeps_rows = viewer == Viewer::Row || viewer == Viewer::RowOrField && !drops_empty;
        let is_same =
            viewer == Viewer::SortKeys || !keys.is_typed && (keeps_rows || keys.schema.form == Form::Text);
        Self { keys: keys.clone(), viewer, is_same, drops_empty, buffers: Default::default() }
    }

    /// The schema of the keys that it gives.
    pub fn schema(&self) -> Schema {
        let form = if self.drops_empty { Form::Field } else { self.keys.schema.form };
        Schema { form, ..self.keys.schema.clone() }
    }

    /// Returns the key that the viewer takes for this sort key.
    #[inline(always)]
    pub fn of<'a>(&'a mut self, sort_key: Option<&'a [u8]>) -> Option<&'a [u8]> {
        if self.is_same {
            sort_key.filter(|key| !(self.drops_empty && key.is_empty()))
        } else {
            self.convert(sort_key?)
        }
    }

    #[inline(never)]
    fn convert<'a>(&'a mut self, sort_key: &'a [u8]) -> Option<&'a [u8]> {
        let ([typed, buffer], schema) = (&mut self.buffers, &self.keys.schema);
        let key = self.keys.key(sort_key, typed);
        match self.viewer {
            Viewer::RowOrField if self.drops_empty => {
                (!key.is_empty()).then(|| own_bytes(schema, key, buffer))
            }
            Viewer::SortKeys | Viewer::Row | Viewer::RowOrField => Some(key),
            Viewer::Text => Some(schema.text(key, buffer)),
            Viewer::TextOrField => Some(own_bytes(schema, key, buffer)),
        }
    }

    /// The key of this sort key, as a message shows it.
    #[cold]
    pub fn shown(&self, sort_key: Option<&[u8]>) -> Option<Vec<u8>> {
        Self::new(&self.keys, Viewer::TextOrField).of(sort_key).map(Vec::from)
    }
}
