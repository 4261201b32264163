//! Mistakes of a plugin that would give a wrong result, if nothing caught them.

use super::with_c_plugin;
use crate::support::{Run, Trial};

fn words(count: usize, different: usize) -> String {
    (0..count).map(|n| format!("w{}\n", n * 7919 % different)).collect()
}

fn report(run: &Run) -> serde_json::Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|cause| panic!("{cause}: {run:?}"))
}

#[test]
fn a_partitioner_that_keeps_state_fails_the_job() {
    for (name, how) in [
        ("round-robin", "when it was asked again"),
        ("dealer", "and then partition"),
        ("first-come", "from another instance"),
        ("salted", "from another instance"),
    ] {
        for rest in ["", "reducer = 'std.count'", "output.max_rows = 100"] {
            let job = format!("reducers = 5\nmapper = 'std.words'\npartitioner = 'wrong.{name}'\n{rest}");
            let trial = Trial::new(&job, words(500, 40));
            trial.fails().says(&format!("partitioner wrong.{name} gave the key `w")).says(how);
            trial.sandbox.fails_cleanly(&["check", "job.toml", "-o", "out"], 1).says(how);
        }
    }
}

#[test]
fn a_failure_in_a_drop_fails_the_job() {
    let trial = Trial::new("mapper = 'wrong.panics-in-drop'", "a\n");
    trial
        .fails()
        .says("mapper wrong.panics-in-drop failed as an instance was dropped")
        .says("nothing was flushed");
    let verify = ["verify", "wrong", "--component", "panics-in-drop", "--check", "setup"];
    trial.sandbox.partita(&verify).exits(1).prints("nothing was flushed");
    with_c_plugin("mapper = 'mine.unflushed'", "a\n", &[]).fails().says("cannot flush");
}

#[test]
fn a_rust_reducer_gets_its_finish_even_if_it_says_that_it_is_stateless() {
    let trial = Trial::new("mapper = 'std.words'\nreducer = 'wrong.totals'", words(50_000, 50_000));
    assert_eq!(trial.parts(&["--threads", "4"]), ["keys\t50000\n"]);
}

#[test]
fn the_spare_instance_that_shows_a_finish_is_gone_before_the_real_one_is_made() {
    let trial = Trial::new("mapper = 'std.words'\nreducer = 'wrong.exclusive'", "a\n");
    assert_eq!(trial.parts(&["--threads", "1"]), ["a\t1\n"]);
}

#[test]
fn a_c_reducer_is_told_that_it_gets_no_finish() {
    let trial = with_c_plugin("mapper = 'std.words'\nreducer = 'mine.trailer'", "a\n", &[]);
    trial.run(&[]).says("so its `finish` is not called");
    let verify = ["verify", "plugins/libmine.so", "--component", "trailer", "--check", "stateless"];
    trial.sandbox.partita(&verify).exits(1).prints("its finish gives `end`");
}

#[test]
fn a_state_is_not_read_as_another_type() {
    let trial = Trial::new("mapper = 'std.words'\nreducer = 'wrong.other-type'", "a\n");
    trial.fails().says("the state is not a f64");
    trial
        .sandbox
        .partita(&["verify", "wrong", "--component", "other-type"])
        .exits(1)
        .prints("the state is not a f64");
}

#[test]
fn a_packed_value_never_reaches_a_file() {
    let call = "13726230503\t10.0.0.1\t24\t27\t200\n";
    for rest in ["", "reducers = 0", "reducer = 'std.first'", "output.format = 'csv'"] {
        Trial::new(&format!("mapper = 'phone.traffic'\n{rest}"), call)
            .fails()
            .says("it emits a Packed value");
    }
    assert_eq!(
        Trial::new("mapper = 'phone.traffic'\nreducer = 'std.count'", call).output(),
        "13726230503\t1\n"
    );
    let trial = Trial::new("mapper = 'std.words'\nreducer = 'wrong.packs'", "a\n");
    trial.fails().says("it emits a Packed value");
    trial
        .sandbox
        .partita(&["verify", "wrong", "--component", "packs"])
        .exits(1)
        .prints("it emits a Packed value");
}

#[test]
fn what_a_plugin_prints_stays_out_of_standard_output() {
    let trial = Trial::new("reducers = 2\nmapper = 'wrong.prints'\npartitioner = 'std.range'", "a\n");
    assert_eq!(report(&trial.run(&["--report", "-"]).says("mapping a"))["records_out"], 1);
    let run = trial.sandbox.partita(&["which", "job.toml", "a", "-o", "out"]).succeeds().says("mapping a");
    assert_eq!(run.stdout, "a\t0\n");
}

#[test]
fn large_states_are_combined_only_while_that_saves_bytes() {
    let spilled = |different, flags: &[&str]| {
        let trial = Trial::new("mapper = 'std.words'\nreducer = 'wrong.sketch'", words(300_000, different));
        let run = trial.run(&[&["--memory", "16MiB", "--threads", "2", "--report", "-"], flags].concat());
        let count = format!("\t{}", 300_000 / different);
        assert_eq!(
            trial.sandbox.parts("out")[0].lines().filter(|line| line.ends_with(&count)).count(),
            different
        );
        report(&run)["spilled_bytes"].as_u64().unwrap()
    };
    let plain = spilled(150_000, &["--no-combine"]);
    assert!(plain > 0 && spilled(150_000, &[]) < plain * 3 / 2);
    assert_eq!(spilled(300, &[]), 0);
}

#[test]
fn a_pin_on_one_component_does_not_mix_two_builds() {
    let job = "mapper = 'mine.shared'\nreducer = { use = 'mine.trailer', version = '0.1.0' }";
    let (trial, source) =
        (with_c_plugin(job, "a\n", &[]), crate::support::repository("tests/plugins/c/extended.c"));
    trial.sandbox.compile_plugin("mine-0.1.0", source, &["-DVERSION=\"0.1.0\""]);
    trial.is_refused().says("may be").says("libmine.so or").says("libmine-0.1.0.so");
    trial.sandbox.write(
        "job.toml",
        trial.sandbox.read("job.toml").replace("'mine.shared'", "{ use = 'mine.shared', version = '1.2' }"),
    );
    trial.is_refused().says("two builds of one plugin").says("libmine-0.1.0.so");
}
