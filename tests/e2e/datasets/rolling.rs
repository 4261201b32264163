//! Files that end at a number of rows or a size, and shards.

use super::{assert_files, data_files, random_table, rows, split, split_fails};
use crate::support::Sandbox;

fn with_table(table: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", table);
    sandbox
}

#[test]
fn files_roll_by_rows_in_each_folder_and_each_has_the_header() {
    let sandbox = with_table("k,v\na,1\nb,2\na,3\na,4\n");
    split(&sandbox, "in.csv --by k --max-rows 2 -o out");
    let expected = [
        ("k=a/part-r-00000-00000.csv", "v\n1\n3\n"),
        ("k=a/part-r-00000-00001.csv", "v\n4\n"),
        ("k=b/part-r-00000-00000.csv", "v\n2\n"),
    ];
    assert_files(&sandbox, "out", &expected);
}

#[test]
fn shards_differ_by_at_most_one_row_and_keep_the_order() {
    for count in [3, 100, 1001] {
        let table = random_table(count);
        let sandbox = with_table(&table);
        split(&sandbox, "in.csv --shards 8 -o out");
        let counts = Vec::from_iter(sandbox.parts("out").iter().map(|part| part.lines().count() - 1));
        assert_eq!(counts.len(), 8);
        assert!(counts.iter().all(|rows| (count / 8..=count.div_ceil(8)).contains(rows)), "{counts:?}");
        assert_eq!(rows(&sandbox, "out"), table);
    }
}

#[test]
fn no_file_is_over_its_size_or_needlessly_small_in_any_format() {
    let table = random_table(20_000);
    for flags in ["csv", "csv --compress gzip", "jsonl --compress zstd", "parquet", "parquet --compress none"]
    {
        let sandbox = with_table(&table);
        split(&sandbox, &format!("in.csv --max-size 64KiB --format {flags} -o out"));
        let sizes = Vec::from_iter(data_files(&sandbox, "out").values().map(Vec::len));
        let (last, full) = sizes.split_last().unwrap();
        let is_full = |size| (48 << 10..=64 << 10).contains(size);
        assert!(full.len() > 3 && full.iter().all(is_full) && *last <= 64 << 10, "{flags}: {sizes:?}");
        assert!(rows(&sandbox, "out") == table, "{flags}");
    }
}

#[test]
fn a_row_over_the_size_gets_a_file_to_itself() {
    let long = "x".repeat(50);
    let sandbox = with_table(&format!("k\na\n{long}\nb\nc\n"));
    split(&sandbox, "in.csv --max-size 20 -o out");
    assert_eq!(sandbox.parts("out"), ["k\na\n".into(), format!("k\n{long}\n"), "k\nb\nc\n".into()]);
}

#[test]
fn shards_take_no_other_limit() {
    split_fails(&with_table("k\na\n"), "in.csv --shards 2 --max-rows 2 -o out", 2)
        .says("`shards` fixes the number");
}
