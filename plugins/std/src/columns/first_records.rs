//! The first records of a file, which a survey looks at several times, and how they are divided.

use partita_sdk::{Result, Values};

/// A survey keeps at most this much of a file.
const MOST_BYTES: usize = 16 << 20;
/// Only this much of a record is divided to see its shape, since each field is copied.
const SHAPE_BYTES: usize = 4 << 20;

/// How a mapper divides the records of one file. The survey calls it for headers and first records, and
/// [`TableFile`](super::TableFile) for its header. Mapping does not use it for ordinary records.
pub trait Divider {
    /// The record's fields, or why it has none.
    fn fields(&mut self, record: &[u8]) -> Result<Vec<Vec<u8>>, String>;

    /// Like `fields`, for a record that may be the true header, and so may have another delimiter.
    fn fields_of_header(&mut self, record: &[u8]) -> Result<Vec<Vec<u8>>, String> {
        self.fields(record)
    }

    /// Shows `each` the index and the text of every field, and tells whether all are in quotes.
    fn visit(&mut self, record: &[u8], mut each: impl FnMut(usize, &[u8])) -> bool {
        self.fields(record).iter().flatten().enumerate().for_each(|(index, field)| each(index, field));
        false
    }

    /// The delimiter that this record uses.
    fn delimiter(&self, record: &[u8]) -> Vec<u8>;
}

/// A file's records, of which the first are kept once they have been read.
pub struct FirstRecords<'a> {
    pub kept: Vec<Vec<u8>>,
    bytes: usize,
    pub rest: &'a mut Values,
}

impl<'a> FirstRecords<'a> {
    pub fn new(rest: &'a mut Values) -> Self {
        Self { kept: Vec::new(), bytes: 0, rest }
    }

    /// The start of the record with this index, unless that is beyond those that are kept.
    pub fn get(&mut self, index: usize) -> Result<Option<&[u8]>> {
        while self.kept.len() <= index
            && self.bytes < MOST_BYTES
            && let Some(record) = self.rest.next()?
        {
            self.bytes += record.data.len() + size_of::<Vec<u8>>();
            self.kept.push(record.data.to_vec());
        }
        Ok(self.kept.get(index).map(|record| &record[..record.len().min(SHAPE_BYTES)]))
    }

    /// What `divide` makes of each of the first few that are not blank, `most` at the most.
    pub fn rows<T>(&mut self, most: usize, mut divide: impl FnMut(&[u8]) -> T) -> Result<Vec<T>> {
        let (mut rows, mut index) = (Vec::new(), 0);
        while rows.len() < most
            && let Some(record) = self.get(index)?
        {
            rows.extend((!record.trim_ascii().is_empty()).then(|| divide(record)));
            index += 1;
        }
        Ok(rows)
    }
}

/// How many lines a record takes.
pub fn line_count(record: &[u8]) -> u64 {
    let ends_line = |at: &usize| record[*at] == b'\n' || record.get(at + 1) != Some(&b'\n');
    1 + memchr::memchr2_iter(b'\n', b'\r', record).filter(ends_line).count() as u64
}
