//! What an author sees of a crash. `.ci/authoring` stops in gdb.

use std::fs;

use super::with_c_plugin;
use crate::support::{RUN, Trial, repository};

const JOB: &str = "reducers = 2\nmapper = 'std.words'\npartitioner = 'mine.sampler'";

#[test]
fn a_crash_in_c_shows_a_backtrace() {
    let source = fs::read_to_string(repository("tests/plugins/c/extended.c")).unwrap();
    let line = source.lines().position(|line| line.contains("looks for this line")).unwrap() + 1;
    let run =
        with_c_plugin(JOB, "good bad", &["-g"]).fails().says("segmentation fault").says("on the key `bad`");
    run.says("at go_wrong (").says(&format!("extended.c:{line})")).says("at partition (");
    with_c_plugin(JOB, "good bad", &[]).fails().says("at go_wrong (libmine.so+0x");
}

#[test]
fn a_cpp_exception_shows_what_it_is_and_where_it_was_thrown() {
    let trial = with_c_plugin(JOB, "good bad", &[]);
    trial.sandbox.write("mine.cpp", fs::read(repository("tests/plugins/c/extended.c")).unwrap());
    trial.sandbox.compile_plugin("mine", "mine.cpp", &["-g", "-lstdc++"]);
    let run = trial.fails().says("std::out_of_range").says("no region has this key");
    run.says("partitioner mine.sampler aborted (SIGABRT) on the key `bad`").says("at go_wrong");
}

#[test]
fn debugging_changes_no_result() {
    let steps =
        "[[step]]\nmapper = 'wrong.prints'\nreducer = 'std.count'\n[[step]]\nmapper.with.key = ['count']";
    let trial = Trial::new(steps, "b\na\nb\n");
    assert_eq!(trial.parts(&["--debug"]), trial.parts(&[]));
    let run = trial.run(&["--debug", "--report", "-"]).says("mapping a");
    assert!(serde_json::from_str::<serde_json::Value>(&run.stdout).is_ok(), "{run:?}");
    let failing = Trial::new("mapper = 'wrong.first-field'", "\n");
    failing.sandbox.fails_cleanly(&[RUN, &["--debug"]].concat(), 1).says("panicked");
}
