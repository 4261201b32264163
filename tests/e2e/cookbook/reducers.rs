//! The reducers of `std`.

use std::collections::BTreeMap;

use super::{RUN, Trial, using};
use crate::support::{Run, Sandbox};

/// A job whose key is a record's first field, and whose value is the rest.
fn reduced(component: &str, options: &str, input: impl AsRef<[u8]>) -> Trial {
    let mapper = using("mapper", "fields", "key = [1], value = ['2..']");
    Trial::new(&(mapper + &using("reducer", component, options)), input)
}

#[test]
fn each_reducer_on_a_few_records() {
    for (component, options, expected) in [
        ("identity", "", "a 3|a 1.5|a 3|a -2|b 7"),
        ("count", "", "a 4|b 1"),
        ("distinct", "", "a 3|a 1.5|a -2|b 7"),
        ("first", "", "a 3|b 7"),
        ("first", "n = 2", "a 3|a 1.5|b 7"),
        ("last", "", "a -2|b 7"),
        ("last", "n = 2", "a 3|a -2|b 7"),
        ("sum", "", "a 5.5|b 7"),
        ("stats", "", "a 4 5.5 -2.0 3.0 1.375|b 1 7 7 7 7"),
        ("stats", "of = ['max', 'count']", "a 3.0 4|b 7 1"),
    ] {
        let trial = reduced(component, options, "a 3\nb 7\na 1.5\na 3\na -2\n");
        let expected = expected.replace(' ', "\t").replace('|', "\n") + "\n";
        assert_eq!(trial.output(), expected, "{component} {options}");
        assert_eq!(trial.parts(&["--no-combine"]), [expected], "{component} {options}");
    }
}

#[test]
fn an_absent_value_stays_absent() {
    for component in ["first", "last", "distinct"] {
        let job = using("mapper", "fields", "key = [1], value = []") + &using("reducer", component, "");
        assert_eq!(Trial::new(&job, "a 1\na 2\n").output(), "a\n");
    }
}

fn thousandths(number: i128) -> String {
    format!("{}{}.{:03}", if number < 0 { "-" } else { "" }, number.abs() / 1000, number.abs() % 1000)
}

#[test]
fn totals_are_exact_however_the_records_are_grouped() {
    let mut random = fastrand::Rng::with_seed(5);
    let (mut input, mut by_key) = (String::new(), BTreeMap::<_, Vec<[i128; 2]>>::new());
    for _ in 0..3000 {
        // A key's numbers grow with it, from those that fit a word to those that do not.
        let key = random.u32(10..100);
        let numbers = [3, key].map(|bits| random.i128(-(1 << bits)..1 << bits));
        let zeros = if by_key.contains_key(&key) { &['0'][..] } else { &[] };
        let [small, large] = numbers.map(thousandths);
        input += &format!("{key} {small}\t{}\n", large.trim_end_matches(zeros));
        by_key.entry(key).or_default().push(numbers);
    }
    type Statistic = fn(&mut dyn Iterator<Item = i128>) -> i128;
    let all: [Statistic; 3] = [|all| all.sum(), |all| all.min().unwrap(), |all| all.max().unwrap()];
    for (component, options, statistics) in
        [("sum", "", &all[..1]), ("stats", "of = ['sum', 'min', 'max']", &all)]
    {
        let mut expected = String::new();
        for (key, rows) in &by_key {
            let of_column =
                |at: usize| statistics.iter().map(move |of| of(&mut rows.iter().map(|row| row[at])));
            let totals: Vec<_> = (0..2).flat_map(of_column).map(thousandths).collect();
            expected += &format!("{key}\t{}\n", totals.join("\t"));
        }
        let trial = reduced(component, options, &input);
        assert_eq!(trial.parts(&["--no-combine"]).concat(), expected);
        let mut spilling =
            trial.sandbox.command(&[RUN, &["--overwrite", "--set", "input.split_size=999"]].concat());
        Run::of(spilling.env("PARTITA_TINY_BUDGET", "20000")).succeeds();
        assert_eq!(trial.sandbox.parts("out").concat(), expected);
    }
}

#[test]
fn what_cannot_be_summed_is_shown() {
    reduced("sum", "", "a 1\na 12kg\n").fails().says("\"12kg\" is not a number");
    reduced("sum", "", "a 1\t2\na 1\n").fails().says("same number of");
    reduced("stats", "", "a 1\na 1\t2\n").fails().says("same number of");
    reduced("sum", "", "a 9e37\na 9e37\n").fails().says("overflow");
}

#[test]
fn wrong_options_are_refused() {
    reduced("first", "n = 0", "").is_refused().says("at least 1");
    reduced("stats", "of = ['average']", "").is_refused().says("mean");
    reduced("join", "", "").is_refused().says("two [[input]] tables");
}

/// A value of 100 kB, so that a few dozen outgrow what a reducer holds.
fn large(number: usize) -> String {
    format!("{number}{}", "x".repeat(100_000))
}

fn records(values: impl IntoIterator<Item = String>) -> String {
    values.into_iter().map(|value| format!("k\t{value}\n")).collect()
}

#[test]
fn last_and_distinct_take_a_key_larger_than_they_hold() {
    let last = reduced("last", "n = 4", records((0..10).map(large)));
    assert!(last.output() == records((6..10).map(large)));
    let repeats = records((0..100).flat_map(|number| [number, number / 2]).map(large)) + "l 1\nl 1\n";
    assert!(reduced("distinct", "", repeats).output() == records((0..100).map(large)) + "l\t1\n");
    let late = records((0..300).map(|number| number % 100).chain([100, 7]).map(large));
    assert!(reduced("distinct", "", late).output() == records((0..=100).map(large)));
}

/// Joins two texts. The mapper's options are those of both sides.
fn join_of(mapper: &str, options: &str, left: &str, right: &str) -> Trial {
    let job = using("mapper", "fields", mapper) + &using("reducer", "join", options);
    let sandbox = Sandbox::new();
    sandbox.write("job.toml", job + "input = [{ paths = 'left' }, { paths = 'right' }]");
    sandbox.write("left", left).write("right", right);
    Trial { sandbox }
}

fn joined(mapper: &str, options: &str, flags: &[&str], left: &str, right: &str) -> String {
    join_of(mapper, options, left, right).parts(flags).concat()
}

#[test]
fn a_join_counts_the_records_that_found_no_partner() {
    for options in ["", "kind = 'full'"] {
        join_of("key = [1]", options, "a\na\nb\nd\n", "b\nc\n")
            .run(&[])
            .says("unmatched_left_records = 3")
            .says("unmatched_right_records = 1");
    }
}

#[test]
fn each_kind_of_join() {
    let join = |options, flags| {
        let output = joined("key = [1], value = [2]", options, flags, "a 1\nb 2\nb 3\n", "c z\nb y\nb x\n");
        output.replace('\t', " ").replace('\n', "|")
    };
    let inner = "b 2 y|b 2 x|b 3 y|b 3 x|";
    assert_eq!(join("", &[]), inner);
    assert_eq!(join("kind = 'left'", &[]), format!("a 1 |{inner}"));
    assert_eq!(join("kind = 'full'", &[]), format!("a 1 |{inner}c  z|"));
    assert_eq!(join("kind = 'full', fill_left = 'L', fill_right = 'R'", &[]), format!("a 1 R|{inner}c L z|"));
    let keys_alone = ["--set", "input.2.mapper={ use = 'std.fields', with = { key = [1], value = [] } }"];
    assert_eq!(join("", &keys_alone), "b 2|b 2|b 3|b 3|");
}

#[test]
fn a_join_is_left_major_whatever_the_sizes_and_the_order() {
    // The order interleaves the sides, and a value of 1.1 MB is over half of what a side may hold.
    for (left_width, right_width) in [(0, 0), (1_100_000, 0), (0, 1_100_000), (1_100_000, 1_100_000)] {
        let side = |numbers: [u8; 3], width| numbers.map(|number| format!("{number}{}", "x".repeat(width)));
        let (lefts, rights) = (side([1, 3, 5], left_width), side([0, 2, 4], right_width));
        let pairs = lefts.iter().flat_map(|left| rights.iter().map(move |right| format!("{left}\t{right}")));
        let numbered =
            |side: &[String]| records(side.iter().rev().map(|value| format!("{}\t{value}", &value[..1])));
        let output =
            joined("key = [1], order = [2], value = [3]", "", &[], &numbered(&lefts), &numbered(&rights));
        assert!(output == records(pairs), "widths {left_width} and {right_width}");
    }
}
