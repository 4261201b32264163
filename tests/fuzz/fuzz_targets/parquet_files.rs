//! Any bytes give rows or an error, within the limit on a record, and rows that are packed keep their text.
//! Seed the corpus with small Parquet files.
#![no_main]

use std::io::Write;
use std::sync::Arc;

use partita_parquet::{Reader, Result, RowFilter};
use partita_table::{Arena, Array, Batch, TextForm, packed};

struct EveryThird(Vec<u32>);

impl RowFilter for EveryThird {
    fn columns(&self) -> &[usize] {
        &[]
    }

    fn select(&mut self, batch: &Batch) -> Option<&[u32]> {
        self.0 = (0..batch.rows as u32).step_by(3).collect();
        Some(&self.0)
    }
}

fn read(bytes: &[u8]) -> Result<()> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    let reader = Reader::open(Arc::new(file), bytes.len() as u64, true)?;
    let readable = reader.columns().enumerate().filter(|(_, (_, data_type))| data_type.is_ok());
    let (columns, mut text): (Vec<_>, _) = (readable.map(|(index, _)| Some(index)).collect(), Vec::new());
    reader.annotations().meet(reader.annotations());
    for group in 0..reader.row_groups().len() {
        let mut batches = reader.batches((group, None), &columns, &[], 1 << 20)?;
        let mut filter = Some(EveryThird(Vec::new())).filter(|_| bytes.len() % 2 == 1);
        let filter = filter.as_mut().map(|own| own as &mut dyn RowFilter);
        let Some(batch) = batches.read_filtered(filter)? else { continue };
        batch.arrays.iter().for_each(|array| array.to_data().validate_full().unwrap());
        let (batch, arena) = (batch.slice(0..batch.rows.min(100)), Arena::default());
        text.clear();
        if batch.size() > 1 << 20 || batch.write_lines(TextForm::Row, 1 << 20, &mut text).is_none() {
            continue;
        }
        let arrays = Vec::from_iter(batch.arrays.iter().map(|array| Array::of_arrow(array.clone(), &arena)));
        for (index, line) in text.split_inclusive(|byte| *byte == b'\n').enumerate() {
            let (mut row, mut again) = (Vec::new(), Vec::new());
            arrays.iter().for_each(|array| array.pack(index, &[], &mut row));
            packed::write_text(&row, &batch.types, TextForm::Row, &mut again);
            assert_eq!(again, line[..line.len() - 1]);
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(
    // The fuzzer's own hook aborts on the panics that the reader catches in the `parquet` crate.
    init: drop(std::panic::take_hook()),
    |bytes: &[u8]| drop(read(bytes))
);
