//! What a run leaves unread changes no row.

use super::{random_table, rows, split, split_args, split_fails};
use crate::support::{Run, Sandbox};

fn kept(sandbox: &Sandbox, input: &str, condition: &str) -> Run {
    let line = format!("{input} --format csv -o - --where");
    sandbox.partita(&[&split_args(&line)[..], &[condition]].concat()).succeeds()
}

#[test]
fn a_file_that_its_folder_rules_out_is_not_opened() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "year,v\n9,a\n10,b\n,c\n11,d\n");
    split(&sandbox, "a.csv --by year --format parquet -o in");
    sandbox.write("in/year=9/part-r-00000.parquet", "PAR1 and no more");
    assert_eq!(
        kept(&sandbox, "in", "year >= 10 AND v <> 'd'").says("skipped   2 files").stdout,
        "v,year\nb,10\n"
    );
    assert_eq!(kept(&sandbox, "in", "year IS NULL").stdout, "v,year\nc,\n");
    assert_eq!(kept(&sandbox, "in", "year % 7 = 5").stdout, "v,year\n");
    split_fails(&sandbox, "in --where year<10 -o out", 1).says("year=9");
    split_fails(&sandbox, "in --where year=10 -o in/year=11 --overwrite", 2);
}

#[test]
fn a_folder_rules_out_nothing_where_its_name_means_another_column() {
    let sandbox = Sandbox::new();
    sandbox.write("own/k=1/a.csv", "k,v\n2,a\n").write("own/k=2/a.csv", "k,v\n1,b\n");
    assert_eq!(kept(&sandbox, "own", "k = 2").stdout, "k,v\n2,a\n");
    sandbox.write("in/k=1/a.csv", "v\n2\n").write("in/k=2/a.csv", "v\n1\n");
    assert_eq!(
        kept(&sandbox, "in --set mapper.with.columns=[\"v\\u0020AS\\u0020k\"]", "k = 2").stdout,
        "v,k\n2,2\n"
    );
}

#[test]
fn a_job_may_name_a_column_that_only_the_other_folders_have() {
    let sandbox = Sandbox::new();
    sandbox.write("in/k=1/a.csv", "v,late\n1,x\n").write("in/k=2/a.csv", "v\n2\n");
    assert_eq!(kept(&sandbox, "in", "k = 2 AND late IS NULL").stdout, "v,late,k\n2,,2\n");
    split(&sandbox, "in --where k=2 --by late -o out");
    assert_eq!(sandbox.names("out")[2], "late=__HIVE_DEFAULT_PARTITION__");
    sandbox.write("in/k=2/a.csv", "");
    assert_eq!(kept(&sandbox, "in", "k = 2").stdout, "v,late,k\n");
}

#[test]
fn row_groups_are_skipped_only_if_they_have_no_wanted_row() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", random_table(600));
    split(&sandbox, "in.csv --order-by day --max-rows 40 --format parquet -o in");
    let mut random = fastrand::Rng::with_seed(1);
    let parts = [
        "day = '2020-02-11'",
        "DATE '2020-02-20' <= day",
        "day < TIMESTAMP '2020-02-03 12:00'",
        "day BETWEEN '2020-02-07' AND '2020-02-09'",
        "day IN ('2020-02-01', '2020-02-28')",
        "day <> '2020-02-01'",
        "id < 3",
        "id > 597.5",
        "amount < 400",
        "text > 'zw'",
        "text IS NULL",
        "\"group\" = 'g9'",
    ];
    let mut skipping = 0;
    for _ in 0..40 {
        let [a, b] = [(); 2]
            .map(|()| format!("{}({})", ["", "", "NOT "][random.usize(..3)], random.choice(parts).unwrap()));
        let condition =
            format!("{}({a} {} {b})", ["", "", "NOT "][random.usize(..3)], ["AND", "OR"][random.usize(..2)]);
        // Statistics are of no use where the job has its own marker of nulls.
        let (some, all) =
            (kept(&sandbox, "in", &condition), kept(&sandbox, "in --set input.null=~", &condition));
        assert_eq!(some.stdout, all.never_says("skipped").stdout, "{condition}");
        skipping += usize::from(some.stderr.contains("row group"));
    }
    assert!(skipping > 15, "{skipping}");
}

#[test]
fn a_member_of_json_that_comes_late_is_a_column() {
    let sandbox = Sandbox::new();
    let first = "{\"id\":1,\"note\":\"enough text\"}\n".repeat(51_000);
    sandbox.write("in.jsonl", first + "{\"id\":2,\"late\":{\"a\":3}}\n");
    assert_eq!(kept(&sandbox, "in.jsonl", "id = 2").stdout, "id,note,late\n2,,\"{\"\"a\"\":3}\"\n");
    assert_eq!(kept(&sandbox, "in.jsonl", "late.a = 3").stdout.lines().next(), Some("id,note,late"));
    split(&sandbox, "in.jsonl --where id=2 --by late -o out");
    assert_eq!(rows(&sandbox, "out").lines().count(), 2);
}

#[test]
fn rows_that_are_dropped_before_they_are_decoded_change_no_line_and_no_counter() {
    let sandbox = Sandbox::new();
    let row = |id: u32| format!("{id},{},{}\n", id % 50, if id % 3000 == 7 { 0 } else { id % 11 + 1 });
    sandbox.write("in.csv", format!("id,kind,divisor\n{}", String::from_iter((0..10_000).map(row))));
    split(&sandbox, "in.csv --format parquet -o in");
    for condition in ["kind = 7", "100 // divisor > 30 AND kind = 8"] {
        // The reader drops nothing where the job has its own marker of nulls.
        let [early, late] = ["", " --set input.null=~"].map(|flag| {
            let line = format!("in --set input.max_bad_records=9 -o out --overwrite{flag}");
            let flags = ["--column", "7 // divisor AS share", "--where", condition];
            let run =
                sandbox.partita(&[&split_args(&line)[..], &flags].concat()).succeeds().says("10,000 records");
            let counter = run.stderr.lines().find(|line| line.contains("filtered_rows")).unwrap().to_owned();
            (counter, sandbox.read("out/_rejected"), rows(&sandbox, "out"))
        });
        assert_eq!(early, late, "{condition}");
        let lines = Vec::from_iter(early.1.lines().map(|line| line.split('\t').nth(1).unwrap()));
        assert_eq!(lines, ["8", "3008", "6008", "9008"], "{condition}");
    }
}
