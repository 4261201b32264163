//! The words that an array has for its values, and how the plain encoding gives them.
#![allow(unsafe_code)]

use std::sync::Arc;

use arrow_array::builder::make_view;
use arrow_array::{ArrayRef, BinaryViewArray, StringViewArray};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer};
use arrow_schema::DataType as Arrow;
use bytes::Bytes;
use partita_table::primitive_array;

/// The unread values of a page in the plain encoding.
pub struct Plain {
    bytes: Bytes,
    at: usize,
    /// The index of these bytes among the buffers of the array that is being read.
    pub buffer: u32,
    /// Whether its values must be UTF-8, and may not be.
    needs_check: bool,
}

impl Plain {
    pub fn new(bytes: Bytes, buffer: u32, data_type: &Arrow) -> Self {
        Self { needs_check: *data_type == Arrow::Utf8View && !bytes.is_ascii(), bytes, at: 0, buffer }
    }

    pub fn bytes(&self) -> Buffer {
        self.bytes.clone().into()
    }
}

pub trait Word: ArrowNativeType {
    /// Whether the words point into their pages.
    const ARE_VIEWS: bool = false;

    /// Takes `count` values, and appends all or those at some rising `places`. It gives `None` for any damage.
    fn take(page: &mut Plain, count: usize, places: Option<&[u32]>, out: &mut Vec<Self>) -> Option<()>;

    /// The array of words that [`take`](Self::take) has given for pages of this type, or that are zero. Each of those pages is at its
    /// index among the `buffers`.
    fn array(words: Vec<Self>, buffers: &[Buffer], nulls: Option<NullBuffer>, data_type: &Arrow) -> ArrayRef;
}

macro_rules! fixed_width {
    ($word:ty) => {
        impl Word for $word {
            fn take(
                page: &mut Plain,
                count: usize,
                places: Option<&[u32]>,
                out: &mut Vec<Self>,
            ) -> Option<()> {
                let words = page.bytes[page.at..].as_chunks().0.get(..count)?;
                page.at += size_of_val(words);
                match places {
                    Some(places) => {
                        out.extend(places.iter().map(|at| Self::from_le_bytes(words[*at as usize])))
                    }
                    None => out.extend(words.iter().map(|word| Self::from_le_bytes(*word))),
                }
                Some(())
            }

            fn array(
                words: Vec<Self>,
                _: &[Buffer],
                nulls: Option<NullBuffer>,
                data_type: &Arrow,
            ) -> ArrayRef {
                primitive_array(Buffer::from_vec(words), nulls, data_type)
            }
        }
    };
}

fixed_width!(u32);
fixed_width!(u64);

/// The view of a string.
impl Word for u128 {
    const ARE_VIEWS: bool = true;

    fn take(page: &mut Plain, count: usize, places: Option<&[u32]>, out: &mut Vec<Self>) -> Option<()> {
        let (bytes, mut at) = (&page.bytes[..], page.at);
        let mut next = || {
            let (len, rest) = bytes.get(at..)?.split_first_chunk()?;
            let (value, start) = (rest.get(..u32::from_le_bytes(*len) as usize)?, at + len.len());
            at = start + value.len();
            Some((value, start as u32))
        };
        let mut push = |(value, start): (&[u8], u32)| {
            (!page.needs_check || simdutf8::basic::from_utf8(value).is_ok())
                .then(|| out.push(make_view(value, page.buffer, start)))
        };
        let mut taken = 0;
        for place in places.unwrap_or_default().iter().map(|place| *place as usize) {
            (taken..place).try_for_each(|_| next().map(drop))?;
            push(next()?)?;
            taken = place + 1;
        }
        match places {
            Some(_) => (taken..count).try_for_each(|_| next().map(drop)),
            None => (0..count).try_for_each(|_| push(next()?)),
        }?;
        page.at = at;
        Some(())
    }

    fn array(views: Vec<Self>, buffers: &[Buffer], nulls: Option<NullBuffer>, data_type: &Arrow) -> ArrayRef {
        let (views, buffers) = (views.into(), buffers.into());
        // SAFETY: each view is zero, which is the empty string, or `take` has made it of bytes that lie in its buffer. It has checked
        // them if they must be UTF-8. To check all again would take longer than to decode them.
        unsafe {
            match data_type {
                Arrow::Utf8View => Arc::new(StringViewArray::new_unchecked(views, buffers, nulls)),
                _ => Arc::new(BinaryViewArray::new_unchecked(views, buffers, nulls)),
            }
        }
    }
}
