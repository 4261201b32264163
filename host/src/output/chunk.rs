//! Encodes records in memory, so that workers can do so at once and write the bytes later.

use std::sync::Arc;

use partita_loader::Datum;
use partita_runtime::error::Result;
use partita_store::names;

use super::Encoders;
use super::labelled::Labelled;
use crate::report::PartitionSize;

/// Formatted output that waits to be appended to a [`Part`](super::Part). It does no I/O.
pub struct Chunk {
    encoders: Arc<Encoders>,
    /// With `by_key`, the key that is being reduced: first as the reducer got it, then as its folder is
    /// named.
    group: Option<[Vec<u8>; 2]>,
    scratch: Vec<u8>,
    /// The part file's text, unless the job writes by key.
    pub(super) text: Vec<u8>,
    /// The text for each key's folder, if the job writes by key.
    pub(super) keyed: Labelled,
    pub(super) named: Labelled,
    /// The records and bytes in `text` and `keyed`.
    pub(super) size: PartitionSize,
}

impl Chunk {
    pub fn new(encoders: Arc<Encoders>) -> Self {
        Self {
            encoders,
            group: None,
            scratch: Vec::new(),
            text: Vec::new(),
            keyed: Labelled::default(),
            named: Labelled::default(),
            size: PartitionSize::default(),
        }
    }

    /// Adds a record to the main output, or fails if the format cannot hold it.
    #[inline]
    pub fn push(&mut self, key: Datum, value: Datum) -> Result<()> {
        let Encoders { main, by_key, .. } = &*self.encoders;
        let Some(record) = main.select(key, value) else { return Ok(()) };
        let text = if *by_key {
            let folder = match (key, &self.group) {
                (_, Some([given, folder])) if key.is_none_or(|key| key == given) => Some(&folder[..]),
                _ => key.map(|key| partita_loader::rows::own_bytes(&main.table.key, key, &mut self.scratch)),
            };
            if !self.keyed.is_at(folder) {
                self.keyed.start(folder);
            }
            self.keyed.text()
        } else {
            &mut self.text
        };
        let start = text.len();
        main.append(record, text, &mut self.scratch)?;
        self.size.bytes += (text.len() - start) as u64;
        self.size.records += 1;
        Ok(())
    }

    /// Whether each key gets a folder, and so [`set_group`](Self::set_group) matters.
    #[inline]
    pub fn is_by_key(&self) -> bool {
        self.encoders.by_key
    }

    /// Chooses the `folder` of the records that are pushed with the `given` key or an absent one. The
    /// choice outlasts [`Part::append`](super::Part::append).
    pub fn set_group(&mut self, given: Datum, folder: &[u8]) {
        let Some(given) = given else { return self.group = None };
        let group = self.group.get_or_insert_default();
        given.clone_into(&mut group[0]);
        folder.clone_into(&mut group[1]);
    }

    /// Adds a record to a named output, or refuses the name.
    pub fn push_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        let is_new = !self.named.is_at(Some(name));
        if is_new {
            names::output_name(name)?;
        }
        let Some(record) = self.encoders.named.select(key, value) else { return Ok(()) };
        if is_new {
            self.named.start(Some(name));
        }
        self.encoders.named.append(record, self.named.text(), &mut self.scratch)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.text.len() + self.keyed.len() + self.named.len()
    }
}
