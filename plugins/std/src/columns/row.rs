//! The fields of one record, in memory that is reused for the next.

use std::ops::Range;

pub use partita_expr::Field;
use partita_sdk::{Setup, row, scan};

#[derive(Debug, Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
    /// Whether it lies in [`Row::rewritten`], and not in the record.
    rewritten: bool,
    is_string: bool,
}

impl Span {
    const MISSING: Self = Self { start: usize::MAX, end: usize::MAX, rewritten: false, is_string: false };
}

/// A field shorter than this is copied with one load.
const SHORT: usize = 16;

/// One record's fields, by slot. The mapper decides which column each slot holds. An empty field is null
/// unless it was added as a string.
#[derive(Debug, Default)]
pub struct Row {
    spans: Vec<Span>,
    rewritten: Vec<u8>,
    /// The entries of `input.null`.
    nulls: Vec<Vec<u8>>,
    /// Whether some field may need an escape or a mark in the row form. If not, fields are copied
    /// unscanned.
    pub has_special: bool,
    /// Whether its source has types, so that `NaN` is a float and not a marker.
    pub is_typed: bool,
    /// The fields that no record holds, from slot [`FIRST_ADDED`](Self::FIRST_ADDED) on, and whether each is a
    /// string.
    added: Vec<(Vec<u8>, bool)>,
}

impl Row {
    /// The slot of the first field that is not in the record, such as that of a folder.
    pub const FIRST_ADDED: usize = usize::MAX / 2;

    /// An empty row for the instance's input.
    pub fn new(setup: &Setup) -> Self {
        let folder_row = setup.table().folder_row;
        let added = scan::delimited(&folder_row, row::TAB).map(|field| match row::read_field(field) {
            Some(text) => (text.to_vec(), text.is_empty()),
            None => (Vec::new(), false),
        });
        Self { nulls: setup.nulls(), added: added.collect(), ..Self::default() }
    }

    /// Makes the field in `slot` null.
    pub fn set_null(&mut self, slot: usize) {
        match self.spans.get_mut(slot) {
            Some(span) => (span.end, span.is_string) = (span.start, false),
            None => self.added[slot - Self::FIRST_ADDED] = (Vec::new(), false),
        }
    }

    /// Sets a field that is not in the record. It takes `text`, and leaves other memory in its place.
    #[inline]
    pub fn set_added(&mut self, slot: usize, text: &mut Vec<u8>, is_string: bool) {
        let index = slot - Self::FIRST_ADDED;
        if index >= self.added.len() {
            self.added.resize(index + 1, (Vec::new(), false));
        }
        self.has_special |= is_string && text.is_empty() || scan::contains(text, row::SPECIAL);
        std::mem::swap(&mut self.added[index].0, text);
        self.added[index].1 = is_string;
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.spans.clear();
        self.rewritten.clear();
        self.has_special = false;
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Adds a field that stands in the record at `range`. The caller must set `has_special`.
    #[inline(always)]
    pub fn push(&mut self, range: Range<usize>) {
        self.spans.push(Span { start: range.start, end: range.end, rewritten: false, is_string: false });
    }

    /// As [`push`](Self::push), for a slice of `record`.
    #[inline(always)]
    pub fn push_slice(&mut self, record: &[u8], field: &[u8]) {
        let start = field.as_ptr().addr() - record.as_ptr().addr();
        self.push(start..start + field.len());
    }

    #[inline(always)]
    pub fn push_null(&mut self) {
        self.push(0..0);
    }

    /// Makes it a row of `len` slots, each of which must then be set. That is quicker than adding them.
    #[inline(always)]
    pub fn reset(&mut self, len: usize) {
        if self.spans.len() != len {
            self.spans.resize(len, Span::MISSING);
        }
        self.rewritten.clear();
    }

    /// Sets a slot as [`push`](Self::push) would add it.
    #[inline(always)]
    pub fn set(&mut self, slot: usize, range: Range<usize>) {
        self.spans[slot] = Span { start: range.start, end: range.end, rewritten: false, is_string: false };
    }

    /// Sets a slot whose column the record lacks.
    #[inline(always)]
    pub fn set_missing(&mut self, slot: usize) {
        self.spans[slot] = Span::MISSING;
    }

    /// Sets a slot as [`push_rewritten`](Self::push_rewritten) would add it.
    #[inline(never)]
    pub fn set_rewritten(&mut self, slot: usize, write: impl FnOnce(&mut Vec<u8>)) {
        self.push_rewritten(false, write);
        self.spans.swap_remove(slot);
    }

    /// Adds a field of the record that may hold any bytes.
    #[inline(always)]
    pub fn push_any(&mut self, record: &[u8], range: Range<usize>, is_string: bool) {
        self.has_special |= range.is_empty() || scan::contains(&record[range.clone()], row::SPECIAL);
        self.spans.push(Span { start: range.start, end: range.end, rewritten: false, is_string });
    }

    /// Adds a field that is not in the record as it is. `write` appends its value.
    pub fn push_rewritten(&mut self, is_string: bool, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.rewritten.len();
        write(&mut self.rewritten);
        self.has_special = true;
        self.spans.push(Span { start, end: self.rewritten.len(), rewritten: true, is_string });
    }

    /// Makes null each field that `input.null` lists.
    #[inline(always)]
    pub fn find_nulls(&mut self, record: &[u8]) {
        for null in &self.nulls {
            for span in &mut self.spans {
                if if span.rewritten { &self.rewritten } else { record }.get(span.start..span.end)
                    == Some(null)
                {
                    (span.end, span.is_string) = (span.start, false);
                }
            }
        }
    }

    /// The field in `slot`, unless the record lacks it.
    #[inline(always)]
    pub fn get<'a>(&'a self, record: &'a [u8], slot: usize) -> Option<Field<'a>> {
        let Some(span) = self.spans.get(slot) else { return self.added(slot) };
        let text = if span.rewritten { &self.rewritten } else { record }.get(span.start..span.end)?;
        Some(Field { text, is_string: span.is_string })
    }

    #[inline(never)]
    fn added(&self, slot: usize) -> Option<Field<'_>> {
        let (text, is_string) = self.added.get(slot.checked_sub(Self::FIRST_ADDED)?)?;
        Some(Field { text, is_string: *is_string })
    }

    /// The record from the start of the field in `slot`.
    #[inline(always)]
    pub fn rest<'a>(&self, record: &'a [u8], slot: usize) -> Option<&'a [u8]> {
        record.get(self.spans.get(slot)?.start..)
    }

    /// Joins the fields in `slots` with tabs in `room`. It gives `None` unless all are slices of the record,
    /// and fit.
    #[inline(always)]
    pub fn join_plain<'r>(&self, record: &[u8], slots: &[usize], room: &'r mut [u8]) -> Option<&'r [u8]> {
        let mut filled = 0;
        for &slot in slots {
            let span = self.spans.get(slot).filter(|span| !span.rewritten)?;
            let (from, to, len) = (record.get(span.start..)?, &mut room[filled..], span.end - span.start);
            // A copy of fixed length needs no call, and no branch on the field's length.
            match (from.first_chunk::<SHORT>(), to.first_chunk_mut::<SHORT>()) {
                (Some(from), Some(to)) if len < SHORT => (*to, to[len]) = (*from, b'\t'),
                _ => {
                    *to.get_mut(len)? = b'\t';
                    to[..len].copy_from_slice(&from[..len]);
                }
            }
            filled += len + 1;
        }
        room.get(..filled.checked_sub(1)?)
    }

    /// The fields in `slots` joined with tabs, if they stand so in the record.
    #[inline(always)]
    pub fn adjacent<'a>(&self, record: &'a [u8], slots: Range<usize>) -> Option<&'a [u8]> {
        let (first, others) = self.spans.get(slots)?.split_first()?;
        let mut end = first.end;
        for span in others {
            if span.rewritten || record.get(end) != Some(&b'\t') || span.start != end + 1 {
                return None;
            }
            end = span.end;
        }
        record.get(first.start..end).filter(|_| !first.rewritten)
    }
}
