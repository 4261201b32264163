//! What a table remembers for later runs, and how its columns may change.

use super::{data_files, rows, send, split, split_fails, types};
use crate::support::Sandbox;

#[test]
fn a_later_run_takes_the_folders_and_the_expressions_that_name_them() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "id,day\n1,2023-05-01\n");
    sandbox.partita(&["split", "in.csv", "--by", "year(day) AS year", "-o", "out"]).succeeds();
    for id in [2, 3] {
        send(&sandbox, &format!("id,day\n{id},202{}-05-01\n", id + 2), "--append").succeeds();
    }
    assert_eq!(rows(&sandbox, "out --select id,year"), "id,year\n1,2023\n2,2024\n3,2025\n");
    split_fails(&sandbox, "in.csv --by id --append -o out", 2).says("`partition_by`");
}

#[test]
fn a_later_run_takes_stated_types_and_found_notations() {
    for format in ["parquet", "delta"] {
        let sandbox = Sandbox::new();
        send(
            &sandbox,
            "zip;day;price\n1;13/02/2024;1.234,5\n",
            &format!("--type zip=string --format {format}"),
        )
        .succeeds();
        send(&sandbox, "day;price\n01/02/2024;2.500\n", "--append").succeeds();
        send(&sandbox, "zip,day\n2,2024-05-06\n", "--append").succeeds();
        assert_eq!(
            rows(&sandbox, "out"),
            "zip,day,price\n1,2024-02-13,1234.5\n,2024-02-01,2500.0\n2,2024-05-06,\n"
        );
        assert_eq!(types(&sandbox, "out"), "string date double");
    }
}

#[test]
fn one_bad_cell_is_a_bad_record_and_does_not_make_text_of_a_column() {
    for flags in
        ["--format parquet", "--format parquet --type amount=int64", "--format delta", "--format jsonl"]
    {
        let sandbox = Sandbox::new();
        send(&sandbox, "id,amount,day\n1,5,2024-01-01\n", flags).succeeds();
        for bad in ["4,oops,2024-01-02", "4,5,soon", "4,5,17"] {
            sandbox.write("in.csv", format!("id,amount,day\n3,6,2024-01-03\n{bad}\n"));
            split_fails(&sandbox, "in.csv --append -o out", 1).says("rejected line 3 of in.csv");
        }
        send(
            &sandbox,
            "id,amount,day\n3,6,2024-01-03\n4,oops,2024-01-02\n",
            "--append --set input.max_bad_records=1",
        )
        .succeeds();
        assert_eq!(types(&sandbox, "out"), "int64 int64 date", "{flags}");
        send(&sandbox, "id,amount\n4,oops\n", "--append --type amount=string").succeeds();
        assert_eq!(rows(&sandbox, "out --select amount --order-by id"), "amount\n5\n6\noops\n");
    }
}

#[test]
fn a_code_or_a_string_of_json_is_such_a_cell_too() {
    let sandbox = Sandbox::new();
    send(&sandbox, "zip\n10115\n", "--format parquet").succeeds();
    sandbox.write("in.csv", "zip\n1.5e3\n01067\n").write("in.jsonl", "{\"zip\":1}\n{\"zip\":\"none\"}\n");
    for (input, place) in [("in.csv", "line 3"), ("in.jsonl", "line 2")] {
        split_fails(&sandbox, &format!("{input} --append -o out"), 1).says(place).says("--type 'zip=string'");
    }
}

#[test]
fn the_summary_names_a_new_or_a_wider_column() {
    for format in ["parquet", "delta"] {
        let sandbox = Sandbox::new();
        send(&sandbox, "id,v\n1,2\n", &format!("--format {format}")).succeeds();
        send(&sandbox, "id,tax\n2,3\n", "--append").succeeds().says("new       the column `tax`");
        send(&sandbox, "id,v\n3,0.5\n", "--append").succeeds().says("widened   the column `v`");
        assert_eq!(rows(&sandbox, "out --order-by id"), "id,v,tax\n1,2.0,\n2,,3\n3,0.5,\n");
    }
}

#[test]
fn rows_that_share_no_column_but_the_folders_are_refused() {
    let sandbox = Sandbox::new();
    send(&sandbox, "k,v\na,1\n", "--by k").succeeds();
    sandbox.write("in.csv", "k,other\na,1\n");
    split_fails(&sandbox, "in.csv --append -o out", 1).says("`k`, `other`").says("has others: `v`");
}

#[test]
fn a_name_is_used_again_only_for_the_same_bytes() {
    for flags in ["--append --batch b", "--replace-partitions"] {
        let sandbox = Sandbox::new();
        let names = ["1", "1", "2", "1"].map(|value| {
            send(&sandbox, &format!("k,v\na,{value}\n"), &format!("--by k {flags}")).succeeds();
            Vec::from_iter(data_files(&sandbox, "out").into_keys()).join(" ")
        });
        assert_eq!(names, ["", "", "_00001", "_00002"].map(|batch| format!("k=a/part-r-00000{batch}.csv")));
    }
}

#[test]
fn a_number_of_json_joins_strings_as_one_of_them() {
    for format in ["parquet", "delta"] {
        let sandbox = Sandbox::new();
        sandbox
            .write("a.jsonl", "{\"zip\":\"0150\"}\n{\"zip\":\"7\"}\n")
            .write("b.jsonl", "{\"zip\":7}\n{\"zip\":5003}\n");
        split(&sandbox, &format!("a.jsonl --format {format} -o out"));
        split(&sandbox, "b.jsonl --upsert zip -o out")
            .says("1 row inserted, 1 updated")
            .never_says("widened");
        assert_eq!(
            (types(&sandbox, "out"), rows(&sandbox, "out --order-by zip")),
            ("string".into(), "zip\n0150\n5003\n7\n".into())
        );
    }
}

#[test]
fn a_decimal_gets_more_places_and_stays_exact() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "v\n1.5\n");
    split(&sandbox, "in.csv --type v=decimal(5,2) --format parquet -o typed");
    split(&sandbox, "typed -o out");
    send(&sandbox, "v\n1.555\n", "--append").succeeds();
    assert_eq!(types(&sandbox, "out"), "decimal(6,3)");
}

#[test]
fn a_later_selection_keeps_the_columns_of_the_folders() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "id,day,k,v\n1,2023-05-01,a,x\n");
    sandbox
        .partita(&["split", "in.csv", "--select", "id", "--by", "year(day) AS year,k", "-o", "out"])
        .succeeds();
    send(&sandbox, "id,day,k,v\n2,2024-05-01,b,y\n", "--select id,K --append").succeeds();
    assert_eq!(rows(&sandbox, "out"), "id,year,k\n1,2023,a\n2,2024,b\n");
}
