//! The closing summary and the report.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{fault, run_with, sandbox};

#[test]
fn the_summary_has_the_figures_and_a_bar_for_each_partition() {
    let sandbox = sandbox();
    sandbox.write("in.txt", "count lines\ncount lines\nab 1\nab 2\n");
    let run = sandbox.partita(&run_with(&["--reducers", "4"])).succeeds();
    let (first, rest) = run.stderr.split_once('\n').unwrap();
    assert!(first.starts_with("Wrote out in ") && first.ends_with(" s"), "{run:?}");
    let expected = "  in        4 records, 34 B, from 1 file
  mapped    4 records
  out       2 records, 17 B
  spills    none
  counter   faulty.lines = 2

  partition        records      bytes  share
          0              0        0 B   0.0%
          1              1       12 B  70.6% ██████████████████████████████
          2              1        5 B  29.4% █████████████
          3              0        0 B   0.0%
";
    // The tests of pins check the lines about the plugin's file.
    let rest =
        rest.split_inclusive('\n').filter(|line| !line.contains("  plugin  ") && !line.contains("SHA-256"));
    assert_eq!((&*String::from_iter(rest), &*run.stdout), (expected, ""));
}

#[test]
fn many_partitions_are_condensed_and_none_are_not_drawn() {
    let run = sandbox().partita(&run_with(&["--reducers", "500"])).succeeds().says("and 492 more");
    assert!(run.stderr.lines().count() < 20, "{run:?}");
    sandbox().partita(&run_with(&["--reducers", "0"])).says("out       4 records").never_says("share");
}

#[test]
fn a_quiet_run_says_nothing() {
    assert_eq!(sandbox().partita(&run_with(&["-q", "--reducers", "1"])).succeeds().stderr, "");
}

#[test]
fn the_report_has_the_same_figures_as_json() {
    let sandbox = sandbox();
    sandbox.write("in.txt", "count lines\nab 1\nab 2\n");
    sandbox
        .partita(&run_with(&["--reducers", "3", "--output", "new/out", "--report", "new/run.json"]))
        .succeeds();
    let mut report: Value = serde_json::from_str(&sandbox.read("new/run.json")).unwrap();
    assert!(report["seconds"].take().as_f64().unwrap() > 0.0);
    assert_eq!(report["plugins"].take()[0]["name"], "faulty");
    let expected = json!({
        "plugins": null, "format": 1, "version": env!("CARGO_PKG_VERSION"), "output": sandbox.path("new/out"), "seconds": null,
        "reducers": 3, "files_in": 1,
        "files_skipped": 0,
        "row_groups_skipped": 0,
        "rows_skipped": 0, "bytes_in": 22, "records_in": 3, "records_rejected": 0,
        "records_mapped": 3, "records_out": 2, "bytes_out": 17, "records_named": 0,
        "spills": 0, "spilled_bytes": 0, "merge_passes": 0, "counters": { "faulty.lines": 1 },
        "partitions": [{ "records": 0, "bytes": 0 }, { "records": 0, "bytes": 0 }, { "records": 2, "bytes": 17 }],
    });
    assert_eq!(report, expected);
}

#[test]
fn rejects_and_spills_are_counted() {
    let sandbox = sandbox();
    let lines: String = (0..200_000).map(|n| format!("{n} {n:0100}\n")).collect();
    sandbox.write("in.txt", lines + "short\n");
    let mapper = "mapper={ use = 'std.fields', with = { key = [1], value = [2] } }";
    let flags = ["--set", mapper, "--set", "input.max_bad_records=1", "--memory", "16MiB", "--report", "-"];
    let run = sandbox.partita(&run_with(&flags)).succeeds().says("rejected  1 record, listed in _rejected");
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((&report["records_in"], &report["records_rejected"]), (&json!(200_001), &json!(1)));
    assert!(report["spilled_bytes"].as_u64().unwrap() > 0);
    run.says(&format!("spills    {}, ", report["spills"]));
}

#[test]
fn a_report_that_cannot_or_must_not_be_written_is_refused_before_the_run() {
    let sandbox = sandbox();
    std::os::unix::fs::symlink("out", sandbox.path("link")).unwrap();
    for (path, says) in [
        ("absent/run.json", "cannot write the report absent/run.json: No such file"),
        ("in.txt/run.json", "Not a directory"),
        (".", "is a folder"),
        ("new/", "needs a file's name"),
        ("out/run.json", "inside the output folder"),
        ("link/run.json", "inside the output folder"),
        ("./in.txt", "a file that the job reads"),
        ("job.toml", "a file that the job reads"),
    ] {
        sandbox.fails_cleanly(&run_with(&["--report", path]), 2).says(says);
    }
}

#[test]
fn a_failed_run_leaves_an_earlier_report_alone() {
    let sandbox = sandbox();
    sandbox.write("run.json", "{}");
    sandbox.fails_cleanly(&run_with(&["--report", "run.json", "--set", &fault("mapper", "error", "map")]), 1);
}

#[test]
fn a_report_lost_after_the_commit_is_a_warning() {
    let sandbox = sandbox();
    sandbox
        .partita(&run_with(&["--report", "/dev/full"]))
        .succeeds()
        .says("warning: cannot write the report")
        .says("in place");
    assert_eq!(sandbox.parts("out").len(), 2);
}

#[test]
fn a_report_that_fails_to_be_written_leaves_the_old_result_and_the_old_report() {
    let sandbox = sandbox();
    sandbox.write("out/_SUCCESS", "").write("out/part-r-00000", "old").write("run.json", "{}");
    // With so many partitions, the report is the only file to pass the limit.
    let flags = run_with(&["--reducers", "200", "--report", "run.json"]).join(" ");
    let script = format!("ulimit -f 4; PARTITA_LOAD_IN_PLACE=1 \"$PARTITA\" {flags}");
    sandbox
        .unchanged_by(|| sandbox.shell(&script))
        .exits(1)
        .says("cannot write the report run.json: File too large");
}

#[test]
fn a_report_keeps_its_mode_and_goes_through_links_and_pipes() {
    let sandbox = sandbox();
    sandbox.write("run.json", "{}").write("linked.json", "{}");
    fs::set_permissions(sandbox.path("run.json"), fs::Permissions::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("linked.json", sandbox.path("link")).unwrap();
    for (path, file) in [("run.json", "run.json"), ("link", "linked.json")] {
        sandbox.partita(&run_with(&["--report", path])).succeeds();
        assert!(sandbox.read(file).contains("records_in"));
    }
    assert_eq!(fs::metadata(sandbox.path("run.json")).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(sandbox.entries("").keys().all(|name| !name.contains(".partita")));
    let flags = run_with(&["--report", "/dev/stdout"]).join(" ");
    sandbox.shell(&format!("partita {flags} | cat")).prints("records_in");
}
