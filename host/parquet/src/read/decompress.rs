//! Decompresses the pages that cannot be left to the `parquet` crate. It would inflate gzip and Brotli past any size that
//! a page claims, and keep a context of zstd for each column, which wide tables cannot afford.

use std::cell::RefCell;
use std::io::{Cursor, Read, Write};

use flate2::bufread::MultiGzDecoder;
use parquet::basic::Compression;
use parquet::column::page::Page;
use parquet::errors::{ParquetError, Result};

const BROTLI_BUFFER: usize = 32 << 10;

#[derive(Clone, Copy)]
pub enum Decompressor {
    Zstd,
    Gzip,
    Brotli,
}

impl Decompressor {
    pub fn of(compression: Compression) -> Option<Self> {
        match compression {
            Compression::ZSTD(_) => Some(Self::Zstd),
            Compression::GZIP(_) => Some(Self::Gzip),
            Compression::BROTLI(_) => Some(Self::Brotli),
            _ => None,
        }
    }

    /// Replaces the bytes of `page` with the plain ones, of which it must have `claimed_len`.
    pub fn decompress(self, page: &mut Page, claimed_len: usize) -> Result<()> {
        thread_local! {
            static ZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
        }
        let (bytes, levels_len) = match page {
            Page::DataPageV2 { is_compressed: false, .. } => return Ok(()),
            Page::DataPageV2 { buf, rep_levels_byte_len, def_levels_byte_len, .. } => {
                (buf, *rep_levels_byte_len as usize + *def_levels_byte_len as usize)
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
        };
        let wrong_size = || ParquetError::General("a page does not have the size that it claims".into());
        let (levels, compressed) = bytes.split_at_checked(levels_len).ok_or_else(wrong_size)?;
        // One more byte shows that a page is longer than it claims.
        let mut plain = Cursor::new(Vec::with_capacity(claimed_len + 1));
        plain.write_all(levels)?;
        if claimed_len > levels_len {
            let most = (claimed_len - levels_len) as u64 + 1;
            match self {
                Self::Zstd => {
                    ZSTD.with_borrow_mut(|context| context.decompress_to_buffer(compressed, &mut plain))
                }
                Self::Gzip => MultiGzDecoder::new(compressed).take(most).read_to_end(plain.get_mut()),
                Self::Brotli => brotli::Decompressor::new(compressed, BROTLI_BUFFER)
                    .take(most)
                    .read_to_end(plain.get_mut()),
            }?;
        }
        *bytes = plain.into_inner().into();
        if bytes.len() == claimed_len { Ok(()) } else { Err(wrong_size()) }
    }
}

#[cfg(test)]
mod tests {
    use parquet::basic::Encoding;

    use super::*;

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
