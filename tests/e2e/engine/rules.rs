//! Rules that random jobs do not reach.

use crate::support::{Run, Sandbox};

fn job(keys: &str, input: &str) -> String {
    format!("{keys}\noutput.path = 'out'\noutput.sync = false\n[input]\npaths = 'in.txt'\n{input}\n")
}

fn run_tiny(sandbox: &Sandbox, flags: &[&str]) -> Run {
    let mut command = sandbox.command(&["run", "job.toml", "--overwrite", "--threads", "3"]);
    Run::of(command.args(flags).env("PARTITA_TINY_BUDGET", "30000"))
}

#[test]
fn a_mapper_instance_serves_one_split() {
    let sandbox = Sandbox::new();
    sandbox
        .write("in.txt", "a\nb\nc\nlong line\nd\n")
        .write("job.toml", job("mapper = 'probe.per-split'", "split_size = 4"));
    run_tiny(&sandbox, &[]).succeeds();
    assert_eq!(sandbox.parts("out"), ["records\t2\nrecords\t2\nrecords\t1\n"]);
}

#[test]
fn a_map_only_job_keeps_input_order_and_ignores_order_bytes() {
    let sandbox = Sandbox::new();
    let text: String = (0..2000).map(|n| format!("k{},{n},{}\n", n % 3, 9 - n % 10)).collect();
    sandbox
        .write("in.txt", text)
        .write("job.toml", job("reducers = 0\nmapper = 'probe.script'", "split_size = 500"));
    let lines =
        |step: usize| (0..2000).step_by(step).map(|n| format!("k{}\t{n}\n", n % 3)).collect::<String>();
    run_tiny(&sandbox, &[]).succeeds();
    assert_eq!(sandbox.parts("out").concat(), lines(1));
    run_tiny(&sandbox, &["--set", "output.by_key=true"]).succeeds();
    assert_eq!(sandbox.read("out/k0/part-m-00000"), lines(3));
}

#[test]
fn a_sampling_pass_leaves_no_trace() {
    let sandbox = Sandbox::new();
    let keys = "reducers = 2\nmapper = 'probe.script'\npartitioner = 'std.range'";
    sandbox.write("in.txt", "b,1, @\nc,2, @ !\na,3,\n").write("job.toml", job(keys, "max_bad_records = 1"));
    run_tiny(&sandbox, &["--report", "-"]).succeeds().prints("\"probe.words\": 3");
    assert_eq!(sandbox.parts("out").concat(), "a\t3\nb\t1\n");
    assert_eq!(sandbox.read("out/offsets-m-00000"), "0\n");
    assert_eq!(sandbox.read("out/_rejected"), "in.txt\t2\ttold to\tc,2, @ !\n");
}

#[test]
fn one_reject_too_many_fails_the_job() {
    let sandbox = Sandbox::new();
    sandbox
        .write("in.txt", "!\na,1,\n! x\n")
        .write("job.toml", job("mapper = 'probe.script'", "max_bad_records = 1"));
    sandbox
        .fails_cleanly(&["run", "job.toml"], 1)
        .says("mapper probe.script rejected line 3 of in.txt: told to; the record is `! x`")
        .says("max_bad_records = 1");
}

#[test]
fn an_illegal_partition_is_found_after_combining_too() {
    let sandbox = Sandbox::new();
    let keys = "reducers = 2\nmapper = 'words.split'\nreducer = 'words.count'\n\
                partitioner = { use = 'phone.prefix', with.prefixes = ['a', 'b'] }";
    sandbox.write("in.txt", "a b\n".repeat(5000) + "late\n").write("job.toml", job(keys, ""));
    sandbox.fails_cleanly(&["run", "job.toml"], 1).says("Illegal partition for late (2)");
}

#[test]
fn counts_are_exact_when_combining_pauses_and_resumes() {
    let sandbox = Sandbox::new();
    let distinct: String = (0..300_000).map(|n| format!("{n:06}\n")).collect();
    sandbox.write("in.txt", distinct + &"000007 x\n".repeat(400_000));
    sandbox.write("job.toml", job("mapper = 'words.split'\nreducer = 'words.count'", ""));
    sandbox.partita(&["run", "job.toml", "--threads", "1"]).succeeds();
    let expected: String =
        (0..300_000).map(|n| format!("{n:06}\t{}\n", if n == 7 { 400_001 } else { 1 })).collect();
    assert!(sandbox.parts("out") == [expected + "x\t400000\n"]);
}

#[test]
fn a_record_with_more_results_than_memory_holds_is_kept_or_dropped_whole() {
    let sandbox = Sandbox::new();
    let line: String = (0..30_000).map(|n| format!("k,{n}, ")).collect();
    sandbox.write("in.txt", format!("{line}!\n{line}@\n"));
    sandbox.write("job.toml", job("mapper = 'probe.script'", "max_bad_records = 1"));
    sandbox.partita(&["run", "job.toml", "--report", "-"]).succeeds().prints("\"probe.words\": 30001");
    assert!(sandbox.parts("out") == [(0..30_000).map(|n| format!("k\t{n}\n")).collect::<String>()]);
    assert_eq!(sandbox.read("out/offsets-m-00000"), format!("{}\n", line.len() + 2));
}
