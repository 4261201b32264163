//! Checks record splitting against the model.

use std::fs;

use fastrand::Rng;
use partita_job::{Format, Input};
use partita_sdk::Declaration;

use super::model::{self, CsvDialect, Fault};
use super::{SeenRecord, drain, drain_together, gzip, table};
use crate::input::{CsvRules, Plan, SplitQueue};

fn random_text(random: &mut Rng) -> String {
    let pieces = [
        "\n", "\r\n", "\r", "\"", "\"\"", ",\"", "\",", " \"", "\\", ",", ";", "|", "\t", " ", "é", "北", "a",
    ];
    let filler = random.choice(["x", "x", " "]).unwrap().repeat(random.choice([0, 1, 7, 70, 700]).unwrap());
    let kinds = random.usize(1..=pieces.len());
    let mut text = String::new();
    for _ in 0..random.choice([0, 1, 3, 20, 150]).unwrap() {
        text += if random.u8(..6) == 0 { &filler } else { pieces[random.usize(..kinds)] };
    }
    text
}

/// A file name's ending, and `text` as such a file.
fn random_form(random: &mut Rng, text: &str) -> (&'static str, Vec<u8>) {
    let bytes = match random.u8(..6) {
        0 => [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
        1 => format!("\u{feff}{text}").into_bytes(),
        _ => text.as_bytes().to_vec(),
    };
    let (first, second) = bytes.split_at(random.usize(..=bytes.len()));
    match random.u8(..6) {
        0 => ("gz", [gzip(first), gzip(second)].concat()),
        1 => ("zst", [first, second].map(|part| zstd::encode_all(part, 1).unwrap()).concat()),
        _ => ("txt", bytes),
    }
}

fn expected(
    plan: &Plan,
    input: &Input,
    csv: Option<CsvDialect>,
    texts: &[String],
) -> Result<Vec<SeenRecord>, String> {
    let mut seen = Vec::new();
    for (file, text) in plan.files().iter().zip(texts) {
        let longest = input.max_record_size as usize;
        let records = model::records(text.as_bytes(), csv, input.skip_lines, longest);
        let mut records = records.map_err(|fault| match fault {
            Fault::TooLong(line) => format!("{}, line {line}: the record is longer", file.name),
            Fault::Unclosed(line) => format!("{}, line {line}: the record opens a quote", file.name),
        })?;
        let blank = records.iter().take_while(|record| input.header && record.text.trim_ascii().is_empty());
        records.drain(..blank.count());
        let header = (input.header && !records.is_empty()).then(|| records.remove(0).text);
        let (offsets, lines): (Vec<_>, Vec<_>) =
            records.iter().map(|record| (record.offset, record.line)).unzip();
        assert_eq!(plan.lines_at(file.index, &offsets).unwrap(), lines);
        seen.extend(records.into_iter().map(|record| SeenRecord {
            split: file.splits.start + (record.offset / input.split_size) as u32,
            offset: record.offset,
            file: file.index,
            text: record.text,
            header: header.clone(),
            line: file.text_start.is_none().then_some(record.line),
        }));
    }
    Ok(seen)
}

#[test]
fn any_text_gives_the_models_records_in_any_form_at_any_setting() {
    let (mut read, mut refused) = (0, 0);
    for seed in 0..1500 {
        let random = &mut Rng::with_seed(seed);
        let folder = tempfile::tempdir().unwrap();
        let texts: Vec<_> = (0..random.usize(1..4)).map(|_| random_text(random)).collect();
        for (i, text) in texts.iter().enumerate() {
            let (ending, bytes) = random_form(random, text);
            fs::write(folder.path().join(format!("{i}.{ending}")), bytes).unwrap();
        }
        let input = Input {
            format: random.choice([Format::Lines, Format::Csv]),
            escape: random.bool().then_some(b'\\'),
            skip_lines: random.choice([0, 0, 1, 3]).unwrap(),
            header: random.bool(),
            split_size: random.choice([1, 2, 7, 64, 300, 1 << 20]).unwrap() + random.u64(..3),
            max_record_size: random.choice([3, 70, 700, 1 << 20, 1 << 20, 1 << 20]).unwrap(),
            ..table(folder.path(), &["*"])
        };
        let mut plan = Plan::of_inputs(std::slice::from_ref(&input)).unwrap();
        // Where nothing names the delimiter and no header shows it, each of the usual ones counts.
        let delimiter = random.choice(*b",; ").filter(|_| input.header || random.bool());
        plan.set_csv_rules(
            0,
            CsvRules::of(&input, Some(&Declaration { delimiter, ..Declaration::default() })).as_ref(),
        );
        let delimiters = if delimiter.is_some() { delimiter.as_slice() } else { b",;\t|" };
        let csv =
            (input.format == Some(Format::Csv)).then_some(CsvDialect { delimiters, escape: input.escape });
        let block = random.choice([1, 2, 5, 64, 100, 4096]).unwrap();
        let stream = random.choice([0, 50, 1 << 20]).unwrap();
        match expected(&plan, &input, csv, &texts) {
            Ok(expected) => {
                let together = drain_together(&SplitQueue::all(&plan), random.usize(1..4), block, stream);
                assert_eq!(together.unwrap(), expected, "seed {seed}");
                let tasks = plan.tasks(random.u64(1..2000)).into_iter();
                let by_task =
                    tasks.flat_map(|task| drain(&SplitQueue::task(&plan, task), block, stream).unwrap());
                assert_eq!(by_task.collect::<Vec<_>>(), expected, "seed {seed}");
                let wanted = random.u64(1..30);
                let sample = drain(&SplitQueue::sample(&plan, wanted), block, stream).unwrap();
                assert!(sample.iter().all(|seen| expected.binary_search(seen).is_ok()), "seed {seed}");
                assert_eq!(
                    drain_together(&SplitQueue::sample(&plan, wanted), 2, 512, 0).unwrap(),
                    sample,
                    "seed {seed}"
                );
                read += 1;
            }
            Err(start) => {
                let message = drain(&SplitQueue::all(&plan), block, stream).unwrap_err().to_string();
                assert!(message.starts_with(&start), "seed {seed}: {message} for {start}");
                let mut tasks = plan.tasks(random.u64(1..2000)).into_iter();
                assert!(
                    tasks.any(|task| drain(&SplitQueue::task(&plan, task), block, stream).is_err()),
                    "seed {seed}"
                );
                refused += 1;
            }
        }
    }
    assert!(read > 500 && refused > 100, "{read} read, {refused} refused");
}
