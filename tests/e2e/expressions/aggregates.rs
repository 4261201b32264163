//! `std.aggregate` and `std.window`.

use super::{ORDERS, reducing};
use crate::support::{RUN, Run, Trial};

const BY_CITY: &str = "mapper.with.key = ['city']\n";

#[test]
fn aggregates_skip_nulls_and_may_be_used_by_later_columns_and_by_having() {
    let columns = [
        "count(*) AS rows",
        "sum(price * count) AS total",
        "total / rows AS each",
        "max(column3) AS most",
        "lower(city) AS name",
    ];
    let trial = Trial::new(&(reducing("aggregate", &columns) + BY_CITY), ORDERS);
    let [header, lima, oslo] =
        ["city,rows,total,each,most,name\n", "Lima,1,10,10.0,10,lima\n", "Oslo,3,6.00,2.0,9.5,oslo\n"];
    assert_eq!(trial.output(), [header, lima, oslo].concat());
    assert_eq!(
        trial.parts(&["--set", "reducer.with.having=rows > 1 AND min(item) = 'pot'"]),
        [[header, oslo].concat()]
    );
}

#[test]
fn those_that_need_every_value_take_them_in_order() {
    let columns = [
        "string_agg(item, '+')",
        "last(item)",
        "median(price)",
        "count(DISTINCT item)",
        "first(price) FILTER (WHERE item = 'pot')",
    ];
    let keys =
        reducing("aggregate", &columns) + BY_CITY + "mapper.with.order = ['price']\noutput.header = false";
    assert_eq!(Trial::new(&keys, ORDERS).output(), "Lima,pot,pot,10,1,10\nOslo,tea+tea+pot,pot,2.50,2,9.5\n");
}

#[test]
fn a_value_that_an_aggregate_cannot_read_is_a_bad_record() {
    for column in ["sum(item)", "median(item)"] {
        Trial::new(&(reducing("aggregate", &[column]) + BY_CITY), ORDERS)
            .fails()
            .says("line 2 of in")
            .says("\"tea\" is not a number");
    }
}

/// A run under a tiny budget, and the size of its spills.
fn spilled(trial: &Trial, flags: &[&str]) -> (Vec<String>, u64) {
    let mut command = trial.sandbox.command(&[RUN, &["--overwrite", "--report", "-"], flags].concat());
    let report = Run::of(command.env("PARTITA_TINY_BUDGET", "300000")).succeeds().stdout;
    (
        trial.sandbox.parts("out"),
        serde_json::from_str::<serde_json::Value>(&report).unwrap()["spilled_bytes"].as_u64().unwrap(),
    )
}

#[test]
fn it_combines_with_the_same_result_and_shuffles_only_the_columns_that_it_names() {
    let mut random = fastrand::Rng::with_seed(1);
    let wide = "x".repeat(300);
    let mut row = |_| format!("c{},{}e{},{wide}\n", random.u8(..3), random.i32(..), random.i8(-40..10));
    let input = String::from_iter(["city,n,note\n".into()].into_iter().chain((0..10_000).map(&mut row)));
    let columns = ["sum(CAST(n AS DOUBLE))", "min(n)", "first(n)"];
    let routed = "reducers = 2\npartitioner = { use = 'std.expr', with.partition = \"city = 'c1'\" }\ninput.split_size = 50000";
    let trial = Trial::new(&(reducing("aggregate", &columns) + BY_CITY + routed), &input);
    let ((combined, none), (uncombined, bytes)) = (spilled(&trial, &[]), spilled(&trial, &["--no-combine"]));
    assert_eq!((combined, none), (uncombined, 0));
    assert!((1..input.len() as u64).contains(&bytes), "{bytes}");
    let (_, bytes) = spilled(&trial, &["--set", "reducer.with.columns=['last(n)']"]);
    assert!((1..input.len() as u64 / 4).contains(&bytes), "{bytes}");
}

#[test]
fn a_key_may_be_larger_than_what_its_sorters_hold() {
    let count = 150_001;
    let input = String::from_iter(
        ["n\n".into()].into_iter().chain((0..count).map(|n| format!("{}\n", n * 7919 % count / 2))),
    );
    let keys = reducing("aggregate", &["median(n) AS middle", "count(DISTINCT n + 0) AS different"]);
    assert_eq!(Trial::new(&keys, input).output(), "middle,different\n37500,75001\n");
}

#[test]
fn a_window_adds_columns_from_a_keys_earlier_rows() {
    let columns = [
        "row_number() AS n",
        "rank() AS place",
        "lag(price) AS before",
        "sum(price - lag(price, 1, 0)) AS rise",
    ];
    let keys = reducing("window", &columns)
        + BY_CITY
        + "mapper.with.order = ['item']\nmapper.with.value = ['price']";
    let expected = "city,price,n,place,before,rise\nLima,10,1,1,,10\nOslo,9.5,1,1,,9.5\nOslo,2.50,2,2,9.5,2.50\nOslo,0.25,3,2,2.50,0.25\n";
    assert_eq!(Trial::new(&keys, ORDERS).output(), expected);
}

#[test]
fn a_window_keeps_a_line_that_is_longer_than_the_first() {
    let keys = reducing("window", &["row_number() AS n"]) + "mapper = { use = 'std.fields', with.key = [1] }";
    let output = Trial::new(&keys, "a b\n".repeat(1500) + "a b c d\n").output();
    assert!(output.ends_with("a\ta\tb\t1500\na\ta\tb\tc\td\t1501\n"), "{:?}", output.lines().last());
}

#[test]
fn an_empty_input_gives_no_rows() {
    for (name, input) in [("aggregate", ""), ("aggregate", "city,price\n"), ("window", "")] {
        let keys = reducing(name, &["sum(price) AS total"]) + BY_CITY + "output.header = false";
        assert_eq!(Trial::new(&keys, input).output(), "", "{name}");
    }
}

#[test]
fn the_columns_of_several_inputs_meet_by_name_and_each_keeps_its_own_nulls() {
    let trial = Trial::new("", "");
    let job = |inputs: &str| reducing("aggregate", &["max(x) AS most", "count(x) AS n"]) + inputs;
    trial.sandbox.write("a.csv", "x,y\n1,5\nNA,5\n").write("b.jsonl", "{\"y\":7,\"x\":2}\n");
    trial.sandbox.write(
        "job.toml",
        job("input = [{ paths = 'b.jsonl' }, { paths = 'a.csv' }]\noutput.format = 'csv'"),
    );
    assert_eq!(trial.output(), "most,n\n2,2\n");
    let listed = |value| format!("{{ paths = 'a.csv', mapper.with.value = {value} }}");
    trial
        .sandbox
        .write("job.toml", job(&format!("input = [{}, {}]", listed("['x', 'y']"), listed("['y', 'x']"))));
    assert_eq!(trial.output(), "most,n\n1,2\n");
}
