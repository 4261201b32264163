//! Converts keys and values to the form that each component takes.
//!
//! Each input's mapper declares its own [`Schema`]s, or none. [`Keys`] unites the inputs' key schemas, and
//! gives each key a *sort key*: the bytes that the shuffle sorts and groups. A [`KeyView`] turns a sort key
//! into what one component takes. A [`ValuePlan`] does the same for values, which are converted as they are
//! emitted. Most keys and values need no conversion at all.

mod field_index;
mod key_format;
mod keys;
pub mod row_file;
mod text_key;
mod values;
mod view;

pub use field_index::FieldIndex;
pub use keys::Keys;
use partita_sdk::{Form, Schema, row};
pub use values::{Conversion, Need, ValuePlan, check_units};
pub use view::{KeyView, Viewer};

/// Whether a key is a single declared column, so that it can be given as that field's unescaped bytes.
fn is_one_field(schema: &Schema) -> bool {
    schema.columns.len() == 1 && !schema.undeclared
}

/// Returns a key of one column as that field's unescaped bytes, and any other key in its text form.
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

/// Converts a key or a value that a user has written to the form of `schema`. The text is one field's
/// unescaped bytes, or several fields between tabs.
pub fn from_text(schema: &Schema, text: &[u8]) -> Vec<u8> {
    let mut written = Vec::new();
    match schema.form {
        Form::Text => written.extend_from_slice(text),
        _ => append_text_as_row(text, schema.columns.len(), &mut written),
    }
    written
}

/// Appends a text form as a row. With one column the whole text is the field; otherwise tabs separate fields.
fn append_text_as_row(text: &[u8], columns: usize, written: &mut Vec<u8>) {
    let fields = text.splitn(if columns == 1 { 1 } else { usize::MAX }, |&byte| byte == row::TAB);
    row::write(fields.map(|field| Some(field).filter(|field| !field.is_empty())), written);
}
