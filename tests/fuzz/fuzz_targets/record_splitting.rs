//! Any bytes, at any split and buffer size, give the model's records or its fault.
#![no_main]

#[path = "../../../host/src/input/tests/model.rs"]
mod model;

use std::num::NonZeroU8;

use arbitrary::Arbitrary;
use model::{CsvDialect, Fault, ModelRecord};
use partita::fuzzing::Result;
use partita::fuzzing::{Format, Job, Overrides};
use partita::fuzzing::{Plan, Reader, SplitQueue};
use tempfile::TempDir;

#[derive(Debug, Arbitrary)]
struct Case<'a> {
    csv: bool,
    has_escape: bool,
    skip_a_line: bool,
    split_size: NonZeroU8,
    longest: NonZeroU8,
    buffer_bytes: u8,
    stream_bytes: u8,
    text: &'a [u8],
}

fn read(plan: &Plan, case: &Case) -> Result<Vec<ModelRecord>> {
    let feed = SplitQueue::all(plan);
    let mut reader = Reader::new(&feed, case.buffer_bytes.into(), case.stream_bytes.into());
    let (mut offsets, mut texts) = (Vec::new(), Vec::new());
    while let Some(mut split) = reader.next_split()? {
        let number = u64::from(split.number());
        while let Some(block) = split.next_block()? {
            for (text, offset) in block.records() {
                assert_eq!(offset / u64::from(case.split_size.get()), number);
                offsets.push(offset);
                texts.push(text.to_vec());
            }
        }
    }
    let lines = plan.lines_at(0, &offsets)?;
    let records = offsets.into_iter().zip(lines).zip(texts);
    Ok(records.map(|((offset, line), text)| ModelRecord { offset, line, text }).collect())
}

libfuzzer_sys::fuzz_target!(|case: Case| {
    // Such a line names the delimiter, and is no record.
    if partita_csv::sniff::named_delimiter(case.text.split(|byte| b"\r\n".contains(byte)).next().unwrap())
        .is_some()
    {
        return;
    }
    let folder = TempDir::new().unwrap();
    // The mark keeps the text's own first bytes from being taken for one.
    std::fs::write(folder.path().join("in"), [b"\xef\xbb\xbf", case.text].concat()).unwrap();
    let job = "mapper = 'std.words'\ninput.paths = ['in']\noutput.path = 'out'";
    let mut job = Job::parse(job, folder.path(), &Overrides::default()).unwrap();
    let input = &mut job.inputs[0];
    input.format = Some(if case.csv { Format::Csv } else { Format::Lines });
    input.escape = case.has_escape.then_some(b'\\');
    input.skip_lines = case.skip_a_line.into();
    input.split_size = case.split_size.get().into();
    input.max_record_size = case.longest.get().into();

    let csv = case.csv.then_some(CsvDialect { delimiters: b",;\t|", escape: input.escape });
    let expected = model::records(case.text, csv, input.skip_lines, case.longest.get().into());
    let found = read(&Plan::new(&job).unwrap(), &case);
    let start = match expected {
        Ok(records) => return assert_eq!(found.unwrap(), records),
        Err(Fault::TooLong(line)) => format!("in, line {line}: the record is longer"),
        Err(Fault::Unclosed(line)) => format!("in, line {line}: the record opens a quote"),
    };
    let message = found.unwrap_err().to_string();
    assert!(message.starts_with(&start), "{message}");
});
