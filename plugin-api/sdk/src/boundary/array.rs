//! Reads an array of Arrow's C Data Interface as slices, and lends a [`Builder`]'s as one.

use std::ffi::{CStr, c_char, c_void};
use std::ops::Range;
use std::ptr::{null, null_mut};

use partita_abi::batch::{ArrowArray, ArrowSchema};

use super::items;
use crate::batch::Builder;

/// The values of one column, of any type.
#[derive(Debug, Clone)]
pub struct Array<'a> {
    name: &'a str,
    format: &'a str,
    /// Where its values lie in the buffers.
    range: Range<usize>,
    valid: Option<&'a [u8]>,
    /// Where each value of its own size starts, among the bytes or the elements.
    offsets: &'a [i32],
    bytes: &'a [u8],
    /// The size of each value, or 0 if they have none in common.
    width: usize,
    pub(super) children: Vec<Array<'a>>,
}

/// The size of each value of this format, or 0 if it has no one size in bytes.
fn width_of(format: &str) -> usize {
    match format.as_bytes() {
        b"c" | b"C" => 1,
        b"s" | b"S" | b"e" => 2,
        b"i" | b"I" | b"f" | b"tdD" | b"tts" | b"ttm" => 4,
        b"l" | b"L" | b"g" | [b't', ..] => 8,
        [b'd', ..] if format.ends_with(",256") => 32,
        [b'd', ..] => 16,
        _ => format.strip_prefix("w:").and_then(|width| width.parse().ok()).unwrap_or(0),
    }
}

impl<'a> Array<'a> {
    /// # Safety
    /// Both describe one valid array in a format of `partita.batch/1`, which lives unchanged for `'a`.
    pub(super) unsafe fn new(schema: &'a ArrowSchema, array: &'a ArrowArray) -> Self {
        // SAFETY: a valid array has the buffers and the children of its format, each long enough for its offset and length.
        unsafe {
            let text = |text: *const c_char| {
                if text.is_null() { "" } else { CStr::from_ptr(text).to_str().unwrap_or_default() }
            };
            let (format, buffers) = (text(schema.format), items(array.buffers, array.n_buffers as usize));
            let (range, width) =
                (array.offset as usize..(array.offset + array.length) as usize, width_of(format));
            let bits = |buffer: *const c_void| items(buffer.cast::<u8>(), range.end.div_ceil(8));
            let has_offsets = matches!(format, "u" | "z" | "+l" | "+m") && !range.is_empty();
            let offsets = if has_offsets { items(buffers[1].cast::<i32>(), range.end + 1) } else { &[] };
            let bytes = match format {
                "b" => bits(buffers[1]),
                "u" | "z" => items(buffers[2].cast(), offsets.last().map_or(0, |end| *end as usize)),
                _ if width > 0 => items(buffers[1].cast(), width * range.end),
                _ => &[],
            };
            let count = array.n_children as usize;
            let children = items(schema.children, count).iter().zip(items(array.children, count));
            Self {
                name: text(schema.name),
                valid: buffers.first().filter(|valid| !valid.is_null()).map(|valid| bits(*valid)),
                children: children.map(|(schema, array)| Self::new(&**schema, &**array)).collect(),
                format,
                range,
                offsets,
                bytes,
                width,
            }
        }
    }

    /// The name of its column.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Arrow's format string for its type, such as `l` for `int64`.
    pub fn format(&self) -> &'a str {
        self.format
    }

    /// How many values it has.
    pub fn rows(&self) -> usize {
        self.range.len()
    }

    /// Whether the value with this index is null.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.valid.map_or(self.format.starts_with('n'), |valid| !self.bit(valid, row))
    }

    #[inline]
    fn bit(&self, bits: &[u8], row: usize) -> bool {
        let at = self.range.start + row;
        bits[at / 8] >> (at % 8) & 1 != 0
    }

    /// The bytes of a value that is not nested. A boolean is one byte.
    #[inline]
    pub fn bytes(&self, row: usize) -> &'a [u8] {
        match self.width {
            0 if self.offsets.is_empty() => &[0, 1][usize::from(self.bit(self.bytes, row))..][..1],
            0 => &self.bytes[self.elements(row)],
            width => &self.bytes[(self.range.start + row) * width..][..width],
        }
    }

    /// The indexes that the elements of a list, or the entries of a map, have in its one child.
    #[inline]
    pub fn elements(&self, row: usize) -> Range<usize> {
        let at = self.range.start + row;
        self.offsets[at] as usize..self.offsets[at + 1] as usize
    }

    /// The elements of its lists, or the members of its structs.
    pub fn children(&self) -> &[Array<'a>] {
        &self.children
    }

    /// The values with these indexes, which are numbers.
    #[inline]
    pub(crate) fn numbers<T: Number>(&self, rows: Range<usize>) -> &'a [T] {
        let bytes = &self.bytes[(self.range.start + rows.start) * self.width..][..rows.len() * self.width];
        // SAFETY: any bytes are a value of each `Number`.
        let (before, numbers, _) = unsafe { bytes.align_to() };
        assert!(
            before.is_empty() && numbers.len() == rows.len(),
            "an array is aligned, and of the type that was asked for"
        );
        numbers
    }
}

/// A type of which any bytes are a value.
#[expect(clippy::missing_safety_doc, reason = "the line above is all that it promises")]
pub(crate) unsafe trait Number {}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        // SAFETY: it is a primitive number.
        unsafe impl Number for $type {}
    )*};
}

numbers!(i32, i64, f32, f64);

/// Shows `read` the values of `builder`. The structs have no `release`, since they are only lent.
pub(super) fn lend<T>(builder: &Builder, read: &mut dyn FnMut(&mut ArrowSchema, &mut ArrowArray) -> T) -> T {
    let mut with_children = |schemas: &mut [*mut ArrowSchema], arrays: &mut [*mut ArrowArray]| {
        let (valid, offsets, bytes) =
            (builder.valid.as_ptr().cast(), builder.offsets.as_ptr().cast(), builder.bytes.as_ptr().cast());
        let mut buffers = match builder.format.to_bytes() {
            b"u" | b"z" => vec![valid, offsets, bytes],
            b"+l" => vec![valid, offsets],
            _ => vec![valid, bytes],
        };
        read(&mut schema_of(builder.format, schemas), &mut array_of(builder.rows, &mut buffers, arrays))
    };
    match &builder.elements {
        Some(elements) => lend(elements, &mut |schema, array| with_children(&mut [schema], &mut [array])),
        None => with_children(&mut [], &mut []),
    }
}

pub(super) fn schema_of(format: &CStr, children: &mut [*mut ArrowSchema]) -> ArrowSchema {
    const NULLABLE: i64 = 2;
    ArrowSchema {
        format: format.as_ptr(),
        name: c"".as_ptr(),
        metadata: null(),
        flags: NULLABLE,
        n_children: children.len() as i64,
        children: children.as_mut_ptr(),
        dictionary: null_mut(),
        release: None,
        private_data: null_mut(),
    }
}

pub(super) fn array_of(
    rows: usize,
    buffers: &mut [*const c_void],
    children: &mut [*mut ArrowArray],
) -> ArrowArray {
    ArrowArray {
        length: rows as i64,
        null_count: -1,
        offset: 0,
        n_buffers: buffers.len() as i64,
        n_children: children.len() as i64,
        buffers: buffers.as_mut_ptr(),
        children: children.as_mut_ptr(),
        dictionary: null_mut(),
        release: None,
        private_data: null_mut(),
    }
}
