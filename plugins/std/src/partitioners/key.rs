//! Gives the bytes of a key that a partitioner hashes.

use std::cell::RefCell;

use partita_sdk::prelude::*;

/// Gives a partitioner that uses the schema the bytes that any other partitioner would get: the field
/// itself for a key of one column, and otherwise the text form.
pub struct KeyText {
    pub schema: Schema,
    buffer: RefCell<Vec<u8>>,
}

impl KeyText {
    pub fn new(setup: &Setup) -> Result<Self> {
        Ok(Self { schema: setup.key_schema()?, buffer: RefCell::default() })
    }

    #[inline(always)]
    pub fn with<R>(&self, key: Datum, read: impl FnOnce(&[u8]) -> R) -> R {
        read(self.schema.text(&key, &mut self.buffer.borrow_mut()))
    }
}
