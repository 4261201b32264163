//! A *sparse* row is a packed row of a wide table that is nearly all nulls, without those. Only the Parquet encoder reads one.
//!
//! It starts with a tag that no field has. Each field that is not null then follows the index of its column.

use crate::{Array, Field, Frame, Physical, packed};

const MARK: u8 = packed::LONG + 1;
/// A narrower row is never sparse, nor one in which more than this share of the columns have values.
const LEAST_WIDTH: usize = 128;
const MOST_SHARE: usize = 8;

/// A packed `row` of so many columns, made sparse in `buffer` if it has few values.
#[inline(always)]
pub fn thinned<'a>(row: &'a [u8], width: usize, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    if width < LEAST_WIDTH {
        return row;
    }
    buffer.clear();
    buffer.push(MARK);
    let values = (0_u32..).zip(packed::fields(row)).filter(|(_, field)| !field.is_null());
    for (count, (index, field)) in values.enumerate() {
        if count == width / MOST_SHARE {
            return row;
        }
        buffer.extend_from_slice(&index.to_le_bytes());
        packed::push(field, buffer);
    }
    buffer
}

/// The values of a row with the indexes of their columns, if it is sparse.
#[inline(always)]
pub fn fields(row: &[u8]) -> Option<impl Iterator<Item = (usize, Field<'_>)>> {
    let mut rest = row.strip_prefix(&[MARK])?;
    Some(std::iter::from_fn(move || {
        let index = u32::from_le_bytes(*rest.split_off(..size_of::<u32>())?.first_chunk()?);
        Some((index as usize, packed::take(&mut rest)))
    }))
}

/// Whether some row of a frame would be made sparse.
pub fn is_among(frame: &Frame) -> bool {
    let is_full = |array: &&Array| match array {
        Array::Arrow(_, Physical { nulls, .. }) => nulls.is_none(),
        Array::Fields(fields) => !fields.iter().any(|field| field.is_null()),
        Array::Constant(field) => !field.is_null(),
    };
    let (width, most) = (frame.columns.len(), frame.columns.len() / MOST_SHARE);
    let has_few = |row| frame.columns.iter().filter(|array| !array.field(row).is_null()).nth(most).is_none();
    width >= LEAST_WIDTH
        && frame.columns.iter().filter(is_full).nth(most).is_none()
        && (0..frame.rows()).any(has_few)
}
