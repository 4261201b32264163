//! Spells the values of a column that is not nested, some rows at a time. A dictionary's values are spelled only
//! once, and a row then just points at one.

use std::sync::{Arc, Mutex, PoisonError};

use parquet::basic::{Encoding, Repetition, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReaderImpl, get_column_reader};
use parquet::data_type::Int32Type;
use parquet::errors::Result as PageResult;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, Type};
use partita_sdk::row::{self, TAB};
use partita_types::DataType;

use super::Spelling;
use super::leaf::{Leaf, too_few_rows};
use super::pages::Pages;
use crate::{Error, Result};

/// A cell of up to this many bytes is copied with one load, so this many follow the last.
pub const SHORT_CELL: usize = 32;

/// Where a field and the tab after it are in the column's text.
#[derive(Clone, Copy)]
pub struct Cell {
    pub start: u32,
    pub len: u32,
}

const NULL: Cell = Cell { start: 0, len: 1 };

/// The fields of one column in the rows that were last decoded.
pub struct Cells {
    pub cells: Vec<Cell>,
    /// The tab of a null, then the dictionary's fields, and then any others.
    pub text: Vec<u8>,
    dictionary: Vec<Cell>,
    /// Where the dictionary's fields end in `text`.
    dictionary_end: usize,
    /// Reads the indexes of the pages that use the dictionary. They all come before any other.
    indexes: Option<Box<ColumnReaderImpl<Int32Type>>>,
    /// Reads the values of the other pages.
    values: Leaf,
    defined: i16,
    spelling: Spelling,
}

/// The pages of a chunk, which two readers take in turn.
struct Shared {
    pages: Pages,
    put_back: Option<Page>,
}

/// Some pages of a chunk, after a `first` that is not in the file.
struct View {
    first: Option<Page>,
    shared: Option<Arc<Mutex<Shared>>>,
    /// Whether it ends before the first page that does not use the dictionary.
    wants_indexes: bool,
}

impl Iterator for View {
    type Item = PageResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

/// Only a reader of repeated values peeks or skips.
impl PageReader for View {
    fn get_next_page(&mut self) -> PageResult<Option<Page>> {
        let (None, Some(shared)) = (&self.first, &self.shared) else { return Ok(self.first.take()) };
        let shared = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
        if shared.put_back.is_none() {
            shared.put_back = shared.pages.get_next_page()?;
        }
        let has_indexes =
            |page: &Page| matches!(page.encoding(), Encoding::RLE_DICTIONARY | Encoding::PLAIN_DICTIONARY);
        Ok(shared.put_back.take_if(|page| !self.wants_indexes || has_indexes(page)))
    }

    fn peek_next_page(&mut self) -> PageResult<Option<PageMetadata>> {
        Ok(None)
    }

    fn skip_next_page(&mut self) -> PageResult<()> {
        self.get_next_page().map(drop)
    }
}

impl Cells {
    pub fn open(
        mut pages: Pages,
        column: ColumnDescPtr,
        data_type: DataType,
        spelling: Spelling,
    ) -> Result<Self> {
        let mut put_back = pages.get_next_page()?;
        let dictionary = put_back.take_if(|page| page.is_dictionary_page());
        let shared = Arc::new(Mutex::new(Shared { pages, put_back }));
        let view =
            |first, wants_indexes| Box::new(View { first, shared: Some(shared.clone()), wants_indexes });
        let mut this = Self {
            cells: Vec::new(),
            text: vec![TAB],
            dictionary: Vec::new(),
            dictionary_end: 1,
            indexes: None,
            values: Leaf::new(get_column_reader(column.clone(), view(None, false)), data_type.clone()),
            defined: column.max_def_level(),
            spelling,
        };
        let Some(Page::DictionaryPage { buf, num_values, .. }) = dictionary else { return Ok(this) };
        // A dictionary is laid out as a page of plain values that are never null.
        let (encoding, levels) = (Encoding::PLAIN, Encoding::RLE);
        let page = Page::DataPage {
            buf,
            num_values,
            encoding,
            def_level_encoding: levels,
            rep_level_encoding: levels,
            statistics: None,
        };
        let required = ColumnDescriptor::new(column.self_type_ptr(), 0, 0, column.path().clone());
        let alone = Box::new(View { first: Some(page), shared: None, wants_indexes: false });
        let mut entries = Leaf::new(get_column_reader(required.into(), alone), data_type);
        for start in (0..num_values as usize).step_by(1024) {
            spell(
                &mut entries,
                (num_values as usize - start).min(1024),
                0,
                spelling,
                &mut this.text,
                &mut this.dictionary,
            )?;
        }
        this.dictionary_end = this.text.len();
        // With a dictionary of the numbers from 0, the crate gives each value's index.
        let buf = Vec::from_iter((0..num_values).flat_map(u32::to_le_bytes)).into();
        let numbers = Page::DictionaryPage { buf, num_values, encoding, is_sorted: true };
        let integers = Type::primitive_type_builder("", Physical::INT32)
            .with_repetition(Repetition::OPTIONAL)
            .build()?;
        let integers = ColumnDescriptor::new(integers.into(), this.defined, 0, column.path().clone());
        this.indexes = Some(ColumnReaderImpl::new(integers.into(), view(Some(numbers), true)).into());
        Ok(this)
    }

    /// Decodes the next `rows`, in place of those before. `buffers` are for the indexes and their levels.
    pub fn decode(&mut self, rows: usize, (indexes, levels): &mut (Vec<i32>, Vec<i16>)) -> Result<()> {
        self.cells.clear();
        self.text.truncate(self.dictionary_end);
        if let Some(reader) = &mut self.indexes {
            indexes.clear();
            levels.clear();
            let (found, values, _) = reader.read_records(rows, Some(levels), None, indexes)?;
            let mut cells = indexes.iter().map(|&index| self.dictionary[index as usize]);
            if values == found {
                self.cells.extend(cells);
            } else {
                self.cells.extend(
                    levels.iter().map(|&level| {
                        if level == self.defined { cells.next().unwrap_or(NULL) } else { NULL }
                    }),
                );
            }
            self.indexes.take_if(|_| found < rows);
        }
        let left = rows.checked_sub(self.cells.len()).ok_or_else(too_few_rows)?;
        if left > 0 {
            spell(&mut self.values, left, self.defined, self.spelling, &mut self.text, &mut self.cells)?;
        }
        self.text.extend_from_slice(&[0; SHORT_CELL]);
        Ok(())
    }
}

/// Appends the cells of a leaf's next `rows`, whose values have the level `defined`.
fn spell(
    leaf: &mut Leaf,
    rows: usize,
    defined: i16,
    spelling: Spelling,
    text: &mut Vec<u8>,
    cells: &mut Vec<Cell>,
) -> Result<()> {
    let has_nulls = leaf.decode(rows)?;
    for _ in 0..rows {
        if has_nulls && leaf.definition() < defined {
            leaf.pass_null();
            cells.push(NULL);
            continue;
        }
        let start = text.len();
        match leaf.take(text)? {
            Some([]) if spelling == Spelling::Text => {}
            Some(value @ [_, ..]) if !partita_sdk::scan::contains(value, row::SPECIAL) => {
                text.extend_from_slice(value)
            }
            Some(value) => row::write_field(value, text),
            None => {}
        }
        text.push(TAB);
        cells.push(Cell { start: start as u32, len: (text.len() - start) as u32 });
    }
    match u32::try_from(text.len()) {
        Ok(_) => Ok(()),
        Err(_) => Err(Error::TooLarge("a few rows of one column have more than 4 GiB".into())),
    }
}
