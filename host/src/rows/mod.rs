//! Keys and values in the form that each component takes.
//!
//! Each input's mapper declares its own [`Schema`]s, or none. [`Keys`] makes one schema of those of the
//! keys, and gives each key a *sort key*: the bytes that the shuffle sorts and groups. A [`KeyView`]
//! turns a sort key into what one component takes. [`ValuePlan`] does the same for values, which are
//! converted as they are emitted. Most keys and values need no conversion at all.

mod keys;
mod values;
mod view;

pub use keys::Keys;
use partita_sdk::{Form, Schema, row};
pub use values::{Conversion, Need, ValuePlan};
pub use view::{KeyView, Viewer};

/// Whether a key is one declared column, and so has bytes of its own.
fn is_one_field(schema: &Schema) -> bool {
    schema.columns.len() == 1 && !schema.undeclared
}

/// A key of one column as that field's own bytes, and any other in its text form.
#[inline]
pub fn own_bytes<'a>(schema: &Schema, key: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    if schema.form != Form::Row || row::is_plain(key) {
        key
    } else if is_one_field(schema) {
        buffer.clear();
        row::append_value(key, buffer);
        buffer
    } else {
        schema.text(key, buffer)
    }
}

/// A key or a value that a user has written, one field's own bytes or several between tabs, as `schema` has it.
pub fn from_text(schema: &Schema, text: &[u8]) -> Vec<u8> {
    let mut written = Vec::new();
    match schema.form {
        Form::Text => written.extend_from_slice(text),
        _ => append_text_as_row(text, schema.columns.len(), &mut written),
    }
    written
}

/// Appends a text form as a row. With one column it is one field, and else every tab ends one.
fn append_text_as_row(text: &[u8], columns: usize, written: &mut Vec<u8>) {
    let fields = text.splitn(if columns == 1 { 1 } else { usize::MAX }, |&byte| byte == row::TAB);
    row::write(fields.map(|field| Some(field).filter(|field| !field.is_empty())), written);
}
