//! Keys: their own bytes for partitioners and folders, and their types.

use super::csv;
use crate::support::using;

/// The partition that a run gives the one row under the header `k,n`. `which` must agree for `key`.
#[track_caller]
fn partition(row: &str, key: &str, entry: &str, partitioner: &str, reducers: u32) -> usize {
    let keys = format!("reducers = {reducers}\noutput.skip_empty = true\n{partitioner}");
    let trial = csv(&format!("key = ['{entry}']"), &keys, format!("k,n\n{row},1\n"));
    trial.run(&[]);
    let found: usize = trial.sandbox.names("out")[1]["part-r-".len()..].parse().unwrap();
    let answer = trial.sandbox.partita(&["which", "job.toml", "--output", "out", key]).succeeds().stdout;
    assert_eq!(answer.trim_end().rsplit('\t').next(), Some(&*found.to_string()));
    found
}

const CLERK: &str = r"SALES\clerk1";

#[test]
fn kafka_hashes_the_fields_own_bytes_as_either_client_does() {
    assert_eq!(partition(CLERK, CLERK, "k", &using("partitioner", "kafka", ""), 12), 3);
    // The CRC-32 of these digits is its standard check value, 0xCBF43926.
    let librdkafka = using("partitioner", "kafka", "hash = 'crc32'");
    assert_eq!(partition("123456789", "123456789", "k", &librdkafka, 1000), 0xCBF4_3926 % 1000);
}

#[test]
fn a_plugin_that_knows_nothing_of_rows_gets_the_fields_own_bytes() {
    let prefix = r"partitioner = { use = 'phone.prefix', with.prefixes = ['a\\', 'a\b'] }";
    assert_eq!(partition(r"a\b", r"a\b", "k", prefix, 3), 1);
}

#[test]
fn escapes_nulls_and_typed_numbers_go_where_spark_4_3_puts_them() {
    let spark = using("partitioner", "spark", "");
    for (row, key, entry, expected) in [
        (CLERK, CLERK, "k", 349),
        ("a\tb", "a\tb", "k", 974),
        ("\"a\nb\"", "a\nb", "k", 585),
        ("", "", "k", 42),
        ("12.0", "12", "k:number", 712),
        ("NA", "", "k:number", 42),
    ] {
        assert_eq!(partition(row, key, entry, &spark, 1000), expected, "{row:?}");
    }
}

#[test]
fn redis_nodes_get_the_ranges_that_its_own_rounding_gives() {
    assert_eq!(partition("k20306", "k20306", "k", "partitioner = 'std.redis'", 78), 67);
}

#[test]
fn a_field_that_the_key_lacks_is_hashed_as_an_empty_one() {
    let empty = partition("", "", "k", "", 997);
    assert_eq!(partition("a", "a", "k", &using("partitioner", "hash", "fields = [2]"), 997), empty);
}

#[test]
fn a_folder_is_named_by_the_fields_own_bytes() {
    let trial = csv("key = ['k']", "output.by_key = true", "k\nC:\\tmp\n");
    trial.run(&[]);
    assert_eq!(trial.sandbox.names("out"), ["C%3A%5Ctmp", "_SUCCESS"]);
}

#[test]
fn typed_keys_group_and_sort_by_value() {
    let input = "k,n\n12,1\n9,1\nNA,1\n12.0,1\n1.2e1,1\n-0.50,1\n,1\n";
    assert_eq!(
        csv("key = ['k:number']", "reducer = 'std.count'", input).output(),
        "-0.5\t1\n9\t1\n12\t3\n\t2\n"
    );
    assert_eq!(
        csv("key = ['k:number:desc']", "reducer = 'std.count'", input).output(),
        "12\t3\n9\t1\n-0.5\t1\n\t2\n"
    );
}

#[test]
fn a_range_of_numbers_fills_every_file_and_a_job_that_would_not_is_told_how() {
    let input = format!("n\n{}", (1..=12).rev().map(|n| format!("{n}\n")).collect::<String>());
    let keys = "reducers = 4\npartitioner = 'std.range'\noutput.write = 'value'";
    csv("key = [], order = ['n:number']", keys, &input).run(&[]).says(r#"`key = ["n:number"]`"#);
    let typed = csv("key = ['n:number']", keys, &input);
    assert_eq!(typed.parts(&[]), ["1\n2\n3\n", "4\n5\n6\n", "7\n8\n9\n", "10\n11\n12\n"]);
    let parts = typed.parts(&["--set", "partitioner.with.bounds=[2, 9.5, 12]"]);
    assert_eq!(parts, ["1\n", "2\n3\n4\n5\n6\n7\n8\n9\n", "10\n11\n", "12\n"]);
}
