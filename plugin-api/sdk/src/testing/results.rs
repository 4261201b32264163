//! The records, counters and rejections that a component under test produced.

use std::collections::BTreeMap;

use crate::{Datum, Field};

/// One emitted record. A pair of key and value converts to one.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Emitted {
    /// The key, or `None` if absent.
    pub key: Option<Vec<u8>>,
    /// The value, or `None` if absent.
    pub value: Option<Vec<u8>>,
    /// The order bytes; empty if there are none.
    pub order: Vec<u8>,
    /// Which `[[input]]` table it came from, from 0.
    pub input: u32,
}

impl Emitted {
    /// The key, as a component would get it.
    pub fn key(&self) -> Datum<'_> {
        self.key.as_deref().into()
    }

    /// The value, as a component would get it.
    pub fn value(&self) -> Datum<'_> {
        self.value.as_deref().into()
    }

    /// The line that an output file would hold by default, without its end.
    pub fn line(&self) -> String {
        let parts: Vec<_> = [&self.key, &self.value].into_iter().flatten().map(Vec::as_slice).collect();
        String::from_utf8_lossy(&parts.join(&b'\t')).into_owned()
    }
}

impl<K: Field, V: Field> From<(K, V)> for Emitted {
    fn from((key, value): (K, V)) -> Self {
        let owned = |datum: Datum| datum.optional().map(<[u8]>::to_vec);
        let scratch = &mut Vec::new();
        Self { key: key.lend(scratch, owned), value: value.lend(scratch, owned), ..Self::default() }
    }
}

/// All that a mapper or a reducer put out. It iterates over its records.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Results {
    /// The records, in the order of their emission.
    pub records: Vec<Emitted>,
    /// The records of each named output.
    pub named: BTreeMap<String, Vec<Emitted>>,
    /// Each counter's total.
    pub counters: BTreeMap<String, i64>,
    /// The index, from 0, of each rejected record, with the reason.
    pub rejected: Vec<(usize, String)>,
}

impl Results {
    /// The [`line`](Emitted::line) of each record.
    pub fn lines(&self) -> Vec<String> {
        self.records.iter().map(Emitted::line).collect()
    }

    pub(super) fn append(&mut self, more: Self) {
        self.records.extend(more.records);
        for (name, records) in more.named {
            self.named.entry(name).or_default().extend(records);
        }
        for (name, amount) in more.counters {
            *self.counters.entry(name).or_default() += amount;
        }
    }
}

impl IntoIterator for Results {
    type Item = Emitted;
    type IntoIter = std::vec::IntoIter<Emitted>;

    fn into_iter(self) -> Self::IntoIter {
        self.records.into_iter()
    }
}
