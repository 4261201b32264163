//! Loads, copies and compares short byte strings with a few wide loads, which is faster than a library call.

/// How many readable bytes follow the last record of every buffer, so that a fixed-size load may
/// run past a short key.
pub const PADDING: usize = 64;

const MASKS: [u128; 17] = {
    let mut masks = [u128::MAX; 17];
    let mut len = 0;
    while len < 16 {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

/// The first `len` bytes of `padded`, at most 16, as a little-endian number.
#[inline(always)]
pub fn head(padded: &[u8], len: usize) -> u128 {
    let masks: &[u128; 17] = &MASKS;
    u128::from_le_bytes(*padded.first_chunk().expect("buffers are padded")) & masks[len.min(16)]
}

/// The [`head`] of `bytes`, if they lie in `block` with enough after them. One load then serves for
/// every length.
#[inline(always)]
pub fn head_within(bytes: &[u8], block: &[u8]) -> Option<u128> {
    let offset = bytes.as_ptr().addr().wrapping_sub(block.as_ptr().addr());
    Some(head(block.get(offset..offset.checked_add(16)?)?, bytes.len()))
}

/// The [`head`] of any bytes, which is fastest if they lie in `block`.
#[inline(always)]
pub fn head_near(bytes: &[u8], block: &[u8]) -> u128 {
    head_within(bytes, block).unwrap_or_else(|| partita_table::packed::head(bytes))
}

/// Copies `from` to the start of `to`.
#[inline(always)]
pub fn copy(to: &mut [u8], from: &[u8]) {
    let len = from.len();
    let to = &mut to[..len];
    // The copies are of integers, or the compiler would join the branches into one call of `memcpy`.
    macro_rules! copy_words {
        ($word:ty, $($at:expr),*) => {{$(
            let word = <$word>::from_ne_bytes(*from[$at..].first_chunk().expect("it is within `len`"));
            *to[$at..].first_chunk_mut().expect("it is within `len`") = word.to_ne_bytes();
        )*}};
    }
    if len < 8 {
        if len >= 4 {
            copy_words!(u32, 0, len - 4);
        } else if len > 0 {
            (to[0], to[len / 2], to[len - 1]) = (from[0], from[len / 2], from[len - 1]);
        }
    } else if len <= 16 {
        copy_words!(u64, 0, len - 8);
    } else if len <= 32 {
        copy_words!(u128, 0, len - 16);
    } else if len <= 64 {
        copy_words!(u128, 0, 16, len - 32, len - 16);
    } else {
        to.copy_from_slice(from);
    }
}

/// How many bytes the two have in common at their start.
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    let whole = 8 * words.take_while(|(a, b)| a == b).count();
    whole + a[whole..].iter().zip(&b[whole..]).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_is_copied_and_loaded_exactly() {
        let source: Vec<u8> = (1..=200).collect();
        for len in 0..100 {
            let mut copied = [0; 100];
            copy(&mut copied, &source[..len]);
            assert_eq!((&copied[..len], copied[len]), (&source[..len], 0));
            let expected = u128::from_le_bytes(*copied.first_chunk().unwrap());
            assert_eq!(head_near(&source[..len], &source), expected);
            assert_eq!(head_near(&source[..len], &[]), expected);
            assert_eq!(common_prefix(&copied, &source), len);
        }
    }
}
