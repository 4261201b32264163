//! Converts between a nested value and its JSON.

use std::borrow::Cow;
use std::fmt;

use partita_sdk::Type;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::{DataType, Encoding, Field, Member, bytes, packed, scalar};

/// Appends a binary or null `field` of this type.
pub(crate) fn write(data_type: &DataType, field: Field, json: &mut Vec<u8>) {
    match data_type {
        _ if field.is_null() => json.extend_from_slice(b"null"),
        DataType::List(element) => each(*b"[]", packed::elements(field.bytes), json, |own, json| {
            write(&element.data_type, own, json)
        }),
        DataType::Map(key, value) => each(*b"{}", packed::elements(field.bytes), json, |entry, json| {
            let (start, mut parts) = (json.len(), entry.bytes);
            write(key, packed::take(&mut parts), json);
            if json[start] != b'"' {
                quote_from(start, json);
            }
            json.push(b':');
            write(&value.data_type, packed::take(&mut parts), json)
        }),
        DataType::Struct(members) | DataType::Variant(members) => {
            let members = members.iter().zip(packed::fields(field.bytes));
            each(*b"{}", members, json, |((name, member), own), json| {
                write_string(name.as_bytes(), json);
                json.push(b':');
                write(&member.data_type, own, json)
            });
        }
        _ => write_scalar(data_type, field.bytes, json),
    }
}

fn each<T>(
    [opening, closing]: [u8; 2],
    items: impl Iterator<Item = T>,
    json: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    json.push(opening);
    for (number, item) in items.enumerate() {
        json.extend((number > 0).then_some(b','));
        write(item, json);
    }
    json.push(closing);
}

fn write_scalar(data_type: &DataType, value: &[u8], json: &mut Vec<u8>) {
    let start = json.len();
    if data_type.is_binary() {
        bytes::write_escaped(value, json);
    } else if data_type.is_verbatim() {
        write_string(value, json);
        return;
    } else {
        scalar::write(data_type, value, json);
    }
    // JSON has no number for NaN and the infinities.
    let is_number = data_type.kind() == Type::Number && json.last().is_some_and(u8::is_ascii_digit);
    if !is_number && *data_type != DataType::Boolean {
        quote_from(start, json);
    }
}

fn quote_from(start: usize, json: &mut Vec<u8>) {
    let text = json.split_off(start);
    write_string(&text, json);
}

/// Arrow's strings are UTF-8.
fn write_string(text: &[u8], json: &mut Vec<u8>) {
    serde_json::to_writer(json, &String::from_utf8_lossy(text)).expect("a vector takes every write");
}

/// An object's members in order, repeated ones too.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some(member) = object.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Appends the bytes of the nested value that `json` spells, unless its type has no such value.
pub(crate) fn parse(data_type: &DataType, json: &str, value: &mut Vec<u8>) -> Option<()> {
    match data_type {
        DataType::List(element) => {
            value.push(0);
            let elements: Vec<&RawValue> = serde_json::from_str(json).ok()?;
            elements.iter().try_for_each(|own| push_member(element, own.get(), value))
        }
        DataType::Map(key_type, member) => {
            value.push(0);
            let Members(entries) = serde_json::from_str(json).ok()?;
            entries.iter().try_for_each(|(key, own)| {
                packed::push_with(Encoding::Binary, value, |entry| {
                    push_text(key_type, key, entry).and_then(|()| push_member(member, own.get(), entry))
                })
            })
        }
        DataType::Struct(members) | DataType::Variant(members) => {
            let (Members(given), mut used) = (serde_json::from_str(json).ok()?, 0);
            for (name, member) in members {
                // Members nearly always come in the struct's own order.
                let found = given.get(used).into_iter().chain(&given).find(|(known, _)| known == name);
                used += usize::from(found.is_some());
                push_member(member, found.map_or("null", |(_, own)| own.get()), value)?;
            }
            (used == given.len()).then_some(())
        }
        _ => None,
    }
}

/// Appends a part of a nested value as a packed field.
fn push_member(Member { data_type, nullable }: &Member, json: &str, fields: &mut Vec<u8>) -> Option<()> {
    let text = match json.strip_prefix('"') {
        _ if json == "null" => return nullable.then(|| packed::push(Field::NULL, fields)),
        None => Cow::Borrowed(json),
        Some(_) if data_type.is_nested() => return None,
        Some(rest) if !rest.contains('\\') => Cow::Borrowed(rest.strip_suffix('"')?),
        Some(_) => Cow::Owned(serde_json::from_str(json).ok()?),
    };
    push_text(data_type, &text, fields)
}

fn push_text(data_type: &DataType, text: &str, fields: &mut Vec<u8>) -> Option<()> {
    packed::push_with(Encoding::Binary, fields, |value| {
        if data_type.is_nested() {
            return parse(data_type, text, value);
        } else if !data_type.is_binary() {
            return scalar::parse(data_type, text.as_bytes(), value);
        }
        let mut own = Vec::new();
        bytes::read_escaped(text.as_bytes(), &mut own);
        scalar::parse(data_type, &own, value)
    })
}
