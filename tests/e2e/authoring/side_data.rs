//! Data that a component's instances share.

use super::with_c_plugin;
use crate::support::Trial;

#[test]
fn it_is_loaded_once_for_all_splits_and_threads() {
    let (job, input) =
        ("input.split_size = 4\nmapper = { use = 'wrong.tagger', with.tag = 'x' }", "a\n".repeat(40));
    let run = Trial::new(job, &input).run(&["--threads", "4"]);
    assert_eq!(run.stderr.matches("loading x").count(), 1, "{run:?}");
    let trial = with_c_plugin("input.split_size = 4\nmapper = 'mine.shared'", &input, &[]);
    assert_eq!(trial.run(&["--threads", "4"]).stderr.matches("loading the table").count(), 1);
    assert_eq!(trial.output(), "a\tshared\n".repeat(40));
}

#[test]
fn other_options_get_other_data() {
    let trial = Trial::new("", "a\n");
    let input =
        |tag| format!("[[input]]\npaths = 'in'\nmapper = {{ use = 'wrong.tagger', with.tag = '{tag}' }}\n");
    trial.sandbox.write("job.toml", ["x", "y", "x"].map(input).concat());
    assert_eq!(trial.run(&[]).stderr.matches("loading").count(), 2);
    assert_eq!(trial.output(), "a\tx\na\ty\na\tx\n");
}

#[test]
fn a_trial_for_auto_does_not_lend_its_data_to_the_run() {
    let job =
        "reducers = 'auto'\nmapper = { use = 'wrong.tagger', with.tag = 'x' }\npartitioner = 'wrong.ring'";
    let trial = Trial::new(job, "c\nb\na\nd\n");
    assert_eq!(trial.output(), "d\tx\na\tx\nb\tx\nc\tx\n");
}
