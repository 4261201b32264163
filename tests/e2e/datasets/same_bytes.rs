//! A dataset's files do not depend on the threads or the memory.

use super::{random_table, split, split_args};
use crate::support::{Run, Sandbox};

#[test]
fn files_are_the_same_at_any_threads_and_memory() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", random_table(20_000));
    split(&sandbox, "in.csv --format parquet --max-rows 3000 -o table");
    for job in [
        "in.csv --set input.split_size=100000 --by group --order-by day --format parquet --max-size 32KiB",
        "table --by day --format csv --compress zstd --shards 2",
        "table --key group --reducers 2 --max-rows 5000",
    ] {
        split(&sandbox, &format!("{job} --threads 1 -o first --overwrite")).says("spills    none");
        let mut tight = sandbox.command(&split_args(&format!("{job} --threads 3 -o second --overwrite")));
        Run::of(tight.env("PARTITA_TINY_BUDGET", "400000")).succeeds().never_says("spills    none");
        assert!(sandbox.files("first") == sandbox.files("second"), "{job}");
    }
}
