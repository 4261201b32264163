//! Decompresses a very large page while it frees the compressed bytes, so that the page is held about once.

use std::io::{self, BufRead, Cursor, Read};

/// The allocator gives a piece of this size back to the system once it is dropped.
const PIECE_BYTES: usize = 4 << 20;
/// A page that stores fewer bytes may be held twice.
pub const LARGE_BYTES: usize = 4 * PIECE_BYTES;

/// Bytes that are freed as they are read. The last piece is the next.
pub struct Pieces(Vec<Cursor<Vec<u8>>>);

impl Pieces {
    pub fn new(mut bytes: Vec<u8>) -> Self {
        let mut pieces = Vec::new();
        while !bytes.is_empty() {
            pieces.push(Cursor::new(bytes[bytes.len().saturating_sub(PIECE_BYTES)..].to_vec()));
            bytes.truncate(bytes.len().saturating_sub(PIECE_BYTES));
            bytes.shrink_to_fit();
        }
        Self(pieces)
    }
}

impl BufRead for Pieces {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.pop_if(|piece| piece.position() == piece.get_ref().len() as u64);
        self.0.last_mut().map_or(Ok(&[]), Cursor::fill_buf)
    }

    fn consume(&mut self, amount: usize) {
        self.0.last_mut().into_iter().for_each(|piece| piece.consume(amount));
    }
}

impl Read for Pieces {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

/// Appends what some Snappy stands for to `plain`, and fails beyond `most` bytes. The `snap` crate needs all its input at once.
pub fn unsnap(mut input: impl BufRead, most: usize, plain: &mut Vec<u8>) -> io::Result<()> {
    fn number(input: &mut impl Read, bytes: usize) -> io::Result<usize> {
        let mut word = [0; 4];
        input.read_exact(&mut word[..bytes]).map(|()| u32::from_le_bytes(word) as usize)
    }
    let (start, damaged) = (plain.len(), || io::Error::other("a page is not in Snappy's format"));
    // The page's header has the length too, and is the one that counts.
    while number(&mut input, 1)? >= 0x80 {}
    while !input.fill_buf()?.is_empty() {
        let tag = number(&mut input, 1)?;
        let (len, distance) = match (tag & 3, tag >> 2) {
            (0, short @ ..60) => (short + 1, None),
            (0, long) => (number(&mut input, long - 59)? + 1, None),
            (1, high) => (4 + (high & 7), Some(high >> 3 << 8 | number(&mut input, 1)?)),
            (2, high) => (high + 1, Some(number(&mut input, 2)?)),
            (_, high) => (high + 1, Some(number(&mut input, 4)?)),
        };
        let (at, end) = (plain.len(), plain.len() + len);
        if end - start > most || distance.is_some_and(|distance| !(1..=at - start).contains(&distance)) {
            return Err(damaged());
        }
        let Some(distance) = distance else {
            plain.resize(end, 0);
            input.read_exact(&mut plain[at..])?;
            continue;
        };
        // A copy may reach into the bytes that it makes.
        while plain.len() < end {
            plain.extend_from_within(at - distance..plain.len().min(at - distance + end - plain.len()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_snappy_as_the_crate_does_whatever_the_damage() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..400 {
            let mut text = Vec::new();
            while text.len() < if round == 0 { 2 * PIECE_BYTES } else { 3000 } {
                let word = Vec::from_iter((0..random.choice([1, 3, 9, 400]).unwrap()).map(|_| random.u8(..)));
                text.extend(word.repeat(if word.len() < 400 {
                    random.usize(..30)
                } else {
                    1 + usize::from(round > 0)
                }));
            }
            let (mut snappy, mut plain) =
                (snap::raw::Encoder::new().compress_vec(&text).unwrap(), Vec::new());
            let at = random.usize(4..snappy.len());
            snappy[at] ^= if round % 2 == 1 { random.u8(..) } else { 0 };
            let expected = snap::raw::Decoder::new().decompress_vec(&snappy).ok();
            let read = unsnap(Pieces::new(snappy), text.len(), &mut plain).ok().map(|()| plain);
            assert!(read.filter(|read| read.len() == text.len()) == expected, "{round}");
        }
    }
}
