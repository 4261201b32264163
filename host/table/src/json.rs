//! Writes a nested value as JSON.

use partita_sdk::Type;

use crate::{DataType, Field, bytes, packed, scalar};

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
