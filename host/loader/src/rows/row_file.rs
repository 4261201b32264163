//! The header of a *row file*, in which rows pass from one step of a job to the next.
//!
//! Each line below the header is a [`packed`] row, escaped as one field of the row form, so that the file
//! is split and sampled as any lines are. The header is a row of text: a fixed word, and then three
//! fields for each column. No row file outlasts its run, so the layout may change.

use partita_sdk::row::{self, TAB};
use partita_sdk::{Column, Type};
use partita_table::{DataType, TextForm, packed};

/// Starts the file, so that no field can pass for a byte-order mark or another format's signature.
const WORD: &[u8] = b"partita rows";
const KINDS: [Type; 6] = [Type::Text, Type::Number, Type::Boolean, Type::Date, Type::Time, Type::Json];

/// The header over rows of these columns, without a line end.
pub fn header<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Vec<u8> {
    let fields = columns.into_iter().flat_map(|column| {
        let kind = KINDS.iter().position(|kind| *kind == column.kind).unwrap_or(0) as u8;
        let traits = [kind, column.no_markers.into(), column.null_markers.into(), column.in_key.into()]
            .map(|digit| b'0' + digit);
        [Some(column.name.clone()), column.exact.clone().map(Vec::from), Some(traits.into())]
    });
    let mut line = Vec::new();
    row::write([Some(WORD.to_vec())].into_iter().chain(fields), &mut line);
    line
}

/// The columns that a header names, unless it is no header of a row file.
pub fn columns(header: &[u8]) -> Option<Vec<Column>> {
    let fields: Vec<_> =
        header.strip_prefix(WORD)?.split(|&byte| byte == TAB).skip(1).map(row::read_field).collect();
    let column = |[name, exact, traits]: &[Option<std::borrow::Cow<[u8]>>; 3]| {
        let &[kind, no_markers, null_markers, in_key] = traits.as_deref()? else { return None };
        Some(Column {
            exact: exact.as_deref().map(|exact| String::from_utf8_lossy(exact).into()),
            no_markers: no_markers == b'1',
            null_markers: null_markers == b'1',
            in_key: in_key == b'1',
            ..Column::new(name.as_deref()?, *KINDS.get(usize::from(kind.wrapping_sub(b'0')))?)
        })
    };
    fields.as_chunks().0.iter().map(column).collect()
}

/// The row form of a line below the header, whose columns have these types.
pub fn text_of(line: &[u8], types: &[DataType]) -> Vec<u8> {
    let mut text = Vec::new();
    packed::write_text(&row::read_field(line).unwrap_or_default(), types, TextForm::MarkedRow, &mut text);
    text
}

/// Serializes columns as their header.
pub mod as_header {
    use partita_sdk::Column;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(columns: &[Column], serializer: S) -> Result<S::Ok, S::Error> {
        super::header(columns).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Column>, D::Error> {
        super::columns(&Vec::deserialize(deserializer)?)
            .ok_or_else(|| D::Error::custom("these are no columns"))
    }
}
