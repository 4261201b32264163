//! A `with` table in the form that crosses the ABI.
#![allow(unsafe_code)]

use std::os::unix::ffi::OsStrExt;

use partita_abi::{Bytes, OptionValue, option_kind};
use toml::Value;

use super::options::Checked;

const BLANK: OptionValue = OptionValue {
    name: Bytes::ABSENT,
    kind: option_kind::TABLE,
    integer: 0,
    number: 0.0,
    text: Bytes::ABSENT,
    items: std::ptr::null(),
    item_count: 0,
};

/// The tree, and the memory that its nodes point at. Every instance of a binding reads the same one.
pub(super) struct OptionTree {
    root: OptionValue,
    texts: Vec<Vec<u8>>,
    children: Vec<Vec<OptionValue>>,
}

// SAFETY: the pointers lead into buffers that the tree owns, and that never change once it is built.
unsafe impl Send for OptionTree {}
// SAFETY: as for `Send`.
unsafe impl Sync for OptionTree {}

impl OptionTree {
    pub fn new(options: &[(&str, Checked<'_>)]) -> Self {
        let mut tree = Self { root: BLANK, texts: Vec::new(), children: Vec::new() };
        let entries = options.iter().map(|(name, value)| {
            let node = match value {
                Checked::AsWritten(value) => tree.node(value),
                Checked::Float(number) => tree.node(&Value::Float(*number)),
                Checked::File(path) => tree.text(option_kind::FILE, path.as_os_str().as_bytes()),
                Checked::Files(files) => {
                    let entries = files.iter().map(|(name, path)| {
                        let node = tree.text(option_kind::FILE, path.as_os_str().as_bytes());
                        tree.named(name, node)
                    });
                    let entries = entries.collect();
                    tree.parent(option_kind::TABLE, entries)
                }
            };
            tree.named(name, node)
        });
        let entries = entries.collect();
        tree.root = tree.parent(option_kind::TABLE, entries);
        tree
    }

    pub fn root(&self) -> &OptionValue {
        &self.root
    }

    fn node(&mut self, value: &Value) -> OptionValue {
        match value {
            &Value::Boolean(yes) => OptionValue { kind: option_kind::BOOLEAN, integer: yes.into(), ..BLANK },
            &Value::Integer(integer) => OptionValue { kind: option_kind::INTEGER, integer, ..BLANK },
            &Value::Float(number) => OptionValue { kind: option_kind::FLOAT, number, ..BLANK },
            Value::String(text) => self.text(option_kind::TEXT, text.as_bytes()),
            Value::Datetime(time) => self.text(option_kind::TEXT, time.to_string().as_bytes()),
            Value::Array(items) => {
                let items = items.iter().map(|item| self.node(item)).collect();
                self.parent(option_kind::LIST, items)
            }
            Value::Table(table) => {
                let entries = table.iter().map(|(name, value)| {
                    let node = self.node(value);
                    self.named(name, node)
                });
                let entries = entries.collect();
                self.parent(option_kind::TABLE, entries)
            }
        }
    }

    fn named(&mut self, name: &str, node: OptionValue) -> OptionValue {
        OptionValue { name: self.keep(name.as_bytes()), ..node }
    }

    fn text(&mut self, kind: u32, text: &[u8]) -> OptionValue {
        OptionValue { kind, text: self.keep(text), ..BLANK }
    }

    fn parent(&mut self, kind: u32, items: Vec<OptionValue>) -> OptionValue {
        let node = OptionValue { kind, items: items.as_ptr(), item_count: items.len(), ..BLANK };
        self.children.push(items);
        node
    }

    /// A copy with a zero byte after it, for C.
    fn keep(&mut self, text: &[u8]) -> Bytes {
        let copy = [text, b"\0"].concat();
        let kept = Bytes { data: copy.as_ptr(), len: text.len() };
        self.texts.push(copy);
        kept
    }
}
