//! Rows that need no sort are written as they come, for as long as memory allows.

use super::{random_table, split, split_args};
use crate::support::{Run, Sandbox};

/// A sandbox that has 1 MB of rows as `in.csv`, and as several files of Parquet in `in`.
fn with_rows() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", random_table(20_000));
    split(&sandbox, "in.csv --format parquet --max-rows 1700 -o in");
    sandbox
}

fn split_within(sandbox: &Sandbox, budget: u32, line: &str) -> Run {
    Run::of(sandbox.command(&split_args(line)).env("PARTITA_TINY_BUDGET", budget.to_string())).succeeds()
}

#[test]
fn the_bytes_are_the_same_wherever_the_bypass_closes() {
    let sandbox = with_rows();
    let layouts = [
        "in --max-rows 777",
        "in --by group --max-rows 300",
        "in --by day --max-size 9KiB",
        "in --column id//900 --by id//900 --max-rows 500",
        "in --column id//900 --by id//900 --format csv --compress gzip",
        "in.csv --by group --max-rows 1000 --set input.split_size=50000",
    ];
    for layout in layouts {
        split(&sandbox, &format!("{layout} -o wide --overwrite --threads 1")).says("spills    none");
        for (budget, threads) in [(40_000, 2), (450_000, 1), (900_000, 3), (30_000_000, 4)] {
            split_within(&sandbox, budget, &format!("{layout} -o tight --overwrite --threads {threads}"));
            assert!(sandbox.files("wide") == sandbox.files("tight"), "{layout} in {budget}");
        }
    }
}

#[test]
fn a_copy_that_is_larger_than_its_memory_does_not_spill() {
    let sandbox = with_rows();
    split_within(&sandbox, 800_000, "in --max-rows 500 -o copy --threads 2").says("spills    none");
    split_within(&sandbox, 800_000, "in --order-by text -o sorted --threads 2").never_says("spills    none");
}

#[test]
fn a_late_bad_record_leaves_nothing_of_the_rows_that_were_written() {
    let sandbox = with_rows();
    let line = "in --max-rows 100 --column 1//(19990-id)";
    super::split_fails(&sandbox, &format!("{line} -o out"), 1).says("divided by zero");
    assert_eq!(sandbox.partita(&split_args(&format!("{line} -o -"))).stdout, "");
}
