//! `partita which`.

use super::{run_with, sandbox};

const PREFIX: &str = "partitioner={ use = 'phone.prefix', with = { prefixes = ['136', '137'] } }";

#[test]
fn each_key_is_printed_with_its_partition() {
    let sandbox = sandbox();
    let run = sandbox.fails_cleanly(&["which", "job.toml", "--reducers", "3", "abcd", "", "-5", "a\tb"], 0);
    assert_eq!(run.stdout, "abcd\t1\n\t0\n-5\t2\na\tb\t0\n");
}

#[test]
fn the_input_is_needed_only_for_a_sample() {
    let sandbox = sandbox();
    let which = ["which", "job.toml", "--input", "absent.txt", "a"];
    sandbox.partita(&which).succeeds().prints("a\t1\n");
    sandbox.partita(&[&which[..], &["--set", "partitioner=std.range"]].concat()).exits(2).says("absent.txt");
}

#[test]
fn a_sampling_partitioner_answers_as_it_does_in_a_run() {
    let sandbox = sandbox();
    let mut random = fastrand::Rng::with_seed(1);
    sandbox.write("in.txt", (0..2000).map(|_| format!("{} x\n", random.u32(..))).collect::<String>());
    let flags = ["--set", "partitioner=std.range", "--reducers", "4"];
    sandbox.partita(&run_with(&flags)).succeeds();
    let parts = sandbox.parts("out");
    let (mut args, mut expected) = ([&["which", "job.toml"], &flags[..]].concat(), String::new());
    for (partition, part) in parts.iter().enumerate() {
        for line in [part.lines().next(), part.lines().last()] {
            let key = line.unwrap().split('\t').next().unwrap();
            args.push(key);
            expected += &format!("{key}\t{partition}\n");
        }
    }
    assert_eq!(sandbox.partita(&args).succeeds().stdout, expected);
}

#[test]
fn a_partitioner_that_reads_values_gets_the_value() {
    let which = |value| sandbox().partita(&["which", "job.toml", "--value", value, "ab"]).succeeds().stdout;
    assert_eq!([which("plain"), which("next")], ["ab\t0\n", "ab\t1\n"]);
}

#[test]
fn an_illegal_partition_fails_after_the_other_answers() {
    let run = sandbox().partita(&["which", "job.toml", "--set", PREFIX, "1361", "186", "1371"]);
    assert_eq!(run.exits(1).says("Illegal partition").says("186").stdout, "1361\t0\n1371\t1\n");
}

#[test]
fn the_reducer_count_may_be_auto_or_one_but_not_zero() {
    let which =
        |reducers| sandbox().partita(&["which", "job.toml", "--set", PREFIX, "--reducers", reducers, "186"]);
    which("auto").succeeds().prints("186\t2\n");
    which("1").succeeds().prints("186\t0\n").says("not called");
    which("0").exits(2).says("no partitions");
}
