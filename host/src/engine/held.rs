//! A record's results, held back until the mapper has accepted it.

use std::ops::Range;

use crate::error::Result;
use crate::plugin::{Datum, Sink};

type Field = Option<Range<usize>>;

enum Call {
    Emit { key: Field, value: Field, order: Range<usize> },
    EmitNamed { name: Range<usize>, key: Field, value: Field },
    Count { name: Range<usize>, amount: i64 },
}

/// A sink that only remembers.
#[derive(Default)]
pub struct Held {
    calls: Vec<Call>,
    bytes: Vec<u8>,
}

impl Held {
    /// Passes everything on to `sink`, in order, and forgets it.
    pub fn release(&mut self, sink: &mut impl Sink) -> Result<()> {
        let bytes = |range: Range<usize>| &self.bytes[range];
        for call in self.calls.drain(..) {
            match call {
                Call::Emit { key, value, order } => sink.emit(key.map(bytes), value.map(bytes), bytes(order)),
                Call::EmitNamed { name, key, value } => {
                    sink.emit_named(bytes(name), key.map(bytes), value.map(bytes))
                }
                Call::Count { name, amount } => sink.count(bytes(name), amount),
            }?;
        }
        self.forget();
        Ok(())
    }

    /// Forgets everything.
    pub fn forget(&mut self) {
        self.calls.clear();
        self.bytes.clear();
    }

    fn keep(&mut self, bytes: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() - bytes.len()..self.bytes.len()
    }
}

impl Sink for Held {
    fn emit(&mut self, key: Datum, value: Datum, order: &[u8]) -> Result<()> {
        let (key, value) = (key.map(|key| self.keep(key)), value.map(|value| self.keep(value)));
        let order = self.keep(order);
        self.calls.push(Call::Emit { key, value, order });
        Ok(())
    }

    fn emit_named(&mut self, name: &[u8], key: Datum, value: Datum) -> Result<()> {
        let (key, value) = (key.map(|key| self.keep(key)), value.map(|value| self.keep(value)));
        let name = self.keep(name);
        self.calls.push(Call::EmitNamed { name, key, value });
        Ok(())
    }

    fn count(&mut self, name: &[u8], amount: i64) -> Result<()> {
        let name = self.keep(name);
        self.calls.push(Call::Count { name, amount });
        Ok(())
    }
}
