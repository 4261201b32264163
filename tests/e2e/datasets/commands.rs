//! What `split`, `head` and `check` say.

use super::{random_table, split, with_trips};
use crate::support::Sandbox;

#[test]
fn the_summary_shows_folders_files_skew_and_types() {
    split(&with_trips(), "trips.csv --by year --format parquet -o out")
        .says("files     3, ")
        .says("folders   3, ")
        .says("the largest folder is 1.")
        .says("year int64, month int64, id int64, zip string, price int64, note string")
        .says("year=2013 ");
}

#[test]
fn a_third_partys_partitioner_takes_options_and_the_printed_job_does_the_same() {
    let sandbox = Sandbox::new();
    sandbox.write("calls.csv", "phone,n\n1371,1\n1500,2\n1362,3\n");
    let line = r#"calls.csv --key phone --reducers 3 --partitioner phone.prefix --with prefixes=["136","137"] -o out"#;
    let job = sandbox.unchanged_by(|| split(&sandbox, &format!("{line} --print-job"))).stdout;
    split(&sandbox, line);
    assert_eq!(sandbox.parts("out"), ["phone,n\n1362,3\n", "phone,n\n1371,1\n", "phone,n\n1500,2\n"]);
    sandbox.write("job.toml", job).partita(&["run", "job.toml", "-o", "again"]).succeeds();
    assert_eq!(sandbox.files("again"), sandbox.files("out"));
}

#[test]
fn check_foretells_the_folders_and_warns_of_one_for_each_row() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", random_table(5000));
    let job = split(&sandbox, "in.csv --by group,day -o out --print-job").stdout;
    sandbox
        .write("job.toml", job)
        .partita(&["check", "job.toml"])
        .succeeds()
        .prints("140 folders")
        .never_says("nearly");
    sandbox
        .unchanged_by(|| split(&sandbox, "in.csv --by group,id -o out --check"))
        .says("the column `id` would give a folder for nearly every row");
}

#[test]
fn head_shows_any_format_alike_and_keeps_control_characters_from_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "n,text\n1,\x1b[31m\n,北京\n3,c\n");
    let expected = "n      text\nint64  string\n-----  ----------\n1      \\u{1b}[31m\nnull   北京\n";
    split(&sandbox, "in.csv --format parquet -o parquet");
    split(&sandbox, "in.csv --format jsonl --compress gzip -o jsonl");
    for input in ["in.csv", "parquet", "jsonl"] {
        assert_eq!(sandbox.partita(&["head", input, "-n", "2"]).succeeds().stdout, expected, "{input}");
    }
    sandbox.write("empty.csv", "").partita(&["head", "empty.csv"]).succeeds().says("no rows");
}

#[test]
fn head_shows_a_marker_as_the_null_that_it_is() {
    let sandbox = Sandbox::new();
    sandbox
        .write("in.csv", "n,country\n1,NO\nNA,NA\n")
        .partita(&["head", "in.csv"])
        .succeeds()
        .prints("null   NA\n");
}
