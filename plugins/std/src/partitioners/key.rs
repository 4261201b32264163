//! The bytes of a key that a hash is taken of.

use std::cell::RefCell;

use partita_sdk::prelude::*;

/// Gives a partitioner that uses the schema the bytes that any other would get: a lone field's own,
/// and else the text form.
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
