//! Copies of some of a key's values, in bounded memory.

use partita_sdk::Datum;

/// A list of values. `push` never refuses, so the caller must first ask whether it [is
/// full](Self::is_full).
pub struct ValueBuffer {
    bytes: Vec<u8>,
    /// Where each value starts and ends, unless it is absent.
    spans: Vec<Option<(u32, u32)>>,
    budget: usize,
}

impl ValueBuffer {
    pub fn new(budget: usize) -> Self {
        Self { bytes: Vec::new(), spans: Vec::new(), budget }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.spans.clear();
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.bytes.len() + size_of_val(&*self.spans) >= self.budget
    }

    #[inline]
    pub fn push(&mut self, value: Datum) {
        // A budget and the host's largest value are together far below 4 GiB.
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(&value);
        self.spans.push(value.optional().map(|_| (start, self.bytes.len() as u32)));
    }

    #[inline]
    pub fn get(&self, index: usize) -> Datum<'_> {
        self.spans[index].map(|(start, end)| &self.bytes[start as usize..end as usize]).into()
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Datum<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }
}
