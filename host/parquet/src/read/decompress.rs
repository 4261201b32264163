//! Decompresses the pages that cannot be left to the `parquet` crate. It would inflate gzip and Brotli past any size that
//! a page claims, and keep a context of zstd for each column, which wide tables cannot afford. And it would
//! hold a very large page twice.

use std::cell::RefCell;
use std::io::{self, BufRead, Cursor, Read};

use flate2::bufread::MultiGzDecoder;
use parquet::basic::Compression;
use parquet::column::page::Page;
use parquet::errors::{ParquetError, Result};

use super::large_page::{LARGE_BYTES, Pieces, unsnap};

const BROTLI_BUFFER: usize = 32 << 10;

#[derive(Clone, Copy)]
pub enum Decompressor {
    Snappy,
    Zstd,
    Gzip,
    Brotli,
}

impl Decompressor {
    pub fn of(compression: Compression) -> Option<Self> {
        match compression {
            Compression::SNAPPY => Some(Self::Snappy),
            Compression::ZSTD(_) => Some(Self::Zstd),
            Compression::GZIP(_) => Some(Self::Gzip),
            Compression::BROTLI(_) => Some(Self::Brotli),
            _ => None,
        }
    }

    /// Replaces the bytes of `page` with the plain ones, of which it must have `claimed_len`.
    pub fn decompress(self, page: &mut Page, claimed_len: usize) -> Result<()> {
        let (bytes, levels_len) = match page {
            Page::DataPageV2 { is_compressed: false, .. } => return Ok(()),
            Page::DataPageV2 { buf, rep_levels_byte_len, def_levels_byte_len, .. } => {
                (buf, *rep_levels_byte_len as usize + *def_levels_byte_len as usize)
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
        };
        let wrong_size = || ParquetError::General("a page does not have the size that it claims".into());
        // One more byte shows that a page is longer than it claims.
        let mut plain = Vec::with_capacity(claimed_len + 1);
        plain.extend_from_slice(bytes.get(..levels_len).ok_or_else(wrong_size)?);
        let len = claimed_len.saturating_sub(levels_len);
        if len > 0 && bytes.len() < LARGE_BYTES {
            self.append_whole(&bytes[levels_len..], len, &mut plain)?;
        } else if len > 0 {
            let mut pieces = Pieces::new(std::mem::take(bytes).into());
            io::copy(&mut pieces.by_ref().take(levels_len as u64), &mut io::sink())?;
            self.append_stream(pieces, len, &mut plain)?;
        }
        *bytes = plain.into();
        if bytes.len() == claimed_len { Ok(()) } else { Err(wrong_size()) }
    }

    /// Appends what is expected to be `len` bytes. `plain` has room for one more.
    fn append_whole(self, compressed: &[u8], len: usize, plain: &mut Vec<u8>) -> io::Result<()> {
        thread_local! {
            static ZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
        }
        let start = plain.len();
        match self {
            Self::Snappy => {
                plain.resize(start + len, 0);
                let found = snap::raw::Decoder::new().decompress(compressed, &mut plain[start..])?;
                plain.truncate(start + found);
                Ok(())
            }
            Self::Zstd => {
                let mut end = Cursor::new(plain);
                end.set_position(start as u64);
                ZSTD.with_borrow_mut(|context| context.decompress_to_buffer(compressed, &mut end)).map(drop)
            }
            Self::Gzip | Self::Brotli => self.append_stream(compressed, len, plain),
        }
    }

    fn append_stream(self, compressed: impl BufRead, len: usize, plain: &mut Vec<u8>) -> io::Result<()> {
        let stream: Box<dyn Read> = match self {
            Self::Snappy => return unsnap(compressed, len, plain),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(compressed)?),
            Self::Gzip => Box::new(MultiGzDecoder::new(compressed)),
            Self::Brotli => Box::new(brotli::Decompressor::new(compressed, BROTLI_BUFFER)),
        };
        stream.take(len as u64 + 1).read_to_end(plain).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use parquet::basic::Encoding;

    use super::*;

    #[test]
    fn a_large_page_comes_back_with_its_levels() {
        let mut values = vec![0; LARGE_BYTES + 1000];
        fastrand::Rng::with_seed(1).fill(&mut values);
        let snappy = snap::raw::Encoder::new().compress_vec(&values).unwrap();
        for (decompressor, compressed) in
            [(Decompressor::Snappy, snappy), (Decompressor::Zstd, zstd::bulk::compress(&values, 1).unwrap())]
        {
            let mut page = Page::DataPageV2 {
                buf: [b"levels", &compressed[..]].concat().into(),
                num_values: 1,
                encoding: Encoding::PLAIN,
                num_nulls: 0,
                num_rows: 1,
                def_levels_byte_len: 4,
                rep_levels_byte_len: 2,
                is_compressed: true,
                statistics: None,
            };
            decompressor.decompress(&mut page, 6 + values.len()).unwrap();
            assert!(page.buffer().strip_prefix(b"levels") == Some(&values[..]));
        }
    }

    #[test]
    fn a_page_is_inflated_no_further_than_it_claims() {
        let (plain, mut gzip, mut brotli) = (vec![7; 1 << 20], Vec::new(), Vec::new());
        flate2::read::GzEncoder::new(&*plain, flate2::Compression::fast()).read_to_end(&mut gzip).unwrap();
        brotli::CompressorReader::new(&*plain, BROTLI_BUFFER, 1, 16).read_to_end(&mut brotli).unwrap();
        for (decompressor, compressed) in [(Decompressor::Gzip, gzip), (Decompressor::Brotli, brotli)] {
            let inflated = |claimed_len| {
                let (buf, encoding) = (compressed.clone().into(), Encoding::PLAIN);
                let mut page = Page::DictionaryPage { buf, num_values: 1, encoding, is_sorted: false };
                (decompressor.decompress(&mut page, claimed_len).is_ok(), page.buffer().len())
            };
            assert_eq!(inflated(plain.len()), (true, plain.len()));
            assert_eq!(inflated(100), (false, 101));
        }
    }
}
