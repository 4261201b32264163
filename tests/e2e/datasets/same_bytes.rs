//! A dataset's files do not depend on the threads or the memory.

use super::{data_files, random_table, split, split_args};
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

#[test]
fn a_reducer_of_typed_rows_writes_the_bytes_that_a_later_step_would() {
    let sandbox = Sandbox::new();
    sandbox.write("in.csv", random_table(20_000));
    split(&sandbox, "in.csv --format parquet -o table");
    let side = "[[input]]\npaths = ['table']\nmapper.with.key = ['id']\n";
    sandbox.write(
        "job.toml",
        format!(
            "reducers = 3\nreducer = 'std.join'\n{side}{side}[output]\nsync = false\nrow_group_size = 900\n"
        ),
    );
    let files = |flags: &str, budget: &str| {
        let line = format!("run job.toml -o out --overwrite -vv {flags}");
        let mut command = sandbox.command(&Vec::from_iter(line.split_whitespace()));
        let run = Run::of(command.env("PARTITA_TINY_BUDGET", budget)).succeeds();
        (
            run.stderr.matches("mapped and sorted").count(),
            Vec::from_iter(data_files(&sandbox, "out").into_values()),
        )
    };
    // Shards need the number of rows, so those go through row files.
    let (steps, expected) = files("--set output.shards=1", "100000000");
    assert_eq!((steps, expected.len()), (2, 3));
    for (threads, budget) in [(1, "100000000"), (3, "400000")] {
        assert!(files(&format!("--threads {threads}"), budget) == (1, expected.clone()), "{threads}");
    }
    let rolled = files("--threads 1 --set output.max_size=32KiB", "100000000").1;
    assert!(rolled.len() > 3 && files("--threads 3 --set output.max_size=32KiB", "400000").1 == rolled);
}
