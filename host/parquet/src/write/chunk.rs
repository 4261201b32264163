//! Lays out the gathered values of one leaf as the pages of a column chunk.
//!
//! The `parquet` crate's own column writer is not used: it takes each string as a counted reference, hashes
//! values that are parsed already, and makes a new compressor for each chunk.

use std::io::{self, Write};
use std::ops::Range;

use bytes::Bytes;
use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::bloom_filter::Sbbf;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use partita_table::DataType;

use super::dictionary::Dictionary;
use super::leaf::Leaf;
use super::page_index::PageIndex;
use super::values::Values;
use super::{Codec, Settings, hybrid, narrow_frame, statistics};

/// A page ends soon after this many bytes of values.
const PAGE_BYTES: usize = 1 << 20;
/// Among rows that are in some order, it ends after this many too, so that a reader can pass over most.
const ORDERED_PAGE_ROWS: usize = 20_000;
/// The share of the absent values that a bloom filter lets pass, at most.
const FALSE_POSITIVES: f64 = 0.01;
/// It can end after every so many levels, or later to end a row.
const STEP: usize = 256;
/// The fastest ordinary level, and pyarrow's default. TPC-H's `lineitem` is up to a tenth larger than at level 3.
const ZSTD_LEVEL: i32 = 1;
/// The library compresses this much of a page of narrow values, to show whether it finds more than their high bytes.
const TRIAL_BYTES: usize = 16 << 10;

/// One thread's buffers and compressors.
#[derive(Default)]
pub struct ChunkWriter {
    page: Vec<u8>,
    dictionary: Dictionary,
    zstd: Option<zstd::bulk::Compressor<'static>>,
}

/// The levels and the values of each page.
fn pages(leaf: &Leaf, has_dictionary: bool, is_ordered: bool) -> Vec<(Range<usize>, Range<usize>)> {
    let (mut pages, mut levels, mut values) = (Vec::new(), 0..0, 0..0);
    let defined = leaf.column.max_def_level() as u8;
    let is_full = leaf.values.count() == leaf.definitions.len();
    while levels.end < leaf.definitions.len() {
        let mut end = leaf.definitions.len().min(levels.end + STEP);
        end += leaf.repetitions.iter().skip(end).take_while(|level| **level > 0).count();
        let added = &leaf.definitions[levels.end..end];
        values.end +=
            if is_full { added.len() } else { added.iter().filter(|level| **level == defined).count() };
        levels.end = end;
        let bytes = if has_dictionary { 2 * values.len() } else { leaf.values.encoded(values.clone()).len() };
        if bytes.max(levels.len()) >= PAGE_BYTES
            || is_ordered && leaf.repetitions.is_empty() && levels.len() >= ORDERED_PAGE_ROWS
            || end == leaf.definitions.len()
        {
            pages.push((levels.clone(), values.clone()));
            (levels.start, values.start) = (levels.end, values.end);
        }
    }
    pages
}

fn bloom_filter(values: &Values) -> Result<Sbbf> {
    let mut filter = Sbbf::new_with_ndv_fpp(values.count() as u64, FALSE_POSITIVES)?;
    values.iter().for_each(|value| filter.insert(value));
    Ok(filter)
}

impl ChunkWriter {
    /// Appends the chunk of a leaf that has this many rows to `sink`.
    pub fn write(
        &mut self,
        leaf: &Leaf,
        rows: u64,
        (&Settings { codec, is_ordered, .. }, has_bloom_filter): (&Settings, bool),
        sink: &mut TrackedWrite<Vec<u8>>,
    ) -> Result<ColumnCloseResult> {
        let (start, mut plain_size) = (sink.bytes_written(), 0);
        let mut write = |page: Page, plain_len: usize| -> Result<usize> {
            plain_size += SerializedPageWriter::new(sink)
                .write_page(CompressedPage::new(page, plain_len))?
                .uncompressed_size;
            Ok(sink.bytes_written())
        };
        let (mut first_data_page, mut encodings) = (start, vec![Encoding::PLAIN, Encoding::RLE]);
        let are_whole = matches!(leaf.column.physical_type(), Physical::INT32 | Physical::INT64);
        let may_pay = leaf.values.count() > 0 && leaf.values.data_type != DataType::Boolean;
        let different = may_pay.then(|| self.dictionary.build(&leaf.values, are_whole)).flatten();
        if let Some(different) = &different {
            self.page.clone_from(&different.bytes);
            let (buf, num_values) = (self.compress(codec)?, different.count() as u32);
            first_data_page = write(
                Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false },
                self.page.len(),
            )?;
            encodings.push(Encoding::RLE_DICTIONARY);
        }
        let (pages, mut index, mut end) =
            (pages(leaf, different.is_some(), is_ordered), PageIndex::new(leaf), first_data_page);
        for (levels, values) in pages.iter().cloned() {
            let (num_values, encoding) = (
                levels.len() as u32,
                self.fill_page(leaf, different.as_ref(), levels.clone(), values.clone()),
            );
            let may_be_narrow =
                codec == Codec::Zstd && different.is_none() && leaf.values.width == size_of::<u64>();
            let narrow = may_be_narrow.then(|| self.compress_narrow(values.len())).transpose()?.flatten();
            let (def_level_encoding, rep_level_encoding) = (Encoding::RLE, Encoding::RLE);
            let buf = narrow.map_or_else(|| self.compress(codec), Ok)?;
            let page_start = end;
            end = write(
                Page::DataPage {
                    buf,
                    num_values,
                    encoding,
                    def_level_encoding,
                    rep_level_encoding,
                    statistics: None,
                },
                self.page.len(),
            )?;
            let bounds = match &different {
                Some(different) if pages.len() == 1 => {
                    statistics::bounds(leaf, different, 0..different.count())
                }
                Some(different) if different.width == 0 => {
                    self.bounds_of_used(leaf, different, values.clone())
                }
                _ => statistics::bounds(leaf, &leaf.values, values.clone()),
            };
            index.add(page_start..end, levels, values.len(), bounds);
        }
        let (column_index, offset_index, bounds) = index.finish()?;
        let bytes_written = (sink.bytes_written() - start) as u64;
        let metadata = ColumnChunkMetaData::builder(leaf.column.clone())
            .set_compression(match codec {
                Codec::None => Compression::UNCOMPRESSED,
                Codec::Snappy => Compression::SNAPPY,
                Codec::Gzip => Compression::GZIP(Default::default()),
                Codec::Zstd => Compression::ZSTD(Default::default()),
            })
            .set_encodings(encodings)
            .set_num_values(leaf.definitions.len() as i64)
            .set_total_compressed_size(bytes_written as i64)
            .set_total_uncompressed_size(plain_size as i64)
            .set_dictionary_page_offset(different.is_some().then_some(start as i64))
            .set_data_page_offset(first_data_page as i64)
            .set_statistics(statistics::of(leaf, bounds))
            .build()?;
        Ok(ColumnCloseResult {
            bytes_written,
            rows_written: rows,
            metadata,
            bloom_filter: (has_bloom_filter && may_pay)
                .then(|| bloom_filter(different.as_ref().unwrap_or(&leaf.values)))
                .transpose()?,
            column_index,
            offset_index: Some(offset_index),
        })
    }

    /// The bounds of those `different` values that the ones with these `indexes` have, each of which is compared only once.
    fn bounds_of_used(
        &self,
        leaf: &Leaf,
        different: &Values,
        indexes: Range<usize>,
    ) -> Option<statistics::Bounds> {
        let (mut is_used, mut used) = (vec![false; different.count()], different.empty());
        self.dictionary.indexes[indexes].iter().for_each(|index| is_used[*index as usize] = true);
        different
            .iter()
            .zip(is_used)
            .filter(|(_, is_used)| *is_used)
            .for_each(|(value, _)| used.push_plain(value));
        statistics::bounds(leaf, &used, 0..used.count())
    }

    /// Encodes a data page, and gives the encoding of its values.
    fn fill_page(
        &mut self,
        leaf: &Leaf,
        different: Option<&Values>,
        levels: Range<usize>,
        values: Range<usize>,
    ) -> Encoding {
        let page = &mut self.page;
        page.clear();
        let lists = [
            (&leaf.repetitions, leaf.column.max_rep_level()),
            (&leaf.definitions, leaf.column.max_def_level()),
        ];
        for (list, highest) in lists.into_iter().filter(|(_, highest)| *highest > 0) {
            let start = page.len() + size_of::<u32>();
            page.resize(start, 0);
            hybrid::encode(&list[levels.clone()], hybrid::bit_width(highest as usize), page);
            let len = (page.len() - start) as u32;
            page[start - size_of::<u32>()..start].copy_from_slice(&len.to_le_bytes());
        }
        if let Some(different) = different {
            let width = hybrid::bit_width(different.count() - 1).max(1);
            page.push(width as u8);
            hybrid::encode(&self.dictionary.indexes[values], width, page);
            return Encoding::RLE_DICTIONARY;
        }
        match leaf.values.data_type {
            DataType::Boolean => hybrid::pack(leaf.values.encoded(values), 1, page),
            _ => page.extend_from_slice(leaf.values.encoded(values)),
        }
        Encoding::PLAIN
    }

    fn compress(&mut self, codec: Codec) -> io::Result<Bytes> {
        let bytes = match codec {
            Codec::None => self.page.clone(),
            Codec::Snappy => snap::raw::Encoder::new().compress_vec(&self.page)?,
            Codec::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
                encoder.write_all(&self.page)?;
                encoder.finish()?
            }
            Codec::Zstd => zstd_of(&mut self.zstd, &self.page)?,
        };
        Ok(bytes.into())
    }

    /// The [`narrow_frame`] of a page that ends in so many values of 64 bits, unless the library's would be smaller.
    fn compress_narrow(&mut self, count: usize) -> io::Result<Option<Bytes>> {
        let (levels, values) = self.page.split_at(self.page.len() - count * size_of::<u64>());
        let Some(varying) = narrow_frame::varying_bytes(values).filter(|_| values.len() >= 4 * TRIAL_BYTES)
        else {
            return Ok(None);
        };
        let trial = zstd_of(&mut self.zstd, &values[values.len() / 16 * 8..][..TRIAL_BYTES])?;
        let is_as_small = TRIAL_BYTES / size_of::<u64>() * varying <= trial.len() + trial.len() / 32;
        Ok(is_as_small.then(|| narrow_frame::frame(levels, values, varying).into()))
    }
}

fn zstd_of(compressor: &mut Option<zstd::bulk::Compressor<'static>>, bytes: &[u8]) -> io::Result<Vec<u8>> {
    match compressor {
        Some(compressor) => compressor,
        none => none.insert(zstd::bulk::Compressor::new(ZSTD_LEVEL)?),
    }
    .compress(bytes)
}
