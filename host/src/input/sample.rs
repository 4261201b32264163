//! Chooses the records of a sample.
//!
//! The texts of all files, laid end to end, are divided into equal strides, and each stride has one window. A
//! record is in the sample if it starts in a window, so long and short ones have the same chance.

use std::io::Read;

use super::columnar_reader::ColumnarReader;
use super::file::InputFile;
use super::lines::LineCounter;
use super::stored::ByteCounter;
use super::windows::Windows;

/// This is enough for sorted input to give even ranges to hundreds of partitions, in milliseconds.
const MOST_WINDOWS: u64 = 4096;
const RECORDS_IN_A_WINDOW: u64 = 4;
/// How many places are looked at to estimate the number of records.
const PROBES: u64 = 32;
const PROBE_BYTES: u64 = 16 << 10;
/// Decompressors read ahead, so a compression ratio can be measured only over this longer probe.
const DECODED_PROBE_BYTES: u64 = 2 << 20;

/// The windows of each file, for a sample of about `records`.
pub fn windows(files: &[InputFile], records: u64) -> Vec<Windows> {
    let Estimate { all_records, expansion } = Estimate::of(files);
    let share = records as f64 / all_records;
    // The estimate is rough, and an input of about the sample's size should be read whole.
    if share > 0.8 || stored_bytes(files) == 0 {
        return vec![Windows::Everything; files.len()];
    }
    let text_len = |file: &InputFile| {
        file.text_len().unwrap_or((file.stored_len.unwrap_or(0) as f64 * expansion) as u64)
    };
    let total: u64 = files.iter().map(text_len).sum();
    let stride = total.div_ceil((records / RECORDS_IN_A_WINDOW).clamp(1, MOST_WINDOWS)).max(1);
    let width = ((stride as f64 * share).round() as u64).max(1);
    let mut end = 0;
    let spaced = |file| {
        let base = end;
        end += text_len(file);
        Windows::Spaced { base, stride, width }
    };
    files.iter().map(spaced).collect()
}

fn stored_bytes(files: &[InputFile]) -> u64 {
    files.iter().filter_map(|file| file.stored_len).sum()
}

struct Estimate {
    all_records: f64,
    /// Bytes of text for each stored byte, in files that are compressed or decoded.
    expansion: f64,
}

impl Estimate {
    fn of(files: &[InputFile]) -> Self {
        let stored = stored_bytes(files);
        let mut places = (0..PROBES).map(|n| stored * (2 * n + 1) / (2 * PROBES)).peekable();
        let (mut all_records, mut start) = (0.0, 0);
        let (mut decoded_text, mut decoded_stored) = (1, 1);
        for file in files {
            let end = start + file.stored_len.unwrap_or(0);
            let mut first_probe = None;
            while let Some(place) = places.next_if(|place| *place < end) {
                let probe = match file.text_len() {
                    _ if file.columnar.is_some() => {
                        *first_probe.get_or_insert_with(|| RangeSizes::of_columnar(file))
                    }
                    Some(len) => {
                        RangeSizes::within(file, (place - start).min(len.saturating_sub(PROBE_BYTES)))
                    }
                    None => *first_probe.get_or_insert_with(|| RangeSizes::at_start(file)),
                };
                // A file that cannot be read fails later, in the reader that meets it.
                let Some(probe) = probe else { continue };
                all_records += probe.records / probe.stored.max(1) as f64 * stored as f64 / PROBES as f64;
                if file.text_len().is_none() {
                    (decoded_text, decoded_stored) =
                        (decoded_text + probe.text, decoded_stored + probe.stored);
                }
            }
            start = end;
        }
        Self { all_records, expansion: decoded_text as f64 / decoded_stored as f64 }
    }
}

/// What one range of a file holds: its stored bytes, its bytes of text and its records.
#[derive(Clone, Copy)]
struct RangeSizes {
    stored: u64,
    text: u64,
    records: f64,
}

impl RangeSizes {
    fn within(file: &InputFile, offset: u64) -> Option<Self> {
        Self::read(file.text_from(&file.open().ok()?, offset..offset + PROBE_BYTES), PROBE_BYTES)
    }

    fn of_columnar(file: &InputFile) -> Option<Self> {
        let (stored, rows) = (file.stored_len?, ColumnarReader::open(file, false).ok()?.row_count());
        Some(Self { stored, text: stored, records: rows as f64 })
    }

    fn at_start(file: &InputFile) -> Option<Self> {
        let stored_bytes_read = ByteCounter::default();
        let probe = Self::read(file.text(&stored_bytes_read, false).ok()?, DECODED_PROBE_BYTES)?;
        Some(Self { stored: stored_bytes_read.take(), ..probe })
    }

    fn read(source: impl Read, most: u64) -> Option<Self> {
        let mut text = Vec::with_capacity(most as usize);
        let len = source.take(most).read_to_end(&mut text).ok()? as u64;
        let line_ends = (LineCounter::START.after(&text).line - 1) as f64;
        // A whole file counts as at least one record, and so do all the probes together.
        let least = if len < most { 1.0 } else { 1.0 / PROBES as f64 };
        Some(Self { stored: len, text: len, records: line_ends.max(least) })
    }
}
