//! Following several JSON pointers through a document in one pass, building nothing on the way.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// A tree of pointers. Each one that ends at a node has a slot.
#[derive(Debug, Default)]
pub struct Pointers {
    slot: Option<usize>,
    children: Vec<Step>,
}

#[derive(Debug)]
struct Step {
    /// What it matches in an object.
    name: String,
    /// What it matches in an array.
    index: Option<usize>,
    node: Pointers,
}

impl Pointers {
    /// The slot of the pointer with these names and indexes: `fresh`, unless it has one already.
    pub fn add(&mut self, path: impl Iterator<Item = (String, Option<usize>)>, fresh: usize) -> usize {
        let end = path.fold(self, |node, (name, index)| {
            let known = node.children.iter().position(|step| step.name == name && step.index == index);
            let at = known.unwrap_or(node.children.len());
            node.children.extend(known.is_none().then(|| Step { name, index, node: Self::default() }));
            &mut node.children[at].node
        });
        *end.slot.get_or_insert(fresh)
    }

    /// Checks that `text` is an object or an array, and shows each value that has a slot to `found`.
    pub fn follow(&self, text: &str, found: &mut impl FnMut(usize, &str)) -> serde_json::Result<()> {
        let mut parser = serde_json::Deserializer::from_str(text);
        parser.deserialize_any(Walk { steps: &self.children, found })?;
        parser.end()
    }
}

struct Walk<'a, F> {
    steps: &'a [Step],
    found: &'a mut F,
}

impl<F: FnMut(usize, &str)> Walk<'_, F> {
    fn arrive(&mut self, node: &Pointers, value: &RawValue) -> serde_json::Result<()> {
        let text = value.get();
        if let Some(slot) = node.slot {
            (self.found)(slot, text);
        }
        if node.children.is_empty() || !text.starts_with(['{', '[']) {
            return Ok(());
        }
        node.follow(text, self.found)
    }
}

impl<'de, F: FnMut(usize, &str)> Visitor<'de> for Walk<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let steps = self.steps;
        while let Some(name) = members.next_key_seed(Name(steps))? {
            let Some(name) = name else {
                members.next_value::<IgnoredAny>()?;
                continue;
            };
            let value = members.next_value()?;
            for step in steps.iter().filter(|step| step.name == name) {
                self.arrive(&step.node, value).map_err(serde::de::Error::custom)?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        let (steps, mut index) = (self.steps, 0);
        while let Some(value) = elements.next_element()? {
            for step in steps.iter().filter(|step| step.index == Some(index)) {
                self.arrive(&step.node, value).map_err(serde::de::Error::custom)?;
            }
            index += 1;
        }
        Ok(())
    }
}

/// Reads a member's name as that of a step, with no copy.
struct Name<'a>(&'a [Step]);

impl<'de, 'a> DeserializeSeed<'de> for Name<'a> {
    type Value = Option<&'a str>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_str(self)
    }
}

impl<'a> Visitor<'_> for Name<'a> {
    type Value = Option<&'a str>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        Ok(self.0.iter().map(|step| step.name.as_str()).find(|&known| known == name))
    }
}
