//! Parquet as input, whole and damaged. `tests/readers` has the files of other programs.

use super::{data_files, random_table, rows, split, split_fails, types, with_trips};
use crate::support::{Sandbox, using};

/// A sandbox that has `trips.parquet`.
fn with_parquet() -> Sandbox {
    let sandbox = with_trips();
    split(&sandbox, "trips.csv --format parquet -o made");
    sandbox.write("trips.parquet", sandbox.bytes("made/part-r-00000.parquet"));
    sandbox
}

#[test]
fn every_codec_gives_the_rows_back_and_parquet_is_copied_unchanged() {
    let (sandbox, table) = (Sandbox::new(), random_table(3000));
    sandbox.write("in.csv", &table);
    for codec in ["zstd", "snappy", "gzip", "none"] {
        split(&sandbox, &format!("in.csv --format parquet --compress {codec} -o {codec}"));
        assert!(rows(&sandbox, codec) == table, "{codec}");
    }
    split(&sandbox, "snappy -o copy");
    assert!(data_files(&sandbox, "copy") == data_files(&sandbox, "zstd"));
}

#[test]
fn a_pipe_or_a_compressed_file_is_read_too() {
    let sandbox = with_parquet();
    let expected = rows(&sandbox, "trips.parquet");
    assert_eq!(
        sandbox.shell("cat trips.parquet | partita split - --format csv -o -").succeeds().stdout,
        expected
    );
    sandbox.shell("gzip trips.parquet").succeeds();
    assert_eq!(rows(&sandbox, "trips.parquet.gz"), expected);
}

#[test]
fn a_plugin_that_knows_nothing_of_rows_gets_lines() {
    let sandbox = with_parquet();
    sandbox.write("job.toml", "input.paths = 'trips.parquet'\nmapper = 'phone.by-number'\nreducers = 0");
    let written = sandbox.partita(&["run", "job.toml", "-o", "-"]).succeeds().stdout;
    assert_eq!(written.lines().nth(2), Some("2014\t2014\t1\t2\t456\t\tq,r"));
    assert_eq!(written.lines().count(), 5);
}

#[test]
fn a_reducers_result_can_be_parquet_with_or_without_folders() {
    let sandbox = with_parquet();
    let mapper = using("mapper", "rows", "key = ['year'], value = ['price']");
    sandbox.write("job.toml", mapper + "input.paths = 'trips.parquet'\nreducer = 'std.sum'");
    sandbox.partita(&["run", "job.toml", "-o", "out"]).succeeds();
    assert_eq!(
        (rows(&sandbox, "out"), types(&sandbox, "out")),
        ("year,price\n2013,2\n2014,\n,1\n".into(), "int64 int64".into())
    );
    sandbox.partita(&["run", "job.toml", "-o", "keys", "--set", "output.by_key=true"]).succeeds();
    assert_eq!(rows(&sandbox, "keys/2013"), "year,price\n2013,2\n");
}

#[test]
fn a_table_with_no_rows_keeps_its_columns() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "a,b\n");
    split(&sandbox, "in.csv --format parquet -o out");
    assert_eq!(rows(&sandbox, "out"), "a,b\n");
}

#[test]
fn a_damaged_file_is_named_with_what_is_wrong() {
    let sandbox = with_parquet();
    let whole = sandbox.bytes("trips.parquet");
    let with = |at: usize, bytes: &[u8]| [&whole[..at], bytes, &whole[at + bytes.len()..]].concat();
    let cases = [
        (whole[..whole.len() - 20].to_vec(), "cut short"),
        (Vec::new(), "too short"),
        (super::TRIPS.into(), "not Parquet"),
        (with(whole.len() - 8, &u32::MAX.to_le_bytes()), "footer"),
        (with(4, &[0xff; 40]), "damaged"),
    ];
    for (bytes, words) in cases {
        sandbox.write("bad.parquet", bytes);
        split_fails(&sandbox, "trips.parquet bad.parquet -o out", 1).says("bad.parquet").says(words);
    }
}

#[test]
fn types_that_conflict_name_both_files_and_narrow_ones_widen() {
    let sandbox = with_parquet();
    split(&sandbox, "trips.csv --type id=string --format parquet -o text");
    split_fails(&sandbox, "trips.parquet text -o out", 1)
        .says("`id` is int64 in trips.parquet, but string in text/part-r-00000.parquet");
    split(&sandbox, "trips.parquet text --type id=string -o out");
    assert_eq!(types(&sandbox, "out"), "int64 int64 string string int64 string");
    split(&sandbox, "trips.csv --type id=int8 --format parquet -o narrow");
    split(&sandbox, "narrow trips.parquet -o wide");
    assert_eq!(types(&sandbox, "wide"), types(&sandbox, "trips.parquet"));
    split_fails(&sandbox, "trips.parquet trips.csv -o mixed", 2).says("different formats");
}
