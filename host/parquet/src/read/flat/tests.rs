//! Any rows that are chosen come back as the crate's writer got them.

use std::io::Seek;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, Float64Array, Int32Array, Int64Array, RecordBatch, StringViewArray, UInt32Array,
};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterVersion};
use partita_table::Batch;

use crate::{Reader, RowFilter};

const ROWS: usize = 12_000;

/// Keeps a random share of the rows of each batch.
struct Chance(fastrand::Rng, Option<Vec<u32>>, usize);

impl RowFilter for Chance {
    fn columns(&self) -> &[usize] {
        &[1]
    }

    fn select(&mut self, batch: &Batch) -> Option<&[u32]> {
        let share = self.0.choice([0.0, 0.0, 0.001, 0.1, 0.9, 1.0]).unwrap();
        self.1 = (share < 1.0).then(|| (0..batch.rows as u32).filter(|_| self.0.f64() < share).collect());
        self.2 = batch.rows;
        self.1.as_deref()
    }
}

fn table(random: &mut fastrand::Rng) -> RecordBatch {
    let mut numbers = || {
        let (different, nulls) =
            (random.choice([1, 2, 30, 700, 1 << 20]).unwrap(), random.choice([0.0, 0.0, 0.01, 0.7]).unwrap());
        let mut numbers = Vec::new();
        while numbers.len() < ROWS {
            let number = (random.f64() >= nulls).then(|| random.i32(0..different));
            numbers.extend(std::iter::repeat_n(
                number,
                if random.u8(..100) == 0 { random.usize(..300) } else { 1 },
            ));
        }
        numbers.into_iter().take(ROWS)
    };
    let text = |number: i32| format!("{number:é>0$}", number as usize % 20);
    let columns: [ArrayRef; 4] = [
        Arc::new(Int32Array::from_iter(numbers())),
        Arc::new(Int64Array::from_iter(numbers().map(|own| own.map(|own| i64::from(own) << 30)))),
        Arc::new(Float64Array::from_iter(numbers().map(|own| own.map(f64::from)))),
        Arc::new(StringViewArray::from_iter(numbers().map(|own| own.map(text)))),
    ];
    RecordBatch::try_from_iter(["a", "b", "c", "d"].into_iter().zip(columns)).unwrap()
}

#[test]
fn chosen_rows_come_back_from_any_pages() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..60 {
        // A full dictionary gives way to the plain encoding in version 1, and in version 2 to one that only the crate reads.
        let properties = WriterProperties::builder()
            .set_writer_version(
                random.choice([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0]).unwrap(),
            )
            .set_dictionary_enabled(random.u8(..4) > 0)
            .set_dictionary_page_size_limit(random.choice([2000, 1 << 20]).unwrap())
            .set_write_batch_size(random.usize(1..700))
            .set_data_page_row_count_limit(random.choice([100, 5000, ROWS]).unwrap());
        let (table, mut file) = (table(&mut random), tempfile::tempfile().unwrap());
        let mut writer = ArrowWriter::try_new(&mut file, table.schema(), Some(properties.build())).unwrap();
        writer.write(&table).and_then(|()| writer.close()).unwrap();
        let len = file.stream_position().unwrap();
        let reader = Reader::open(Arc::new(file), len, false).unwrap();
        let mut row = if random.bool() { 0 } else { random.usize(..ROWS) };
        let mut batches = reader
            .batches((0, Some(row as u64..ROWS as u64)), &[0, 1, 2, 3].map(Some), &[], 1 << 20)
            .unwrap();
        let mut filter = Chance(random.fork(), None, 0);
        while let Some(batch) = batches.read_filtered(Some(&mut filter)).unwrap() {
            let kept = UInt32Array::from(filter.1.take().unwrap_or_else(|| (0..filter.2 as u32).collect()));
            for (read, written) in batch.arrays.iter().zip(table.columns()) {
                read.to_data().validate_full().unwrap();
                let expected = arrow_select::take::take(&written.slice(row, filter.2), &kept, None).unwrap();
                assert!(**read == *expected, "round {round}, from row {row}");
            }
            row += filter.2;
        }
        assert_eq!(row, ROWS);
    }
}
