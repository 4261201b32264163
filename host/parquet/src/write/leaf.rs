//! Gathers the values and levels of one leaf for a row group.

use parquet::schema::types::ColumnDescPtr;
use partita_table::DataType;

use super::values::Values;

pub struct Leaf {
    pub column: ColumnDescPtr,
    pub definitions: Vec<u8>,
    /// It stays empty outside lists and maps.
    pub repetitions: Vec<u8>,
    pub values: Values,
}

impl Leaf {
    pub fn new(column: ColumnDescPtr, data_type: DataType) -> Self {
        Self {
            values: Values::new(&column, data_type),
            column,
            definitions: Vec::new(),
            repetitions: Vec::new(),
        }
    }

    /// Starts a row group.
    pub fn clear(&mut self) {
        self.definitions.clear();
        self.repetitions.clear();
        self.values.clear();
    }

    pub fn push_levels(&mut self, definition: i16, repetition: i16) {
        self.definitions.push(definition as u8);
        self.repetitions.extend((self.column.max_rep_level() > 0).then_some(repetition as u8));
    }

    /// As [`push_levels`](Self::push_levels), so many times.
    pub fn repeat_levels(&mut self, definition: i16, repetition: i16, count: usize) {
        self.definitions.resize(self.definitions.len() + count, definition as u8);
        if self.column.max_rep_level() > 0 {
            self.repetitions.resize(self.repetitions.len() + count, repetition as u8);
        }
    }
}
