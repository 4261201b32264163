//! Delta Lake tables. `tests/readers/delta.py` holds them to `deltalake`.

use std::fs::File;
use std::time::{Duration, SystemTime};

use super::{data_files, delete, rows, send, split, split_fails};
use crate::support::{Running, Sandbox};

const FIRST: &str = "out/_delta_log/00000000000000000000.json";

fn with_table() -> Sandbox {
    let sandbox = Sandbox::new();
    send(&sandbox, "k,id\na,1\na,2\nb c%,3\n", "--by k --format delta").succeeds();
    sandbox
}

#[test]
fn a_table_is_read_at_any_version_in_its_own_order_of_columns() {
    let sandbox = with_table();
    delete(&sandbox, "id = 2").succeeds().says("until a vacuum");
    assert_eq!(rows(&sandbox, "out"), "k,id\na,1\nb c%,3\n");
    assert_eq!(rows(&sandbox, "out --input-version 0"), "k,id\na,1\na,2\nb c%,3\n");
    split(&sandbox, "out --where k='a' -o -").says("skipped   1 file");
    split_fails(&sandbox, "out --input-version 7 -o -", 1).says("cannot read the Delta table");
    split_fails(&sandbox, "in.csv --input-version 0 -o -", 2).says("only a Delta table has versions");
    split_fails(&sandbox, "out/k=a -o -", 2).says("name the table's own folder");
}

#[test]
fn data_files_have_the_same_bytes_on_every_run() {
    let [one, other] =
        [with_table(), with_table()].map(|sandbox| Vec::from_iter(data_files(&sandbox, "out").into_values()));
    assert!(one.len() == 2 && one == other);
}

#[test]
fn an_overwrite_is_one_more_version() {
    let sandbox = with_table();
    split_fails(&sandbox, "in.csv --format delta -o out", 2).says("already exists");
    split_fails(&sandbox, "in.csv --format csv --overwrite -o out", 2).says("is a Delta Lake table");
    send(&sandbox, "at\n2024-01-02 03:04:05\n", "--overwrite").succeeds();
    assert_eq!(rows(&sandbox, "out"), "at\n2024-01-02T03:04:05\n");
    assert_eq!(rows(&sandbox, "out --input-version 0").lines().count(), 4);
}

#[test]
fn an_append_opens_no_old_file() {
    let sandbox = with_table();
    sandbox.shell("rm out/k=*/*.parquet").succeeds();
    send(&sandbox, "k,id\na,4\na,5\na,6\n", "--append").succeeds().says("3 rows added");
    send(&sandbox, "k,id,more\na,9,1\n", "--append").succeeds().says("1 row added");
}

#[test]
fn what_delta_cannot_hold_is_refused() {
    let sandbox = Sandbox::new();
    sandbox
        .write("ns.csv", "at\n2024-01-02 03:04:05.123456789\n")
        .write("empty.jsonl", "{\"k\":\"\",\"v\":1}\n")
        .write("plain/notes", "");
    split_fails(&sandbox, "ns.csv --format delta -o out", 1).says("a type that Delta lacks");
    split_fails(&sandbox, "empty.jsonl --by k --format delta -o out", 1).says("as a null");
    split_fails(&sandbox, "empty.jsonl --format delta -o plain --overwrite", 2).says("is no Delta table");
}

#[test]
fn a_damaged_log_or_an_unknown_feature_changes_nothing() {
    let protocol = |readers: &str, writers: &str| {
        format!(
            r#"{{"protocol":{{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[{readers}],"writerFeatures":[{writers}]}}}}"#
        )
    };
    let cases = [
        ("{\"add\":{\"path\":".into(), "cannot read the Delta table", false),
        (protocol("\"teleport\"", "\"teleport\""), "teleport", false),
        (protocol("", "\"teleport\""), "the feature `teleport`", true),
    ];
    for (commit, words, is_readable) in cases {
        let sandbox = with_table();
        sandbox.write(FIRST.replace("0.json", "1.json"), commit);
        sandbox.unchanged_by(|| {
            delete(&sandbox, "id = 1").exits(1).says(words);
            sandbox.partita(&["vacuum", "out", "--keep", "0s"]).exits(1);
            sandbox.partita(&["head", "out"]).exits((!is_readable).into());
        });
    }
}

#[test]
fn a_vacuum_takes_only_what_no_kept_version_has() {
    let sandbox = with_table();
    delete(&sandbox, "id = 2").succeeds();
    sandbox
        .write("out/k=a/being-written.parquet", "")
        .write("out/k=a/left.parquet", "")
        .write("out/notes.txt", "");
    for name in ["out/k=a/left.parquet", "out/notes.txt"] {
        File::open(sandbox.path(name))
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_hours(48))
            .unwrap();
    }
    sandbox.unchanged_by(|| {
        sandbox.partita(&["vacuum", "out"]).succeeds().says("Removed 0 files");
        sandbox
            .partita(&["vacuum", "out", "--keep", "0s", "--check"])
            .succeeds()
            .prints("Would remove 3 files");
    });
    sandbox.partita(&["vacuum", "out", "--keep", "0s"]).succeeds();
    assert!(sandbox.path("out/k=a/being-written.parquet").exists() && sandbox.path("out/notes.txt").exists());
    assert_eq!(sandbox.names("out/k=a").len(), 2);
    assert_eq!(rows(&sandbox, "out"), "k,id\na,1\nb c%,3\n");
    split_fails(&sandbox, "out --input-version 0 -o -", 1).says("No such file");
}

#[test]
fn a_vacuum_beside_running_writes_takes_none_of_their_files() {
    let sandbox = with_table();
    for id in 4..10 {
        sandbox.write("in.csv", format!("k,id\nz,{id}\n"));
        let write = Running::start(&mut sandbox.command(&["split", "in.csv", "--append", "-o", "out"]));
        sandbox.partita(&["vacuum", "out", "--keep", "0s"]).succeeds();
        write.wait().succeeds();
    }
    assert_eq!(rows(&sandbox, "out").lines().count(), 10);
}

#[test]
fn a_table_with_no_files_still_has_its_columns() {
    let sandbox = with_table();
    delete(&sandbox, "id > 0").succeeds();
    assert_eq!(rows(&sandbox, "out --where id>1"), "k,id\n");
    split_fails(&sandbox, "out --where other>1 -o -", 2).says("other");
}
