//! One value of a row, and its text.

use partita_sdk::row::{self, STRING_MARK};
use partita_sdk::{Form, Schema, scan};

use crate::{Arena, DataType, json, packed, scalar};

/// What the bytes of a field are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
// A whole word leaves a field no padding, which the compiler would copy in pieces that stall the processor.
#[repr(usize)]
pub enum Encoding {
    /// Nothing: the field is null.
    Null,
    /// Text that is not empty, as its source spells it.
    Text,
    /// Text that its source calls a string. It is not null even if it is empty, and in a column of JSON it has no quotes.
    String,
    /// The value as an array of its column's type has it. A nested one is [packed].
    Binary,
    /// Nothing, since the record has too few fields.
    Missing,
}

/// One value of a row.
#[derive(Debug, Clone, Copy)]
pub struct Field<'a> {
    /// Its own bytes, with no quotes or escapes.
    pub bytes: &'a [u8],
    /// What they are.
    pub encoding: Encoding,
}

/// How a line of text writes its fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextForm {
    /// As they are.
    Verbatim,
    /// With the escapes of the row form, but with no marks. The empty string is then like a null.
    Escaped,
    /// In the row form.
    Row,
    /// Like `Row`, and every string is marked as one, as a column of JSON needs.
    MarkedRow,
}

impl<'a> Field<'a> {
    /// The null.
    pub const NULL: Self = Self { bytes: &[], encoding: Encoding::Null };
    /// A field that its record lacks.
    pub const MISSING: Self = Self { bytes: &[], encoding: Encoding::Missing };

    /// A field of text, which is null if it is empty.
    #[inline(always)]
    pub fn text(bytes: &'a [u8]) -> Self {
        Self { bytes, encoding: if bytes.is_empty() { Encoding::Null } else { Encoding::Text } }
    }

    /// A string.
    #[inline(always)]
    pub fn string(bytes: &'a [u8]) -> Self {
        Self { bytes, encoding: Encoding::String }
    }

    /// A value of its column's type.
    #[inline(always)]
    pub fn binary(bytes: &'a [u8]) -> Self {
        Self { bytes, encoding: Encoding::Binary }
    }

    /// One of the [`written_fields`](Schema::written_fields) of a key or a value in this form.
    #[inline(always)]
    pub fn of_written(form: Form, written: &'a [u8], arena: &'a Arena) -> Self {
        match form {
            Form::Field => Self::string(written),
            _ if form == Form::Text || row::is_plain(written) => Self::text(written),
            _ => Self {
                bytes: arena.text(|text| row::append_value(written, text)),
                encoding: if written[0] == STRING_MARK { Encoding::String } else { Encoding::Text },
            },
        }
    }

    /// Fills `fields` with the first fields of a key or a value of text.
    #[inline(always)]
    pub fn read_all(schema: &Schema, datum: partita_sdk::Datum<'a>, fields: &mut [Self], arena: &'a Arena) {
        for (field, written) in fields.iter_mut().zip(schema.written_fields(datum)) {
            *field = Self::of_written(schema.form, written, arena);
        }
    }

    /// Whether it has no value.
    #[inline(always)]
    pub fn is_null(self) -> bool {
        matches!(self.encoding, Encoding::Null | Encoding::Missing)
    }

    /// Whether its source says that it is a string.
    #[inline(always)]
    pub fn is_string(self) -> bool {
        self.encoding == Encoding::String
    }

    /// Drops the mark of being a string, unless that mark tells the field from a null.
    #[inline(always)]
    pub fn unmarked(self) -> Self {
        if self.is_string() && !self.bytes.is_empty() { Self::text(self.bytes) } else { self }
    }

    /// The same value as text, in a column of this type.
    #[inline(always)]
    pub fn to_text(self, data_type: &DataType, arena: &'a Arena) -> Self {
        if self.encoding != Encoding::Binary {
            return self;
        } else if data_type.is_verbatim() {
            return Self::string(self.bytes).unmarked();
        }
        Self::text(arena.text(|text| write_binary(data_type, self.bytes, text)))
    }

    /// Converts a field of the type `own` to binary of the type `wanted`, or gives `None` if that type cannot hold it.
    /// Among numbers and times, a marker is null.
    #[inline]
    pub fn to_binary(self, own: &DataType, wanted: &DataType, arena: &'a Arena) -> Option<Self> {
        if self.is_null() || self.encoding == Encoding::Binary && own == wanted {
            return Some(self);
        }
        let (text, mut parsed) = (self.to_text(own, arena).bytes, None);
        if wanted.is_verbatim() && !matches!(wanted, DataType::Fixed(_)) {
            return Some(Self::binary(text));
        } else if !text.last().is_some_and(u8::is_ascii_digit)
            && wanted.takes_markers()
            && !matches!(own, DataType::Float(_))
            && row::is_null_marker(text)
        {
            return Some(Self::NULL);
        }
        let value = arena.text(|value| parsed = wanted.parse_value(text, value));
        parsed.map(|()| Self::binary(value))
    }

    /// Appends it if it is text that every form writes as it is, and gives whether it has. That is quicker if it lies in `source`.
    #[inline(always)]
    pub fn write_if_plain(self, form: TextForm, source: &[u8], text: &mut Vec<u8>) -> bool {
        if self.encoding != Encoding::Text
            || form != TextForm::Verbatim && scan::contains(self.bytes, row::SPECIAL)
        {
            return false;
        }
        let end = text.len() + self.bytes.len();
        match self.bytes.len() {
            ..=16 => text.extend_from_slice(&packed::padded(self.bytes, source).to_le_bytes()),
            _ => packed::append_near(self.bytes, source, text),
        }
        text.truncate(end);
        true
    }

    /// Appends its text, in a column of this type.
    #[inline(always)]
    pub fn write(self, data_type: &DataType, form: TextForm, text: &mut Vec<u8>) {
        let is_formatted = self.encoding == Encoding::Binary && !data_type.is_verbatim();
        match form {
            _ if is_formatted && !data_type.is_nested() => scalar::write(data_type, self.bytes, text),
            _ if is_formatted => write_nested(data_type, self.bytes, form, text),
            TextForm::Verbatim => text.extend_from_slice(self.bytes),
            TextForm::MarkedRow if self.is_string() => row::write_string(self.bytes, text),
            _ if self.is_null() || form == TextForm::Escaped && self.bytes.is_empty() => {}
            _ if Self::text(self.bytes).write_if_plain(form, &[], text) => {}
            _ => row::write_field(self.bytes, text),
        }
    }
}

fn write_binary(data_type: &DataType, value: &[u8], text: &mut Vec<u8>) {
    match data_type.is_nested() {
        true => json::write(data_type, Field::binary(value), text),
        false => scalar::write(data_type, value, text),
    }
}

#[inline(never)]
fn write_nested(data_type: &DataType, value: &[u8], form: TextForm, text: &mut Vec<u8>) {
    let start = text.len();
    write_binary(data_type, value, text);
    if form != TextForm::Verbatim && !row::is_plain(&text[start..]) {
        let json = text.split_off(start);
        row::write_field(&json, text);
    }
}

/// Appends `fields` with tabs between them. Each comes with the type of its column.
#[inline(always)]
pub(crate) fn write_line<'f>(
    fields: impl Iterator<Item = (Field<'f>, &'f DataType)>,
    form: TextForm,
    text: &mut Vec<u8>,
) {
    for (index, (field, data_type)) in fields.enumerate() {
        text.extend((index > 0).then_some(row::TAB));
        field.write(data_type, form, text);
    }
}
