//! Records, formatted in memory.

use super::labelled::Labelled;
use super::names;
use crate::error::Result;
use crate::job::{self, Write};
use crate::report::PartitionSize;

/// Formatted output that waits to be appended to a [`Part`](super::Part). It does no I/O.
pub struct Chunk {
    layout: Layout,
    by_key: bool,
    group: Vec<u8>,
    has_group: bool,
    /// The part file's text, unless the job writes by key.
    pub(super) text: Vec<u8>,
    /// The text of each key's folder, if it does.
    pub(super) keyed: Labelled,
    pub(super) named: Labelled,
    /// What `text` and `keyed` hold.
    pub(super) size: PartitionSize,
}

/// How a record becomes a line.
struct Layout {
    write: Write,
    separator: Box<[u8]>,
}

/// A line's first field, and its second if it has one.
type Fields<'a> = (&'a [u8], Option<&'a [u8]>);

impl Layout {
    /// A record with nothing to write makes no line, as in Hadoop.
    #[inline]
    fn fields<'a>(&self, key: Option<&'a [u8]>, value: Option<&'a [u8]>) -> Option<Fields<'a>> {
        match (self.write, key, value) {
            (Write::Both, Some(key), value) => Some((key, value)),
            (Write::Key, only, _) | (Write::Both | Write::Value, _, only) => Some((only?, None)),
        }
    }

    /// Appends a line and gives its length.
    #[inline]
    fn append(&self, (first, second): Fields<'_>, text: &mut Vec<u8>) -> u64 {
        let start = text.len();
        text.extend_from_slice(first);
        if let Some(second) = second {
            match *self.separator {
                // Spares the usual case a call to `memcpy`.
                [byte] => text.push(byte),
                _ => text.extend_from_slice(&self.separator),
            }
            text.extend_from_slice(second);
        }
        text.push(b'\n');
        (text.len() - start) as u64
    }
}

impl Chunk {
    pub(super) fn new(output: &job::Output) -> Self {
        Self {
            layout: Layout { write: output.write, separator: output.separator.as_bytes().into() },
            by_key: output.by_key,
            group: Vec::new(),
            has_group: false,
            text: Vec::new(),
            keyed: Labelled::default(),
            named: Labelled::default(),
            size: PartitionSize::default(),
        }
    }

    /// Adds a record to the main output.
    #[inline]
    pub fn push(&mut self, key: Option<&[u8]>, value: Option<&[u8]>) {
        let Some(fields) = self.layout.fields(key, value) else { return };
        let text = if self.by_key {
            let folder = key.or(self.has_group.then_some(&self.group));
            if !self.keyed.is_at(folder) {
                self.keyed.start(folder);
            }
            self.keyed.text()
        } else {
            &mut self.text
        };
        self.size.bytes += self.layout.append(fields, text);
        self.size.records += 1;
    }

    /// With `by_key`, chooses the folder of the records that are pushed with an absent key. The
    /// choice outlasts [`Part::append`](super::Part::append).
    #[inline]
    pub fn set_group(&mut self, key: Option<&[u8]>) {
        if self.by_key {
            self.has_group = key.is_some();
            self.group.clear();
            self.group.extend_from_slice(key.unwrap_or_default());
        }
    }

    /// Adds a record to a named output, or refuses the name.
    pub fn push_named(&mut self, name: &[u8], key: Option<&[u8]>, value: Option<&[u8]>) -> Result<()> {
        let is_new = !self.named.is_at(Some(name));
        if is_new {
            names::output_name(name)?;
        }
        if let Some(fields) = self.layout.fields(key, value) {
            if is_new {
                self.named.start(Some(name));
            }
            self.layout.append(fields, self.named.text());
        }
        Ok(())
    }

    /// The bytes held.
    #[inline]
    pub fn len(&self) -> usize {
        self.text.len() + self.keyed.len() + self.named.len()
    }

    /// Whether there is nothing to append.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}
