//! `select`, `drop` and `rename`.

use super::*;

/// A sandbox that has one table as `in.csv`, `in.jsonl`, and the folders `parquet` and `arrow`.
fn with_table() -> (Sandbox, [&'static str; 4]) {
    let sandbox = with_file("in.csv", "id,city,total\n1,Lyon,5\n2,Nice,3\n3,Lyon,NA\n");
    sandbox.write("in.jsonl", printed(&sandbox, "in.csv --format jsonl"));
    for format in ["parquet", "arrow"] {
        split(&sandbox, &format!("in.csv --format {format} -o {format}")).succeeds();
    }
    (sandbox, ["in.csv", "in.jsonl", "parquet", "arrow"])
}

#[test]
fn columns_are_kept_dropped_and_renamed_alike_in_every_format() {
    let (sandbox, inputs) = with_table();
    for input in inputs {
        for (flags, expected) in [
            ("--select city,id --where 'total > 4'", "city,id\nLyon,1\n"),
            ("--select 'id, total * 2 AS twice' --order-by total", "id,twice\n2,6\n1,10\n3,\n"),
            ("--drop total,city --key city --order-by id:desc", "id\n3\n1\n2\n"),
            ("--column 'id + 1 AS next' --drop id --drop total", "city,next\nLyon,2\nNice,3\nLyon,4\n"),
            (
                "--rename city=town --rename total=n --where \"town = 'Nice' AND n > 0\"",
                "id,town,n\n2,Nice,3\n",
            ),
            (
                "--rename id=city --rename city=id --type city=double --select id --where 'city = 2'",
                "id\nNice\n",
            ),
            (
                "--order-by 'length(city) - id AS rank:desc' --drop total",
                "id,city,rank\n1,Lyon,3\n2,Nice,2\n3,Lyon,1\n",
            ),
            ("--order-by 'abs(id - 3)' --select id", "id\n3\n2\n1\n"),
        ] {
            assert_eq!(
                printed(&sandbox, &format!("{input} {flags} --format csv")),
                expected,
                "{input} {flags}"
            );
        }
        assert_eq!(
            stored(&sandbox, &format!("{input} --select id --by city")),
            "id int64, city string\n1,Lyon\n3,Lyon\n2,Nice\n"
        );
    }
}

#[test]
fn a_mistake_is_named_in_every_format() {
    let (sandbox, inputs) = with_table();
    for input in inputs {
        for (flags, words) in [
            ("--select cty", "\"cty\""),
            ("--drop cty", "\"cty\""),
            ("--select id,id", "twice"),
            ("--select id --drop id", "leave no column"),
            ("--rename city=id", "would give two"),
            ("--rename city=town --select city", "\"city\""),
            ("--rename city", "needs a column, `=` and a value"),
            ("--select id --set 'mapper.with.value=[1]'", "leave out `select`"),
        ] {
            let run =
                split(&sandbox, &format!("{input} {flags} --format csv -o -")).says(words).says("error");
            assert_eq!(run.stdout, "");
        }
        split(&sandbox, &format!("{input} --rename cty=town --format csv -o -"))
            .succeeds()
            .says(r#"no column "cty" to rename"#);
    }
}

#[test]
fn a_rename_applies_to_each_file_and_folder_that_has_the_column() {
    let sandbox = with_file("old.csv", "id,qty\n1,5\n");
    sandbox.write("new.csv", "count,id\n7,2\n");
    for format in ["csv", "jsonl", "parquet"] {
        split(&sandbox, &format!("old.csv --format {format} -o {format}/dt=1")).succeeds();
        split(&sandbox, &format!("new.csv --format {format} -o {format}/day=2")).succeeds();
        let flags = "--rename qty=count --rename dt=day --select day,id,count --order-by id --format csv";
        assert_eq!(printed(&sandbox, &format!("{format} {flags}")), "day,id,count\n1,1,5\n2,2,7\n");
        assert_eq!(
            printed(&sandbox, &format!("{format} {flags} --where 'day = 1'")),
            "day,id,count\n1,1,5\n"
        );
    }
}
