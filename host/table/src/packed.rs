//! Packed rows: the form in which a table crosses the shuffle, reaches the Parquet encoder, and goes from step to step.
//!
//! A row is its fields, end to end. Each starts with a tag, whose two high bits give its [`Encoding`] and whose other six its
//! length. A long field has the length [`LONG`], and its real one in the next four bytes. Columns past a row's end are null.
//!
//! | A binary field of a | Holds |
//! |---|---|
//! | struct | a field for each member |
//! | list | 0, and a field for each element. Or, if none is null and all have one width, that width and just their bytes |
//! | map | the same, with a struct of a key and a value for each entry |
//!
//! Arrow's own formats do not fit. A message of IPC takes hundreds of bytes for each column, and a sort sends rows one by one. And
//! a field of text has no type until all rows have been seen. Only the processes of one run read this form.

use partita_sdk::row::{self, STRING_MARK};
use partita_sdk::{Datum, Form, Schema};

use crate::field::write_line;
use crate::{DataType, Encoding, Field, Physical, TextForm, Values};

/// The length in the tag of a field whose own length follows.
pub const LONG: u8 = 62;
/// No field has this tag, so a value that starts with it is no row.
pub const NO_TAG: u8 = u8::MAX;
/// A view of Arrow holds a value of up to this many bytes itself, after its length.
pub const INLINE: usize = 12;
const LENGTH_BITS: u32 = 6;
const ENCODINGS: [Encoding; 4] = [Encoding::Null, Encoding::Text, Encoding::String, Encoding::Binary];

#[inline(always)]
pub(crate) fn tag(encoding: Encoding, len: usize) -> u8 {
    (encoding as u8 & 3) << LENGTH_BITS | len as u8
}

/// The first 16 bytes as a little-endian number, with zeros for any that are not there. It makes no call.
#[inline(always)]
pub fn head(bytes: &[u8]) -> u128 {
    let len = bytes.len();
    if let Some(first) = bytes.first_chunk() {
        u128::from_le_bytes(*first)
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u128::from(u64::from_le_bytes(*first)) | u128::from(u64::from_le_bytes(*last)) << (8 * (len - 8))
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u128::from(
            u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (len - 4)),
        )
    } else {
        u128::from(bytes.iter().rev().fold(0, |head, byte| head << 8 | u32::from(*byte)))
    }
}

/// The `N` bytes of `source` from the start of `bytes` on, if `bytes` lie in it and it has that many left. One load of a fixed
/// size then serves for any length.
#[inline(always)]
pub(crate) fn window<'s, const N: usize>(bytes: &[u8], source: &'s [u8]) -> Option<&'s [u8; N]> {
    let start = bytes.as_ptr().addr().wrapping_sub(source.as_ptr().addr());
    source.get(start..).and_then(<[u8]>::first_chunk)
}

/// Up to 16 `bytes`, padded to 16 with arbitrary ones. If they lie in `source`, no branch depends on their length.
#[inline(always)]
pub(crate) fn padded(bytes: &[u8], source: &[u8]) -> u128 {
    window(bytes, source).map_or_else(|| head(bytes), |within| u128::from_le_bytes(*within))
}

/// Appends some bytes. For a few that lie in `source`, that takes no call and no branch on their length.
#[inline(always)]
pub fn append_near(bytes: &[u8], source: &[u8], out: &mut Vec<u8>) {
    const FEW: usize = 48;
    let end = out.len() + bytes.len();
    match window::<FEW>(bytes, source) {
        Some(within) if bytes.len() <= FEW => out.extend_from_slice(within),
        _ => out.extend_from_slice(bytes),
    }
    out.truncate(end);
}

/// Appends a field to a row.
#[inline(always)]
pub fn push(field: Field, row: &mut Vec<u8>) {
    push_near(field, &[], row);
}

/// Like [`push`], but quicker for a field that lies in `source`.
#[inline(always)]
pub fn push_near(Field { bytes, encoding }: Field, source: &[u8], row: &mut Vec<u8>) {
    match bytes.len() {
        len @ ..=16 => push_short(tag(encoding, len), padded(bytes, source), len, row),
        len if len < LONG.into() => {
            row.push(tag(encoding, len));
            append_near(bytes, source, row);
        }
        _ => push_with(encoding, row, |row| row.extend_from_slice(bytes)),
    }
}

/// Appends a field of up to 16 bytes. A copy of a known length needs no call, so all are appended and then cut.
#[inline(always)]
fn push_short(tag: u8, bytes: u128, len: usize, row: &mut Vec<u8>) {
    row.reserve(1 + size_of::<u128>());
    row.push(tag);
    let end = row.len() + len;
    row.extend_from_slice(&bytes.to_le_bytes());
    row.truncate(end);
}

/// Appends the field whose bytes `write` appends.
#[inline(always)]
pub(crate) fn push_with<T>(
    encoding: Encoding,
    row: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> T,
) -> T {
    row.extend_from_slice(&[tag(encoding, LONG.into()), 0, 0, 0, 0]);
    let start = row.len();
    let written = write(row);
    let len = (row.len() - start) as u32;
    row[start - size_of::<u32>()..start].copy_from_slice(&len.to_le_bytes());
    written
}

/// Appends the value of an array that has this index.
#[inline(always)]
pub(crate) fn push_value(array: &Physical, index: usize, row: &mut Vec<u8>) {
    let mut push_word = |word: u128, len| push_short(tag(Encoding::Binary, len), word, len, row);
    match &array.values {
        _ if array.is_null(index) => row.push(0),
        Values::Fixed(bytes, 8) => push_word(u64::from_le_bytes(bytes.as_chunks().0[index]).into(), 8),
        Values::Fixed(bytes, 4) => push_word(u32::from_le_bytes(bytes.as_chunks().0[index]).into(), 4),
        Values::Views(views)
            if let view = views.views()[index]
                && let len @ ..=INLINE = view as u32 as usize =>
        {
            push_word(view >> 32, len)
        }
        Values::List(..) | Values::Struct(_) => {
            push_with(Encoding::Binary, row, |row| write_nested(array, index, row))
        }
        _ => push(Field::binary(array.bytes(index)), row),
    }
}

/// Appends the bytes of a nested value that is not null.
#[inline(never)]
pub(crate) fn write_nested(array: &Physical, index: usize, bytes: &mut Vec<u8>) {
    match &array.values {
        Values::Struct(members) => members.iter().for_each(|member| push_value(member, index, bytes)),
        Values::List(offsets, elements) => {
            let indexes = Physical::elements(offsets, index..index + 1);
            let has_nulls =
                || elements.nulls.is_some() && indexes.clone().any(|index| elements.is_null(index));
            if let Values::Fixed(values, width @ 1..=255) = &elements.values
                && !has_nulls()
            {
                bytes.push(*width as u8);
                return bytes.extend_from_slice(&values[indexes.start * width..indexes.end * width]);
            }
            bytes.push(0);
            indexes.for_each(|index| push_value(elements, index, bytes));
        }
        _ => {}
    }
}

/// Appends one of the [`written_fields`](Schema::written_fields) of a key or a value in this form.
#[inline(always)]
pub fn push_written(form: Form, written: &[u8], row: &mut Vec<u8>) {
    if form == Form::Text || row::is_plain(written) {
        return push(Field::text(written), row);
    }
    let encoding = if written[0] == STRING_MARK { Encoding::String } else { Encoding::Text };
    push_with(encoding, row, |row| row::append_value(written, row));
}

/// Appends all the fields of a key or a value of text.
#[inline(always)]
pub fn push_all(schema: &Schema, datum: Datum, row: &mut Vec<u8>) {
    schema.written_fields(datum).for_each(|written| push_written(schema.form, written, row));
}

/// Takes the first field off a row. Past its end, that is a null.
#[inline(always)]
pub fn take<'a>(row: &mut &'a [u8]) -> Field<'a> {
    let Some(&tag) = row.split_off_first() else { return Field::NULL };
    let len = match tag & !(u8::MAX << LENGTH_BITS) {
        LONG => row
            .split_off(..4)
            .and_then(<[u8]>::first_chunk)
            .map_or(0, |len| u32::from_le_bytes(*len) as usize),
        short => short.into(),
    };
    let bytes = row.split_off(..len.min(row.len())).unwrap_or_default();
    Field { bytes, encoding: ENCODINGS[usize::from(tag >> LENGTH_BITS)] }
}

/// The fields that a row has, or the members of a struct.
#[inline(always)]
pub fn fields(mut row: &[u8]) -> impl Iterator<Item = Field<'_>> + Clone {
    std::iter::from_fn(move || (!row.is_empty()).then(|| take(&mut row)))
}

/// The width and the bytes of a list's elements, if it holds just those.
pub fn dense_elements(list: &[u8]) -> Option<(usize, &[u8])> {
    list.split_first().filter(|(width, _)| **width > 0).map(|(width, bytes)| (usize::from(*width), bytes))
}

/// The elements of a list, or the entries of a map.
pub fn elements(list: &[u8]) -> impl Iterator<Item = Field<'_>> {
    let ((width, dense), tagged) = match dense_elements(list) {
        Some(dense) => (dense, &[][..]),
        None => ((1, &[][..]), list.get(1..).unwrap_or_default()),
    };
    dense.chunks(width).map(Field::binary).chain(fields(tagged))
}

/// The index and the bytes of a row's first field of text that is not UTF-8, among those that `must_be`.
#[inline(always)]
pub fn find_not_utf8(row: &[u8], must_be: impl Fn(usize) -> bool) -> Option<(usize, &[u8])> {
    let is_bad = |(index, field): &(usize, Field)| {
        field.encoding != Encoding::Binary
            && !field.bytes.is_ascii()
            && simdutf8::basic::from_utf8(field.bytes).is_err()
            && must_be(*index)
    };
    (!row.is_ascii())
        .then(|| fields(row).enumerate().find(is_bad))?
        .map(|(index, field)| (index, field.bytes))
}

/// Appends a row as a line of text. Its columns have these `types`.
pub fn write_text(row: &[u8], types: &[DataType], form: TextForm, text: &mut Vec<u8>) {
    write_line(fields(row).zip(types.iter().chain(std::iter::repeat(&DataType::Null))), form, text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_of_any_length_come_back_as_they_were() {
        let bytes = Vec::from_iter(1..=200);
        let kinds = [Field::text, Field::string, Field::binary];
        let all = Vec::from_iter((0..bytes.len()).flat_map(|len| kinds.map(|kind| kind(&bytes[..len]))));
        let mut row = Vec::new();
        all.iter().for_each(|field| push(*field, &mut row));
        let parts = |field: Field| (field.bytes.to_vec(), field.encoding);
        assert!(fields(&row).map(parts).eq(all.into_iter().map(parts)));
    }
}
