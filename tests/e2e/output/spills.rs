//! The files of spills: how many are open, and for how long.

use super::shim::{SPILL, Shim};
use super::{JOB, Job, read_back, run_with};

const RECORDS: usize = 100_000;

/// Distinct keys, out of order.
fn records() -> String {
    (0..RECORDS).map(|n| format!("{:05},{n:050}\n", n * 7919 % RECORDS)).collect()
}

#[test]
fn spills_are_closed_while_parts_are_still_being_written() {
    let shim = Shim::new().within(2 << 20);
    for (reducers, threads) in [(1, "1"), (1, "2"), (8, "2"), (300, "2")] {
        let sandbox = Job { reducers, output: "sync = false", ..JOB }.over(records());
        let trace = shim.run(&sandbox, &run_with(&["--threads", threads]), &[("CALLS", "write,close")]);
        trace.run.succeeds();
        let last_write =
            trace.calls.iter().rposition(|call| call.starts_with("write") && call.contains("part-r-"));
        let is_closing = |call: &&String| call.starts_with("close") && call.ends_with(SPILL);
        let (early, late) = trace.calls.split_at(last_write.unwrap());
        let [early, late] = [early, late].map(|calls| calls.iter().filter(is_closing).count());
        assert!(early > late, "{reducers} reducers, {threads} threads: {early} early, {late} late");
        assert_eq!(read_back(&sandbox).lines().count(), RECORDS);
    }
}

#[test]
fn spills_keep_within_a_low_limit_on_open_files() {
    let sandbox = Job { reducers: 8, output: "sync = false", ..JOB }.over(records());
    sandbox.shell("ulimit -n 32; PARTITA_TINY_BUDGET=2000000 partita run job.toml --threads 4").succeeds();
    assert_eq!(read_back(&sandbox).lines().count(), RECORDS);
}
