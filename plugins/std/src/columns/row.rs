//! The fields of one record, in memory that is reused for the next.

use std::ops::Range;

use partita_sdk::scan;

const ESCAPED: [u8; 4] = *b"\t\n\r\\";

#[derive(Debug, Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
    /// Whether it lies in [`Row::rewritten`], and not in the record.
    rewritten: bool,
}

/// Fields by slot. A mapper says which column each slot holds.
#[derive(Debug, Default)]
pub struct Row {
    spans: Vec<Span>,
    rewritten: Vec<u8>,
}

impl Row {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.spans.clear();
        self.rewritten.clear();
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Adds a field that stands in the record at `range`.
    #[inline(always)]
    pub fn push(&mut self, range: Range<usize>) {
        self.spans.push(Span { start: range.start, end: range.end, rewritten: false });
    }

    /// Adds a field that is a slice of `record`.
    #[inline(always)]
    pub fn push_slice(&mut self, record: &[u8], field: &[u8]) {
        let start = field.as_ptr().addr() - record.as_ptr().addr();
        self.push(start..start + field.len());
    }

    /// Adds a slot whose column the record lacks.
    #[inline(always)]
    pub fn push_missing(&mut self) {
        self.push(usize::MAX..usize::MAX);
    }

    /// Adds a slice of `record`, with tabs, line ends and backslashes escaped.
    #[inline]
    pub fn push_escaped(&mut self, record: &[u8], field: &[u8]) {
        if (0..field.len()).step_by(64).all(|start| scan::positions(field, start, ESCAPED) == 0) {
            self.push_slice(record, field);
        } else {
            self.push_rewritten(field.iter().copied());
        }
    }

    /// Adds a field that is not in the record as it is, and escapes it likewise.
    pub fn push_rewritten(&mut self, field: impl Iterator<Item = u8>) {
        let start = self.rewritten.len();
        for byte in field {
            match ESCAPED.iter().position(|&escaped| escaped == byte) {
                Some(which) => self.rewritten.extend([b'\\', b"tnr\\"[which]]),
                None => self.rewritten.push(byte),
            }
        }
        self.spans.push(Span { start, end: self.rewritten.len(), rewritten: true });
    }

    /// The field in `slot`, unless the record lacks it.
    #[inline(always)]
    pub fn get<'a>(&'a self, record: &'a [u8], slot: usize) -> Option<&'a [u8]> {
        let span = self.spans.get(slot)?;
        if span.rewritten { &self.rewritten } else { record }.get(span.start..span.end)
    }

    /// The record from the start of the field in `slot`.
    #[inline(always)]
    pub fn rest<'a>(&self, record: &'a [u8], slot: usize) -> Option<&'a [u8]> {
        record.get(self.spans.get(slot)?.start..)
    }

    /// The fields in `slots` joined with tabs, if they stand so in the record.
    #[inline(always)]
    pub fn side_by_side<'a>(&self, record: &'a [u8], slots: Range<usize>) -> Option<&'a [u8]> {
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
