//! Finds all the fields of a row at once, for a reader that wants several of them.

use std::ops::Range;

use partita_sdk::row::TAB;
use partita_sdk::scan;

/// Where the fields of the latest row are. That is in the row form.
#[derive(Default)]
pub struct FieldIndex {
    starts: Vec<u32>,
    count: usize,
}

impl FieldIndex {
    /// Finds the fields of `row`.
    #[inline(always)]
    pub fn index(&mut self, row: &[u8]) {
        self.count = scan::starts_after(row, [TAB], &mut self.starts);
        self.starts.resize(self.starts.len().max(self.count + 1), 0);
        self.starts[self.count] = row.len() as u32 + 1;
    }

    /// The bytes of these fields, with the tabs between them. Those that the row lacks have none.
    #[inline(always)]
    pub fn span(&self, fields: Range<usize>) -> Range<usize> {
        let [start, end] =
            [fields.start, fields.end].map(|field| self.starts[field.min(self.count)] as usize);
        let end = end.saturating_sub(1);
        start.min(end)..end
    }
}
