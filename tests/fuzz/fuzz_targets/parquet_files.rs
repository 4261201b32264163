//! Any bytes give rows or an error, within the limit on a record. Seed the corpus with small Parquet files.
#![no_main]

use std::io::Write;
use std::sync::Arc;

use partita_parquet::{Reader, Result, Spelling};

fn read(bytes: &[u8]) -> Result<()> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    let reader = Reader::open(Arc::new(file), bytes.len() as u64)?;
    let readable = reader.columns().enumerate().filter(|(_, (_, data_type))| data_type.is_ok());
    let (columns, mut text): (Vec<_>, _) = (readable.map(|(index, _)| Some(index)).collect(), Vec::new());
    for group in 0..reader.row_groups().len() {
        let (count, len) = reader.rows(group, &columns, Spelling::Row, 1 << 20)?.read(100, 1 << 20, &mut text)?;
        assert_eq!(text[..len].iter().filter(|byte| **byte == b'\n').count(), count as usize);
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(
    // The fuzzer's own hook aborts on the panics that the reader catches in the `parquet` crate.
    init: drop(std::panic::take_hook()),
    |bytes: &[u8]| drop(read(bytes))
);
