//! Adding to an earlier result, and replacing parts of it. `tests/stress/kills.py` kills such runs.

use std::os::unix::fs::MetadataExt;

use super::{assert_files, data_files, rows, split, split_args, split_fails, types};
use crate::support::{Running, Sandbox, repository};

/// Writes `table` into the result `out`, which is partitioned by `k`.
#[track_caller]
fn add(sandbox: &Sandbox, table: &str, flags: &str) -> crate::support::Run {
    sandbox.write("in.csv", table);
    split(sandbox, &format!("in.csv --by k -o out {flags}"))
}

#[test]
fn an_append_adds_files_and_links_the_old_ones() {
    let sandbox = Sandbox::new();
    add(&sandbox, "k,v\na,1\n", "--append");
    let inode = || sandbox.path("out/k=a/part-r-00000.csv").metadata().unwrap().ino();
    let before = inode();
    add(&sandbox, "v,k\n2,a\n3,b\n", "--append").says("2 rows added, 0 rows removed");
    let expected = [
        ("k=a/part-r-00000.csv", "v\n1\n"),
        ("k=a/part-r-00000_00001.csv", "v\n2\n"),
        ("k=b/part-r-00000_00001.csv", "v\n3\n"),
    ];
    assert_files(&sandbox, "out", &expected);
    assert_eq!(inode(), before);
}

#[test]
fn a_retry_is_refused_and_a_named_batch_replaces_itself() {
    let sandbox = Sandbox::new();
    add(&sandbox, "k,v\na,1\n", "--format parquet");
    split_fails(&sandbox, "in.csv --by k -o out --append", 1).says("these same rows");
    add(&sandbox, "k,v\na,2\nb,3\n", "--append --batch monday");
    add(&sandbox, "k,v\na,4\n", "--append --batch tuesday");
    add(&sandbox, "k,v\na,5\n", "--append --batch monday").says("1 row added, 2 rows removed");
    assert_eq!(rows(&sandbox, "out --order-by v"), "v,k\n1,a\n4,a\n5,a\n");
    assert!(!sandbox.path("out/k=b").exists());
}

#[test]
fn replacing_partitions_keeps_the_others_and_can_be_repeated() {
    let sandbox = Sandbox::new();
    add(&sandbox, "k,v\na,1\na,2\nb,3\n", "--format jsonl");
    for changes in ["2 rows added, 2 rows removed"; 2] {
        add(&sandbox, "k,v\na,4\nc,5\n", "--replace-partitions").says(changes);
        assert_eq!(rows(&sandbox, "out"), "v,k\n4,a\n3,b\n5,c\n");
    }
}

#[test]
fn a_month_of_appends_has_one_schema_though_a_type_widens_and_a_column_appears() {
    let night = |day| match day {
        ..8 => format!("k,day,rain\nk{},{day},0\n", day % 3),
        8..20 => format!("k,day,rain\nk{},{day},0.06\n", day % 3),
        _ => format!("k,day,rain,wind\nk{},{day},1,true\n", day % 3),
    };
    let sandbox = Sandbox::new();
    for day in 1..=30 {
        let run = add(&sandbox, &night(day), &format!("--append --batch {day} --format parquet"));
        assert_eq!(run.stderr.contains("rewrote"), day == 8 || day == 20, "{day}");
    }
    let row = |day| {
        let rest = if day < 8 {
            "0.0,"
        } else if day < 20 {
            "0.06,"
        } else {
            "1.0,true"
        };
        format!("{day},{rest},k{}\n", day % 3)
    };
    assert_eq!(
        rows(&sandbox, "out --order-by day"),
        String::from_iter(["day,rain,wind,k\n".into()].into_iter().chain((1..=30).map(row)))
    );
    for name in data_files(&sandbox, "out").keys() {
        assert!(types(&sandbox, &format!("out/{name}")).starts_with("int64 double boolean"), "{name}");
    }
}

#[test]
fn old_text_files_are_rewritten_for_a_new_column_or_a_wider_type() {
    let csv = [("k=a/part-r-00000.csv", "v,w\n1,\n"), ("k=a/part-r-00000_00001.csv", "v,w\nx,2\n")];
    let jsonl = [
        ("k=a/part-r-00000.jsonl", "{\"v\":\"1\",\"w\":null}\n"),
        ("k=a/part-r-00000_00001.jsonl", "{\"v\":\"x\",\"w\":2}\n"),
    ];
    for (format, expected) in [("csv", csv), ("jsonl", jsonl)] {
        let sandbox = Sandbox::new();
        add(&sandbox, "k,v\na,1\n", &format!("--format {format}"));
        add(&sandbox, "k,v,w\na,x,2\n", "--append --type v=string").says("rewrote   1 earlier file");
        assert_files(&sandbox, "out", &expected);
    }
}

#[test]
fn new_rows_start_from_the_stored_types() {
    let sandbox = Sandbox::new();
    add(&sandbox, "k,zip,rain\na,007,0.5\n", "--format parquet");
    add(&sandbox, "k,zip,rain\nb,123,1\n", "--append").never_says("rewrote");
    assert_eq!(types(&sandbox, "out/k=b"), "string double string");
}

#[test]
fn appends_at_once_lose_no_rows() {
    let sandbox = Sandbox::new();
    let lines = Vec::from_iter((0..6).map(|id| {
        sandbox.write(format!("{id}.csv"), format!("k,v\na,{id}\n"));
        format!("{id}.csv --by k --format parquet -o out --append")
    }));
    let runs =
        Vec::from_iter(lines.iter().map(|line| Running::start(&mut sandbox.command(&split_args(line)))));
    runs.into_iter().for_each(|run| drop(run.wait().succeeds()));
    assert_eq!(rows(&sandbox, "out --order-by v"), "v,k\n0,a\n1,a\n2,a\n3,a\n4,a\n5,a\n");
}

#[test]
fn another_layout_or_a_folder_that_is_no_result_is_left_alone() {
    let sandbox = Sandbox::new();
    add(&sandbox, "k,v,w\na,1,2\n", "--format parquet");
    sandbox.write("in.csv", "k,v,w\nb,3,4\n").write("mine/notes.txt", "keep");
    split_fails(&sandbox, "in.csv --by v -o out --append", 2).says("partition");
    split_fails(&sandbox, "in.csv --by k --format csv -o out --append", 2).says("parquet");
    split_fails(&sandbox, "in.csv --by k -o mine --append", 2).says("mine");
    sandbox.write("out/_manifest.json", "{");
    split_fails(&sandbox, "in.csv --by k -o out --append", 1).says("_manifest.json");
}

#[test]
fn a_result_with_no_manifest_can_be_added_to_or_replaced() {
    let sandbox = Sandbox::new();
    let job = repository("jobs/word-count.toml");
    let run = |flag| sandbox.partita(&["run", job.to_str().unwrap(), "-o", "out", flag]).succeeds();
    sandbox.write("out/part-r-00000", "old\t1\n").write("out/_SUCCESS", "");
    run("--append");
    let appended = sandbox.parts("out");
    run("--overwrite");
    assert_eq!(appended, [vec!["old\t1\n".into()], sandbox.parts("out")].concat());
}

#[test]
fn the_first_manifest_format_is_read() {
    let sandbox = Sandbox::new();
    let manifest = r#"{
        "partita_manifest": 1, "format": "jsonl", "is_tsv": false, "compress": "none", "separator": "\t", "header": "none",
        "by_key": false, "partition_by": ["k"], "keep_partition_columns": false,
        "columns": [
            {"name": "k", "type": "string"},
            {"name": "v", "type": "string", "evidence": {"seen": 2048, "whole": 0, "scale": 0}}
        ],
        "batches": [{"number": 0, "name": "monday", "digest": "1:0", "max_rows": null, "max_size": null, "shards": null}]
    }"#;
    sandbox
        .write("out/_manifest.json", manifest)
        .write("out/_SUCCESS", "")
        .write("out/k=a/part-r-00000.jsonl", "{\"v\":\"x\"}\n");
    add(&sandbox, "k,v\nb,1\n", "--append --batch monday");
    assert_files(&sandbox, "out", &[("k=b/part-r-00000_00001.jsonl", "{\"v\":\"1\"}\n")]);
}

#[test]
fn a_marker_keeps_the_folder_that_earlier_runs_gave_it() {
    for format in ["csv", "parquet"] {
        for (first, second, expected) in [
            ("k,v\nEU,a\nNA,b\n,z\n", "k,v\nNA,c\n5,d\n", "v,k\na,EU\nc,NA\nd,5\nz,\n"),
            ("k,v\n1,a\nNA,b\n", "k,v\nNA,c\n", "v,k\na,1\nc,\n"),
        ] {
            let sandbox = Sandbox::new();
            add(&sandbox, first, &format!("--format {format}"));
            add(&sandbox, second, "--replace-partitions");
            assert_eq!(rows(&sandbox, "out --order-by v"), expected);
        }
    }
}

#[test]
fn equal_values_of_a_stated_type_share_a_folder() {
    for (kind, first, second) in [
        ("int32", "01", "1"),
        ("boolean", "TRUE", "true"),
        ("double", "2", "2.0"),
        ("decimal(4,2)", "1.5", "1.50"),
    ] {
        let sandbox = Sandbox::new();
        add(&sandbox, &format!("k,v\n{first},a\n"), &format!("--type k={kind} --format parquet"));
        add(&sandbox, &format!("k,v\n{second},b\n"), &format!("--type k={kind} --replace-partitions"));
        assert_eq!(rows(&sandbox, "out"), format!("v,k\nb,{second}\n"));
    }
}

#[test]
fn stored_fractions_become_text_only_on_request() {
    let sandbox = Sandbox::new();
    add(&sandbox, "k,v\na,1.10\n", "--format parquet");
    sandbox.write("in.csv", "k,v\na,2.0.1\n");
    split_fails(&sandbox, "in.csv --by k -o out --append", 1).says("line 2").says("--type 'v=string'");
    split(&sandbox, "in.csv --by k -o out --append --type v=string");
    assert_eq!(rows(&sandbox, "out"), "v,k\n1.1,a\n2.0.1,a\n");
}

#[test]
fn a_row_of_one_null_is_read_back() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "a\n1\n\"\"\n3\n");
    assert_eq!(rows(&sandbox, "in.csv"), "a\n1\n\"\"\n3\n");
}
