//! Some rows of a typed file.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;

use crate::field::write_line;
use crate::{Arena, Array, DataType, Physical, TextForm};

/// Some rows, as an Arrow array for each column.
#[derive(Debug, Clone)]
pub struct Batch {
    /// The type of each column.
    pub types: Arc<[DataType]>,
    /// The values of each column, in its [`arrow_type`](crate::arrow_type()).
    pub arrays: Vec<ArrayRef>,
    /// How many rows it has.
    pub rows: usize,
}

impl Batch {
    /// The rows with these indexes. They share its buffers.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let arrays = self.arrays.iter().map(|array| array.slice(rows.start, rows.len())).collect();
        Self { types: self.types.clone(), arrays, rows: rows.len() }
    }

    /// About how many bytes its rows take once they are packed. A few bytes of a file can stand for very many.
    pub fn size(&self) -> usize {
        self.arrays.iter().map(|array| Physical::of(array).size_of(0..self.rows)).sum()
    }

    /// Appends a line for each row, for a component that takes text. It gives `None` if one has more than the
    /// `longest` bytes.
    pub fn write_lines(&self, form: TextForm, longest: usize, text: &mut Vec<u8>) -> Option<()> {
        let arena = Arena::default();
        let columns = Vec::from_iter(self.arrays.iter().map(|array| Array::of_arrow(array.clone(), &arena)));
        for row in 0..self.rows {
            let start = text.len();
            write_line(columns.iter().map(|column| column.field(row)).zip(&*self.types), form, text);
            if text.len() - start > longest {
                return None;
            }
            text.push(b'\n');
        }
        Some(())
    }
}
