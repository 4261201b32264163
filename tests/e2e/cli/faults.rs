//! Every way for a plugin to fail, in every call.

use super::{fault, run_with, sandbox};
use crate::support::Run;

const TINY_BUDGET: &str = "PARTITA_TINY_BUDGET";

/// Each fault, and the words that name it.
const FAULTS: [(&str, &str); 6] = [
    ("error", "refused on request"),
    ("panic", "panicked on request"),
    ("abort", "aborted (SIGABRT)"),
    ("segfault", "segmentation fault (SIGSEGV)"),
    ("overflow", "overflowed its stack"),
    ("exit", "exited with status 0"),
];

#[track_caller]
fn assert_every_fault_is_named(role: &str, call: &str, place: &str, flags: &[&str]) {
    let sandbox = sandbox();
    // With a tiny budget, the states of `fine` are spilled apart and meet only in `merge`.
    let rest: String = (0..1000).map(|n| format!("key{n} 1\nfine bad\n").repeat(4)).collect();
    sandbox.write("apart.txt", format!("fine 1\n{rest}"));
    for (name, words) in FAULTS {
        let mut command = sandbox.command(&run_with(&["-q", "--set", &fault(role, name, call)]));
        command.args(flags).envs((call == "merge").then_some((TINY_BUDGET, "20000")));
        let run = sandbox.unchanged_by(|| Run::of(&mut command)).exits(1);
        let run = run.says(&format!("faulty.{role}")).says(words).says(place).never_says("\x1b");
        assert!(run.stderr.starts_with("error: ") && run.stderr.matches("error: ").count() == 1, "{run:?}");
    }
}

#[test]
fn a_mapper_fails_on_a_named_line() {
    for flags in [&[][..], &["--reducers", "0", "--threads", "1"], &["--set", "input.split_size=3"]] {
        assert_every_fault_is_named("mapper", "map", "on line 2 of in.txt", flags);
    }
}

#[test]
fn a_partitioner_fails_on_a_named_key() {
    assert_every_fault_is_named("partitioner", "partition", "`bad`", &[]);
}

#[test]
fn a_reducer_fails_on_a_named_key() {
    assert_every_fault_is_named("reducer", "reduce", "`bad`", &[]);
}

#[test]
fn a_fold_fails_on_a_named_key_in_each_of_its_calls() {
    assert_every_fault_is_named("fold", "start", "`bad`", &[]);
    assert_every_fault_is_named("fold", "add", "`fine`", &["--no-combine"]);
    assert_every_fault_is_named("fold", "merge", "`fine`", &["--input", "apart.txt"]);
    assert_every_fault_is_named("fold", "output", "`bad`", &[]);
}

#[test]
fn setup_fails_in_each_role() {
    for role in ["mapper", "partitioner", "reducer", "fold"] {
        assert_every_fault_is_named(role, "trial", "setup", &[]);
        assert_every_fault_is_named(role, "setup", "setup", &[]);
    }
    // Its "setup" to the board, its "sample" to an error.
    assert_every_fault_is_named("partitioner", "sample", "its s", &[]);
}

#[test]
fn finish_fails_in_each_role() {
    for role in ["mapper", "reducer", "fold"] {
        assert_every_fault_is_named(role, "finish", "finish", &[]);
    }
    for role in ["mapper", "partitioner", "reducer"] {
        let run = sandbox().fails_cleanly(&run_with(&["--set", &fault(role, "segfault", "drop")]), 1);
        run.says(&format!("{role} faulty.{role} crashed with a segmentation fault (SIGSEGV) in its finish"));
    }
}

#[test]
fn a_plugin_that_skips_exit_hooks_is_still_no_success() {
    let run = sandbox().fails_cleanly(&run_with(&["--set", &fault("mapper", "vanish", "map")]), 1);
    run.says("exited with status 0").says("mapper faulty.mapper was running on line 2 of in.txt");
}

#[test]
fn a_crash_on_standard_input_is_placed_by_its_byte() {
    let sandbox = sandbox();
    let script = format!(
        "cat in.txt | partita run job.toml --overwrite --input - --set \"{}\"",
        fault("mapper", "abort", "map")
    );
    sandbox.unchanged_by(|| sandbox.shell(&script)).exits(1).says("at byte 7 of standard input");
}

/// One thread is stuck for good in the first file, so the fault is in another that is in a plugin too.
#[test]
fn the_failing_thread_is_blamed_and_a_stuck_one_not_awaited() {
    let sandbox = sandbox();
    sandbox.write("first.txt", "hang\n").write("second.txt", "fine 1\n".repeat(20_000) + "bad\n");
    for (name, words) in FAULTS {
        let set = fault("mapper", name, "map");
        let flags = ["--threads", "4", "--input", "first.txt", "--input", "second.txt", "--set", &set];
        let run = sandbox.fails_cleanly(&run_with(&flags), 1);
        run.says(words).says("line 20001").says("second.txt").never_says("first.txt");
    }
}

/// The first worker sleeps on line 1 and drains nothing, so the others fill its channel.
#[test]
fn a_panic_on_line_2_is_an_ordinary_error_while_the_channels_are_full() {
    let sandbox = sandbox();
    let filler: String = (0..100_000).map(|n| format!("key{n} some more text\n")).collect();
    sandbox.write("in.txt", format!("sleep\nbad\n{filler}"));
    let set = fault("mapper", "panic", "map");
    let mut command =
        sandbox.command(&run_with(&["--threads", "4", "--set", "input.split_size=4KiB", "--set", &set]));
    let run = sandbox.unchanged_by(|| Run::of(command.env(TINY_BUDGET, "40000")));
    run.exits(1).says("faulty.mapper").says("panicked on request").says("line 2 ");
}

#[test]
fn check_and_which_outlive_a_crash_too() {
    let sandbox = sandbox();
    let set = fault("partitioner", "segfault", "partition");
    for command in [&["check", "job.toml", "--set", &set][..], &["which", "job.toml", "--set", &set, "bad"]] {
        sandbox.fails_cleanly(command, 1).says("partitioner faulty.partitioner crashed").says("`bad`");
    }
}

#[test]
fn a_plugins_lines_are_shown_once_under_its_name_up_to_the_chosen_level() {
    let levels = [
        "error: a line at ERROR",
        "warning: a line at WARN",
        "a line at INFO",
        "debug: a line at DEBUG",
        "trace: a line at TRACE",
    ];
    for (flags, shown) in [(&["-q"][..], 1), (&[], 3), (&["-v"], 4), (&["-vv"], 5)] {
        let set = fault("mapper", "log", "map");
        let run = sandbox().partita(&run_with(&[&["--set", &set], flags].concat())).succeeds();
        let lines = run.stderr.lines().filter_map(|line| line.strip_prefix("[faulty] ")?.split('\\').next());
        assert_eq!(lines.collect::<Vec<_>>(), levels[..shown], "{run:?}");
    }
}
