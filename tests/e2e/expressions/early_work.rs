//! What a mapper's side does for the reducer gives the rows and the counters of a run with `--no-combine`.

use crate::support::{Run, Sandbox};

/// Writes `NAME.csv`, and its Parquet copy in the folder `NAME`.
fn write_table(sandbox: &Sandbox, name: &str, rows: u32, keys: i32) {
    let mut random = fastrand::Rng::with_seed(rows.into());
    let mut field = |text: fn(i32) -> String, range| {
        if random.u8(..20) == 0 { String::new() } else { text(random.i32(range)) }
    };
    let row = |_| {
        let [k, n] = [field(|k| k.to_string(), -3..keys), field(|n| format!("{n}.5"), 0..4000)];
        format!("{k},{n},{}\n", field(|s| "word".repeat(s as usize), 1..9))
    };
    sandbox.write(
        format!("{name}.csv"),
        String::from_iter(["k,n,s\n".into()].into_iter().chain((0..rows).map(row))),
    );
    sandbox.partita(&["split", &format!("{name}.csv"), "--format", "parquet", "-o", name]).succeeds();
}

#[track_caller]
fn assert_as_without_combining(sandbox: &Sandbox, job: &str) {
    sandbox.write("job.toml", format!("{job}\n[output]\nformat = 'csv'\npath = '-'\n"));
    let result = |flags: &[&str], budget: &str| {
        let mut command = sandbox.command(&[&["run", "job.toml"], flags].concat());
        let Run { stdout, stderr, .. } = Run::of(command.env("PARTITA_TINY_BUDGET", budget)).succeeds();
        let figures =
            stderr.lines().filter(|line| line.starts_with("  counter") || line.starts_with("  mapped"));
        (stdout, String::from_iter(figures))
    };
    let expected = result(&["--no-combine"], "50000000");
    assert!(expected.0.lines().count() > 3, "{job}");
    for (threads, budget) in [("1", "50000000"), ("3", "200000")] {
        assert!(result(&["--threads", threads], budget) == expected, "{job} in {budget}");
    }
}

#[test]
fn different_values_are_counted_early() {
    let sandbox = Sandbox::new();
    write_table(&sandbox, "few", 12_000, 1);
    write_table(&sandbox, "many", 3000, 2000);
    let columns = "'count(DISTINCT n)', 'avg(n)', 'count(DISTINCT s) FILTER (WHERE n > 3000)', 'max(s)', 'count(DISTINCT n / 2)', 'count(*)'";
    for (input, columns) in
        [("few", columns), ("few.csv", columns), ("many", columns), ("many.csv", "'count(DISTINCT s)'")]
    {
        let job = format!(
            "input.paths = '{input}'\nmapper.with.key = ['k']\nreducer = {{ use = 'std.aggregate', with.columns = [{columns}] }}"
        );
        assert_as_without_combining(&sandbox, &job);
    }
}

#[test]
fn the_small_input_of_a_join_filters_the_large_one() {
    let sandbox = Sandbox::new();
    write_table(&sandbox, "large", 5000, 3000);
    write_table(&sandbox, "small", 100, 3000);
    sandbox.write("spelled.csv", "k,n,s\n7.0,1,a\n8,1,b\n9e0,1,c\n10,1,d\n11.00,1,e\n");
    let pairs =
        [["large", "small"], ["small.csv", "large"], ["large.csv", "small"], ["large", "spelled.csv"]];
    for (inputs, kind) in
        pairs.into_iter().flat_map(|inputs| ["inner", "left", "full"].map(|kind| (inputs, kind)))
    {
        let inputs =
            inputs.map(|input| format!("[[input]]\npaths = '{input}'\nmapper.with.key = ['k:number']\n"));
        for inputs in [inputs.concat(), inputs.concat().replace(":number", "")] {
            assert_as_without_combining(
                &sandbox,
                &format!("reducer = {{ use = 'std.join', with.kind = '{kind}' }}\n{inputs}"),
            );
        }
    }
}

#[test]
fn records_are_counted_early() {
    let sandbox = Sandbox::new();
    write_table(&sandbox, "in", 5000, 300);
    for input in ["in", "in.csv"] {
        assert_as_without_combining(
            &sandbox,
            &format!("input.paths = '{input}'\nmapper.with.key = ['k', 's']\nreducer = 'std.count'"),
        );
    }
}

#[test]
fn a_value_that_is_only_counted_may_have_any_bytes() {
    let sandbox = Sandbox::new();
    sandbox.write("in.txt", b"k\t\xff12345678\n".repeat(9000));
    let start =
        "input.paths = 'in.txt'\noutput.path = '-'\nmapper = { use = 'std.exec', with.command = ['cat'] }\n";
    for reducer in ["'std.count'", "{ use = 'std.aggregate', with.columns = ['count(*)'] }"] {
        sandbox.write("job.toml", format!("{start}reducer = {reducer}"));
        assert_eq!(sandbox.partita(&["run", "job.toml"]).succeeds().stdout, "k\t9000\n");
    }
}
