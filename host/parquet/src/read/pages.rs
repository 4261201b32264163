//! Hands the `parquet` crate the pages of one column chunk. The crate allocates whatever a page claims, so
//! the claims are checked here first.

use std::io::{self, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::RandomAccess;
use super::decompress::Decompressor;
use crate::Error;

/// In Thrift's compact protocol, this byte starts the next field of a struct if that is a 32-bit number.
const NEXT_NUMBER: u8 = 0x15;
/// No codec but zstd and Brotli makes data smaller than by this factor, and Snappy stays far below it.
const BEST_RATIO: u64 = 1100;
const BEST_SNAPPY_RATIO: u64 = 32;

/// A page of any size is read if it is no more than this many times its stored bytes. pyarrow puts 1,024 values in one, however long.
const USUAL_RATIO: u64 = 16;

/// The bytes of a file, and the limits on the pages of one of its chunks.
#[derive(Clone)]
struct ColumnChunk {
    file: Arc<dyn RandomAccess>,
    end: u64,
    best_ratio: u64,
    largest_page: u64,
    /// What the latest header says that its page has, once decompressed.
    claimed_len: Arc<AtomicU64>,
}

impl Length for ColumnChunk {
    fn len(&self) -> u64 {
        self.end
    }
}

impl ChunkReader for ColumnChunk {
    type T = BufReader<Header>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(256, Header { chunk: self.clone(), position: start, is_checked: false }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let mut bytes = vec![0; length];
        self.file.fill_from(&mut bytes, start)?;
        Ok(bytes.into())
    }
}

/// Reads a page's header, and checks the sizes that it starts with.
struct Header {
    chunk: ColumnChunk,
    position: u64,
    is_checked: bool,
}

impl Read for Header {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.chunk.file.read_from(into, self.position)?;
        if !std::mem::replace(&mut self.is_checked, true) {
            self.check(&into[..count]).map_err(io::Error::from)?;
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Header {
    fn check(&self, mut header: &[u8]) -> Result<(), Error> {
        let mut number =
            || (*header.split_off_first()? == NEXT_NUMBER).then(|| varint(&mut header))?.map(|n| n / 2);
        let (Some(_kind), Some(plain), Some(stored)) = (number(), number(), number()) else {
            return Err(Error::Damaged(format!("no page starts at byte {}", self.position)));
        };
        self.chunk.claimed_len.store(plain, Relaxed);
        let claim = format_args!("the page at byte {} claims {plain} bytes", self.position);
        if plain > stored.saturating_mul(self.chunk.best_ratio) {
            Err(Error::Damaged(format!("{claim}, more than its {stored} stored bytes can hold")))
        } else if plain > self.chunk.largest_page.max(stored.saturating_mul(USUAL_RATIO)) {
            Err(Error::TooLarge(claim.to_string()))
        } else {
            Ok(())
        }
    }
}

pub fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let len = bytes.iter().take(9).position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..len)?.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

/// The pages of a chunk, whose counts of values are checked.
pub struct Pages {
    pages: SerializedPageReader<ColumnChunk>,
    /// Whether its values have repetition levels, and definition levels.
    has_levels: [bool; 2],
    values_left: u64,
    /// Set unless the crate decompresses the pages.
    decompressor: Option<Decompressor>,
    claimed_len: Arc<AtomicU64>,
    largest_page: u64,
}

impl Pages {
    /// Opens a chunk that lies inside `file`, as one of so many `columns` that are read together.
    pub fn open(
        file: &Arc<dyn RandomAccess>,
        metadata: &ColumnChunkMetaData,
        columns: usize,
        largest_page: u64,
    ) -> Result<Self> {
        let dictionary = metadata.dictionary_page_offset().filter(|offset| *offset != 0);
        let best_ratio = match metadata.compression() {
            Compression::SNAPPY => BEST_SNAPPY_RATIO,
            Compression::ZSTD(_) | Compression::BROTLI(_) => u64::MAX,
            _ => BEST_RATIO,
        };
        let decompressor = Decompressor::of(metadata.compression());
        let left_to_crate = decompressor.map_or(metadata.compression(), |_| Compression::UNCOMPRESSED);
        let builder = metadata.clone().into_builder().set_compression(left_to_crate);
        let (metadata, claimed_len) =
            (builder.set_dictionary_page_offset(dictionary).build()?, Arc::default());
        let (start, len) = metadata.byte_range();
        let chunk = ColumnChunk {
            file: file.clone().for_reader(start..start + len, columns),
            end: start + len,
            best_ratio,
            largest_page,
            claimed_len: Arc::clone(&claimed_len),
        };
        let column = metadata.column_descr();
        Ok(Self {
            pages: SerializedPageReader::new(chunk.into(), &metadata, 0, None)?,
            has_levels: [column.max_rep_level() > 0, column.max_def_level() > 0],
            values_left: metadata.num_values() as u64,
            decompressor,
            claimed_len,
            largest_page,
        })
    }

    fn check(&mut self, page: &Page) -> Result<(), Error> {
        let count = u64::from(page.num_values());
        let damaged = || Error::Damaged(format!("a page claims {count} values, which it cannot have"));
        if page.is_dictionary_page() {
            return if count > page.buffer().len() as u64 { Err(damaged()) } else { Ok(()) };
        }
        self.values_left = self.values_left.checked_sub(count).ok_or_else(damaged)?;
        let has_lengths =
            matches!(page.encoding(), Encoding::DELTA_LENGTH_BYTE_ARRAY | Encoding::DELTA_BYTE_ARRAY);
        if has_lengths && self.claimed_lengths(page).is_some_and(|lengths| lengths > count) {
            return Err(damaged());
        }
        // All the lengths of a page are decoded at once, and so are all the levels of a row.
        if (has_lengths || self.has_levels[0]) && 4 * count > self.largest_page {
            return Err(Error::TooLarge(format!("a page claims {count} values")));
        }
        Ok(())
    }

    /// How many lengths the values of a page in a delta encoding start with.
    fn claimed_lengths(&self, page: &Page) -> Option<u64> {
        let mut bytes = &page.buffer()[..];
        if let Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } = page {
            bytes = bytes.get(*rep_levels_byte_len as usize + *def_levels_byte_len as usize..)?;
        } else {
            for _ in self.has_levels.iter().filter(|has| **has) {
                let (len, rest) = bytes.split_first_chunk()?;
                bytes = rest.get(u32::from_le_bytes(*len) as usize..)?;
            }
        }
        let [_block, _miniblocks, count] = [(); 3].map(|()| varint(&mut bytes));
        count
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_checked().transpose()
    }
}

impl Pages {
    fn next_checked(&mut self) -> Result<Option<Page>> {
        while let Some(mut page) = self.pages.get_next_page()? {
            if let Some(decompressor) = self.decompressor {
                decompressor.decompress(&mut page, self.claimed_len.load(Relaxed) as usize)?;
            }
            self.check(&page).map_err(|error| ParquetError::from(io::Error::from(error)))?;
            // pyarrow can write a page with no values, which the crate would take for the chunk's end.
            if page.is_dictionary_page() || page.num_values() > 0 {
                return Ok(Some(page));
            }
        }
        Ok(None)
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.next_checked().map_err(Error::of_page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page().map_err(Error::of_page)
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}
