//! Nulls, and values that a reducer cannot use.

use super::{csv, sums};
use crate::support::{Trial, using};

#[test]
fn statistics_skip_nulls_and_count_them() {
    let stats = using("reducer", "stats", "of = ['count', 'sum', 'mean']");
    let trial = csv("key = ['k'], value = ['n']", &stats, "k,n\na,1\na,\na,NA\na,2\nb,\\N\nNA,\"\"\n");
    assert_eq!(trial.output(), "NA\t0\t\t\na\t2\t3\t1.5\nb\t0\t\t\n");
    trial.run(&["--report", "-"]).prints(r#""std.skipped_nulls": 4"#);
}

#[test]
fn a_null_costs_its_own_column_only() {
    assert_eq!(
        csv("key = ['k'], value = ['x', 'y']", "reducer = 'std.sum'", "k,x,y\na,1,\na,,5\n").output(),
        "a\t1\t5\n"
    );
}

#[test]
fn nulls_sort_last_either_way_and_keep_their_order() {
    let input = "i,n\na,10\nb,\nc,NaN\nd,9\n";
    assert_eq!(csv("key = [], value = ['i'], order = ['n:number']", "", input).output(), "d\na\nb\nc\n");
    assert_eq!(csv("key = [], value = ['i'], order = ['n:number:desc']", "", input).output(), "a\nd\nb\nc\n");
}

#[test]
fn the_job_may_list_further_nulls() {
    let trial = sums("k,n\na,1\na,-999\n?,2\n,3\n");
    assert_eq!(trial.parts(&["--set", "input.null=['-999', '?']"]), ["\t5\na\t1\n"]);
}

#[test]
fn a_group_that_took_no_part_in_the_match_is_null() {
    let mapper = using("mapper", "regex", r"pattern = '(?<k>\w)(?<x>!)?(?<y>\d*)', key = ['k']");
    let output = Trial::new(&format!("{mapper}output.format = 'jsonl'"), "a\n").output();
    assert_eq!(output, "{\"k\":\"a\",\"x\":null,\"y\":\"\"}\n");
}

#[test]
fn a_value_that_the_reducer_cannot_use_is_a_bad_record() {
    let trial = sums("k,n\na,1\na,12 kg\na,2\n");
    trial.fails().says("line 3 of in").says("12 kg").says("max_bad_records");
    trial.sandbox.partita(&["check", "job.toml", "--output", "out"]).exits(1).says("line 3 of in");
    assert_eq!(trial.parts(&["--set", "input.max_bad_records=1"]), ["a\t3\n"]);
    assert!(trial.sandbox.read("out/_rejected").starts_with("in\t3\t"));
}

#[test]
fn check_calls_the_reducer_on_its_sample() {
    let trial =
        Trial::new(&format!("{}reducer = 'phone.totals'", using("mapper", "fields", "key = [1]")), "a 1\n");
    trial.sandbox.partita(&["check", "job.toml", "--output", "out"]).exits(1).says("phone.totals");
}
