//! Tests of the module as the engine uses it.

mod files;
mod model;
mod sampling;
mod splitting;

use std::path::Path;

use partita_job::{Format, Input, InputPath};
use partita_runtime::error::{Place, Result};

use super::{Reader, SplitQueue};

/// An `[input]` table with the defaults.
fn table(folder: &Path, paths: &[&str]) -> Input {
    let entry =
        |path: &&str| InputPath { written: path.into(), folder: folder.into(), place: Place::default() };
    Input { format: Some(Format::Lines), ..Input::new(paths.iter().map(entry).collect()) }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct SeenRecord {
    split: u32,
    offset: u64,
    file: usize,
    text: Vec<u8>,
    header: Option<Vec<u8>>,
    line: Option<u64>,
}

/// Everything that one reader gets.
fn drain(queue: &SplitQueue, buffer_bytes: usize, stream_bytes: usize) -> Result<Vec<SeenRecord>> {
    let mut reader = Reader::new(queue, buffer_bytes, stream_bytes);
    let mut seen = Vec::<SeenRecord>::new();
    while let Some(mut split) = reader.next_split()? {
        let (number, file, header) = (split.number(), split.file().index, split.preamble().header.clone());
        assert!(seen.last().is_none_or(|last| last.split < number), "a reader's splits rise");
        while let Some(block) = split.next_block()? {
            for (text, offset) in block.records() {
                let (header, line) = (header.clone(), block.line_at(offset));
                seen.push(SeenRecord { split: number, offset, file, text: text.into(), header, line });
            }
        }
        assert_eq!(seen.last().map(|last| last.split), Some(number), "a split owns a record");
    }
    Ok(seen)
}

/// Everything that several readers get, in input order.
fn drain_together(
    queue: &SplitQueue,
    threads: usize,
    buffer_bytes: usize,
    stream_bytes: usize,
) -> Result<Vec<SeenRecord>> {
    let each: Result<Vec<_>> = std::thread::scope(|scope| {
        let readers: Vec<_> =
            (0..threads).map(|_| scope.spawn(|| drain(queue, buffer_bytes, stream_bytes))).collect();
        readers.into_iter().map(|reader| reader.join().unwrap()).collect()
    });
    let mut seen = each?.concat();
    seen.sort();
    Ok(seen)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}
