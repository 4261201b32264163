//! JSON: its [`Scanner`], the [`Shape`] of a column of it, and the conversion between it and a nested value.

mod scanner;
mod shape;
mod string;

use partita_sdk::Type;

pub use self::scanner::{MAX_JSON_DEPTH, Name, Scanner};
pub use self::shape::Shape;
pub use self::string::string_text;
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

/// Appends the bytes of the nested value that `json` spells, unless its type has no such value.
pub(crate) fn parse(data_type: &DataType, json: &str, value: &mut Vec<u8>) -> Option<()> {
    let mut marks = Vec::new();
    let mut scanner = Scanner::new(json.as_bytes(), &mut marks);
    take_nested(data_type, &mut scanner, value).filter(|()| scanner.is_at_end())
}

fn take_nested(data_type: &DataType, scanner: &mut Scanner, value: &mut Vec<u8>) -> Option<()> {
    match (data_type, scanner.peek()) {
        (DataType::List(element), b'[') => {
            value.push(0);
            scanner.elements(|scanner, _| take_member(element, scanner, value))
        }
        (DataType::Map(key_type, member), b'{') => {
            value.push(0);
            scanner.members(|scanner, name| {
                packed::push_with(Encoding::Binary, value, |entry| {
                    push_text(key_type, &string_text(name.quoted)?, entry)?;
                    take_member(member, scanner, entry)
                })
            })
        }
        (DataType::Struct(members) | DataType::Variant(members), b'{') => {
            let (mut starts, mut next) = (vec![None; members.len()], 0);
            scanner.members(|scanner, name| {
                let name = string_text(name.quoted)?;
                // Members nearly always come in the struct's own order.
                let mut indexes = (next..members.len()).chain(0..next);
                next = indexes.find(|index| members[*index].0.as_bytes() == &*name)? + 1;
                starts[next - 1].replace(scanner.at).is_none().then(|| scanner.skip_value())?
            })?;
            let end = scanner.at;
            for ((_, member), start) in members.iter().zip(starts) {
                scanner.at = start.unwrap_or(end);
                match start {
                    Some(_) => take_member(member, scanner, value)?,
                    None => member.nullable.then(|| packed::push(Field::NULL, value))?,
                }
            }
            scanner.at = end;
            Some(())
        }
        _ => None,
    }
}

/// Appends the next value, which is a part of a nested one, as a packed field.
fn take_member(
    Member { data_type, nullable }: &Member,
    scanner: &mut Scanner,
    fields: &mut Vec<u8>,
) -> Option<()> {
    if data_type.is_nested() && scanner.peek() != b'n' {
        return packed::push_with(Encoding::Binary, fields, |value| take_nested(data_type, scanner, value));
    }
    match scanner.take_value()? {
        b"null" => nullable.then(|| packed::push(Field::NULL, fields)),
        string @ [b'"', ..] => push_text(data_type, &string_text(string)?, fields),
        other => push_text(data_type, other, fields),
    }
}

fn push_text(data_type: &DataType, text: &[u8], fields: &mut Vec<u8>) -> Option<()> {
    packed::push_with(Encoding::Binary, fields, |value| {
        if !data_type.is_binary() {
            return data_type.parse_value(text, value);
        }
        let mut own = Vec::new();
        bytes::read_escaped(text, &mut own);
        scalar::parse(data_type, &own, value)
    })
}
