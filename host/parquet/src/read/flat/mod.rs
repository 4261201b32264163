//! Decodes the usual columns: numbers, times and strings that are not nested, in the plain encoding or with a dictionary.
//!
//! Unlike the `parquet` crate, it can decode some rows of a page for less than all. That saves a third of the CPU time of a filter that keeps
//! few rows, and a tenth of a plain aggregate's.
//!
//! It gives up on anything else, damage included. The crate then reads the column from that batch on, and names any fault.

mod hybrid;
#[cfg(test)]
mod tests;
mod words;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, NullBufferBuilder};
use arrow_schema::DataType as Arrow;
use parquet::basic::{Encoding, Type as Stored};
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::ColumnChunkMetaData;

use self::hybrid::Hybrid;
use self::words::{Plain, Word};
use super::pages::Pages;
use crate::Result;

/// Rows are passed over so many at a time, which bounds the memory for their levels.
const SKIP_STEP: usize = 1 << 16;

/// Of so many next rows, it gives all or those with some rising indexes. It gives `None` once it gives up.
pub type FlatColumn = Box<dyn FnMut(usize, Option<&[u32]>) -> Result<Option<ArrayRef>>>;

/// A decoder of the chunk's rows from the `first` on, if it is usual.
pub fn open(
    chunk: &ColumnChunkMetaData,
    data_type: &Arrow,
    first: usize,
    pages: impl FnOnce() -> Result<Pages>,
) -> Result<Option<FlatColumn>> {
    let column = chunk.column_descr();
    let is_unusual = |encoding| {
        use Encoding::*;
        matches!(
            encoding,
            DELTA_BINARY_PACKED | DELTA_LENGTH_BYTE_ARRAY | DELTA_BYTE_ARRAY | BYTE_STREAM_SPLIT
        )
    };
    let start = match (column.physical_type(), data_type.primitive_width()) {
        _ if column.max_rep_level() > 0
            || column.max_def_level() > 1
            || chunk.encodings().any(is_unusual) =>
        {
            return Ok(None);
        }
        (Stored::INT32 | Stored::FLOAT, Some(4)) => Decoder::<u32>::start,
        (Stored::INT64 | Stored::DOUBLE, Some(8)) => Decoder::<u64>::start,
        (Stored::BYTE_ARRAY, _) if matches!(data_type, Arrow::Utf8View | Arrow::BinaryView) => {
            Decoder::<u128>::start
        }
        _ => return Ok(None),
    };
    Ok(Some(start(pages()?, data_type.clone(), column.max_def_level() > 0, first)))
}

struct Decoder<W> {
    pages: Pages,
    data_type: Arrow,
    is_optional: bool,
    dictionary: Vec<W>,
    /// The page of the dictionary, and then the plain ones that the array at hand has values of.
    buffers: Vec<Buffer>,
    page: Option<DataPage>,
    /// How many rows are still to be passed over. That waits, since it may spare whole pages.
    unwanted: usize,
}

/// The unread rows of a page.
struct DataPage {
    rows: usize,
    levels: Option<Hybrid>,
    values: Encoded,
}

enum Encoded {
    Plain(Plain),
    Indexes(Hybrid),
}

impl Encoded {
    fn take<W: Word>(
        &mut self,
        count: usize,
        places: Option<&[u32]>,
        dictionary: &[W],
        out: &mut Vec<W>,
    ) -> Option<()> {
        match (self, places) {
            (Self::Plain(page), _) => W::take(page, count, places, out),
            (Self::Indexes(indexes), Some(places)) => indexes.look_up_some((count, places), dictionary, out),
            (Self::Indexes(indexes), None) => indexes.look_up(count, dictionary, out),
        }
    }
}

impl DataPage {
    /// Takes `count` rows, and appends all or those at some `places`.
    fn take<W: Word>(
        &mut self,
        (count, places): (usize, Option<&[u32]>),
        dictionary: &[W],
        (out, nulls): (&mut Vec<W>, &mut NullBufferBuilder),
    ) -> Option<()> {
        self.rows -= count;
        let Some(valid) = self.levels.as_mut().map_or(Some(None), |levels| levels.validity(count))? else {
            nulls.append_n_non_nulls(places.map_or(count, <[u32]>::len));
            return self.values.take(count, places, dictionary, out);
        };
        let (present, mut values, start) = (valid.count_set_bits(), Vec::new(), out.len());
        let (valid, places) = match places {
            Some(places) => {
                let own = BooleanBuffer::collect_bool(places.len(), |at| valid.value(places[at] as usize));
                (own, Some(among_valid(places, &valid)))
            }
            None => (valid, None),
        };
        self.values.take(present, places.as_deref(), dictionary, &mut values)?;
        out.resize(start + valid.len(), W::default());
        valid.set_indices().zip(values).for_each(|(row, value)| out[start + row] = value);
        nulls.append_buffer(&NullBuffer::new(valid));
        Some(())
    }
}

/// The places among a page's values of those `rows` that are `valid`.
fn among_valid(rows: &[u32], valid: &BooleanBuffer) -> Vec<u32> {
    let (mut counted, mut before) = (0, 0);
    let place = |row: usize| {
        before += valid.inner().count_set_bits_offset(valid.offset() + counted, row - counted);
        counted = row;
        before as u32
    };
    rows.iter().map(|row| *row as usize).filter(|row| valid.value(*row)).map(place).collect()
}

impl<W: Word> Decoder<W> {
    fn start(pages: Pages, data_type: Arrow, is_optional: bool, unwanted: usize) -> FlatColumn {
        let (dictionary, buffers) = (Vec::new(), vec![Buffer::default()]);
        let mut decoder = Self { pages, data_type, is_optional, dictionary, buffers, page: None, unwanted };
        Box::new(move |rows, kept| decoder.read(rows, kept))
    }

    fn read(&mut self, rows: usize, kept: Option<&[u32]>) -> Result<Option<ArrayRef>> {
        let len = kept.map_or(rows, <[u32]>::len);
        let (mut words, mut nulls) = (Vec::with_capacity(len), NullBufferBuilder::new(len));
        if len == 0 {
            self.unwanted += rows;
            return Ok(Some(W::array(words, &[], None, &self.data_type)));
        } else if self.pass_unwanted()?.is_none() {
            return Ok(None);
        }
        self.buffers.truncate(1);
        let (mut done, mut later) = (0, kept);
        while done < rows {
            let Some(mut page) = self.next_rows()? else { return Ok(None) };
            let count = page.rows.min(rows - done);
            if let Encoded::Plain(plain) = &mut page.values {
                plain.buffer = self.buffers.len() as u32;
                self.buffers.push(plain.bytes());
            }
            let places = later.as_mut().map(|later| {
                let own = later.split_off(..later.partition_point(|row| (*row as usize) < done + count));
                Vec::from_iter(own.unwrap_or_default().iter().map(|row| row - done as u32))
            });
            if page.take((count, places.as_deref()), &self.dictionary, (&mut words, &mut nulls)).is_none() {
                return Ok(None);
            }
            (self.page, done) = (Some(page).filter(|page| page.rows > 0), done + count);
        }
        Ok(Some(W::array(words, &self.buffers, nulls.finish(), &self.data_type)))
    }

    fn pass_unwanted(&mut self) -> Result<Option<()>> {
        while self.unwanted > 0 {
            let next = if self.page.is_none() { self.pages.peek_next_page()? } else { None };
            if next.as_ref().is_some_and(|next| next.is_dict) {
                let Some(()) = self.load_page()? else { return Ok(None) };
            } else if let Some(rows) =
                next.and_then(|next| next.num_levels).filter(|rows| *rows <= self.unwanted)
            {
                self.pages.skip_next_page()?;
                self.unwanted -= rows;
            } else {
                let Some(mut page) = self.next_rows()? else { return Ok(None) };
                let (count, out) = (
                    page.rows.min(self.unwanted).min(SKIP_STEP),
                    (&mut Vec::new(), &mut NullBufferBuilder::new(0)),
                );
                let Some(()) = page.take((count, Some(&[])), &self.dictionary, out) else { return Ok(None) };
                (self.page, self.unwanted) = (Some(page).filter(|page| page.rows > 0), self.unwanted - count);
            }
        }
        Ok(Some(()))
    }

    /// Takes out the page that has the next rows.
    fn next_rows(&mut self) -> Result<Option<DataPage>> {
        while self.page.is_none() && self.load_page()?.is_some() {}
        Ok(self.page.take())
    }

    fn load_page(&mut self) -> Result<Option<()>> {
        Ok(self.pages.next().transpose()?.and_then(|page| self.enter(page)))
    }

    fn enter(&mut self, page: Page) -> Option<()> {
        let (rows, encoding, mut bytes) =
            (page.num_values() as usize, page.encoding(), page.buffer().clone());
        let mut split = |len: u32| (len as usize <= bytes.len()).then(|| bytes.split_to(len as usize));
        let levels = match page {
            // Views of an earlier dictionary would point into the wrong bytes.
            Page::DictionaryPage { encoding: Encoding::PLAIN | Encoding::PLAIN_DICTIONARY, .. }
                if self.dictionary.is_empty() =>
            {
                let mut plain = Plain::new(bytes, 0, &self.data_type);
                self.buffers[0] = if W::ARE_VIEWS { plain.bytes() } else { Buffer::default() };
                return W::take(&mut plain, rows, None, &mut self.dictionary);
            }
            Page::DataPage { .. } if !self.is_optional => None,
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                let len = u32::from_le_bytes(*split(4)?.first_chunk()?);
                Some(split(len)?)
            }
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                split(rep_levels_byte_len)?;
                Some(split(def_levels_byte_len)?).filter(|_| self.is_optional)
            }
            _ => return None,
        };
        let values = match encoding {
            Encoding::PLAIN => Encoded::Plain(Plain::new(bytes, 0, &self.data_type)),
            Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY => {
                let width = *bytes.first()?;
                Encoded::Indexes(Hybrid::new(bytes.slice(1..), width)?)
            }
            _ => return None,
        };
        self.page = Some(DataPage { rows, levels: levels.and_then(|levels| Hybrid::new(levels, 1)), values });
        Some(())
    }
}
