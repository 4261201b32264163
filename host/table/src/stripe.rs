//! A *stripe* is some packed rows, column by column. Rows that keep their order travel so from a frame to the Parquet encoder.
//!
//! It starts with the number of its rows. Each column then has a width, a length in bytes, and its fields. With the width 0 those
//! are [packed]. With any other, none is null, and they are just the bytes of binary values.

use std::ops::Range;

use crate::{Array, Field, Frame, Physical, Values, packed};

/// Wider values would have another tag in a packed row.
const WIDEST: usize = 16;
const LENGTH_BYTES: usize = size_of::<u32>();

/// One row or several.
#[derive(Debug, Clone, Copy)]
pub enum Rows<'a> {
    /// A row, which is packed or text.
    One(&'a [u8]),
    /// Packed rows.
    Stripe(Stripe<'a>),
}

impl Rows<'_> {
    /// How many they are.
    #[inline(always)]
    pub fn count(self) -> usize {
        if let Self::Stripe(stripe) = self { stripe.rows } else { 1 }
    }
}

/// All the rows of a stripe, or some of them.
#[derive(Debug, Clone, Copy)]
pub struct Stripe<'a> {
    /// The whole stripe.
    pub bytes: &'a [u8],
    skipped: usize,
    rows: usize,
}

/// The fields of one column of a stripe.
pub enum Striped<'a> {
    /// Binary values of this width, end to end.
    Dense(usize, &'a [u8]),
    /// Packed fields. Those of later rows may follow.
    Packed(&'a [u8]),
}

#[inline(always)]
fn take_length(bytes: &mut &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.split_off(..LENGTH_BYTES)?.first_chunk()?) as usize)
}

#[inline(always)]
fn gather<const WIDTH: usize>(values: &[u8], rows: &[u32], stripe: &mut Vec<u8>) {
    let (start, values) = (stripe.len(), values.as_chunks::<WIDTH>().0);
    stripe.resize(start + rows.len() * WIDTH, 0);
    for (place, row) in stripe[start..].as_chunks_mut().0.iter_mut().zip(rows) {
        *place = values[*row as usize];
    }
}

/// Appends the fields of these `rows`, and gives their width.
#[inline(always)]
fn write_column(array: &Array, rows: &[u32], source: &[u8], stripe: &mut Vec<u8>) -> usize {
    let indexes = || rows.iter().map(|row| *row as usize);
    match array {
        Array::Arrow(_, Physical { nulls: None, values: Values::Fixed(values, width @ 1..=WIDEST) }) => {
            let span = rows[0] as usize..rows[rows.len() - 1] as usize + 1;
            match width {
                _ if span.len() == rows.len() => {
                    stripe.extend_from_slice(&values[span.start * width..span.end * width])
                }
                4 => gather::<4>(values, rows, stripe),
                8 => gather::<8>(values, rows, stripe),
                _ => indexes().for_each(|row| stripe.extend_from_slice(&values[row * width..][..*width])),
            }
            return *width;
        }
        Array::Arrow(_, values) => indexes().for_each(|row| packed::push_value(values, row, stripe)),
        Array::Fields(fields) => indexes().for_each(|row| packed::push_near(fields[row], source, stripe)),
        Array::Constant(field) => indexes().for_each(|_| packed::push(*field, stripe)),
    }
    0
}

impl<'a> Stripe<'a> {
    /// Makes `bytes` a stripe of the rows of `frame` that have these indexes, which rise. There is at least one.
    pub fn write(frame: &Frame, rows: &[u32], bytes: &'a mut Vec<u8>) -> Self {
        // The length of a local vector can stay in a register.
        let mut stripe = std::mem::take(bytes);
        stripe.clear();
        stripe.extend_from_slice(&(rows.len() as u32).to_le_bytes());
        for array in &frame.columns {
            stripe.extend_from_slice(&[0; 1 + LENGTH_BYTES]);
            let start = stripe.len();
            let width = write_column(array, rows, frame.source, &mut stripe);
            let len = (stripe.len() - start) as u32;
            stripe[start - LENGTH_BYTES - 1] = width as u8;
            stripe[start - LENGTH_BYTES..start].copy_from_slice(&len.to_le_bytes());
        }
        *bytes = stripe;
        Self::of(bytes)
    }

    /// All the rows of a stripe that has been written.
    #[inline]
    pub fn of(bytes: &'a [u8]) -> Self {
        Self { bytes, skipped: 0, rows: take_length(&mut &*bytes).unwrap_or(0) }
    }

    /// The rows that have these indexes.
    pub fn slice(self, rows: Range<usize>) -> Self {
        Self { skipped: self.skipped + rows.start, rows: rows.len(), ..self }
    }

    /// How many rows it has.
    #[inline(always)]
    pub fn rows(self) -> usize {
        self.rows
    }

    /// Its columns.
    #[inline]
    pub fn columns(self) -> impl Iterator<Item = Striped<'a>> {
        let mut rest = self.bytes.get(LENGTH_BYTES..).unwrap_or_default();
        std::iter::from_fn(move || {
            let (width, len) = (usize::from(*rest.split_off_first()?), take_length(&mut rest)?);
            let mut fields = rest.split_off(..len)?;
            if width > 0 {
                return Some(Striped::Dense(
                    width,
                    fields.get(self.skipped * width..)?.get(..self.rows * width)?,
                ));
            }
            (0..self.skipped).for_each(|_| _ = packed::take(&mut fields));
            Some(Striped::Packed(fields))
        })
    }

    /// The bytes that the rows of a whole stripe take once they are packed one by one.
    pub fn packed_len(self) -> usize {
        let len = |column| match column {
            Striped::Dense(_, values) => values.len() + self.rows,
            Striped::Packed(fields) => fields.len(),
        };
        self.columns().map(len).sum()
    }

    /// Shows `each` its rows in turn, packed.
    pub fn for_each_row(self, mut each: impl FnMut(&[u8])) {
        let (mut columns, mut row) = (Vec::from_iter(self.columns()), Vec::new());
        for _ in 0..self.rows {
            row.clear();
            for column in &mut columns {
                let field = match column {
                    Striped::Dense(width, values) => {
                        Field::binary(values.split_off(..*width).unwrap_or_default())
                    }
                    Striped::Packed(fields) => packed::take(fields),
                };
                packed::push(field, &mut row);
            }
            each(&row);
        }
    }
}
