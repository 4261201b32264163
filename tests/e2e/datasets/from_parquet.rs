//! Rows that go from Parquet to Parquet in binary. Each result is held to the same job's rows as text.

use super::{data_files, random_table, rows, split, split_args, split_fails};
use crate::support::{Run, Sandbox};

const LAYOUTS: [&str; 9] = [
    "--where id>=0",
    "--by group",
    "--by day,group --max-rows 7",
    "--order-by amount:desc --shards 3",
    "--key group --reducers 3 --partitioner std.balanced",
    "--key day --order-by text --reducers 2 --max-size 20KiB",
    "--where amount>50000 --column amount+1 --by group --keep-partition-columns",
    "--order-by 2 --max-rows 4100",
    "--reducers 2 --partitioner std.expr --with partition=id%2",
];

/// A sandbox whose folder `in` has more rows than one batch.
fn with_parquet() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", random_table(9000));
    split(&sandbox, "in.csv --format parquet -o in");
    sandbox
}

#[test]
fn each_layout_has_the_rows_of_its_text_in_the_same_bytes_at_any_budget() {
    let sandbox = with_parquet();
    for (number, layout) in LAYOUTS.into_iter().enumerate() {
        let [typed, text, tight] = ["typed", "text", "tight"].map(|name| format!("{name}{number}"));
        split(&sandbox, &format!("in {layout} -o {typed}")).says("9,000 records");
        // With a marker of nulls, which no field has, the mapper looks at the text of every value.
        split(&sandbox, &format!("in {layout} -o {text} --set input.null=~"));
        assert_eq!(rows(&sandbox, &typed), rows(&sandbox, &text), "{layout}");
        if !layout.contains("--max-size") {
            assert!(data_files(&sandbox, &typed).keys().eq(data_files(&sandbox, &text).keys()), "{layout}");
        }
        let mut command = sandbox.command(&split_args(&format!("in {layout} -o {tight} --threads 3")));
        Run::of(command.env("PARTITA_TINY_BUDGET", "300000")).succeeds();
        assert!(sandbox.files(&typed) == sandbox.files(&tight), "{layout}");
    }
}

#[test]
fn a_computed_column_replaces_one_of_its_name_and_type() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "a,b,c\n1,2,x y\n3,4,\n");
    split(&sandbox, "a.csv --format parquet -o in");
    let columns = ["--column", "a AS b", "--column", "unnest(string_split(coalesce(c, 'z'), ' ')) AS word"];
    sandbox.partita(&[&["split", "in", "-o", "out"][..], &columns].concat()).succeeds();
    assert_eq!(rows(&sandbox, "out"), "a,b,c,word\n1,1,x y,x\n1,1,x y,y\n3,3,,z\n");
}

#[test]
fn a_bad_record_has_its_file_its_row_and_all_its_fields() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "id,code,note\n1,7,kept\n2,x,whole\n3,8,too\n");
    split(&sandbox, "a.csv --format parquet -o in");
    let job = "in --where code::INTEGER>0 -o out";
    split_fails(&sandbox, job, 1).says("row 2 of in/part-r-00000.parquet").says("whole");
    split(&sandbox, &format!("{job} --set input.max_bad_records=1"));
    assert_eq!(rows(&sandbox, "out"), "id,code,note\n1,7,kept\n3,8,too\n");
    assert!(sandbox.read("out/_rejected").contains("whole"));
}

#[test]
fn a_repeat_is_known_by_its_rows_whatever_their_format_and_order() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "k,v\n1,a\n2,b\n").write("b.csv", "k,v\n1,b\n2,a\n");
    split(&sandbox, "a.csv --order-by k:desc --format parquet -o a");
    split(&sandbox, "b.csv --format parquet -o b");
    for first in ["a.csv", "a"] {
        split(&sandbox, &format!("{first} --by k --format parquet -o out --overwrite"));
        split(&sandbox, "b --by k -o out --append");
        for again in ["a.csv", "a", "b.csv", "b"] {
            split_fails(&sandbox, &format!("{again} --by k -o out --append"), 1).says("these same rows");
        }
    }
}

#[test]
fn files_that_lack_a_column_or_have_a_narrower_one_join_the_others() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "n,only\n1,x\n").write("b.csv", "n\n5000000000\n");
    split(&sandbox, "a.csv --type n=int8 --format parquet -o a");
    split(&sandbox, "b.csv --format parquet -o b");
    split(&sandbox, "a b -o out");
    split(&sandbox, "a -o out --append");
    assert_eq!(rows(&sandbox, "out"), "n,only\n1,x\n5000000000,\n1,x\n");
}

#[test]
fn bytes_that_are_no_text_make_a_bad_record() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", b"b,v\n\xff,1\na,2\n");
    split(&sandbox, "a.csv --type b=binary --format parquet -o in");
    split_fails(&sandbox, "in --type b=string -o out", 1).says("row 1").says("not UTF-8");
    split(&sandbox, "in --type b=string --set input.max_bad_records=1 -o out");
    assert_eq!(rows(&sandbox, "out"), "b,v\na,2\n");
}
