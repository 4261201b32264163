//! Reads the fields of a key or a value, whichever form it has. It copies only a field with escapes.

use std::borrow::Cow;

use super::{Form, Schema};
use crate::row::{self, TAB};
use crate::{Datum, scan};

/// Reads one column of keys or of values. [`Schema::column`] makes one.
#[derive(Debug, Clone, Copy)]
pub struct ColumnReader {
    index: usize,
    columns: usize,
    form: Form,
}

impl ColumnReader {
    /// The column's index in its schema, from 0.
    pub fn index(self) -> usize {
        self.index
    }

    /// The field's own bytes, or `None` if it is null.
    #[inline]
    pub fn get(self, datum: Datum<'_>) -> Option<Cow<'_, [u8]>> {
        value(self.form, WrittenFields::new(datum, self.form, self.columns).nth(self.index)?)
    }
}

#[inline(always)]
fn value(form: Form, written: &[u8]) -> Option<Cow<'_, [u8]>> {
    match form {
        Form::Row | Form::Both => row::read_field(written),
        Form::Text if written.is_empty() => None,
        Form::Text | Form::Field => Some(Cow::Borrowed(written)),
    }
}

/// The fields that a key or a value has, as its form writes them.
pub struct WrittenFields<'a> {
    all: &'a [u8],
    pieces: scan::Delimited<'a>,
    start: usize,
    /// How many more fields end at a tab. The one after them takes all the rest.
    tabs_left: usize,
}

impl<'a> WrittenFields<'a> {
    #[inline(always)]
    fn new(datum: Datum<'a>, form: Form, columns: usize) -> Self {
        let all = if form == Form::Both { row_and_text(datum.bytes()).0 } else { datum.bytes() };
        let tabs_left = match form {
            Form::Row | Form::Both => usize::MAX,
            Form::Text | Form::Field => columns.saturating_sub(1),
        };
        let start = if datum.is_absent() { usize::MAX } else { 0 };
        Self { all, pieces: scan::delimited(all, TAB), start, tabs_left }
    }
}

impl<'a> Iterator for WrittenFields<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.all.get(self.start..)?;
        let field = if self.tabs_left == 0 { rest } else { self.pieces.next()? };
        self.start += field.len() + 1;
        self.tabs_left = self.tabs_left.saturating_sub(1);
        Some(field)
    }
}

/// The two halves of [`Form::Both`]. A row has no LF of its own.
fn row_and_text(both: &[u8]) -> (&[u8], &[u8]) {
    match both.iter().position(|&byte| byte == b'\n') {
        Some(end) => (&both[..end], &both[end + 1..]),
        None => (both, &[]),
    }
}

impl Schema {
    /// A reader of the column at this index, from 0.
    pub fn column_at(&self, index: usize) -> ColumnReader {
        ColumnReader { index, columns: self.columns.len(), form: self.form }
    }

    /// The fields that `datum` has, as they are written. They may be fewer than the columns.
    #[inline(always)]
    pub fn written_fields<'a>(&self, datum: Datum<'a>) -> WrittenFields<'a> {
        WrittenFields::new(datum, self.form, self.columns.len())
    }

    /// The value of one of the [`written_fields`](Self::written_fields), or `None` if it is null.
    #[inline(always)]
    pub fn value<'a>(&self, written: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        value(self.form, written)
    }

    /// Each column's field, or `None` where it is null.
    #[inline]
    pub fn fields<'a>(&self, datum: Datum<'a>) -> impl Iterator<Item = Option<Cow<'a, [u8]>>> + use<'a> {
        let (mut written, form) = (self.written_fields(datum), self.form);
        (0..self.columns.len()).map(move |_| value(form, written.next()?))
    }

    /// The text form of `bytes`. `buffer` is used only where they do not hold it already.
    #[inline]
    pub fn text<'a>(&self, bytes: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        match self.form {
            Form::Both => row_and_text(bytes).1,
            Form::Row if !row::is_plain(bytes) => self.text_of_row(bytes, buffer),
            Form::Row | Form::Text | Form::Field => bytes,
        }
    }

    #[inline(never)]
    fn text_of_row<'a>(&self, bytes: &[u8], text: &'a mut Vec<u8>) -> &'a [u8] {
        text.clear();
        for written in scan::delimited(bytes, TAB) {
            if self.verbatim {
                row::append_value(written, text);
            } else {
                text.extend_from_slice(row::without_mark(written));
            }
            text.push(TAB);
        }
        text.pop();
        text
    }

    /// Appends one of the [`written_fields`](Self::written_fields) to a row.
    #[inline]
    pub fn copy_field(&self, written: &[u8], row: &mut Vec<u8>) {
        match self.form {
            Form::Row | Form::Both => row.extend_from_slice(written),
            Form::Text if written.is_empty() => {}
            Form::Text | Form::Field => row::write_field(written, row),
        }
    }

    /// The row of a value in [`Form::Both`], and any other bytes as they are.
    #[inline]
    pub fn without_text<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        if self.form == Form::Both { row_and_text(bytes).0 } else { bytes }
    }
}
