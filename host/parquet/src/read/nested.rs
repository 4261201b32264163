//! Puts a nested value together from the levels of its leaves, and spells it as JSON.

use partita_sdk::Type;
use partita_types::bytes;

use super::leaf::Leaf;
use crate::tree::{Node, Shape};
use crate::{Error, Result};

/// Spells the values of one nested column.
pub struct Assembler<'a> {
    pub leaves: &'a mut [Leaf],
    pub json: &'a mut Vec<u8>,
    /// The most bytes of JSON. A few bytes of levels can stand for millions of elements.
    pub longest: usize,
}

impl Assembler<'_> {
    /// Passes the next value of `node` if it is null, and gives whether it was.
    pub fn pass_null(&mut self, node: &Node) -> bool {
        self.pass_unless_defined(node, node.defined)
    }

    fn pass_unless_defined(&mut self, node: &Node, level: i16) -> bool {
        let is_missing = self.leaves[node.leaves.start].definition() < level;
        if is_missing {
            self.leaves[node.leaves.clone()].iter_mut().for_each(Leaf::pass_null);
        }
        is_missing
    }

    /// Appends the next value of `node`.
    pub fn value(&mut self, node: &Node) -> Result<()> {
        if self.json.len() > self.longest {
            return Err(super::rows::too_long());
        } else if self.pass_null(node) {
            self.json.extend_from_slice(b"null");
            return Ok(());
        }
        match &node.shape {
            Shape::Leaf(_) => self.leaf(node.leaves.start),
            Shape::List(element, repeated) => {
                self.entries(node, *repeated, *b"[]", |this| this.value(element))
            }
            Shape::Map(entry, repeated) => self.entries(node, *repeated, *b"{}", |this| {
                let start = this.json.len();
                this.value(&entry[0])?;
                if this.json[start] != b'"' {
                    this.quote_from(start)?;
                }
                this.json.push(b':');
                this.value(&entry[1])
            }),
            Shape::Struct { members, .. } => {
                for (index, (name, member)) in members.iter().enumerate() {
                    self.json.push(if index == 0 { b'{' } else { b',' });
                    write_string(name.as_bytes(), self.json)?;
                    self.json.push(b':');
                    self.value(member)?;
                }
                self.json.push(b'}');
                Ok(())
            }
        }
    }

    fn entries(
        &mut self,
        node: &Node,
        repeated: i16,
        [opening, closing]: [u8; 2],
        entry: impl Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.json.push(opening);
        if !self.pass_unless_defined(node, node.defined + 1) {
            entry(self)?;
            while self.leaves[node.leaves.start].repetition() == repeated {
                self.json.push(b',');
                entry(self)?;
            }
        }
        self.json.push(closing);
        Ok(())
    }

    fn leaf(&mut self, index: usize) -> Result<()> {
        let (leaf, start) = (&mut self.leaves[index], self.json.len());
        let (kind, is_binary) = (leaf.data_type.kind(), leaf.data_type.is_binary());
        match leaf.take(self.json)? {
            Some(value) if is_binary => bytes::write_escaped(value, self.json),
            Some(value) => return write_string(value, self.json),
            None if kind == Type::Boolean => return Ok(()),
            // JSON has no number for NaN and the infinities.
            None if kind == Type::Number && self.json.last().is_some_and(u8::is_ascii_digit) => return Ok(()),
            None => {}
        }
        self.quote_from(start)
    }

    fn quote_from(&mut self, start: usize) -> Result<()> {
        let text = self.json.split_off(start);
        write_string(&text, self.json)
    }
}

fn write_string(text: &[u8], json: &mut Vec<u8>) -> Result<()> {
    let text = str::from_utf8(text).map_err(|_| Error::Damaged("a nested string is not UTF-8".into()))?;
    serde_json::to_writer(json, text).expect("a vector takes every write");
    Ok(())
}
