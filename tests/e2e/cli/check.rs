//! `partita check`.

use super::sandbox;
use crate::support::{Run, Sandbox};

/// Checks the job, and asserts that this writes nothing.
#[track_caller]
fn check(sandbox: &Sandbox, flags: &[&str]) -> Run {
    sandbox.unchanged_by(|| sandbox.partita(&[&["check", "job.toml", "--output", "new/out"], flags].concat()))
}

#[test]
fn a_small_input_is_read_whole_and_drawn_exactly() {
    let run = check(&sandbox(), &[]).succeeds();
    let expected = "\
Read the whole input, 4 records; the mapper emitted 4.
The reducer took them.

Expected in each partition, before reducing:
  partition        records      bytes  share
          0              3       21 B  72.4% ██████████████████████████████
          1              1        8 B  27.6% ████████████

Heaviest keys:
  partition        records  share key
          0              2  50.0% `fine`
";
    assert_eq!((&*run.stdout, &*run.stderr), (expected, ""));
}

#[test]
fn a_sample_of_a_sorted_input_foretells_the_sizes() {
    let sandbox = sandbox();
    sandbox.write("in.txt", "aa 1\n".repeat(300_000) + &"b 22\n".repeat(200_000));
    let run = check(&sandbox, &[]).succeeds().prints("Sampled").never_says("skew");
    let rows = run.stdout.lines().filter(|row| row.contains('█'));
    let records: Vec<u32> =
        rows.map(|row| row.split_whitespace().nth(1).unwrap().replace(',', "").parse().unwrap()).collect();
    assert!(records[0].abs_diff(300_000) < 9000 && records[1].abs_diff(200_000) < 6000, "{run:?}");
}

#[test]
fn skew_is_traced_to_one_key_or_to_the_partitioner() {
    let sandbox = sandbox();
    let spread: String = (0..1000).map(|n| format!("{n:04} x\n")).collect();
    sandbox.write("in.txt", &spread);
    check(&sandbox, &[]).succeeds().says("skew: partition 0 gets 100.0%").says("std.balanced");
    let hashed = ["--set", "partitioner=std.hash", "--reducers", "8"];
    check(&sandbox, &hashed).succeeds().never_says("skew");
    check(&sandbox, &["--set", "partitioner=std.hash", "--reducers", "5000"]).succeeds().never_says("skew");
    check(&sandbox, &["--reducers", "1"]).succeeds().never_says("skew");
    sandbox.write("in.txt", spread + &"hot x\n".repeat(1000));
    check(&sandbox, &hashed).succeeds().says("skew").says("one key, `hot`").prints("50.0% `hot`");
}

#[test]
fn an_illegal_partition_is_foreseen_and_fails_the_check() {
    let sandbox = sandbox();
    sandbox.write("in.txt", "136 a\n186 b\n187 c\n");
    let partitioner = "partitioner={ use = 'phone.prefix', with = { prefixes = ['136', '137'] } }";
    let run = check(&sandbox, &["--set", partitioner]).exits(1).prints("Expected in each partition");
    run.says("warning: an illegal partition was chosen for 2 records").says("Illegal partition").says("186");
}

#[test]
fn rejects_fail_the_check_only_beyond_their_limit() {
    let sandbox = sandbox();
    sandbox.write("in.txt", "a 1\nb\nc 2\n");
    let mapper = "mapper={ use = 'std.fields', with = { key = [2] } }";
    check(&sandbox, &["--set", mapper]).exits(1).says("rejected 1 record").says("line 2");
    check(&sandbox, &["--set", mapper, "--set", "input.max_bad_records=1"]).succeeds().says("line 2");
}

#[test]
fn an_output_in_the_way_is_a_warning() {
    let sandbox = sandbox();
    sandbox.fails_cleanly(&["check", "job.toml"], 0).says("warning:").says("already exists");
    sandbox.fails_cleanly(&["check", "job.toml", "--overwrite"], 0).never_says("warning:");
}

#[test]
fn map_only_jobs_empty_input_and_pipes_are_checked_too() {
    let sandbox = sandbox();
    check(&sandbox, &["--reducers", "0"]).succeeds().prints("emitted 4").prints("no partitions");
    sandbox
        .shell("cat in.txt | partita check job.toml --input - --set partitioner=std.range")
        .succeeds()
        .prints("whole input, 4");
    sandbox.write("in.txt", "");
    check(&sandbox, &[]).succeeds().says("emitted no records");
}

#[test]
fn a_key_that_repeats_by_chance_in_the_sample_is_not_called_heavy() {
    let sandbox = sandbox();
    sandbox.write("in.txt", (0..150_000).map(|n| format!("{n} x\n{n} y\n")).collect::<String>());
    let run = check(&sandbox, &[]).succeeds().prints("Sampled");
    assert!(!run.stdout.contains("Heaviest"), "{run:?}");
}
