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

/// The rows of a frame, packed and then as [`thinned`] leaves them. It takes little time for the nulls.
pub fn rows(frame: &Frame) -> Vec<Vec<u8>> {
    let (most, mut rows) = (frame.columns.len() / MOST_SHARE, vec![(0, vec![MARK]); frame.rows()]);
    for (index, array) in (0_u32..).zip(&frame.columns) {
        let mut add = |row: usize| {
            let (field, (count, bytes)) = (array.field(row), &mut rows[row]);
            *count += usize::from(!field.is_null());
            if !field.is_null() && *count <= most {
                bytes.extend_from_slice(&index.to_le_bytes());
                packed::push(field, bytes);
            }
        };
        match array {
            Array::Arrow(_, Physical { nulls: Some(nulls), .. }) => nulls.valid_indices().for_each(add),
            Array::Fields(fields) => (0..fields.len()).filter(|row| !fields[*row].is_null()).for_each(add),
            _ => (0..frame.rows()).for_each(&mut add),
        }
    }
    for (row, (_, bytes)) in rows.iter_mut().enumerate().filter(|(_, (count, _))| *count > most) {
        bytes.clear();
        frame.columns.iter().for_each(|array| array.pack(row, frame.source, bytes));
    }
    rows.into_iter().map(|(_, bytes)| bytes).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rows_of_a_frame_are_those_that_thinning_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        let column = |_| {
            Array::Fields(
                (0..40).map(|row| Field::text(if random.u8(..160) < row { b"1.5" } else { b"" })).collect(),
            )
        };
        let frame =
            Frame { columns: (0..LEAST_WIDTH).map(column).collect(), ids: (0..40).collect(), source: &[] };
        let (all, mut buffer) = (rows(&frame), Vec::new());
        for (index, own) in all.iter().enumerate() {
            let mut row = Vec::new();
            frame.columns.iter().for_each(|array| array.pack(index, &[], &mut row));
            assert_eq!(own, thinned(&row, LEAST_WIDTH, &mut buffer));
        }
        assert!((5..35).contains(&all.iter().filter_map(|row| fields(row)).count()));
    }
}
