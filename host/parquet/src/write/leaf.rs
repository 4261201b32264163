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
    /// The runs of rows that are null and have no levels yet: how many levels come before each, and its length.
    gaps: Vec<(u32, u32)>,
}

impl Leaf {
    pub fn new(column: ColumnDescPtr, data_type: DataType) -> Self {
        Self {
            values: Values::new(&column, data_type),
            column,
            definitions: Vec::new(),
            repetitions: Vec::new(),
            gaps: Vec::new(),
        }
    }

    /// Starts a row group.
    pub fn clear(&mut self) {
        self.definitions.clear();
        self.repetitions.clear();
        self.values.clear();
        self.gaps.clear();
    }

    /// Adds so many rows in which its column is null. They take no memory until its turn to be written.
    pub fn skip(&mut self, rows: usize) {
        self.gaps.push((self.definitions.len() as u32, rows as u32));
    }

    /// Shows it to `write` with the levels of all rows.
    pub fn with_all_levels<T>(&mut self, write: impl FnOnce(&Self) -> T) -> T {
        if self.gaps.is_empty() {
            return write(self);
        }
        let filled = |levels: &[u8]| {
            let (mut all, mut copied) = (Vec::new(), 0);
            for &(before, rows) in &self.gaps {
                all.extend_from_slice(
                    &levels[std::mem::replace(&mut copied, before as usize)..before as usize],
                );
                all.resize(all.len() + rows as usize, 0);
            }
            [&all, &levels[copied..]].concat()
        };
        let repetitions =
            if self.column.max_rep_level() > 0 { filled(&self.repetitions) } else { Vec::new() };
        (self.definitions, self.repetitions) = (filled(&self.definitions), repetitions);
        let written = write(self);
        (self.definitions, self.repetitions) = Default::default();
        written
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
