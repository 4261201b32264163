//! Any bytes give rows or an error. Seed the corpus with small files and streams of Arrow IPC, and pass `-rss_limit_mb=8192`,
//! since a record batch may claim 4 GiB.
#![no_main]

use std::io::Write;
use std::sync::Arc;

use partita_ipc::{Reader, Stream};
use partita_parquet::Result;
use partita_table::TextForm;

fn read(bytes: &[u8]) -> Result<()> {
    _ = Stream::open(bytes).and_then(|mut stream| read_rows(&stream.read_until(u64::MAX)?));
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    read_rows(&Reader::open(Arc::new(file), bytes.len() as u64)?)
}

fn read_rows(reader: &Reader) -> Result<()> {
    let readable = reader.columns().enumerate().filter(|(_, (_, data_type))| data_type.is_ok());
    let columns = Vec::from_iter(readable.map(|(index, _)| Some(index)));
    reader.annotations().meet(reader.annotations());
    for group in 0..reader.row_groups().len() {
        let Some(batch) = reader.batches(group, &columns, &[])?.read()? else { continue };
        let batch = batch.slice(0..batch.rows.min(100));
        if batch.size() < 1 << 20 {
            batch.write_lines(TextForm::Row, 1 << 20, &mut Vec::new());
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(
    // The fuzzer's own hook aborts on the panics that the reader catches in the `arrow` crates.
    init: drop(std::panic::take_hook()),
    |bytes: &[u8]| drop(read(bytes))
);
