//! The fields of one record, in memory that is reused for the next.

use std::ops::Range;

use partita_sdk::{Setup, row, scan};

#[derive(Debug, Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
    /// Whether it lies in [`Row::rewritten`], and not in the record.
    rewritten: bool,
    is_string: bool,
}

/// One field's value.
#[derive(Debug, Clone, Copy)]
pub struct Field<'a> {
    pub text: &'a [u8],
    /// Whether its source says that it is a string, so that it is not null even if it is empty.
    pub is_string: bool,
}

impl Field<'_> {
    pub const NULL: Self = Self { text: &[], is_string: false };

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.text.is_empty() && !self.is_string
    }
}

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
}

impl Row {
    /// An empty row for the instance's input.
    pub fn new(setup: &Setup) -> Self {
        Self { nulls: setup.nulls(), ..Self::default() }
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

    /// Adds a slot whose column the record lacks.
    #[inline(always)]
    pub fn push_missing(&mut self) {
        self.push(usize::MAX..usize::MAX);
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
        let span = self.spans.get(slot)?;
        let text = if span.rewritten { &self.rewritten } else { record }.get(span.start..span.end)?;
        Some(Field { text, is_string: span.is_string })
    }

    /// The record from the start of the field in `slot`.
    #[inline(always)]
    pub fn rest<'a>(&self, record: &'a [u8], slot: usize) -> Option<&'a [u8]> {
        record.get(self.spans.get(slot)?.start..)
    }

    /// Appends the fields in `slots` as they are, each with a tab after it. It gives `None` unless all are
    /// slices of the record.
    #[inline(always)]
    pub fn append_plain(&self, record: &[u8], slots: &[usize], joined: &mut Vec<u8>) -> Option<()> {
        for &slot in slots {
            let span = self.spans.get(slot).filter(|span| !span.rewritten)?;
            let (from, len) = (record.get(span.start..)?, span.end - span.start);
            // A copy of fixed length needs no call, and no branch on the field's length.
            match from.first_chunk::<16>().filter(|_| len <= 16) {
                Some(sixteen) => {
                    joined.extend_from_slice(sixteen);
                    joined.truncate(joined.len() - 16 + len);
                }
                None => joined.extend_from_slice(&from[..len]),
            }
            joined.push(b'\t');
        }
        Some(())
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
