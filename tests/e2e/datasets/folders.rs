//! Writing and reading Hive's `name=value` folders.

use super::{assert_files, data_files, rows, split, split_fails, types, with_trips};
use crate::support::{Sandbox, Trial, using};

#[test]
fn each_folder_has_one_file_without_its_columns_in_the_order_asked_for() {
    let sandbox = with_trips();
    split(&sandbox, "trips.csv --by year,month --order-by id:desc -o out");
    let expected = [
        ("year=2013/month=1/part-r-00000.csv", "id,zip,price,note\n20,111,2,NA\n3,007,0,a b\n"),
        ("year=2013/month=2/part-r-00000.csv", "id,zip,price,note\n1,123,0,\n"),
        ("year=2014/month=1/part-r-00000.csv", "id,zip,price,note\n2,456,NA,\"q,r\"\n"),
        ("year=__HIVE_DEFAULT_PARTITION__/month=1/part-r-00000.csv", "id,zip,price,note\n10,789,1,z\n"),
    ];
    assert_files(&sandbox, "out", &expected);
}

#[test]
fn kept_partition_columns_are_read_back_once() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", "k,v\nb,1\na,2\nb,0\n");
    split(&sandbox, "in.csv --by k --keep-partition-columns -o out");
    assert_files(
        &sandbox,
        "out",
        &[("k=a/part-r-00000.csv", "k,v\na,2\n"), ("k=b/part-r-00000.csv", "k,v\nb,1\nb,0\n")],
    );
    assert_eq!(rows(&sandbox, "out"), "k,v\na,2\nb,1\nb,0\n");
}

#[test]
fn any_value_stays_inside_its_folder_and_comes_back() {
    let values =
        ["..", "../../x", "a=b%41", "12:30", "北京", "NULL", "__HIVE_DEFAULT_PARTITION__", "\"a\nb\"", ""];
    let table = String::from_iter(values.iter().enumerate().map(|(id, value)| format!("{id},{value}\n")));
    for format in ["csv", "jsonl", "parquet"] {
        let sandbox = Sandbox::new();
        sandbox.write("in.csv", format!("id,k\n{table}"));
        split(&sandbox, &format!("in.csv --by k --format {format} -o out"));
        assert_eq!(sandbox.names(""), ["in.csv", "out"]);
        assert_eq!(
            data_files(&sandbox, "out").keys().filter(|name| name.split('/').count() == 2).count(),
            values.len()
        );
        assert_eq!(rows(&sandbox, "out --order-by id"), format!("id,k\n{table}"), "{format}");
    }
}

#[test]
fn a_folder_column_keeps_its_type_in_every_format() {
    for format in ["jsonl", "parquet"] {
        let sandbox = Sandbox::new();
        sandbox.write("in.jsonl", r#"{"v":1,"year":2020,"code":"12","day":"2020-02-03"}"#);
        split(&sandbox, &format!("in.jsonl --by year,code,day --format {format} -o out"));
        assert_eq!(types(&sandbox, "out"), "int64 int64 string date", "{format}");
    }
}

#[test]
fn another_programs_folders_are_columns_and_files_may_differ_in_theirs() {
    let sandbox = Sandbox::new();
    sandbox
        .write("in/y=1/a.csv", "a,b\n1,2\n")
        .write("in/y=2/b.csv", "c,a\n3,4\n")
        .write("in/y=__HIVE_DEFAULT_PARTITION__/c.csv", "b\n5\n");
    assert_eq!(rows(&sandbox, "in"), "a,b,c,y\n1,2,,1\n4,,3,2\n,5,,\n");
}

#[test]
fn a_reducers_rows_can_be_partitioned() {
    let mapper = using("mapper", "rows", "key = ['k', 'j'], value = ['v']");
    let keys = mapper + "reducer = 'std.sum'\noutput.partition_by = ['k']";
    let trial = Trial::new(&keys, "k,j,v\na,x,1\nb,x,2\na,x,3\na,y,9\n");
    trial.run(&[]);
    assert_files(
        &trial.sandbox,
        "out",
        &[("k=a/part-r-00000.csv", "j,v\nx,4\ny,9\n"), ("k=b/part-r-00000.csv", "j,v\nx,2\n")],
    );
}

#[test]
fn many_folders_need_few_open_files() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "in.csv",
        String::from_iter(
            ["k,v\n".into()].into_iter().chain((0..1500).map(|id| format!("{},{id}\n", id % 500))),
        ),
    );
    sandbox
        .shell("ulimit -n 64; partita split in.csv --by k --format parquet --set output.sync=false -o out")
        .succeeds();
    assert_eq!(data_files(&sandbox, "out").len(), 500);
    assert_eq!(rows(&sandbox, "out/k=7"), "v,k\n7,7\n507,7\n1007,7\n");
}

#[test]
fn what_cannot_be_a_folder_is_refused() {
    let sandbox = with_trips();
    split_fails(&sandbox, "trips.csv --by yaer -o out", 2).says("no column `yaer`").says("`year`");
    split_fails(&sandbox, "trips.csv --by year,month,id,zip,price,note -o out", 2)
        .says("leaves none for the files");
    split_fails(&sandbox, "trips.csv --by year -o -", 2).says("standard output");
    sandbox.write("long.csv", format!("k,v\n{},1\n", "x".repeat(300)));
    split_fails(&sandbox, "long.csv --by k -o out", 1)
        .says("column `k`")
        .says("too long for a folder")
        .says("line 2");
}
