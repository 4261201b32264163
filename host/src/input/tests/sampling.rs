//! A sample is about the size asked for, and even.

use std::fs;

use super::{drain, gzip, table};
use crate::input::{Plan, SplitQueue};

const RECORDS: usize = 200_000;

/// The numbers in a sample of rising numbers, whose lines grow longer, saved in `files` files.
fn sample(files: usize, ending: &str, wanted: u64) -> Vec<usize> {
    let folder = tempfile::tempdir().unwrap();
    let line = |number: usize| format!("{number} {}\n", "x".repeat(number * 20 / RECORDS));
    for file in 0..files {
        let text: String = (RECORDS * file / files..RECORDS * (file + 1) / files).map(line).collect();
        let bytes = if ending == "gz" { gzip(text.as_bytes()) } else { text.into_bytes() };
        fs::write(folder.path().join(format!("{file:04}.{ending}")), bytes).unwrap();
    }
    let plan = Plan::of_inputs(&[table(folder.path(), &["*"])]).unwrap();
    let seen = drain(&SplitQueue::sample(&plan, wanted), 1 << 16, 0).unwrap();
    let scaled_up = seen.len() as f64 / plan.sample_coverage(wanted);
    assert!((scaled_up / RECORDS as f64 - 1.0).abs() < 0.05, "{scaled_up}");
    let number = |text: &[u8]| str::from_utf8(text).unwrap().split(' ').next().unwrap().parse().unwrap();
    seen.iter().map(|seen| number(&seen.text)).collect()
}

#[test]
fn each_tenth_of_the_records_gives_a_tenth_of_the_sample() {
    for (files, ending) in [(1, "txt"), (1000, "txt"), (1, "gz"), (50, "gz")] {
        let numbers = sample(files, ending, 10_000);
        assert!((7000..13_000).contains(&numbers.len()), "{files} {ending}: {}", numbers.len());
        for tenth in 0..10 {
            let count = numbers.iter().filter(|number| *number * 10 / RECORDS == tenth).count();
            assert!(count.abs_diff(numbers.len() / 10) < 100, "{files} {ending}: {count} in tenth {tenth}");
        }
    }
}

#[test]
fn a_small_input_is_sampled_whole() {
    assert!(sample(3, "txt", RECORDS as u64).into_iter().eq(0..RECORDS));
}
