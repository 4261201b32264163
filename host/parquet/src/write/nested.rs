//! Takes a nested value apart, from its JSON to the values and levels of its leaves.

use std::borrow::Cow;
use std::fmt;

use partita_table::bytes;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::leaf::Leaf;
use super::shred::push_missing;
use crate::tree::{Node, Shape};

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

/// Adds a value of `node`, whose first leaves get this `repetition` level. `None` means that the JSON is not
/// of the node's type.
pub fn push(node: &Node, json: &str, repetition: i16, leaves: &mut [Leaf]) -> Option<()> {
    if json == "null" {
        return node.nullable.then(|| push_missing(node, node.defined - 1, repetition, leaves));
    }
    let levels = |repeated| std::iter::once(repetition).chain(std::iter::repeat(repeated));
    let count = match &node.shape {
        Shape::Leaf(_) => {
            let text = match json.strip_prefix('"') {
                None => Cow::Borrowed(json),
                Some(rest) if !rest.contains('\\') => Cow::Borrowed(rest.strip_suffix('"')?),
                Some(_) => Cow::Owned(serde_json::from_str(json).ok()?),
            };
            return push_text(node, &text, repetition, leaves);
        }
        Shape::Struct { members, .. } => return push_struct(members, json, repetition, leaves),
        Shape::List(element, repeated) => {
            let elements: Vec<&RawValue> = serde_json::from_str(json).ok()?;
            for (value, level) in elements.iter().zip(levels(*repeated)) {
                push(element, value.get(), level, leaves)?;
            }
            elements.len()
        }
        Shape::Map(entry, repeated) => {
            let Members(entries) = serde_json::from_str(json).ok()?;
            for ((key, value), level) in entries.iter().zip(levels(*repeated)) {
                match entry[0].shape {
                    Shape::Leaf(_) => push_text(&entry[0], key, level, leaves),
                    _ => push(&entry[0], key, level, leaves),
                }?;
                push(&entry[1], value.get(), level, leaves)?;
            }
            entries.len()
        }
    };
    if count == 0 {
        push_missing(node, node.defined, repetition, leaves);
    }
    Some(())
}

fn push_struct(members: &[(String, Node)], json: &str, repetition: i16, leaves: &mut [Leaf]) -> Option<()> {
    let Members(given) = serde_json::from_str(json).ok()?;
    let mut used = 0;
    for (name, member) in members {
        // Members nearly always come in the struct's own order.
        let found = given.get(used).into_iter().chain(&given).find(|(known, _)| known == name);
        used += usize::from(found.is_some());
        push(member, found.map_or("null", |(_, value)| value.get()), repetition, leaves)?;
    }
    (used == given.len()).then_some(())
}

fn push_text(node: &Node, text: &str, repetition: i16, leaves: &mut [Leaf]) -> Option<()> {
    let leaf = &mut leaves[node.leaves.start];
    leaf.push_levels(node.defined, repetition);
    if !leaf.values.data_type.is_binary() {
        return leaf.values.push_text(text.as_bytes());
    }
    let mut value = Vec::new();
    bytes::read_escaped(text.as_bytes(), &mut value);
    leaf.values.push_text(&value)
}
